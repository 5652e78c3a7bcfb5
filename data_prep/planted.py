"""Synthetic corpora, sampled from known (planted) topics, wording and proportions."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from mtm.corpus import Corpus, Splits
from mtm.errors import check_integer, check_positive


@dataclass(frozen=True)
class PlantedCorpus:
    """Counts, and the parameters that generated them. beta, shift and gamma are in log space."""

    counts: sparse.csr_array  # documents x words
    environment: np.ndarray  # each document's environment index
    doc_topic: np.ndarray  # documents x topics
    alpha: np.ndarray  # environments x topics: the Dirichlet priors of `doc_topic`
    beta: np.ndarray  # topics x words
    shift: np.ndarray  # environments x words
    gamma: np.ndarray  # environments x topics x words

    def topic_word(self, environment: int | None = None) -> np.ndarray:
        """Return topics x words: the probabilities in `environment`, or shared ones for None."""
        if environment is None:
            return softmax(self.beta, axis=1)
        return softmax(self.beta + self.shift[environment] + self.gamma[environment], axis=1)

    def resample(self, alpha: np.ndarray, length: float, rng: np.random.Generator) -> Self:
        """Draw new documents from `rng`, in the same environments and from the same topics.

        `alpha` is documents x topics: each one's Dirichlet prior. `length` is their mean length.
        """
        doc_topic = _sample_proportions(rng, alpha)
        topic_word = np.array([self.topic_word(index) for index in range(len(self.shift))])
        counts = _sample_counts(rng, rng.poisson(length * doc_topic), self.environment, topic_word)
        return replace(self, counts=counts, doc_topic=doc_topic)

    def head(self, n_documents: int) -> Self:
        """Return the first `n_documents`, with the same topics."""
        return replace(
            self,
            counts=self.counts[:n_documents],
            environment=self.environment[:n_documents],
            doc_topic=self.doc_topic[:n_documents],
        )


@dataclass(frozen=True)
class PlantedSplits(Splits):
    """Splits with the `truth` of their training documents."""

    truth: PlantedCorpus = field(kw_only=True)


def build_splits(
    n_train: int = 4000,
    n_validation: int = 500,
    n_test: int = 1000,
    n_topics: int = 10,
    wording: float = 3.0,
    style: float = 0.0,
    imbalance: float = 0.7,
    seed: int = 0,
) -> PlantedSplits:
    """Sample a corpus with two environments, and split it. Each environment gets a test set.

    Args:
        n_train, n_validation, n_test: Document counts, for both environments together.
        n_topics, wording, style, imbalance, seed: See `plant_corpus`.
    """
    for part, size in {"train": n_train, "validation": n_validation, "test": n_test}.items():
        check_integer(f"data.n_{part}", size, minimum=2)
    check_integer("n_topics", n_topics, minimum=2)
    strengths: dict[str, Any] = {"wording": wording, "style": style, "imbalance": imbalance}
    for name, value in strengths.items():
        if value != 0:
            check_positive(f"data.{name}", value)
    planted = plant_corpus(
        n_train + n_validation + n_test, n_topics=n_topics, seed=seed, **strengths
    )
    words = [f"w{index}" for index in range(planted.beta.shape[1])]
    corpus = Corpus.from_counts(planted.counts, words, planted.environment)
    test = corpus[-n_test:]
    return PlantedSplits(
        corpus[:n_train],
        corpus[n_train:-n_test],
        {str(index): test[test.frame.environment == index] for index in range(len(planted.alpha))},
        f"Trained on {n_train:,} documents drawn from {len(planted.beta)} known topics over "
        f"{len(words):,} words, in {len(planted.alpha)} environments.",
        truth=planted.head(n_train),
    )


def plant_corpus(
    n_documents: int = 4000,
    length: float = 60,
    n_words: int = 1500,
    n_topics: int = 10,
    n_environments: int = 2,
    wording: float = 3.0,
    style: float = 2.0,
    imbalance: float = 0.0,
    concentration: float | np.ndarray = 0.2,
    seed: int = 0,
) -> PlantedCorpus:
    """Sample a corpus in which each topic raises its own words above a Zipf-like background.

    Args:
        n_documents, n_words, n_topics, n_environments: The dimensions of the corpus.
        length: The mean of the documents' Poisson-distributed lengths.
        wording: The log factor by which an environment raises 15 words in each topic.
        style: The log factor by which an environment raises 5% of the words in all topics.
        imbalance: Each environment's prior is exp(imbalance) times `concentration` for a
            random half of the topics, and exp(-imbalance) times it for the rest.
        concentration: The Dirichlet parameter of all topics or of each, before `imbalance`.
        seed: Seeds all random draws.
    """
    rng = np.random.default_rng(seed)

    def sample_mask(shape: tuple[int, ...], n_true: int) -> np.ndarray:
        """Return a boolean array with `n_true` random true values along its last axis."""
        row = np.arange(shape[-1]) < n_true
        return rng.permuted(np.broadcast_to(row, shape), axis=-1)

    word_topic = rng.integers(2 * n_topics, size=n_words)  # half of the words belong to no topic
    background = -np.log(rng.permutation(n_words) + n_words / 10)
    beta = background + 3.0 * (word_topic == np.arange(n_topics)[:, None])
    shift = style * sample_mask((n_environments, n_words), n_words // 20)
    gamma = wording * sample_mask((n_environments, n_topics, n_words), 15)
    is_favoured = sample_mask((n_environments, n_topics), n_topics // 2)
    alpha = concentration * np.exp(np.where(is_favoured, imbalance, -imbalance))

    environment = rng.permutation(n_documents) % n_environments
    doc_topic = _sample_proportions(rng, alpha[environment])
    topic_word = softmax(beta + shift[:, None] + gamma, axis=2)
    counts = _sample_counts(rng, rng.poisson(length * doc_topic), environment, topic_word)
    return PlantedCorpus(counts, environment, doc_topic, alpha, beta, shift, gamma)


def _sample_proportions(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    weights = rng.gamma(alpha) + 1e-300
    return weights / weights.sum(axis=1, keepdims=True)


def _sample_counts(
    rng: np.random.Generator, n_tokens: np.ndarray, environment: np.ndarray, topic_word: np.ndarray
) -> sparse.csr_array:
    """Sample documents x words from `n_tokens`, which is documents x topics.

    `topic_word` holds the probabilities, as environments x topics x words.
    """
    rows, words = [], []
    for index, topic in np.ndindex(topic_word.shape[:2]):
        documents = np.flatnonzero(environment == index)
        rows.append(np.repeat(documents, n_tokens[documents, topic]))
        words.append(rng.choice(topic_word.shape[2], len(rows[-1]), p=topic_word[index, topic]))
    tokens = (np.concatenate(rows).astype(np.int32), np.concatenate(words).astype(np.int32))
    shape = (len(n_tokens), topic_word.shape[2])
    return sparse.coo_array((np.ones(len(tokens[0]), np.int32), tokens), shape).tocsr()
