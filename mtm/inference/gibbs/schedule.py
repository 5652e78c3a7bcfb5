"""The stages of the chain that gives a Gibbs fit its estimates."""

from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from mtm.inference.gibbs.chain import Chain
from mtm.inference.gibbs.consensus import Consensus

N_MERGE_STAGES = 3
# Iterations of each stage in a typical single chain. A fixed `n_iterations` keeps the proportions.
EXPLORATION_ITERATIONS, BURN_IN_ITERATIONS, AVERAGING_ITERATIONS = 36, 36, 30
MAX_BURN_IN_ITERATIONS = 150
TOLERANCE = 0.0003  # the gain in log probability per token and iteration that ends the burn-in
N_FINAL_CHAINS = 4
FINAL_BURN_IN_ITERATIONS, FINAL_AVERAGING_ITERATIONS = 12, 12
FINAL_ETA_FACTOR = 0.3  # averaged counts need less smoothing than one iteration's


class MeanCounts(NamedTuple):
    levels: np.ndarray  # levels x words x topics
    groups: np.ndarray  # groups x topics
    documents: np.ndarray  # documents x topics


class Schedule:
    """Runs `chain`, and records its counts.

    Args:
        chain: In its initial state.
        n_iterations: The exact number of iterations, or None for the default.
        progress_bar: Counts the iterations.
    """

    def __init__(self, chain: Chain, n_iterations: int | None, progress_bar: tqdm) -> None:
        self.chain, self.n_iterations, self.progress_bar = chain, n_iterations, progress_bar
        self.scores: list[float | None] = []
        typical_total = EXPLORATION_ITERATIONS + BURN_IN_ITERATIONS + AVERAGING_ITERATIONS
        scale = 1 if n_iterations is None else n_iterations / typical_total
        self._iterations_per_merge = int(scale * EXPLORATION_ITERATIONS / N_MERGE_STAGES)
        self._averaging_iterations = max(1, int(scale * AVERAGING_ITERATIONS))
        self._n_tokens = chain.statistics.topic_sizes.sum()
        # Updating one word of one group costs about as much as sampling eight tokens.
        update_cost = 8 * len(chain.alpha) * len(chain.statistics.word_topic)
        self._update_interval = int(np.clip(update_cost / self._n_tokens, 6, 12))
        self._level_counts: np.ndarray | None = None  # allocated once the topics are merged
        self._topic_sizes: list[np.ndarray] = []

    def run_single_chain(self, n_topics: int) -> None:
        """Sample without gamma while merging down to `n_topics`, then burn in and record."""
        for stage in range(N_MERGE_STAGES):
            for iteration in range(self._iterations_per_merge):
                self._run_iteration(iteration, with_gamma=False, learn_priors=stage > 0)
            self.chain.merge_topics((self.chain.n_topics - n_topics) // (N_MERGE_STAGES - stage))
        self._burn_in()
        self._record_counts(self._averaging_iterations)

    def run_final_chains(self, consensus: Consensus) -> Consensus:
        """Restart from `consensus` several times, and return it as refined by those chains.

        A chain drifts at random wherever the data say little. The mean of several short chains
        drifts less than one long chain. With a fixed `n_iterations`, there is only one.
        """
        chain, chain_topics = self.chain, []
        for _ in range(N_FINAL_CHAINS if self.n_iterations is None else 1):
            chain.assign_tokens(consensus.roots**2)
            if self.n_iterations is None:
                for iteration in range(FINAL_BURN_IN_ITERATIONS):
                    self._run_iteration(iteration, with_score=self._is_update_due(iteration))
                word_topic = self._record_counts(FINAL_AVERAGING_ITERATIONS)
            else:
                self._burn_in()
                word_topic = self._record_counts(self._averaging_iterations)
            smoothed = word_topic + np.float32(chain.eta * FINAL_ETA_FACTOR)
            chain_topics.append(chain.word_model.compute_shared_topics(smoothed))
        return consensus.refine_topics(np.array(chain_topics))

    def compute_mean_counts(self) -> MeanCounts:
        """Return the means of the recorded counts. The level counts are overwritten."""
        assert self._level_counts is not None
        n_records = len(self._topic_sizes)
        self._level_counts /= n_records
        doc_topic = self.chain.backend.get_recorded_document_counts() / n_records
        return MeanCounts(self._level_counts, np.mean(self._topic_sizes, axis=0), doc_topic)

    def _burn_in(self) -> None:
        """Sample until three updates in a row gain less than the tolerance on average."""
        if self.n_iterations is not None:
            remaining = self.n_iterations - len(self.scores) - self._averaging_iterations
            for iteration in range(remaining):
                self._run_iteration(iteration)
            return
        # In a small corpus, the sampling error of the score exceeds TOLERANCE.
        tolerance = max(TOLERANCE, 0.45 / np.sqrt(self._n_tokens))
        checks = []
        for iteration in range(MAX_BURN_IN_ITERATIONS):
            score = self._run_iteration(iteration, with_score=self._is_update_due(iteration))
            if score is not None:
                checks.append(score)
                gain = checks[-1] - checks[-4] if len(checks) > 3 else np.inf
                if gain < 3 * self._update_interval * tolerance:
                    return

    def _record_counts(self, n_iterations: int) -> np.ndarray:
        """Record every second of `n_iterations`, and return their mean words x topics counts."""
        chain = self.chain
        if self._level_counts is None:
            self._level_counts = np.zeros(chain.word_model.gamma.shape, np.float32)
        word_topic = np.zeros_like(chain.statistics.word_topic)
        for iteration in range(n_iterations):
            self._run_iteration(iteration)
            if (n_iterations - iteration) % 2:
                chain.backend.add_level_counts(self._level_counts)
                chain.backend.record_document_counts()
                self._topic_sizes.append(chain.statistics.topic_sizes)
                word_topic += chain.statistics.word_topic
        return word_topic / ((n_iterations + 1) // 2)

    def _is_update_due(self, iteration: int) -> bool:
        return (iteration + 1) % self._update_interval == 0

    def _run_iteration(
        self,
        iteration: int,
        with_gamma: bool = True,
        learn_priors: bool = True,
        with_score: bool = False,
    ) -> float | None:
        score = self.chain.run_iteration(learn_priors, with_score)
        if self._is_update_due(iteration):
            if learn_priors:
                self.chain.update_eta()
            self.chain.update_words(with_gamma)
        self.scores.append(score)
        self.progress_bar.update()
        return score
