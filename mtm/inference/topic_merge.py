"""Merging the topics of a fitted mixture.

A merged topic's word distribution is the mixture of its members', weighted by their tokens, and
its alpha is the sum of theirs. By the Dirichlet's aggregation property, its expected proportion is
then the sum of the members'.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax, logsumexp

from mtm.inference.mixture import fold_in
from mtm.inference.parameters import TopicParameters

SIZE_ITERATIONS = 300  # EM converges slowly where topics overlap


@dataclass(frozen=True)
class TopicMerge:
    """A map from a model's topics to fewer topics.

    Attributes:
        members: For each new topic, the ascending indices of its old topics.
        sizes: Each old topic's share of the training tokens.
    """

    members: list[list[int]]
    sizes: np.ndarray

    @classmethod
    def from_members(
        cls, members: list[list[int]], topic_word: np.ndarray, word_counts: np.ndarray
    ) -> Self:
        """Return the merge of the rows of `topic_word` into `members`.

        A model stores no topic sizes, so they are the mixture that best explains `word_counts`.
        """
        totals = sparse.csr_array(word_counts[None])
        return cls(members, fold_in(topic_word, totals, 1.0, SIZE_ITERATIONS)[0])

    def sum_values(self, values: np.ndarray, axis: int = -1) -> np.ndarray:
        """Return `values`, whose `axis` has the old topics, summed over each one's members."""
        return np.stack([values.take(each, axis).sum(axis) for each in self.members], axis)

    def average_values(self, values: np.ndarray, axis: int) -> np.ndarray:
        """Like `sum_values`, for the mean of `values` along `axis`, weighted by `sizes`."""
        means = [
            np.average(values.take(each, axis), axis, self.sizes[each]) for each in self.members
        ]
        return np.stack(means, axis).astype(values.dtype)

    def mix_logits(self, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the log of each new topic's mean of exp(`logits`), under `weights`.

        `logits` is old topics x words. Where the members agree, the result is exactly their value.
        """
        mixed = logits[[each[0] for each in self.members]]
        for topic, each in enumerate(self.members):
            differs = np.ptp(logits[each], axis=0) > 0
            log_weights = np.log(weights[each] / weights[each].sum())[:, None]
            mixed[topic, differs] = logsumexp(logits[each] + log_weights, axis=0)[differs]
        return mixed

    def merge_logits(self, parameters: TopicParameters) -> tuple[np.ndarray, np.ndarray]:
        """Return beta and gamma of the new topics. The shifts of `parameters` stay valid.

        In each environment, the members are weighted by their prevalence there.
        """
        first = [each[0] for each in self.members]
        is_merged = np.array([len(each) > 1 for each in self.members])
        beta, gamma = parameters.beta[first], np.ascontiguousarray(parameters.gamma[:, first])
        log_topics = log_softmax(parameters.beta, axis=1)
        beta[is_merged] = self.mix_logits(log_topics, self.sizes)[is_merged]
        for index, shift in enumerate(parameters.shift):
            log_topics = log_softmax(parameters.beta + shift + parameters.gamma[index], axis=1)
            mixed = self.mix_logits(log_topics, self.sizes * parameters.alpha.ratios[index])
            gamma[index, is_merged] = (mixed - log_softmax(beta + shift, axis=1))[is_merged]
        return beta, gamma
