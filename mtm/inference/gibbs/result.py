"""The result of a Gibbs fit, and the estimates that models derive from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from mtm.inference.documents import Documents
from mtm.inference.gibbs.consensus import Consensus
from mtm.inference.gibbs.levels import Levels
from mtm.inference.gibbs.word_model import WordModel
from mtm.inference.mixture import compute_expected_counts
from mtm.inference.parameters import WordLogits


@dataclass(frozen=True)
class GibbsResult:
    """Estimates from a chain's averaged counts. Topics are in the chain's order."""

    documents: Documents  # with only the groups that have documents
    levels: Levels
    word_model: WordModel
    doc_topic: np.ndarray  # documents x topics: mean token counts
    topic_sizes: np.ndarray  # groups x topics: mean token counts
    alpha: np.ndarray  # groups x topics
    eta: float
    scores: tuple[float | None, ...]  # each iteration's log probability, where it was computed
    consensus: Consensus | None = None  # from which the chain started
    n_seeded: int = 0  # the number of seeded topics, which are the first

    @property
    def topic_order(self) -> np.ndarray:
        """The topics' indices: the seeded ones in their order, then the others, largest first."""
        sizes = self.topic_sizes.sum(axis=0)
        sizes[: self.n_seeded] = np.inf
        return np.argsort(-sizes, kind="stable")

    def compute_expected_counts(
        self, get_topic_word: Callable[[int], np.ndarray]
    ) -> Iterator[np.ndarray]:
        """Yield each group's topics x words E-step counts, under `get_topic_word(group)`."""
        for group, (_, rows) in enumerate(self.documents.split_by_group()):
            weights = self.doc_topic[rows] + self.alpha[group]
            counts = self.documents.counts[rows]
            yield compute_expected_counts(get_topic_word(group), weights, counts)

    def compute_replicates(self, topic_word: np.ndarray) -> np.ndarray | None:
        """Return the consensus's replicates around `topic_word`, both in `topic_order`."""
        if self.consensus is None:
            return None
        order = self.topic_order
        return self.consensus.compute_replicates(topic_word[np.argsort(order)])[:, order]

    def compute_logits(self) -> WordLogits:
        """Return beta and each environment's deviations, with topics in `topic_order`.

        Each column's deviations have a token-weighted mean of 0, so that a small group cannot
        move beta.
        """
        model, order = self.word_model, self.topic_order
        beta, shift = np.log(model.rates.T[order], dtype=float), np.log(model.shift)
        gamma = np.log(model.gamma.transpose(0, 2, 1)[:, order])
        for group_levels in model.levels.T:
            levels, level_index = np.unique(group_levels, return_inverse=True)
            sizes = np.full((len(levels), len(order)), 1e-6)
            np.add.at(sizes, level_index, self.topic_sizes[:, order])
            mean_shift = np.average(shift[levels], axis=0, weights=sizes.sum(axis=1))
            mean_gamma = np.einsum("lk,lkv->kv", sizes / sizes.sum(axis=0), gamma[levels])
            shift[levels] -= mean_shift
            gamma[levels] -= mean_gamma
            beta += mean_shift + mean_gamma
        select = self.levels.select_environments
        return WordLogits(log_softmax(beta, axis=1), select(shift), select(gamma))
