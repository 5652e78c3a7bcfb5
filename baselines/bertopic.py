"""BERTopic (Grootendorst 2022): a wrapper of the `bertopic` package and a sentence encoder."""

import hashlib
import json
import logging
import warnings
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mtm.analysis.diagnostics import compute_npmi
from mtm.corpus import Corpus
from mtm.corpus.documents import get_documents
from mtm.errors import InputError, MissingDependencyError
from mtm.files import get_cache_directory, write_atomically
from mtm.inference.variational.devices import describe_device, select_device
from mtm.models.topic_estimator import TopicEstimator
from mtm.progress import suppress_logging
from mtm.serialization.state import VALUE, Schema, declare_array

MIN_CLUSTER_SIZES = (5, 10, 20, 40, 80)  # the package's default is 10
MIN_DOCUMENT_COUNT = 20  # UMAP uses 15 neighbours
WINDOW_SIZE = 4  # words, as in the package


class BERTopic(TopicEstimator):
    """Clusters of sentence embeddings, merged down to `n_topics`. It has no likelihood.

    Among the minimum cluster sizes that give enough clusters, it selects the one whose topics are
    the most coherent on the validation documents. If none gives enough, it has fewer topics.

    Args:
        n_topics, device, random_state: As in `MTM`.
        encoder: The name or directory of a sentence-transformers model.
    """

    log_likelihood = None
    libraries = ("bertopic", "hdbscan", "sentence-transformers", "umap-learn")
    state_schema: ClassVar[Schema] = {
        "word_weights_": declare_array("topics", "words"),
        "idf_": declare_array("words"),
        "device_": VALUE.make_optional(),
    }

    def __init__(
        self,
        n_topics: int = 20,
        device: str = "auto",
        random_state: Any = None,
        encoder: str = "sentence-transformers/all-MiniLM-L6-v2",
    ) -> None:
        self.n_topics = n_topics
        self.device = device
        self.random_state = random_state
        self.encoder = encoder

    def check_settings(self) -> None:
        super().check_settings()
        select_device(self.device)
        if not find_spec("bertopic"):
            raise MissingDependencyError(
                "BERTopic needs the extra `bertopic`: in the checkout, pip install -e '.[bertopic]'"
            )

    @property
    def uses_environments(self) -> bool:
        return False

    def fit(self, X: Any, y: None = None, environment: Any = None, validation: Any = None) -> Self:
        """Cluster the corpus `X`, and select by coherence on `validation`, by default `X`.

        `y` and `environment` are ignored.
        """
        with (
            self._rollback_on_error(),
            suppress_logging(logging.WARNING),
            warnings.catch_warnings(action="ignore"),
        ):
            X = self._read_training_texts(X)
            self._prepare_fit(X, environment)
            texts = [" ".join(map(str, each)) for each in self._encode_texts(X)]
            if len(texts) < MIN_DOCUMENT_COUNT:
                raise InputError(
                    f"BERTopic needs {MIN_DOCUMENT_COUNT} documents; got {len(texts)}."
                )
            self.device_ = describe_device(select_device(self.device))
            embeddings = embed_texts(X.texts, self.encoder, self.device)
            reduced = _PrecomputedReduction(self._create_umap().fit_transform(embeddings))
            fits = [
                self._fit_clusters(texts, embeddings, reduced, size) for size in MIN_CLUSTER_SIZES
            ]
            reference = self._read_counts(X if validation is None else validation)

            def score_fit(fit: Any) -> tuple[int, float]:
                weights = _get_word_weights(fit)
                return len(weights), compute_npmi(weights, reference).mean() if len(weights) else -1

            self._store_weights(max(fits, key=score_fit))
            self.n_topics_ = len(self.word_weights_)
            self.gamma_ = self.gamma_[:, : self.n_topics_]
            if not self.n_topics_:
                raise InputError("BERTopic found no cluster in these documents.")
        return self

    def transform(self, X: Any, environment: Any = None) -> np.ndarray:
        """Return the normalized similarities of the windows of each text of `X` to the topics.

        This is the package's `approximate_distribution` with no threshold, from arrays that a
        file can hold. A text without words gets equal shares. `environment` is ignored.
        """
        texts = self._encode_texts(X)
        shares = np.zeros((len(texts), self.n_topics_))
        topics = normalize(self.word_weights_)
        for row, columns in enumerate(texts):
            if columns:
                windows = sliding_window_view(columns, min(WINDOW_SIZE, len(columns)))
                shares[row] = _compute_cosines(windows, self.idf_, topics).sum(axis=1)
        return normalize(np.where(shares.any(axis=1, keepdims=True), shares, 1), "l1")

    @property
    def beta_(self) -> np.ndarray:
        return np.log(self.word_weights_ + 1e-12)

    def score(self, X: Any, y: None = None, environment: Any = None) -> float:
        """Return the mean NPMI on `X`, as there is no likelihood. It ignores `y`, `environment`."""
        return float(compute_npmi(self.topic_word(), self._read_counts(X)).mean())

    def _encode_texts(self, X: Any) -> list[list[int]]:
        """Return each text's word indices, so that all models' topics share a vocabulary."""
        check_is_fitted(self)
        if self.vocabulary_ is not None:
            X = self._read_texts(X)
        if not isinstance(X, Corpus) or self.vocabulary_ is None:
            raise InputError("BERTopic needs texts: pass a Corpus, not counts.")
        column = {word: index for index, word in enumerate(self.vocabulary_.words)}
        texts = self.vocabulary_.list_words(get_documents(X.frame, X.columns))
        return [[column[word] for word in words if word in column] for words in texts]

    def _store_weights(self, fit: Any) -> None:
        self.word_weights_ = _get_word_weights(fit)
        idf = fit.ctfidf_model._idf_diag.diagonal()
        self.idf_ = np.nan_to_num(idf, posinf=0)  # infinite for a word of no training document

    def _create_umap(self) -> Any:
        """Return the package's default UMAP, with a seed."""
        from umap import UMAP

        seed = check_random_state(self.random_state).randint(2**31)
        return UMAP(15, 5, "cosine", min_dist=0.0, low_memory=False, random_state=seed)

    def _fit_clusters(
        self, texts: list[str], embeddings: np.ndarray, reduced: Any, size: int
    ) -> Any:
        import bertopic
        from hdbscan import HDBSCAN

        # Words are passed as indices, which the package's own tokenizer leaves unchanged.
        index_tokens = list(map(str, range(self.n_features_in_)))
        model = bertopic.BERTopic(
            umap_model=reduced,
            hdbscan_model=HDBSCAN(size, core_dist_n_jobs=1),
            vectorizer_model=CountVectorizer(vocabulary=index_tokens, token_pattern=r"\S+"),
        ).fit(texts, embeddings)
        # It rejects NumPy's integers, and counts the outliers as a topic.
        target_count = int(self.n_topics) + (-1 in model.topics_)
        return (
            model.reduce_topics(texts, target_count)
            if len(model.topic_sizes_) > target_count
            else model
        )


