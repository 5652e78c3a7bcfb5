"""The base of the topic models that also predict a document's label."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.inference.documents import Documents
from mtm.inference.mixture import compute_evidence_bound
from mtm.models.classifiers import GenerativeClassifier, require_labels
from mtm.models.mixture_model import MixtureModel
from mtm.serialization.state import Schema, declare_array


class LabelledTopicModel(GenerativeClassifier, MixtureModel):
    """Predicts a document's environment, if the fit had exactly one environment column."""

    state_schema: ClassVar[Schema] = {"class_count_": declare_array("environments", kinds="i")}

    @property
    def classes_(self) -> np.ndarray:
        return pd.Series(self.environments_).to_numpy()

    @require_labels
    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each document of `X`, ignoring a corpus's labels."""
        indices = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[indices]

    def compute_class_log_likelihood(self, counts: sparse.csr_array) -> np.ndarray:
        parameters = self.get_topic_parameters()
        bounds = [
            compute_evidence_bound(
                parameters.compute_topic_word(active),
                counts,
                parameters.alpha.get_alpha(active).astype(float),
            )
            for active in np.eye(len(self.class_count_), dtype=bool)
        ]
        return np.column_stack(bounds)

    def _check_has_labels(self) -> None:
        encoder = getattr(self, "environment_encoder_", None)
        if encoder is not None and len(set(encoder.column_indices)) != 1:
            raise AttributeError(
                "To predict labels, the model needs a label facet and exactly one column of them. "
                "Pass them to fit as environment=, and not as y."
            )

    def _prepare_fit(self, X: Any, environment: Any) -> Documents:
        documents = super()._prepare_fit(X, environment)
        self.class_count_ = documents.design[documents.group].sum(axis=0)
        return documents

    def _fit_environment_prior(self, index: int, documents: Documents) -> None:
        super()._fit_environment_prior(index, documents)
        self.class_count_ = np.append(self.class_count_, len(documents))
