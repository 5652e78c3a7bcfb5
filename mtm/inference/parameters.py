"""A fitted topic model's parameters, as values that are independent of any estimator.

Throughout, `active` is a row of a design matrix: a boolean for each environment.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import softmax

from mtm.inference.documents import Documents
from mtm.inference.mixture import compute_log_likelihood, fold_in


@dataclass(frozen=True)
class WordLogits:
    """log p(word | topic, environments) = beta + their shifts + their gammas - log Z."""

    beta: np.ndarray  # topics x words
    shift: np.ndarray  # environments x words
    gamma: np.ndarray  # environments x topics x words

    def compute_topic_word(self, active: np.ndarray | None = None) -> np.ndarray:
        """Return topics x words probabilities in the `active` environments: by default, none."""
        if active is None:
            active = np.zeros(len(self.shift), bool)
        deviations = self.gamma[active] + self.shift[active, None]
        logits = self.beta + deviations.sum(axis=0, dtype=np.float64)
        return softmax(np.ascontiguousarray(logits), axis=1)  # C order fixes the order of summation


@dataclass(frozen=True)
class ProportionPrior:
    """The Dirichlet prior of a document's proportions, given its environments.

    Attributes:
        base: Each topic's alpha for a document in no environment.
        ratios: Environments x topics: factors on `base`, which multiply.
        by_group: The alpha of combinations of environments that have their own estimate, by
            `get_group_key`.
    """

    base: np.ndarray
    ratios: np.ndarray
    by_group: Mapping[tuple[int, ...], np.ndarray] = field(default_factory=dict)

    def get_alpha(self, active: np.ndarray) -> np.ndarray:
        """Return each topic's alpha for a document in the `active` environments."""
        product = self.base * self.ratios[active].prod(axis=0)
        return self.by_group.get(get_group_key(active), product)


class UnmergedTopics(NamedTuple):
    """The topics of the fit from which a model's topics were merged."""

    parameters: TopicParameters
    members: list[list[int]]  # for each of the model's topics, its indices in `parameters`


@dataclass(frozen=True)
class TopicParameters(WordLogits):
    """A mixture of topics: all that inference and the analyses need of a fitted model.

    Attributes:
        inference_method: A function from `topic_word`, `counts` and `alpha` to proportions.
        replicates: Replicates x topics x words: global topics that another seed might have given.
        unmerged: If topics were merged, proportions are inferred under these, and summed. A merged
            topic fixes the ratio of its members, so it would lose some of their tokens.
    """

    alpha: ProportionPrior
    inference_method: Callable[[np.ndarray, sparse.csr_array, np.ndarray], np.ndarray] = fold_in
    replicates: np.ndarray | None = None
    unmerged: UnmergedTopics | None = None

    def infer_proportions(self, documents: Documents) -> np.ndarray:
        """Return the documents x topics proportions of `documents`, each in its environments."""
        if self.unmerged is not None:
            unmerged = self.unmerged.parameters.infer_proportions(documents)
            return np.column_stack(
                [unmerged[:, each].sum(axis=1) for each in self.unmerged.members]
            )
        doc_topic = np.empty((len(documents), len(self.beta)))
        for active, rows in documents.split_by_group():
            topic_word, alpha = self.compute_topic_word(active), self.alpha.get_alpha(active)
            doc_topic[rows] = self.inference_method(topic_word, documents.counts[rows], alpha)
        return doc_topic

    def score_completion(
        self, observed: sparse.csr_array, scored: sparse.csr_array, active: np.ndarray
    ) -> np.ndarray:
        """Return each document's log p(`scored` | `observed`) in the `active` environments."""
        topic_word = self.compute_topic_word(active)
        doc_topic = self.inference_method(topic_word, observed, self.alpha.get_alpha(active))
        return compute_log_likelihood(topic_word, doc_topic, scored)


def get_group_key(active: np.ndarray) -> tuple[int, ...]:
    """Return the indices of the `active` environments, which stay valid if others are appended."""
    return tuple(np.flatnonzero(active).tolist())
