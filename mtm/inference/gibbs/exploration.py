"""Short, independent chains, whose topics the consensus pools.

The consensus gains more from the number of chains than from their quality, so each sees only the
frequent words, in a sample of the tokens.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mtm.inference.documents import Documents
from mtm.inference.gibbs.backends.protocol import BackendFactory
from mtm.inference.gibbs.chain import Chain
from mtm.inference.gibbs.initialization import SpectralClustering
from mtm.inference.gibbs.levels import build_levels
from mtm.inference.gibbs.seeding import SeedWords
from mtm.inference.kernels.thread_pool import ThreadPool, limit_blas_threads
from mtm.progress import create_progress_bar

BURN_IN_RANGE = (6, 20)  # iterations. Longer documents mix more slowly.
TOKENS_PER_BURN_IN_ITERATION = 10  # of the mean document
AVERAGING_ITERATIONS = 6
SMOOTHING = 0.02  # a pseudo-count on a chain's averaged counts
CHAIN_COUNT_RANGE = (32, 48)
TOKEN_BUDGET = 15_000_000  # over all chains, for more than the minimum number of them
MAX_POOLED_TOPICS = 5000  # bounds the time and memory of the chains and of their consensus
MIN_USEFUL_CHAIN_COUNT = 6
CHAINS_PER_SAMPLE = 3
MAX_WORDS_PER_TOPIC = 100
MAX_MEAN_LENGTH = 64  # tokens per document of a sample
TOKENS_PER_TOPIC_RANGE = (5_000, 30_000)  # of a sample
MAX_PARALLEL_TABLE_BYTES = 2**29


class ChainTopics(NamedTuple):
    roots: np.ndarray  # chains x topics x words: the square roots of the probabilities
    sizes: np.ndarray  # chains x topics: token counts


def select_chain_count(lengths: np.ndarray, n_topics: int) -> int:
    """Return the default number of chains of `n_topics` each, for documents of `lengths`."""
    n_tokens = max(lengths.sum() * np.prod(_compute_sampling_rates(lengths, n_topics)), 1)
    n_chains = int(np.clip(TOKEN_BUDGET // n_tokens, *CHAIN_COUNT_RANGE))
    n_chains = min(n_chains, MAX_POOLED_TOPICS // n_topics)
    return n_chains if n_chains >= MIN_USEFUL_CHAIN_COUNT else 1


def select_frequent_words(word_counts: np.ndarray, n_topics: int) -> np.ndarray:
    """Return the sorted indices of the largest `word_counts`, for chains of `n_topics`."""
    return np.sort(np.argsort(-word_counts, kind="stable")[: MAX_WORDS_PER_TOPIC * n_topics])


def run_short_chains(
    documents: Documents,
    column_indices: np.ndarray,
    n_topics: int,
    n_chains: int,
    rng: np.random.Generator,
    create_backend: BackendFactory,
    seed_words: SeedWords,
) -> ChainTopics:
    """Run `n_chains` with fixed priors and no gamma. See `fit_gibbs` for the arguments.

    A few chains share a sample, a thread and a generator, so the thread count changes nothing.
    """
    roots = np.empty((n_chains, n_topics, documents.counts.shape[1]), np.float32)
    sizes = np.empty((n_chains, n_topics))
    burn_in = int(np.clip(documents.lengths.mean() / TOKENS_PER_BURN_IN_ITERATION, *BURN_IN_RANGE))
    batches = np.array_split(np.arange(n_chains), -(-n_chains // CHAINS_PER_SAMPLE))
    generators = rng.spawn(len(batches))

    def run_batch(batch: int) -> None:
        rng = generators[batch]
        sample = sample_tokens(documents, n_topics, rng)
        levels = build_levels(sample.design, column_indices).of_groups
        clustering = SpectralClustering(sample, n_topics - seed_words.n_topics, rng)
        with ThreadPool(max_threads=1) as one_thread:
            backend = create_backend(sample, levels, one_thread)
            for index in batches[batch]:
                clusters = seed_words.prepend_clusters(
                    sample, clustering.draw_clusters(rng), n_topics
                )
                chain = Chain(
                    sample, levels, clusters, n_topics, backend, rng, one_thread, seed_words
                )
                roots[index], sizes[index] = _estimate_topics(chain, burn_in)
                progress_bar.update()

    # Each running chain has its own tables, so their total size limits the threads.
    table_bytes = 12 * (documents.design.shape[1] + 1) * roots[0].size
    with (
        ThreadPool(max_threads=MAX_PARALLEL_TABLE_BYTES // table_bytes) as thread_pool,
        limit_blas_threads(),
        create_progress_bar("FastMTM", n_chains, "chain") as progress_bar,
    ):
        thread_pool.run_each(run_batch, range(len(batches)))
    return ChainTopics(roots, sizes)


def sample_tokens(documents: Documents, n_topics: int, rng: np.random.Generator) -> Documents:
    """Return a sample of `documents` and of their tokens, for a chain of `n_topics`, from `rng`."""
    document_rate, token_rate = _compute_sampling_rates(documents.lengths, n_topics)
    if document_rate < 1:
        documents = documents[rng.random(len(documents)) < document_rate]
    if token_rate < 1:
        counts = documents.counts.copy()
        counts.data = rng.binomial(counts.data, token_rate).astype(np.int32)
        counts.eliminate_zeros()
        documents = replace(documents, counts=counts)
    return documents[documents.lengths > 0].drop_empty_groups()


def _compute_sampling_rates(lengths: np.ndarray, n_topics: int) -> tuple[float, float]:
    """Return the probabilities of keeping a document, and each of its tokens.

    All documents are thinned alike: a cap on length would lose the topics of the long ones.
    """
    min_tokens, max_tokens = (n_topics * limit for limit in TOKENS_PER_TOPIC_RANGE)
    n_tokens = max(int(lengths.sum()), 1)
    n_thinned = min(n_tokens, max(MAX_MEAN_LENGTH * len(lengths), min_tokens))
    return min(max_tokens / n_thinned, 1), n_thinned / n_tokens


def _estimate_topics(chain: Chain, burn_in: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the square roots of the topics x words probabilities, and the topics' sizes."""
    counts = np.zeros_like(chain.statistics.word_topic)
    for iteration in range(burn_in + AVERAGING_ITERATIONS):
        chain.run_iteration(learn_alpha=False, with_score=False)
        if iteration >= burn_in:
            counts += chain.statistics.word_topic
    chain.update_words(with_gamma=False)
    counts /= AVERAGING_ITERATIONS
    return np.sqrt(chain.word_model.compute_shared_topics(counts + SMOOTHING)), counts.sum(axis=0)