def embed_texts(texts: list[str], encoder: str, device: str) -> np.ndarray:
    """Return the embeddings of `texts` by `encoder` on `device`, cached for other seeds."""
    device_type = select_device(device).type  # a GPU rounds differently, which UMAP amplifies
    digest = hashlib.sha256(json.dumps([encoder, device_type, texts]).encode()).hexdigest()
    file = get_cache_directory() / "embeddings" / f"{digest[:32]}.npy"
    if not file.exists():
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        try:
            network = SentenceTransformer(encoder, device=device_type)
        except OSError as error:
            raise InputError(f"Could not load the sentence encoder {encoder!r}.") from error
        with write_atomically(file) as temporary_path:
            np.save(temporary_path, network.encode(texts, show_progress_bar=False))
    return np.load(file)


@dataclass
class _PrecomputedReduction:
    """One UMAP's result, which every cluster size shares."""

    points: np.ndarray

    def fit_transform(self, embeddings: np.ndarray, y: None = None) -> np.ndarray:
        return self.points


def _compute_cosines(windows: np.ndarray, idf: np.ndarray, unit_topics: np.ndarray) -> np.ndarray:
    """Topics x windows: the cosine with each window's tf-idf. A window is a row of word indices."""
    weights = idf[windows]
    repeats = (windows[:, :, None] == windows[:, None]).sum(axis=2)
    norms = np.sqrt((repeats * weights**2).sum(axis=1))
    return (unit_topics[:, windows] * weights).sum(axis=2) / np.where(norms, norms, 1)


def _get_word_weights(model: Any) -> np.ndarray:
    """Topics x words of class-based tf-idf, without the outliers' row."""
    return model.c_tf_idf_.toarray()[int(-1 in model.topics_) :]
