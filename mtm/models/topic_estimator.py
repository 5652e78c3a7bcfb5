"""The base of every topic model, whether or not it is a mixture: input, topics and their names."""

import copy
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mtm.analysis import labels, readability
from mtm.analysis.hidden_topics import drop_hidden_topics, get_hidden_topics
from mtm.corpus import Corpus
from mtm.errors import InputError, check_integer
from mtm.inference.documents import Documents, find_nonempty_rows
from mtm.inference.mixture import split_document_tokens
from mtm.inference.parameters import WordLogits
from mtm.memory import check_memory
from mtm.models.environments import EnvironmentEncoder, build_label_table
from mtm.models.estimator import Estimator
from mtm.serialization.state import (
    VALUE,
    Key,
    Schema,
    declare_array,
    declare_collection,
    declare_size,
)

MAX_TOPICS = 1000
LABEL_WORD_COUNT = 8
# What a user sets on a fitted model. A new fit has other topics, so it discards them.
TOPIC_ANNOTATIONS = ("topic_names_", "hidden_topics_", "fitted_topics_", "unmerged_model_")


class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """log p(word | topic, environment) = beta_[topic] + shift_[environment] + gamma_[both] - log Z.

    `X` is a `Corpus`, or else texts or a documents x words matrix with `environment=` labels.
    A subclass defines `fit`, `transform` and `score`.

    Attributes:
        token_coverage_: The share of the training corpus's tokens that are in the vocabulary.
        hidden_topics_: After `hide_topics`, the indices of the hidden topics.
    """

    n_topics: int
    epochs: int | None = None
    random_state: Any
    beta_: Any  # an attribute or a property
    state_schema: ClassVar[Schema] = {
        "n_topics_": declare_size("topics"),
        "environment_encoder_": Key(("environments",), lambda encoder: (len(encoder.levels),)),
        "shift_": declare_array("environments", "words"),
        "gamma_": declare_array("environments", "topics", "words"),
        "token_coverage_": VALUE.make_optional(),
        "topic_names_": declare_collection("topics").make_optional(),
        "hidden_topics_": VALUE.make_optional(),
    }

    # Pipelines and searches route the environment without an explicit request.
    __metadata_request__fit: ClassVar = {"environment": True}
    __metadata_request__transform: ClassVar = {"environment": True}
    __metadata_request__score: ClassVar = {"environment": True}

    @property
    def uses_environments(self) -> bool:
        """Whether the fit learns deviations. If not, it ignores the labels."""
        return True

    @property
    def environments_(self) -> list[Hashable]:
        """The environments whose wording the model has learned."""
        return self.environment_encoder_.names

    def check_settings(self) -> None:
        check_integer("n_topics", self.n_topics, maximum=MAX_TOPICS)
        super().check_settings()

    def estimate_fit_bytes(self, counts: sparse.csr_array, n_environments: int) -> float:
        """Return the peak memory of a fit on `counts` with `n_environments`.

        The estimate is slightly low, so that no feasible fit is refused.
        """
        return 4 * (n_environments + 2) * self.n_topics * counts.shape[1]

    def fit_transform(self, X: Any, y: None = None, environment: Any = None) -> np.ndarray:
        """Fit on `X` with its `environment`, and return its proportions. `y` is ignored."""
        X = self._read_training_texts(X)
        return self.fit(X, environment=environment).transform(X, environment=environment)

    def label_documents(self, X: Any, environment: Any = None) -> pd.DataFrame:
        """Return the topics of each document of `X` that the model can read, under `environment`.

        Returns:
            `main_topic`, and the proportions `topic_0` and on, with the index of the corpus's
            table. They are missing where `reason` says why the model cannot read the document.
        """
        X = self._read_texts(X)
        corpus = X if isinstance(X, Corpus) else None
        reasons = readability.explain_unreadable_rows(self, self._read_counts(X), corpus)
        with warnings.catch_warnings(action="ignore", category=readability.UnreadableWarning):
            doc_topic = np.asarray(self.transform(X, environment=environment))
        table = readability.build_proportion_table(reasons, doc_topic[reasons.isna()])
        return table if corpus is None else table.set_axis(corpus.table_index[corpus.frame.index])

    def topic_word(self, environment: Any = None) -> np.ndarray:
        """Return topics x words probabilities: the global topics, or `environment`'s wording.

        With several environment columns, pass a label for each, or a `{column: label}` mapping.
        """
        check_is_fitted(self)
        active = self.environment_encoder_.encode_environment(environment)
        return WordLogits(self.beta_, self.shift_, self.gamma_).compute_topic_word(active)

    def top_words(self, environment: Any = None, n_words: int = 10) -> pd.DataFrame:
        """Return the `n_words` most probable words of each topic of `topic_word(environment)`.

        The columns are topic, rank, word and probability.
        """
        table = labels.rank_words(self.topic_word(environment), self.words_, n_words)
        return drop_hidden_topics(table, get_hidden_topics(self))

    def labels(self, n_words: int = LABEL_WORD_COUNT) -> pd.DataFrame:
        """Return each topic's `name`, and its `n_words` most `probable` and top `frex` words.

        The table's index is the topic's, also if some topics are hidden.
        """
        check_integer("n_words", n_words)
        table = self._build_labels(n_words)
        return table.drop(index=list(get_hidden_topics(self)))

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """Set the topics' `names`, by index or in order. They are saved with the model."""
        self.topic_names_ = labels.update_topic_names(self._get_topic_names(), names)
        return self

    def hide_topics(self, topics: Sequence[int | str] | int | str) -> Self:
        """Return a copy whose tables and charts also leave out `topics`, by index or name.

        The other topics keep their indices and estimates, and false discovery control counts only
        their tests. `transform`, `label_documents` and `topic_word` keep every topic.
        """
        hidden_topics = sorted({*get_hidden_topics(self), *self._resolve_topics(topics)})
        if len(hidden_topics) == self.n_topics_:
            raise InputError(f"hide_topics must leave a topic visible; got all {self.n_topics_}.")
        model = self._copy_model()
        model.hidden_topics_ = hidden_topics
        return model

    def show_all_topics(self) -> Self:
        """Return a copy that hides no topic."""
        model = self._copy_model()
        model.hidden_topics_ = []
        return model

    def topic_number(self, topic: int | str) -> int:
        """Return the index of `topic`, which is an index or a name."""
        if isinstance(topic, str):
            if topic not in (names := self._build_labels().name.tolist()):
                raise InputError(f"No topic is named {topic!r}. The names: {names}.")
            return names.index(topic)
        check_integer("topic", topic, minimum=0, maximum=len(self.topic_word()) - 1)
        return int(topic)

    @property
    def _n_features_out(self) -> int:  # for scikit-learn's get_feature_names_out
        return self.n_topics_

    def _resolve_topics(self, topics: Any) -> list[int]:
        """Return the indices of `topics`: one index or name, or several."""
        check_is_fitted(self)
        is_list = pd.api.types.is_list_like(topics)
        return [self.topic_number(topic) for topic in (topics if is_list else [topics])]

    def _copy_model(self) -> Self:
        """The copy shares the immutable vocabulary, by which a study recognizes its own fit."""
        check_is_fitted(self)
        return copy.deepcopy(self, {id(self.vocabulary_): self.vocabulary_})

    def _build_labels(self, n_words: int = LABEL_WORD_COUNT) -> pd.DataFrame:
        """Return the table of `labels`, including the hidden topics."""
        table = labels.build_label_table(self.topic_word(), self.words_, self.word_counts_, n_words)
        table.insert(1, "name", labels.fill_topic_names(self._get_topic_names(), table.frex))
        return table

    def _get_topic_names(self) -> list[str]:
        check_is_fitted(self)
        return list(getattr(self, "topic_names_", [""] * self.n_topics_))

    def _prepare_fit(self, X: Any, environment: Any) -> Documents:
        """Reset the fitted attributes, with deviations of 0, and return the non-empty documents."""
        X = self._read_training_texts(X)
        counts = self._read_training_counts(X)
        n_documents, n_words = counts.shape
        table = build_label_table(X, environment, n_documents)
        has_words = find_nonempty_rows(counts)
        if has_words.sum() < 2:
            raise InputError(
                f"A fit needs two documents with words, and found {has_words.sum()} sample(s)."
            )
        self.n_topics_ = self.n_topics
        all_counts = X.term_counts.counts if isinstance(X, Corpus) else counts
        self.token_coverage_ = float(counts.sum() / all_counts.sum())
        for name in TOPIC_ANNOTATIONS:
            self.__dict__.pop(name, None)
        encoder = EnvironmentEncoder.from_table(table if self.uses_environments else table[[]])
        n_environments = len(encoder.levels)
        check_memory(
            self.estimate_fit_bytes(counts, max(1, n_environments)),
            f"{type(self).__name__} with {self.n_topics:,} topics, {n_words:,} words, "
            f"{n_environments:,} environments and {n_documents:,} documents",
            "Use fewer topics, words (max_words) or environments, or a sample of the documents.",
        )
        self.environment_encoder_ = encoder
        self.shift_ = np.zeros((n_environments, n_words), np.float32)
        self.gamma_ = np.zeros((n_environments, self.n_topics, n_words), np.float32)
        documents = Documents(counts, *encoder.encode_table(table))
        return documents if has_words.all() else documents[has_words]

    def _read_documents(self, X: Any, environment: Any = None) -> Documents:
        X = self._read_texts(X)
        counts = self._read_counts(X)
        table = build_label_table(X, environment, counts.shape[0])
        return Documents(counts, *self.environment_encoder_.encode_table(table))


def compute_completion_score(
    documents: Documents, score_completion: Callable[..., np.ndarray]
) -> float:
    """Return the mean log probability per token of half of each of `documents`, given the rest.

    `score_completion(observed, scored, active)` returns the log likelihoods of one group.
    """
    observed, scored = split_document_tokens(documents.counts)
    if not scored.nnz:
        raise InputError("A score needs a document with two words of the model's vocabulary.")
    total = sum(
        score_completion(observed[rows], scored[rows], active).sum()
        for active, rows in documents.split_by_group()
    )
    return float(total / scored.sum())
