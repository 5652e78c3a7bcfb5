"""The contract between the Gibbs fit and a sampler backend.

A backend holds documents and assigns topics to their tokens, under word tables that are fixed for
the whole iteration. Documents are then independent, so the statistics of disjoint sets of
documents add. Every array that crosses this interface is float32, with one column per topic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mtm.inference.documents import Documents
from mtm.inference.kernels.thread_pool import ThreadPool


class WordFactors(NamedTuple):
    """The factors on (word_topic + eta) in a token's weights. They change once per update."""

    shift: np.ndarray  # levels x words
    gamma: np.ndarray  # levels x words x topics
    inverse_exposure: np.ndarray  # words x topics


@dataclass(frozen=True)
class IterationInputs:
    """The terms of a token's weights that change in every iteration."""

    word_topic: np.ndarray  # words x topics: the previous counts, over all backends
    eta: float  # the Dirichlet prior of a topic's words
    alpha: np.ndarray  # groups x topics: the Dirichlet prior of a document's proportions
    inverse_normalizers: np.ndarray  # groups x topics


@dataclass(frozen=True)
class SufficientStatistics:
    """Sums over a backend's documents.

    Attributes:
        word_topic: Words x topics: token counts.
        topic_sizes: Groups x topics: token counts.
        alpha_statistic: Groups x topics: the sum over documents of
            alpha * (digamma(alpha + count) - digamma(alpha)). It is 0 before an iteration.
        log_weight: The sum over tokens of the log of their total weight, up to a constant. It is
            0 unless it was requested.
    """

    word_topic: np.ndarray
    topic_sizes: np.ndarray
    alpha_statistic: np.ndarray | float = 0.0
    log_weight: float = 0.0

    def __add__(self, other: SufficientStatistics) -> SufficientStatistics:
        return SufficientStatistics(
            self.word_topic + other.word_topic,
            self.topic_sizes + other.topic_sizes,
            self.alpha_statistic + other.alpha_statistic,
            self.log_weight + other.log_weight,
        )


class SamplerBackend(Protocol):
    """Holds the tokens of some documents, and each token's current topic."""

    def initialize_topics(
        self, clusters: np.ndarray, n_topics: int, rng: np.random.Generator
    ) -> SufficientStatistics:
        """Give half of the tokens their document's topic in `clusters`, and the rest a random one
        of `n_topics`, drawn from `rng`.
        """

    def relabel_topics(self, labels: np.ndarray) -> SufficientStatistics:
        """Move the tokens of each topic k to topic `labels[k]`."""

    def set_word_factors(self, factors: WordFactors) -> None:
        """Use `factors` in the following iterations."""

    def sample_topics(
        self, inputs: IterationInputs, rng: np.random.Generator, with_log_weight: bool = False
    ) -> SufficientStatistics:
        """Run one iteration. With counts that exclude the token, draw its topic in proportion to

            (doc_topic + alpha) * (word_topic + eta) * inverse_exposure * inverse_normalizers

        times the shift and gamma of each of its levels.

        Args:
            inputs: The counts and priors of this iteration.
            rng: Seeds one random stream per fixed block of documents, so that the result does
                not depend on how the blocks are scheduled.
            with_log_weight: Whether to compute `log_weight`.
        """

    def add_level_counts(self, counts: np.ndarray) -> None:
        """Add each token to `counts`, levels x words x topics, once for each of its levels."""

    def record_document_counts(self) -> None:
        """Add the current documents x topics counts to a running total."""

    def get_recorded_document_counts(self) -> np.ndarray:
        """Return the running total, in the order in which the documents were given."""


# A function of the documents, their groups' levels and a thread pool.
type BackendFactory = Callable[[Documents, np.ndarray, ThreadPool], SamplerBackend]
