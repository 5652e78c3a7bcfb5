"""The sampler backend for the CPU.

Each block of documents has its own random stream, and counts are integers, so the result does not
depend on the thread count.
"""

import numpy as np

from mtm.errors import InputError
from mtm.inference.documents import Documents
from mtm.inference.gibbs.backends.cpu import sampling_kernels as kernels
from mtm.inference.gibbs.backends.cpu.padding import allocate_padded, pad_rows
from mtm.inference.gibbs.backends.cpu.token_layout import build_token_layout
from mtm.inference.gibbs.backends.protocol import IterationInputs, SufficientStatistics, WordFactors
from mtm.inference.kernels.categorical_sampling import draw_inverse_exponentials
from mtm.inference.kernels.simd import get_row_width
from mtm.inference.kernels.thread_pool import ThreadPool

MAX_COUNT = 2**24  # float32 represents every integer up to this


class CPUBackend:
    """Implements `SamplerBackend`, which documents the methods.

    Args:
        documents: Every group must have a document, and every document a token.
        levels: Groups x environment columns: each group's level in each column.
        thread_pool: Runs the blocks in parallel.
    """

    def __init__(self, documents: Documents, levels: np.ndarray, thread_pool: ThreadPool) -> None:
        largest_count = max(documents.counts.sum(axis=0).max(), documents.lengths.max())
        if largest_count > MAX_COUNT:
            raise InputError(
                f"A word or a document has {largest_count:,} tokens, which exceeds the limit of "
                f"{MAX_COUNT:,}."
            )
        self._levels, self._thread_pool = levels, thread_pool
        self._n_words = documents.counts.shape[1]
        self._layout = build_token_layout(documents)

    def initialize_topics(
        self, clusters: np.ndarray, n_topics: int, rng: np.random.Generator
    ) -> SufficientStatistics:
        layout = self._layout
        cluster = clusters.astype(np.uint16)[layout.order][layout.document]
        drawn = rng.integers(2 * n_topics, size=len(layout.word), dtype=np.uint16)
        return self._assign_topics(np.where(drawn < n_topics, drawn, cluster), n_topics)

    def relabel_topics(self, labels: np.ndarray) -> SufficientStatistics:
        topic = labels.astype(np.uint16)[self._assignments.topic]
        return self._assign_topics(topic, int(labels.max()) + 1)

    def set_word_factors(self, factors: WordFactors) -> None:
        # A token has exactly one level in the first column, so those levels carry the exposure.
        first_column_size = self._levels[:, 0].max() + 1

        def multiply_level(level: int) -> None:
            with_exposure = bool(level < first_column_size)
            kernels.multiply_factors(factors, level, with_exposure, self._factors, self._width)

        self._thread_pool.run_each(multiply_level, range(len(factors.shift)))

    def sample_topics(
        self, inputs: IterationInputs, rng: np.random.Generator, with_log_weight: bool = False
    ) -> SufficientStatistics:
        n_blocks, n_topics = len(self._layout.block_group), self._n_topics
        queue = kernels.BlockQueue(
            next_block=np.zeros(1, np.int64),
            seeds=rng.integers(2**64, size=n_blocks, dtype=np.uint64),
            inverse_exponentials=draw_inverse_exponentials(self._word_topic.shape[1], rng),
        )
        self._word_topic[:, :n_topics] = inputs.word_topic
        tables = kernels.WeightTables(
            word_topic=self._word_topic,
            eta=np.float32(inputs.eta),
            alpha=pad_rows(inputs.alpha),
            inverse_normalizers=pad_rows(inputs.inverse_normalizers),
            factors=self._factors,
            factor_offsets=(self._levels * self._n_words).astype(np.uint64),
        )
        by_block = kernels.BlockStatistics(
            topic_sizes=allocate_padded(n_blocks, n_topics),
            alpha_statistic=allocate_padded(n_blocks, n_topics),
            log_weight=np.zeros(n_blocks),
        )
        word_topic = np.empty((self._n_words, n_topics), np.float32)

        def run_thread(word_counts: np.ndarray) -> None:
            word_counts.fill(0)
            kernels.sample_blocks(
                queue,
                self._layout,
                self._assignments,
                tables,
                with_log_weight,
                by_block,
                word_counts,
                self._width,
            )

        self._thread_pool.run_each(run_thread, [word_topic, *self._thread_counts])
        for word_counts in self._thread_counts:
            word_topic += word_counts
        first_blocks = self._layout.block_starts[:-1]
        return SufficientStatistics(
            word_topic=word_topic,
            topic_sizes=self._sum_ranges(by_block.topic_sizes, first_blocks),
            alpha_statistic=self._sum_ranges(by_block.alpha_statistic, first_blocks),
            log_weight=by_block.log_weight.sum(),
        )

    def add_level_counts(self, counts: np.ndarray) -> None:
        word, topic = self._layout.word, self._assignments.topic
        group_starts = self._layout.token_starts[self._layout.block_starts]

        def count_level(level: int) -> None:
            for group in np.flatnonzero((self._levels == level).any(axis=1)):
                tokens = slice(group_starts[group], group_starts[group + 1])
                kernels.count_pairs(word[tokens], topic[tokens], counts[level])

        self._thread_pool.run_each(count_level, range(len(counts)))

    def record_document_counts(self) -> None:
        self._recorded_counts += self._assignments.doc_topic

    def get_recorded_document_counts(self) -> np.ndarray:
        return self._recorded_counts[np.argsort(self._layout.order), : self._n_topics]

    def _assign_topics(self, topic: np.ndarray, n_topics: int) -> SufficientStatistics:
        """Reallocate the tables for `n_topics`, and count the tokens."""
        layout, n_words = self._layout, self._n_words
        doc_topic = allocate_padded(len(layout.order), n_topics)
        self._n_topics, self._width = n_topics, get_row_width(n_topics)
        self._assignments = kernels.Assignments(topic, doc_topic, pad_rows(np.eye(n_topics)))
        self._recorded_counts = allocate_padded(len(layout.order), n_topics)
        self._word_topic = allocate_padded(n_words, n_topics)
        self._factors = allocate_padded((self._levels.max() + 1) * n_words, n_topics)
        word_topic = np.zeros((n_words, n_topics), np.float32)
        extra_threads = range(self._thread_pool.thread_count - 1)
        self._thread_counts = [np.empty_like(word_topic) for _ in extra_threads]
        self._thread_pool.run_each(
            lambda arguments: kernels.count_pairs(*arguments),
            [(layout.document, topic, doc_topic), (layout.word, topic, word_topic)],
        )
        first_documents = layout.document_starts[layout.block_starts[:-1]]
        return SufficientStatistics(word_topic, self._sum_ranges(doc_topic, first_documents))

    def _sum_ranges(self, padded: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Sum the rows between consecutive `starts`, and drop the padding."""
        return np.add.reduceat(padded, starts)[:, : self._n_topics].copy()
