"""Other libraries' topic models, each as a function that returns a `TimedFit`.

`epochs` counts the library's own iterations. The time covers its training call, and not the
conversion of its input.
"""

import time
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pandas as pd
import tomotopy
import topica
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaMulticore
from measurement import TimedFit, time_call
from scipy import sparse
from scipy.special import softmax
from sklearn.decomposition import LatentDirichletAllocation

from mtm.corpus import Corpus
from mtm.evaluation.likelihood import tune_smoothing
from mtm.inference.adaptation import DocumentGroup, estimate_deviations
from mtm.inference.documents import find_nonempty_rows

N_THREADS = numba.get_num_threads()
ETA = 0.1  # the Dirichlet prior on a topic's words
N_TUNING_ENTRIES = 20_000  # non-zero counts in the sample on which the smoothing is tuned


def fit_tomotopy(corpus: Corpus, n_topics: int, epochs: int, seed: int) -> TimedFit:
    """Fit tomotopy's LDA on `corpus`, with `n_topics`, `epochs` and `seed`."""
    counts, _ = _get_nonempty_documents(corpus)
    model = create_tomotopy_model(counts, n_topics, seed)
    seconds = _time_training(model.train, epochs, workers=N_THREADS)
    topics = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
    return _build_fit({None: _restore_columns(topics, model.used_vocabs, corpus)}, seconds)


def create_tomotopy_model(counts: sparse.csr_array, n_topics: int, seed: int) -> Any:
    """Return tomotopy's untrained LDA with `n_topics` and `seed`, holding the rows of `counts`."""
    model = tomotopy.LDAModel(k=n_topics, eta=ETA, seed=seed)
    for tokens in convert_to_tokens(counts):
        model.add_doc(tokens)
    return model


def fit_gensim(corpus: Corpus, n_topics: int, epochs: int, seed: int) -> TimedFit:
    """Fit gensim's LDA on `corpus`, with `n_topics`, `epochs` and `seed`."""
    counts, _ = _get_nonempty_documents(corpus)
    documents = list(Sparse2Corpus(counts, documents_columns=False))
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        model = LdaMulticore(
            documents,
            num_topics=n_topics,
            id2word={column: column for column in range(counts.shape[1])},
            workers=N_THREADS,
            passes=epochs,
            eta=ETA,
            eval_every=None,
            random_state=seed,
        )
        seconds = time.perf_counter() - start
    return _build_fit({None: model.get_topics()}, seconds)


def fit_scikit_learn(corpus: Corpus, n_topics: int, epochs: int, seed: int) -> TimedFit:
    """Fit scikit-learn's LDA on `corpus`, with `n_topics`, `epochs` and `seed`."""
    counts, _ = _get_nonempty_documents(corpus)
    model = LatentDirichletAllocation(
        n_topics, topic_word_prior=ETA, max_iter=epochs, n_jobs=N_THREADS, random_state=seed
    )
    seconds = _time_training(model.fit, counts)
    return _build_fit({None: model.components_}, seconds)


def fit_topica_sage(corpus: Corpus, n_topics: int, epochs: int, seed: int) -> TimedFit:
    """Fit topica's SAGE on `corpus`, with `n_topics`, `epochs` and `seed`."""
    counts, environments = _get_nonempty_documents(corpus)
    model = topica.SAGE(n_topics, seed=seed)  # it has no setting for the number of threads
    seconds = _time_training(
        model.fit, convert_to_tokens(counts), environments.tolist(), iters=epochs, progress=False
    )
    return _build_topica_fit(model, model.topic_word, corpus, seconds)


def fit_topica_stm(corpus: Corpus, n_topics: int, epochs: int, seed: int) -> TimedFit:
    """Fit topica's STM on `corpus`, with `n_topics`, `epochs` and `seed`.

    The environment is both the content covariate and the prevalence covariate.
    """
    counts, environments = _get_nonempty_documents(corpus)
    model = topica.STM(n_topics, seed=seed)
    seconds = _time_training(
        model.fit,
        convert_to_tokens(counts),
        prevalence=pd.get_dummies(environments, drop_first=True).to_numpy(float),
        content=environments.tolist(),
        iters=epochs,
        num_threads=N_THREADS,
        progress=False,
    )
    return _build_topica_fit(model, model.topic_word_by_group, corpus, seconds)


def adapt_fit(fit: TimedFit, corpus: Corpus, with_gamma: bool) -> TimedFit:
    """Add deviations for each environment of `corpus` to the global topics of `fit`.

    They are learned as in `adapt`: a shift, and also a gamma if `with_gamma`. Their time is added.
    """
    counts, environments = _get_nonempty_documents(corpus)
    topic_word, names = fit.topic_word(None), np.unique(environments).tolist()
    alpha = tune_smoothing(topic_word, counts[:: max(1, counts.nnz // N_TUNING_ENTRIES)])
    known_deviations = np.zeros((len(names), counts.shape[1]))
    topics = {None: topic_word}
    start = time.perf_counter()
    for name in names:
        documents = DocumentGroup(topic_word, counts[environments == name], alpha)
        shift, gamma = estimate_deviations([documents], known_deviations, with_gamma)
        topics[name] = softmax(np.log(topic_word) + shift + gamma, axis=1)
    return _build_fit(topics, fit.seconds + time.perf_counter() - start)


def convert_to_tokens(counts: sparse.csr_array) -> list[list[str]]:
    """Return the tokens of each row of `counts`. A token is its column's index, as a string."""
    tokens = np.repeat(counts.indices, counts.data).astype(str)
    return [row.tolist() for row in np.split(tokens, counts.sum(axis=1).cumsum()[:-1])]


def _get_nonempty_documents(corpus: Corpus) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the counts and the environments of the documents that have words."""
    has_words = find_nonempty_rows(corpus.counts)
    counts = corpus.counts[has_words]
    counts.sort_indices()
    return counts, corpus.environment.iloc[:, 0].to_numpy()[has_words]


def _time_training(train: Callable[..., object], *arguments: Any, **options: Any) -> float:
    with warnings.catch_warnings(action="ignore"):
        return time_call(train, *arguments, **options)


def _restore_columns(probabilities: Any, tokens: Sequence[str], corpus: Corpus) -> np.ndarray:
    """Reorder the last axis from the library's order of `tokens` to the columns of `corpus`."""
    restored = np.zeros((*np.shape(probabilities)[:-1], corpus.counts.shape[1]))
    restored[..., list(map(int, tokens))] = probabilities
    return restored + 1e-300  # keeps the logarithms finite


def _build_topica_fit(model: Any, by_group: np.ndarray, corpus: Corpus, seconds: float) -> TimedFit:
    """`by_group` is topics x groups x words. The global topics are its mean over the groups."""
    by_environment = _restore_columns(by_group, model.vocabulary, corpus).swapaxes(0, 1)
    topics = dict(zip(model.groups, by_environment, strict=True))
    return _build_fit({None: by_environment.mean(axis=0)} | topics, seconds)


def _build_fit(weights: dict[Any, np.ndarray], seconds: float) -> TimedFit:
    """`weights` has unnormalized topics x words for each environment, and for None."""
    topics = {
        environment: rows / rows.sum(axis=1, keepdims=True, dtype=float)
        for environment, rows in weights.items()
    }
    return TimedFit(topics.__getitem__, [name for name in topics if name is not None], seconds)
