"""SAGE for classification (Eisenstein, Ahmed and Xing 2011)."""

from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_softmax
from sklearn.utils.validation import check_is_fitted

from mtm.analysis.labels import rank_keywords
from mtm.inference.documents import build_indicator_matrix
from mtm.inference.sage.jeffreys_solver import JeffreysSolver
from mtm.memory import check_memory
from mtm.models.classifiers import Classifier, GenerativeClassifier
from mtm.serialization.state import Schema, declare_array


class SAGEClassifier(GenerativeClassifier, Classifier):
    """log p(word | class) = background + eta[class] - log Z. It has no hyperparameters.

    Attributes:
        background_: Each word's log probability in a class without deviations.
        eta_: Classes x words: the deviations, most of them exactly 0.
    """

    state_schema: ClassVar[Schema] = {
        "background_": declare_array("words"),
        "eta_": declare_array("classes", "words"),
    }

    def keywords(self, n_words: int = 10) -> pd.DataFrame:
        """Return the `n_words` that most distinguish each class: label, rank, word, deviation."""
        check_is_fitted(self)
        return rank_keywords(self.eta_, self.words_, n_words, label=self.classes_)

    def compute_class_log_likelihood(self, counts: sparse.csr_array) -> np.ndarray:
        return counts @ log_softmax(self.background_ + self.eta_, axis=1).T

    def _fit(self, counts: sparse.csr_array, class_indices: np.ndarray) -> None:
        check_memory(
            24 * len(self.classes_) * counts.shape[1],
            f"SAGEClassifier with {len(self.classes_):,} classes and {counts.shape[1]:,} words",
            "Use fewer words (max_words).",
        )
        class_counts = (build_indicator_matrix(class_indices) @ counts).toarray()
        solver = JeffreysSolver(np.arange(len(class_counts))[None], class_counts)
        solver.fit(class_counts)
        self.background_, (self.eta_,) = solver.background, solver.deviations
