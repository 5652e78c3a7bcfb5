"""A switching model, after ccLDA and TAM (Paul and Girju 2009, 2010), by collapsed Gibbs sampling.

Each token has a topic, and a switch that draws its word from one of three multinomials: the
topic's, the label's, or that of both. As in ccLDA, each topic and label has its own switch.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from mtm.errors import InputError, check_positive
from mtm.inference.documents import Documents, build_indicator_matrix
from mtm.inference.kernels.jit import compile_fastmath_kernel
from mtm.inference.topic_merge import TopicMerge
from mtm.models.base import TopicModel
from mtm.models.labelled_topics import LabelledTopicModel
from mtm.progress import create_progress_bar
from mtm.serialization.state import VALUE, Schema, declare_array

DEFAULT_EPOCHS = 200
ALPHA = 0.1
N_ROUTES = 3


class _Tokens(NamedTuple):
    word: np.ndarray
    document: np.ndarray
    group: np.ndarray
    topic: np.ndarray
    route: np.ndarray


class _Counts(NamedTuple):
    word_table: np.ndarray  # words x multinomials
    doc_topic: np.ndarray
    routes: np.ndarray  # groups x topics x routes


class Switching(LabelledTopicModel, TopicModel):
    """Tokens start on the topic's route, and get a random one after a fifth of the iterations.

    Args:
        n_topics, random_state: As in `FastMTM`.
        epochs: The number of Gibbs iterations, whose second half is averaged: 200 by default.
        smoothing: The multinomials' Dirichlet prior.

    Attributes:
        routes_: Labels x topics x 3: the shares of tokens from the topic, the label and both.
    """

    state_schema: ClassVar[Schema] = {
        "routes_": declare_array("groups", "topics", N_ROUTES),
        "prevalence_": declare_array("environments", "topics"),
        "epochs_": VALUE,
    }

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        random_state: Any = None,
        smoothing: float = 0.1,
    ) -> None:
        self.n_topics = n_topics
        self.epochs = epochs
        self.random_state = random_state
        self.smoothing = smoothing

    def check_settings(self) -> None:
        super().check_settings()
        check_positive("smoothing", self.smoothing)

    def _fit(self, documents: Documents) -> None:
        if len(self.environment_encoder_.columns) > 1:
            raise InputError("The switching model takes one column of labels.")
        self.epochs_ = self.epochs or DEFAULT_EPOCHS
        n_groups, n_topics = len(documents.design), self.n_topics
        group, topic = np.indices((n_groups, n_topics))
        # Groups x topics x routes: the index of the multinomial.
        tables = np.dstack(
            [topic, n_topics + group, n_topics + n_groups + group * n_topics + topic]
        )
        word_table, doc_topic, routes = self._sample_counts(documents, tables)

        multinomials = _normalize_counts(word_table.T + self.smoothing)
        self.routes_ = _normalize_counts(routes + 1)
        topic_word = np.einsum("gkrv,gkr->gkv", multinomials[tables], self.routes_)
        sizes = build_indicator_matrix(documents.group, n_keys=n_groups) @ doc_topic + 1
        self.beta_ = np.log(np.einsum("gkv,kg->kv", topic_word, _normalize_counts(sizes.T)))
        groups, labels = np.nonzero(documents.design)
        self.gamma_[labels] = np.log(topic_word[groups]) - self.beta_
        self.prevalence_ = np.ones((len(self.gamma_), n_topics))
        self.prevalence_[labels] = n_topics * _normalize_counts(sizes[groups])

    def _sample_counts(self, documents: Documents, tables: np.ndarray) -> _Counts:
        """Return the mean counts over the second half of the iterations."""
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        word = np.repeat(documents.counts.indices, documents.counts.data).astype(np.uint32)
        document = np.repeat(np.arange(len(documents), dtype=np.uint32), documents.lengths)
        topic, route = rng.integers(self.n_topics, size=len(word)), np.zeros(len(word), np.int64)
        group = documents.group[document]
        tokens = _Tokens(word, document, group, topic, route)

        def count_tokens() -> _Counts:
            counts = _Counts(
                np.zeros((self.n_features_in_, tables.max() + 1)),
                np.zeros((len(documents), self.n_topics)),
                np.zeros(tables.shape),
            )
            np.add.at(counts.word_table, (word, tables[group, topic, route]), 1)
            np.add.at(counts.doc_topic, (document, topic), 1)
            np.add.at(counts.routes, (group, topic, route), 1)
            return counts

        counts, n_iterations = count_tokens(), self.epochs_
        totals = [np.zeros_like(table) for table in counts]
        with create_progress_bar(
            "Switching", n_iterations, "iteration", range(n_iterations)
        ) as bar:
            for iteration in bar:
                if iteration == n_iterations // 5:  # if earlier, each label gets separate topics
                    route[:] = rng.integers(N_ROUTES, size=len(route))
                    counts = count_tokens()
                _resample_tokens(tokens, tables, counts, float(self.smoothing), rng)
                if iteration >= n_iterations // 2:
                    for total, table in zip(totals, counts, strict=True):
                        total += table
        return _Counts(*(total / (n_iterations - n_iterations // 2) for total in totals))

    def _apply_merge(self, merge: TopicMerge) -> None:
        super()._apply_merge(merge)
        self.prevalence_ = merge.sum_values(self.prevalence_) / [
            len(each) for each in merge.members
        ]
        self.routes_ = merge.average_values(self.routes_, 1)

    def _append_environments(self, count: int) -> None:
        super()._append_environments(count)
        self.prevalence_ = np.pad(self.prevalence_, [(0, count), (0, 0)], constant_values=1)

    def _get_alpha_ratios(self) -> np.ndarray:
        """A label's mix of topics is evidence for the label, as in `SAGETopicModel`."""
        return self.prevalence_


