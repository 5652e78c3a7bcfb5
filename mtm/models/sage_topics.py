"""SAGE's topic model, with an optional label facet (Eisenstein, Ahmed and Xing 2011)."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logsumexp
from sklearn.utils.validation import check_is_fitted

from mtm.analysis.labels import rank_keywords
from mtm.errors import InputError
from mtm.inference.gibbs.result import GibbsResult
from mtm.inference.parameters import WordLogits
from mtm.inference.sage.topic_facets import fit_topic_facets
from mtm.inference.topic_merge import TopicMerge
from mtm.models.gibbs_model import GibbsModel
from mtm.models.labelled_topics import LabelledTopicModel
from mtm.serialization.state import Schema, declare_array


class SAGETopicModel(LabelledTopicModel, GibbsModel):
    """log p(word | topic, label) = background + eta[topic] + eta[label] + eta[both] - log Z.

    The labels are the environment. It has all of `FastMTM`'s methods, and uses the same sampler.

    Args:
        n_topics: The number of topics.
        epochs: The exact number of Gibbs iterations. By default the fit chooses it.
        random_state: A seed or a `RandomState`, for a reproducible fit.
        label_facet: If False, the labels are ignored.
        interactions: If False, eta[both] is 0.
        n_chains: How many short chains to take the consensus of. 1 runs a single chain, which is
            faster and depends more on the seed.

    Attributes:
        background_: Each word's log probability without deviations.
        eta_: Topics x words: the topics' deviations. Most are exactly 0, as in the next two.
        label_eta_: Labels x words, for the `environments_` that were in the fit.
        interaction_eta_: Labels x topics x words.
    """

    eta_: np.ndarray
    interaction_eta_: np.ndarray
    state_schema: ClassVar[Schema] = {
        "background_": declare_array("words"),
        "eta_": declare_array("topics", "words"),
        "label_eta_": declare_array("fitted labels", "words"),
        "interaction_eta_": declare_array("fitted labels", "topics", "words"),
    }

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        random_state: Any = None,
        *,
        label_facet: bool = True,
        interactions: bool = True,
        n_chains: int | str = "auto",
    ) -> None:
        super().__init__(n_topics, epochs, random_state, n_chains=n_chains)
        self.label_facet = label_facet
        self.interactions = interactions

    @property
    def uses_environments(self) -> bool:
        return self.label_facet

    def check_settings(self) -> None:
        super().check_settings()
        for name in ("label_facet", "interactions"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False; got {getattr(self, name)!r}.")

    def estimate_fit_bytes(self, counts: sparse.csr_array, n_environments: int) -> float:
        solver_bytes = 72 * n_environments * self.n_topics * counts.shape[1]
        return max(solver_bytes, super().estimate_fit_bytes(counts, n_environments))

    def keywords(self, n_words: int = 10) -> pd.DataFrame:
        """Return the `n_words` that most distinguish each label: label, rank, word, deviation."""
        check_is_fitted(self)
        if not self.environments_:
            raise InputError("The model has no labels. Pass them to fit as environment=.")
        return rank_keywords(self.shift_, self.words_, n_words, label=self.classes_)

    def _apply_merge(self, merge: TopicMerge) -> None:
        """A merged topic's deviation is exactly 0 where all of its members' are."""
        super()._apply_merge(merge)
        weights = merge.sizes / np.exp(logsumexp(self.background_ + self.eta_, axis=1))
        eta = merge.mix_logits(self.eta_, weights)
        interactions = np.zeros((len(self.interaction_eta_), *eta.shape), np.float32)
        for label, each in enumerate(self.interaction_eta_):
            interactions[label] = merge.mix_logits(self.eta_ + each, weights) - eta
        self.eta_, self.interaction_eta_ = eta, interactions

    def _estimate_logits(self, result: GibbsResult) -> WordLogits:
        facets = fit_topic_facets(result, self.interactions)
        self.background_, self.eta_ = facets.background, facets.topic_eta
        self.label_eta_, self.interaction_eta_ = facets.label_eta, facets.interaction_eta
        return facets.logits
