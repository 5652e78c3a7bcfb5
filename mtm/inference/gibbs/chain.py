"""The state of one Markov chain, between its backend and the update functions."""

import numpy as np

from mtm.inference.documents import Documents
from mtm.inference.gibbs import updates
from mtm.inference.gibbs.backends.protocol import IterationInputs, SamplerBackend, WordFactors
from mtm.inference.gibbs.merging import merge_closest_topics
from mtm.inference.gibbs.seeding import SeedWords
from mtm.inference.gibbs.word_model import initialize_word_model, update_word_model
from mtm.inference.kernels.thread_pool import ThreadPool

INITIAL_ETA = 0.2
INITIAL_VARIANCES = (0.4, 0.6)  # of shift and of gamma
FIXED_TOPIC_ITERATIONS = 4
FLAT_ETA = 1e4  # with it and no counts, only the word factors determine a token's weights


class Chain:
    """The current priors, word model and statistics.

    Args:
        documents: The documents that `backend` holds.
        levels: Groups x environment columns: each group's level in each column.
        clusters: Each document's initial topic, for half of its tokens.
        n_topics: The initial number of topics.
        backend: Assigns the tokens' topics.
        rng: The source of all of the chain's randomness.
        thread_pool: Runs the updates of the word model.
        seed_words: Anchor the first topics. By default, none.
    """

    def __init__(
        self,
        documents: Documents,
        levels: np.ndarray,
        clusters: np.ndarray,
        n_topics: int,
        backend: SamplerBackend,
        rng: np.random.Generator,
        thread_pool: ThreadPool,
        seed_words: SeedWords | None = None,
    ) -> None:
        self._seed_words = seed_words or SeedWords.create_empty(documents.counts.shape[1])
        self._pseudo_counts = self._seed_words.compute_pseudo_counts(documents)
        self.backend, self._rng, self._thread_pool = backend, rng, thread_pool
        self._histogram = updates.count_lengths(documents)
        self.alpha = np.full((len(levels), n_topics), updates.INITIAL_ALPHA, np.float32)
        self.alpha *= self._seed_words.compute_alpha_factors(clusters, n_topics)
        self.eta = INITIAL_ETA
        self.statistics = backend.initialize_topics(clusters, n_topics, rng)
        shift = np.ones((levels.max() + 1, documents.counts.shape[1]), np.float32)
        variances = np.array([INITIAL_VARIANCES] * levels.shape[1], np.float32)
        self.word_model = initialize_word_model(levels, shift, variances, n_topics)
        self.update_words(with_gamma=False)

    @property
    def n_topics(self) -> int:
        return self.alpha.shape[1]

    def run_iteration(self, learn_alpha: bool, with_score: bool) -> float | None:
        """Resample every token, then update alpha if `learn_alpha`.

        If `with_score`, return the log probability per token, up to a constant.
        """
        # Between updates of the word model, its normalizers are scaled with the topics' sizes.
        growth = self._compute_smoothed_sizes() / self._sizes_at_update
        inverse_normalizers = 1 / (self.word_model.normalizers * growth)
        alpha = self.alpha
        inputs = IterationInputs(self._add_pseudo_counts(), self.eta, alpha, inverse_normalizers)
        self.statistics = self.backend.sample_topics(inputs, self._rng, with_score)
        if learn_alpha:
            self.alpha = updates.update_alpha(alpha, self.statistics, self._histogram)
        if not with_score:
            return None
        return updates.compute_log_probability(alpha, self.statistics, self._histogram)

    def assign_tokens(self, topic_word: np.ndarray) -> None:
        """Reset gamma, and sample the tokens under the fixed topics x words `topic_word`."""
        self._reset_gamma()
        model, rates = self.word_model, np.ascontiguousarray(topic_word.T, np.float32)
        self.backend.set_word_factors(WordFactors(model.shift, model.gamma, rates))
        inverse_normalizers = 1 / (model.shift[model.levels].prod(axis=1) @ rates)
        no_counts = np.zeros_like(rates)
        for _ in range(FIXED_TOPIC_ITERATIONS):
            inputs = IterationInputs(no_counts, FLAT_ETA, self.alpha, inverse_normalizers)
            self.statistics = self.backend.sample_topics(inputs, self._rng)
            self.alpha = updates.update_alpha(self.alpha, self.statistics, self._histogram)
            self.update_eta()
        self.update_words(with_gamma=False)

    def update_eta(self) -> None:
        """Take one fixed-point step on eta."""
        self.eta = updates.update_eta(self.eta, self.statistics)

    def update_words(self, with_gamma: bool) -> None:
        """Update the word model from the current assignments, including gamma if `with_gamma`."""
        counts = np.zeros(self.word_model.gamma.shape, np.float32)
        self.backend.add_level_counts(counts)
        sizes = self.statistics.topic_sizes
        self.word_model = model = update_word_model(
            self.word_model, counts, sizes, self.eta, self._thread_pool, with_gamma
        )
        self.backend.set_word_factors(WordFactors(model.shift, model.gamma, model.inverse_exposure))
        self._sizes_at_update = self._compute_smoothed_sizes()

    def merge_topics(self, n_merges: int) -> None:
        """Merge the two closest topics `n_merges` times, and reset gamma."""
        seed_words = self._seed_words
        weights = seed_words.weight_topics(self.statistics.topic_sizes.sum(axis=0))
        labels = merge_closest_topics(self.word_model.rates, weights, n_merges, seed_words.n_topics)
        self.alpha = (self.alpha @ np.eye(self.n_topics - n_merges)[labels]).astype(np.float32)
        self._reset_gamma()
        self.statistics = self.backend.relabel_topics(labels)
        self.update_words(with_gamma=False)

    def _add_pseudo_counts(self) -> np.ndarray:
        """Return the sampler's word table. The estimates use only the real counts."""
        if not (n_seeded := self._seed_words.n_topics):
            return self.statistics.word_topic
        word_topic = self.statistics.word_topic.copy()
        word_topic[:, :n_seeded] += self._pseudo_counts
        return word_topic

    def _reset_gamma(self) -> None:
        model = self.word_model
        self.word_model = initialize_word_model(
            model.levels, model.shift, model.variances, self.n_topics
        )

    def _compute_smoothed_sizes(self) -> np.ndarray:
        n_words = len(self.statistics.word_topic)
        return self.statistics.topic_sizes.sum(axis=0) + self.eta * n_words