def _normalize_counts(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


@compile_fastmath_kernel
def _resample_tokens(
    tokens: _Tokens, tables: np.ndarray, counts: _Counts, smoothing: float, rng: np.random.Generator
) -> None:
    word, document, group, topic, route = tokens
    word_table, doc_topic, routes = counts
    n_topics = doc_topic.shape[1]
    table_sizes = word_table.sum(axis=0) + smoothing * len(word_table)
    inverse, topic_sizes = 1 / table_sizes, routes.sum(axis=2) + N_ROUTES
    shares = (routes + 1) / topic_sizes.reshape(-1, n_topics, 1)
    switch = np.ascontiguousarray(shares.transpose(0, 2, 1))
    weights, topic_weights = np.empty((N_ROUTES, n_topics)), np.empty(n_topics)

    def update_counts(v: int, d: int, g: int, k: int, r: int, change: int) -> None:
        table = tables[g, k, r]
        word_table[v, table] += change
        table_sizes[table] += change
        inverse[table] = 1 / table_sizes[table]
        doc_topic[d, k] += change
        routes[g, k, r] += change
        topic_sizes[g, k] += change
        for each in range(N_ROUTES):
            switch[g, each, k] = (routes[g, k, each] + 1) / topic_sizes[g, k]

    for token in range(len(word)):
        v, d, g = word[token], document[token], group[token]
        update_counts(v, d, g, topic[token], route[token], -1)
        label, both, total = np.uint64(tables[g, 0, 1]), np.uint64(tables[g, 0, 2]), 0.0
        label_weight = (word_table[v, label] + smoothing) * inverse[label]
        for k in range(np.uint64(n_topics)):
            weights[0, k] = switch[g, 0, k] * (word_table[v, k] + smoothing) * inverse[k]
            weights[1, k] = switch[g, 1, k] * label_weight
            weights[2, k] = (
                switch[g, 2, k] * (word_table[v, both + k] + smoothing) * inverse[both + k]
            )
            topic_weights[k] = (doc_topic[d, k] + ALPHA) * (
                weights[0, k] + weights[1, k] + weights[2, k]
            )
            total += topic_weights[k]
        drawn, remainder = 0, rng.random() * total
        while drawn < n_topics - 1 and remainder > topic_weights[drawn]:
            drawn, remainder = drawn + 1, remainder - topic_weights[drawn]
        remainder /= doc_topic[d, drawn] + ALPHA
        topic[token] = drawn
        route[token] = int(remainder > weights[0, drawn]) + int(
            remainder > weights[0, drawn] + weights[1, drawn]
        )
        update_counts(v, d, g, drawn, route[token], 1)
