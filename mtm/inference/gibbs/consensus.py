"""The consensus of several chains' topics, by spherical k-means in Hellinger space.

Each chain keeps its surplus topics. Which of them to merge is then decided once, on the evidence
of all chains, which is more reproducible than a vote on each chain's own merges.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.utils.extmath import randomized_svd

from mtm.inference.gibbs.merging import merge_clusters
from mtm.inference.kernels.row_sums import sum_rows_by_key
from mtm.inference.kernels.thread_pool import ThreadPool, limit_blas_threads

N_REPLICATES, N_SUBSETS = 8, 4
N_RESTARTS, N_REPLICATE_RESTARTS = 8, 4
N_MERGE_STAGES = 6
N_ASSIGNMENT_STEPS = 3  # before each stage of merges, and after the last
AXES_PER_TOPIC = 3  # of a chain. The clustering uses only these principal axes.


@dataclass(frozen=True)
class Consensus:
    """Topics as unit vectors: the square roots of their word probabilities.

    Attributes:
        roots: Topics x words.
        replicate_roots: Replicates x topics x words: the consensus of random quarters of the
            chains, matched to `roots`. If the whole's error has variance v, a quarter differs from
            it by 3 v, and another seed's fit by 2 v.
    """

    roots: np.ndarray
    replicate_roots: np.ndarray

    def extend_vocabulary(self, words: np.ndarray, word_counts: np.ndarray) -> Self:
        """Treat the columns as the indices `words`. Other words follow `word_counts` everywhere."""
        shares = (word_counts + 0.5) / (word_counts + 0.5).sum()
        roots = np.concatenate([self.roots[None], self.replicate_roots])
        extended = np.tile(np.sqrt(shares, dtype=np.float32), (*roots.shape[:2], 1))
        extended[..., words] = roots * np.sqrt(shares[words].sum())
        return type(self)(extended[0], extended[1:])

    def refine_topics(self, chain_topics: np.ndarray) -> Self:
        """Move the topics to the mean of `chain_topics`, the probabilities that final chains gave.

        Each replicate keeps its difference from `roots`, and takes one chain's from the mean.
        """
        chain_roots = np.sqrt(
            chain_topics[np.arange(len(self.replicate_roots)) % len(chain_topics)]
        )
        return type(self)(np.sqrt(chain_topics.mean(axis=0)), self._move_replicates(chain_roots))

    def compute_replicates(self, topic_word: np.ndarray) -> np.ndarray:
        """Return replicates x topics x words probabilities around `topic_word`."""
        return self._move_replicates(np.sqrt(topic_word, dtype=np.float32)) ** 2

    def _move_replicates(self, roots: np.ndarray) -> np.ndarray:
        """Return `roots` + each replicate's difference from `self.roots`, kept positive."""
        moved = roots + self.replicate_roots - self.roots
        return _normalize_roots(np.maximum(moved, np.minimum(roots, self.replicate_roots)))


