"""The base class for a topic model that learns only its topics, such as a user's own."""

from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mtm.inference.documents import Documents
from mtm.inference.mixture import score_completion, select_smoothing, split_document_tokens
from mtm.inference.parameters import ProportionPrior, TopicParameters, WordLogits
from mtm.models.mixture_model import MixtureModel
from mtm.serialization.state import VALUE, Schema

SMOOTHING_SAMPLE_ENTRIES = 20_000  # non-zero counts


class TopicModel(MixtureModel):
    """A mixture whose proportions are inferred by the EM fold-in, under a symmetric prior.

    A subclass stores `n_topics` and defines `_fit`, which sets `beta_` and any deviations.

    Attributes:
        smoothing_: The prior's alpha, selected by document completion.
    """

    state_schema: ClassVar[Schema] = {"smoothing_": VALUE}

    def get_topic_parameters(self) -> TopicParameters:
        check_is_fitted(self)
        alpha = ProportionPrior(self._get_base_alpha(), self._get_alpha_ratios())
        return TopicParameters(
            self.beta_, self.shift_, self.gamma_, alpha, unmerged=self._get_unmerged_topics()
        )

    def get_learned_hyperparameters(self) -> dict[str, float]:
        """Return the hyperparameters that the fit learned, by name."""
        check_is_fitted(self)
        return {"smoothing": self.smoothing_}

    def _get_base_alpha(self) -> np.ndarray:
        """Return `smoothing_` for each topic, and the sum over its members for a merged one."""
        return self.smoothing_ * np.array([len(each) for each in self._get_fitted_topics()], float)

    def _get_alpha_ratios(self) -> np.ndarray:
        """Return each environment's factors on `smoothing_`, environments x topics."""
        return np.ones((len(self.shift_), self.n_topics_))

    def _fit_proportion_prior(self, documents: Documents) -> None:
        """Set `smoothing_` to the alpha that best completes a systematic sample of `documents`."""
        sample = documents[:: max(1, documents.counts.nnz // SMOOTHING_SAMPLE_ENTRIES)]
        logits = WordLogits(self.beta_, self.shift_, self.gamma_)
        groups = [
            (logits.compute_topic_word(active), *split_document_tokens(sample.counts[rows]))
            for active, rows in sample.split_by_group()
        ]
        self.smoothing_ = select_smoothing(
            lambda alpha: np.concatenate([score_completion(*group, alpha) for group in groups])
        )
