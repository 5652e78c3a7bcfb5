"""The posterior uncertainty of documents' proportions, which prevalence and effects correct for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import digamma

from mtm.inference.documents import Documents
from mtm.inference.gibbs.transform import (
    N_CHAINS,
    N_DRAWS,
    sample_main_topic_probabilities,
    sample_topic_counts,
)
from mtm.inference.kernels.thread_pool import ThreadPool, limit_blas_threads

VALUES_PER_CHUNK = 2**23
MIN_RETAINED_SHARE = 0.2  # of a word's probability, when a document's own tokens are removed
MIN_RELIABILITY = 0.02  # below it, two topics cannot be distinguished
MAX_MOMENT_VALUES = 2**24  # tokens x topics; a larger corpus is sampled for its concentration
PRIOR_PAIR_COUNT = 10  # the weight of the fit's concentration, in pairs of unambiguous tokens
ALPHA_BOUNDS = (0.002, 2.0)  # of the mean over topics


class TrainingInfluence(NamedTuple):
    """What is needed to remove each training document's contribution from the topics."""

    share: float  # the probability that a document was in the fit
    doc_topic: np.ndarray
    topic_sizes: np.ndarray  # each topic's tokens in the fit


@dataclass(frozen=True)
class PosteriorSampler:
    """Draws documents' topic counts under a fitted mixture, and summarises the draws."""

    documents: Documents
    get_topic_word: Callable[[np.ndarray], np.ndarray]  # of a row of the documents' design
    influence: TrainingInfluence | None = None

    def calibrate_proportions(self, prior: np.ndarray) -> np.ndarray:
        """Return documents x topics values whose mean over any subset estimates how its topic
        shares differ from the corpus's. All documents share `prior`, so no label affects them.

        They are Cov(theta, log theta) Cov(posterior mean, log theta)^-1 posterior mean. If a
        subset's true Dirichlet differs from the prior, the mean of its true proportions moves by
        the first covariance, but the mean of its posterior means only by the second.
        """
        group, lengths = self.documents.group, self.documents.lengths
        means, log_means = np.empty((2, len(group), len(prior)))

        def summarize_draws(rows: np.ndarray, draws: np.ndarray) -> np.ndarray:
            means[rows] = (draws[:, 0] + prior) / (lengths[rows, None] + prior.sum())
            log_means[rows], covariance = _compute_log_moments(draws[:, 1:] + prior, means[rows])
            return covariance

        alpha = np.tile(prior, (len(self.documents.design), 1))
        posterior_covariance = self._sum_over_chunks(alpha, N_CHAINS, summarize_draws)
        centered = means - pd.DataFrame(means).groupby(group).transform("mean").to_numpy()
        observed = centered.T @ log_means
        total, ridge = observed + posterior_covariance, MIN_RELIABILITY + len(prior) / len(group)
        gain = total @ np.linalg.pinv((observed + ridge * total) / (1 + ridge), rtol=1e-6)
        return (means - means.mean(axis=0)) @ gain.T

    def estimate_main_topics(self, alpha: np.ndarray) -> np.ndarray:
        """Return 2 x documents x topics: p(the topic is the largest), from two sets of chains.

        `alpha` is each group's prior, which is rescaled to `estimate_concentration`.
        """
        alpha = alpha * self.estimate_concentration(alpha) / alpha.sum(axis=1, keepdims=True)
        probabilities = np.empty((2, len(self.documents), alpha.shape[1]), np.float32)

        def summarize_draws(rows: np.ndarray, draws: np.ndarray) -> None:
            prior, rng = alpha[self.documents.group[rows[0]]], np.random.default_rng(rows[0])
            probabilities[:, rows] = sample_main_topic_probabilities(draws, prior, rng)

        self._sum_over_chunks(alpha, N_DRAWS, summarize_draws)
        return probabilities

    def estimate_concentration(self, alpha: np.ndarray) -> float:
        """Estimate the prior's sum c from how well a token predicts its document's other tokens.

        A fit's c is too small for short documents, as its topics contain each token already. With
        a group's shares m from `alpha`, and u = (p(topic | word) - m) / sqrt(m) for each token,

            E[u · u' of two tokens in one document] = |E[u uᵀ]|² / (c + 1)
        """
        n_topics, lengths = alpha.shape[1], self.documents.lengths
        observed, expected = PRIOR_PAIR_COUNT / (alpha[0].sum() + 1), float(PRIOR_PAIR_COUNT)
        step = 1 + int(lengths.sum()) * n_topics // MAX_MOMENT_VALUES
        for topic_word, chunk in self._iterate_chunks(n_topics):
            rows = chunk[chunk % step == 0]
            if lengths[rows].sum() < 2:
                continue
            likelihood, counts = self._remove_own_tokens(topic_word, rows)
            prior = alpha[self.documents.group[rows[0]]]
            shares = (prior / prior.sum()).astype(np.float32)
            joint = likelihood.T * shares + 1e-30
            u = (joint / joint.sum(axis=1, keepdims=True) - shares) / np.sqrt(shares)
            n_tokens = float(counts.sum())
            norms = (u**2).sum(axis=1, dtype=float)
            products = ((counts @ u) ** 2).sum(axis=1) - counts @ norms
            observed += (products / lengths[rows]).sum()  # so that long documents do not dominate
            second_moment = (u.T * counts.data.astype(np.float32)) @ u
            squared_products = (second_moment**2).sum() - counts.data @ norms**2
            expected += (n_tokens - len(rows)) * squared_products / (n_tokens * (n_tokens - 1))
        lowest, highest = n_topics * np.array(ALPHA_BOUNDS)
        return float(np.clip(expected / max(observed, 1e-9) - 1, lowest, highest))

    def _sum_over_chunks(
        self, alpha: np.ndarray, n_draws: int, summarize_draws: Callable[..., Any]
    ) -> Any:
        """Call `summarize_draws(rows, draws)` on chunks, to bound memory, and sum any results."""

        def process_chunk(chunk: tuple[np.ndarray, np.ndarray]) -> Any:
            topic_word, rows = chunk
            counts, prior = self.documents.counts[rows], alpha[self.documents.group[rows[0]]]
            if self.influence is not None:
                topic_word, counts = self._remove_own_tokens(topic_word, rows)
            return summarize_draws(rows, sample_topic_counts(topic_word, counts, prior, n_draws))

        # Few threads, because the sampler starts its own.
        with limit_blas_threads(), ThreadPool(max_threads=4) as thread_pool:
            results = thread_pool.map_buffered(process_chunk, self._iterate_chunks(alpha.shape[1]))
            return sum(result for result in results if result is not None)

    def _iterate_chunks(self, n_topics: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield a group's topics and some of its rows, until all rows are covered."""
        for active, members in self.documents.split_by_group():
            size = (self.documents.lengths[members] + N_DRAWS).sum() * n_topics
            topic_word = self.get_topic_word(active)
            for rows in np.array_split(members, min(len(members), 1 + size // VALUES_PER_CHUNK)):
                yield topic_word, rows

    def _remove_own_tokens(
        self, topic_word: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, sparse.csr_array]:
        """Return leave-one-out topics and the counts of `rows`, with a column per stored entry."""
        counts = self.documents.counts[rows]
        likelihood = topic_word.T.astype(np.float32)[counts.indices]
        if self.influence is not None:
            likelihood *= _compute_retained_shares(likelihood, counts, rows, self.influence)
        return likelihood.T, sparse.csr_array((counts.data, np.arange(counts.nnz), counts.indptr))


def _compute_retained_shares(
    likelihood: np.ndarray, counts: sparse.csr_array, rows: np.ndarray, influence: TrainingInfluence
) -> np.ndarray:
    """Return the share of `likelihood` (entries of `counts` x topics) due to other documents.

    A fit moves its topics towards each document, and so towards the document's label. A count n
    of a word with probability p in the document is a share n theta_k / (size_k p) of that word's
    tokens in topic k. The share is removed twice, because the word's other documents followed
    this one's assignment, which has about the same effect again.
    """
    theta = np.repeat(influence.doc_topic[rows].astype(np.float32), np.diff(counts.indptr), axis=0)
    ratios = counts.data / np.maximum(np.einsum("ik,ik->i", likelihood, theta), 1e-30)
    retained = (
        np.maximum(1 - ratios[:, None] * theta / influence.topic_sizes, MIN_RETAINED_SHARE) ** 2
    )
    if influence.share < 1:
        retained = influence.share * retained + (1 - influence.share)
    return retained


def _compute_log_moments(draws: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's E[log theta], and Cov(theta, log theta) summed over documents.

    Given a draw a with sum s, theta is Dirichlet(a), and that covariance is (I - E[theta] 1') / s.
    """
    total = draws[:, :1].sum(axis=2, keepdims=True)
    logs = digamma(draws) - digamma(total)
    between = np.tensordot(draws / total - means[:, None], logs, axes=([0, 1], [0, 1]))
    within = np.eye(means.shape[1]) * (1 / total).sum() - (means / total[:, 0]).sum(0)[:, None]
    return logs.mean(axis=1), between / draws.shape[1] + within