def build_consensus(
    roots: np.ndarray, sizes: np.ndarray, n_topics: int, rng: np.random.Generator, n_seeded: int = 0
) -> Consensus:
    """Cluster the topics of all chains.

    Args:
        roots: Chains x topics x words: the square roots of the word probabilities.
        sizes: Chains x topics: token counts, which weight the topics.
        n_topics: The number of clusters, at most a chain's number of topics.
        rng: Draws the principal axes' start, and the subsets of chains for the replicates.
        n_seeded: This many first topics of every chain form the first clusters, index by index.
    """
    n_chains, chain_topic_count, n_words = roots.shape
    pooled, weights = roots.reshape(-1, n_words), sizes.ravel().astype(np.float32) + 1
    chain_rows = np.arange(len(pooled)).reshape(n_chains, -1)

    def compute_centres(chains: np.ndarray) -> np.ndarray:
        rows = chain_rows[chains].ravel()
        n_restarts = N_RESTARTS if len(chains) == n_chains else N_REPLICATE_RESTARTS
        seeds = chain_rows[: min(n_restarts, len(chains))]
        runs = [
            _cluster_topics(
                points[rows], weights[rows], each, n_topics, chain_rows[: len(chains), :n_seeded]
            )
            for each in seeds
        ]
        labels, _ = max(runs, key=lambda run: run[1])
        membership = np.zeros((n_topics, len(pooled)), np.float32)
        membership[labels, rows] = weights[rows]
        return _normalize_roots(membership @ pooled)

    orders = [rng.permutation(n_chains) for _ in range(N_REPLICATES // N_SUBSETS)]
    subsets = [part for order in orders for part in np.array_split(order, min(N_SUBSETS, n_chains))]
    with ThreadPool() as thread_pool, limit_blas_threads():
        points = _project_rows(pooled, AXES_PER_TOPIC * chain_topic_count, rng)
        centres, *replicates = thread_pool.map(compute_centres, [np.arange(n_chains), *subsets])
        matched = [each[linear_sum_assignment(-centres @ each.T)[1]] for each in replicates]
    return Consensus(centres, np.array(matched))


def _project_rows(rows: np.ndarray, n_axes: int, rng: np.random.Generator) -> np.ndarray:
    """Return the coordinates of `rows` on their first `n_axes` uncentred principal axes."""
    seed = int(rng.integers(2**31))
    vectors, scales, _ = randomized_svd(rows, n_axes, n_oversamples=0, n_iter=1, random_state=seed)
    return np.ascontiguousarray(vectors * scales)


def _normalize_roots(roots: np.ndarray) -> np.ndarray:
    return roots / np.linalg.norm(roots, axis=-1, keepdims=True)


def _cluster_topics(
    points: np.ndarray,
    weights: np.ndarray,
    seeds: np.ndarray,
    n_clusters: int,
    fixed_rows: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Start with a cluster at each of the topics `seeds`, and merge down to `n_clusters`.

    The topics in column k of `fixed_rows`, chains x seeded topics, stay in cluster k.

    Returns:
        Each topic's cluster, and the objective: the sum over clusters of |Σ weight * point|.
    """
    weighted = points * weights[:, None]
    labels = (points @ points[seeds].T).argmax(axis=1)
    labels[seeds] = np.arange(len(seeds))
    n_fixed = fixed_rows.shape[1]
    labels[fixed_rows] = np.arange(n_fixed)
    for n_remaining_stages in range(N_MERGE_STAGES, 0, -1):
        labels, sums = _reassign_topics(weighted, labels, fixed_rows)
        n_merges = (len(sums) - n_clusters) // n_remaining_stages
        labels = merge_clusters(sums, n_merges, _compute_merge_costs, n_fixed)[labels]
    labels, sums = _reassign_topics(weighted, labels, fixed_rows)
    return labels, float(np.linalg.norm(sums, axis=1).sum())


def _reassign_topics(
    weighted: np.ndarray, labels: np.ndarray, fixed_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move all but `fixed_rows` to their nearest cluster. Return the labels and clusters' sums."""
    n_clusters = labels.max() + 1
    sums = sum_rows_by_key(weighted, labels, n_clusters)
    for _ in range(N_ASSIGNMENT_STEPS):
        nearest = (weighted @ _normalize_roots(sums).T).argmax(axis=1)
        nearest[fixed_rows] = labels[fixed_rows]
        # A cluster that would become empty keeps its topics.
        while not (is_used := np.bincount(nearest, minlength=n_clusters) > 0).all():
            nearest = np.where(is_used[labels], nearest, labels)
        if np.array_equal(nearest, labels):
            break
        labels, sums = nearest, sum_rows_by_key(weighted, nearest, n_clusters)
    return labels, sums


def _compute_merge_costs(gram: np.ndarray, _: np.ndarray) -> np.ndarray:
    """Return the objective's loss from merging each two clusters: |a| + |b| - |a + b|."""
    squares = gram.diagonal()
    norms = np.sqrt(squares)
    return norms + norms[:, None] - np.sqrt(squares + squares[:, None] + 2 * gram)
