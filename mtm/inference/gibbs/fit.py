"""A Gibbs fit: find the topics, burn in, then average.

The topics are found by a consensus of short chains, or by one chain that merges its surplus topics.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from mtm.inference.documents import Documents
from mtm.inference.gibbs.backends.cpu.backend import CPUBackend
from mtm.inference.gibbs.backends.protocol import BackendFactory
from mtm.inference.gibbs.chain import Chain
from mtm.inference.gibbs.consensus import Consensus, build_consensus
from mtm.inference.gibbs.exploration import (
    MAX_WORDS_PER_TOPIC,
    run_short_chains,
    select_chain_count,
    select_frequent_words,
)
from mtm.inference.gibbs.initialization import SpectralClustering
from mtm.inference.gibbs.levels import build_levels
from mtm.inference.gibbs.result import GibbsResult
from mtm.inference.gibbs.schedule import FINAL_ETA_FACTOR, Schedule
from mtm.inference.gibbs.seeding import SeedWords
from mtm.inference.gibbs.word_model import WordModel, update_word_model
from mtm.inference.kernels.thread_pool import ThreadPool, limit_blas_threads
from mtm.progress import create_progress_bar

SURPLUS_TOPIC_SHARE = 0.6  # without surplus topics, most fits combine two true topics in one
TOKENS_PER_THREAD = 20_000


def fit_gibbs(
    documents: Documents,
    column_indices: np.ndarray,
    n_topics: int,
    n_iterations: int | None,
    rng: np.random.Generator,
    create_backend: BackendFactory = CPUBackend,
    n_chains: int = 1,
    seed_words: SeedWords | None = None,
) -> GibbsResult:
    """Return the estimates from a chain's averaged counts.

    Args:
        documents: None may be empty.
        column_indices: The environment column of each environment.
        n_topics: The number of topics in the result.
        n_iterations: That chain's number of iterations, or None for the default schedule.
        rng: The source of all randomness.
        create_backend: A function of the documents, the groups' levels and the thread pool.
        n_chains: If above 1, the chain starts from the consensus of this many short ones.
        seed_words: Anchor the first topics. By default, none.
    """
    seed_words = seed_words or SeedWords.create_empty(documents.counts.shape[1])
    documents = documents.drop_empty_groups()
    levels = build_levels(documents.design, column_indices)
    consensus = None
    if n_chains > 1:
        consensus = _fit_consensus(
            documents, column_indices, n_topics, n_chains, rng, create_backend, seed_words
        )
    with (
        ThreadPool(max_threads=int(documents.lengths.sum()) // TOKENS_PER_THREAD) as thread_pool,
        limit_blas_threads(),
        create_progress_bar("FastMTM", n_iterations, "iteration") as progress_bar,
    ):
        backend = create_backend(documents, levels.of_groups, thread_pool)
        if consensus is None:
            initial_count = _add_surplus_topics(n_topics)
            n_free = initial_count - seed_words.n_topics
            clusters = SpectralClustering(documents, n_free, rng).draw_clusters(rng)
            clusters = seed_words.prepend_clusters(documents, clusters, initial_count)
        else:
            initial_count = n_topics
            clusters = (documents.counts @ np.log(consensus.roots.T)).argmax(axis=1)
        chain = Chain(
            documents,
            levels.of_groups,
            clusters,
            initial_count,
            backend,
            rng,
            thread_pool,
            seed_words,
        )
        schedule = Schedule(chain, n_iterations, progress_bar)
        if consensus is None:
            schedule.run_single_chain(n_topics)
        else:
            consensus = schedule.run_final_chains(consensus)
        level_counts, topic_sizes, doc_topic = schedule.compute_mean_counts()
        result = GibbsResult(
            documents=documents,
            levels=levels,
            word_model=chain.word_model,
            doc_topic=doc_topic,
            topic_sizes=topic_sizes,
            alpha=chain.alpha,
            eta=chain.eta * FINAL_ETA_FACTOR,
            scores=tuple(schedule.scores),
            consensus=consensus,
            n_seeded=seed_words.n_topics,
        )
        del backend, chain, schedule  # frees the tokens and the backend's tables
        result = replace(result, word_model=_refit_words(result, level_counts, thread_pool))
        return _run_em_step(result, thread_pool)


def resolve_chain_count(n_chains: int | str, counts: sparse.csr_array, n_topics: int) -> int:
    """Return `n_chains`, or for "auto" the number for a fit of `n_topics` on `counts`."""
    if isinstance(n_chains, str):
        return select_chain_count(counts.sum(axis=1), _add_surplus_topics(n_topics))
    return n_chains


def estimate_fit_bytes(
    counts: sparse.csr_array, n_environments: int, n_topics: int, n_chains: int = 1
) -> float:
    """Return a lower estimate of the peak memory of a fit on `counts`.

    Its tables grow with `n_environments` times `n_topics`, and its consensus with `n_chains`.
    """
    n_documents, n_words = counts.shape
    n_rows = 2.75 * (n_environments + 1) * n_words + 2 * n_documents
    chain_bytes = 4 * n_rows * _add_surplus_topics(n_topics) + 10 * counts.sum() + 20 * counts.nnz
    n_frequent_words = min(n_words, MAX_WORDS_PER_TOPIC * _add_surplus_topics(n_topics))
    return max(chain_bytes, 4 * n_chains * _add_surplus_topics(n_topics) * n_frequent_words)


def _fit_consensus(
    documents: Documents,
    column_indices: np.ndarray,
    n_topics: int,
    n_chains: int,
    rng: np.random.Generator,
    create_backend: BackendFactory,
    seed_words: SeedWords,
) -> Consensus:
    chain_topic_count, word_counts = _add_surplus_topics(n_topics), documents.counts.sum(axis=0)
    words = select_frequent_words(word_counts, chain_topic_count)
    words = np.union1d(words, seed_words.select_related_words(documents))
    pruned = replace(documents, counts=documents.counts[:, words])
    pruned_seeds = SeedWords(seed_words.mask[words])
    roots, sizes = run_short_chains(
        pruned, column_indices, chain_topic_count, n_chains, rng, create_backend, pruned_seeds
    )
    weights = seed_words.weight_topics(sizes)
    consensus = build_consensus(roots, weights, n_topics, rng, seed_words.n_topics)
    return consensus.extend_vocabulary(words, word_counts)


def _add_surplus_topics(n_topics: int) -> int:
    return n_topics + round(SURPLUS_TOPIC_SHARE * n_topics)


def _run_em_step(result: GibbsResult, thread_pool: ThreadPool) -> GibbsResult:
    """Replace the sampled counts by expected counts, and take two solver steps on them."""
    level_counts = np.zeros(result.word_model.gamma.shape, np.float32)
    topic_sizes = np.empty_like(result.topic_sizes)
    expected_counts = result.compute_expected_counts(result.word_model.compute_topic_word)
    for group, counts in enumerate(expected_counts):
        level_counts[result.levels.of_groups[group]] += counts.T
        topic_sizes[group] = counts.sum(axis=1)
    result = replace(result, topic_sizes=topic_sizes)
    for _ in range(2):
        result = replace(result, word_model=_refit_words(result, level_counts, thread_pool))
    return result


def _refit_words(
    result: GibbsResult, level_counts: np.ndarray, thread_pool: ThreadPool
) -> WordModel:
    model = result.word_model
    updated = update_word_model(model, level_counts, result.topic_sizes, result.eta, thread_pool)
    # Averaged counts are underdispersed relative to a Poisson distribution: keep the variances.
    return replace(updated, variances=model.variances)
