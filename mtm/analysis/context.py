"""The input of every analysis: documents, a model's parameters, and the inference they share."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.posterior import PosteriorSampler, TrainingInfluence
from mtm.analysis.replicates import Replicate, infer_replicates
from mtm.analysis.responsibilities import TopicResponsibilities
from mtm.analysis.training_overlap import estimate_training_share
from mtm.analysis.units import Dependence
from mtm.corpus import Corpus
from mtm.corpus.authors import read_authors
from mtm.errors import InputError
from mtm.inference.documents import Documents, build_indicator_matrix
from mtm.inference.mixture import compute_expected_counts, fold_in
from mtm.inference.parameters import TopicParameters
from mtm.io.type_inference import infer_type

PRIOR_DOCUMENT_COUNT = 10  # the weight of the corpus's topic shares in a group's prior
LARGE_DEVIATION = 0.5  # in log probability
MAX_CACHED_VALUES = 2**25  # proportions under all replicates


@dataclass(frozen=True, eq=False)
class AnalysisContext:
    """Holds only the documents that the model can read, except where an attribute says otherwise.

    Attributes:
        parameters: The fitted model's.
        words: The word of each column.
        training_word_counts: Each word's tokens in the model's training data.
        has_words: For each document of the input, whether it is in `documents`.
        corpus: The whole input, unless that was a matrix.
        environment: The documents' labels.
        environment_names: The name of each (column, label).
        dependence: The documents' clusters and copies.
        doc_topic: The proportions that `transform` gives.
        hidden_topics: The topics that results leave out, through `drop_hidden_topics`.
    """

    parameters: TopicParameters
    words: np.ndarray
    training_word_counts: np.ndarray
    documents: Documents
    has_words: np.ndarray
    corpus: Corpus | None
    environment: pd.DataFrame
    environment_names: dict[tuple[Hashable, Hashable], Hashable]
    dependence: Dependence
    doc_topic: np.ndarray
    hidden_topics: tuple[int, ...] = ()

    @cached_property
    def units(self) -> np.ndarray:
        """Each document's independent unit. See `Dependence.assign_units`."""
        return self.dependence.assign_units()

    @property
    def visible_topics(self) -> list[int]:
        """The indices of the topics that are not hidden."""
        return sorted(set(range(self.doc_topic.shape[1])) - set(self.hidden_topics))

    @property
    def unit_name(self) -> str:
        return self.dependence.unit_name

    @property
    def independence_note(self) -> str:
        return self.dependence.describe_units()

    @property
    def is_training_data(self) -> bool:
        """Whether the documents are the model's training data, all of it, in any order."""
        return np.array_equal(self.documents.counts.sum(axis=0), self.training_word_counts)

    @cached_property
    def training_share(self) -> float:
        """The estimated share of the documents' tokens that were in the training data."""
        return estimate_training_share(
            self.documents, self.doc_topic, self.parameters, self.training_word_counts
        )

    @cached_property
    def named_environment(self) -> pd.DataFrame:
        """`environment` with each label replaced by its name, which is unique across columns."""
        table = self.environment.astype(object)
        for column, labels in table.items():
            names = {
                label: name
                for (label_column, label), name in self.environment_names.items()
                if label_column == column
            }
            table[column] = labels.map(pd.Series(names, dtype=object))
        return table

    @cached_property
    def alpha(self) -> np.ndarray:
        """Groups x topics: Dirichlet priors whose means are these documents' topic shares.

        A set of copies counts once, or it would draw its group's other tokens to its topic.
        """
        weights, n_groups = self.dependence.copy_weights, len(self.documents.design)
        sums = build_indicator_matrix(self.documents.group, weights, n_groups) @ self.doc_topic
        sums += PRIOR_DOCUMENT_COUNT * sums.sum(axis=0) / weights.sum()
        return self._concentration * sums / sums.sum(axis=1, keepdims=True)

    @cached_property
    def calibrated_proportions(self) -> np.ndarray:
        """Proportions corrected for shrinkage to the prior. A document's may be outside 0 to 1."""
        shares = self.doc_topic.mean(axis=0)
        return shares + self._create_sampler().calibrate_proportions(self._concentration * shares)

    @cached_property
    def main_topic_probabilities(self) -> np.ndarray:
        """2 x documents x topics: two independent estimates of p(the topic is the largest)."""
        return self._create_sampler().estimate_main_topics(self.alpha)

    @cached_property
    def responsibilities(self) -> TopicResponsibilities:
        """Each token's topic probabilities, under topics that ignore its environment."""
        return TopicResponsibilities(self.documents, self._compute_pooled_topics(), self.alpha)

    def iterate_replicates(self) -> Iterator[Replicate]:
        """Yield the results of `infer_replicates`, if the fit has any. Small ones are cached."""
        if (replicates := self.parameters.replicates) is None:
            return iter(())
        if self.doc_topic.size * len(replicates) <= MAX_CACHED_VALUES:
            return iter(self._cached_replicates)
        return infer_replicates(self.parameters, self.documents, self.alpha)

    def get_column(self, column: Any) -> pd.Series:
        """Return `column`, a name or values, with a row for every document of the input."""
        return get_column(self.corpus, column, len(self.has_words))

    def get_columns(self, columns: Any) -> list[pd.Series]:
        """Like `get_column`, for `columns`: one column, a list of them, or a table."""
        return get_columns(self.corpus, columns, len(self.has_words))

    def encode_contrast(self, labels: pd.Series, contrast: Any) -> np.ndarray:
        """Return 1 where `labels` is the first label of `contrast`, -1 for its second, else 0.

        A single label is contrasted with all the others.
        """
        requested = list(contrast) if pd.api.types.is_list_like(contrast) else [contrast]
        if len(set(requested)) != len(requested) or len(requested) not in (1, 2):
            raise InputError(f"contrast must be one label or two different ones; got {contrast!r}.")
        if unknown := [label for label in requested if not labels.isin([label]).any()]:
            known = ", ".join(map(repr, labels.dropna().unique().tolist()[:20]))
            raise InputError(f"No document has the label {unknown[0]!r}. There are: {known}.")
        is_first = labels.isin(requested[:1])
        is_second = labels.isin(requested[1:]) if requested[1:] else labels.notna() & ~is_first
        return is_first.to_numpy(int) - is_second.to_numpy(int)

    @cached_property
    def _cached_replicates(self) -> list[Replicate]:
        return list(infer_replicates(self.parameters, self.documents, self.alpha))

    @property
    def _concentration(self) -> float:
        return float(self.parameters.alpha.base.sum())

    def _create_sampler(self) -> PosteriorSampler:
        return PosteriorSampler(
            self.documents, self._compute_thresholded_topics, self._estimate_training_influence()
        )

    def _estimate_training_influence(self) -> TrainingInfluence | None:
        if not self.training_share:
            return None
        seen_counts = self.training_share * self.documents.counts.sum(axis=0)
        other_counts = (self.training_word_counts - seen_counts).clip(0).round()
        topic_word = self.parameters.compute_topic_word()
        other_shares = fold_in(topic_word, sparse.csr_array(other_counts[None]), 1.0)[0]
        seen_sizes = self.training_share * (self.documents.lengths @ self.doc_topic)
        topic_sizes = seen_sizes + other_counts.sum() * other_shares
        return TrainingInfluence(self.training_share, self.doc_topic, topic_sizes)

    def _compute_pooled_topics(self) -> np.ndarray:
        """Return the groups' topics, averaged by their tokens in these documents.

        The share of each count that comes from repeated copies is removed. Otherwise a much-copied
        text's words would join its topic wherever they occur, at a rate set by the group's prior.
        """
        lengths = self.documents.lengths
        counts = np.zeros(self.parameters.beta.shape)
        for active, rows in self.documents.split_by_group():
            topic_sizes = lengths[rows] @ self.doc_topic[rows]
            topic_word = self.parameters.compute_topic_word(active)
            counts += (
                topic_sizes[:, None] * topic_word * self._estimate_distinct_shares(topic_word, rows)
            )
        return counts / counts.sum(axis=1, keepdims=True)

    def _estimate_distinct_shares(self, topic_word: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return topics x words: the share of the tokens of `rows` left if copies count once."""
        weights = self.dependence.copy_weights[rows, None]
        if (weights == 1).all():
            return np.ones(1)
        counts, doc_topic = self.documents.counts[rows], self.doc_topic[rows]
        distinct = compute_expected_counts(topic_word, doc_topic, counts, weights)
        total = compute_expected_counts(topic_word, doc_topic, counts)
        return (distinct + 1) / (total + 1)

    def _compute_thresholded_topics(self, active: np.ndarray) -> np.ndarray:
        """Return the topics of the `active` environments, with only their large deviations.

        A fit explains part of a difference in prevalence by small shifts in all of a topic's words.
        """
        shared = self.parameters.compute_topic_word() + 1e-30
        deviation = np.log(self.parameters.compute_topic_word(active) / shared + 1e-30)
        deviation -= np.median(deviation, axis=1, keepdims=True)
        topics = shared * np.exp(np.where(np.abs(deviation) > LARGE_DEVIATION, deviation, 0))
        return topics / topics.sum(axis=1, keepdims=True)


def build_context(
    parameters: TopicParameters,
    documents: Documents,
    *,
    words: np.ndarray,
    training_word_counts: np.ndarray,
    has_words: np.ndarray,
    corpus: Corpus | None,
    environment: pd.DataFrame,
    environment_names: dict[tuple[Hashable, Hashable], Hashable],
    cluster: Any,
    hidden_topics: tuple[int, ...] = (),
) -> AnalysisContext:
    """Drop the unreadable `documents`, and infer the others' proportions under `parameters`.

    Args:
        words, training_word_counts, has_words, corpus, environment_names: As in `AnalysisContext`.
        environment: The labels of all of `documents`.
        cluster: A column name, or each document's cluster. By default, the corpus's, or
            else an evident author column. False for none.
        hidden_topics: The topics that results leave out.
    """
    documents = documents[has_words]
    dependence = _find_dependence(documents, has_words, corpus, environment, cluster)
    return AnalysisContext(
        parameters=parameters,
        words=words,
        training_word_counts=training_word_counts,
        documents=documents,
        has_words=has_words,
        corpus=corpus,
        environment=environment[has_words].reset_index(drop=True),
        environment_names=environment_names,
        dependence=dependence,
        doc_topic=parameters.infer_proportions(documents),
        hidden_topics=hidden_topics,
    )


def _find_dependence(
    documents: Documents,
    has_words: np.ndarray,
    corpus: Corpus | None,
    environment: pd.DataFrame,
    cluster: Any,
) -> Dependence:
    """Resolve the argument `cluster` for the readable `documents`."""
    author_column = None
    if cluster is None and corpus is not None:
        cluster = corpus.columns.cluster
        if (author_column := corpus.detect_author_column(environment)) is not None:
            cluster = read_authors(corpus.frame, author_column).to_numpy()
    if cluster is None or cluster is False:
        return Dependence(documents.counts)
    labels = get_column(corpus, cluster, len(has_words))[has_words]
    # Documents without a cluster could all have one author, so they form one cluster.
    codes = pd.factorize(labels.astype("str"), sort=True, use_na_sentinel=False)[0]
    column = author_column or (None if labels.name is None else str(labels.name))
    return Dependence(documents.counts, codes, column, is_detected=author_column is not None)


def get_column(corpus: Corpus | None, column: Any, n_documents: int) -> pd.Series:
    """Return `column`, a name in `corpus` or a list of `n_documents` values, as a series."""
    if pd.api.types.is_list_like(column):
        if corpus is not None:
            column = corpus.align(column, _describe_column(column))
        if isinstance(column, pd.DataFrame):
            if column.shape[1] != 1:
                raise InputError(f"Expected one column; got a table of {column.shape[1]}.")
            column = column.iloc[:, 0]
        values = pd.Series(column)
        if len(values) != n_documents:
            raise InputError(f"There are {len(values):,} values for {n_documents:,} documents.")
    elif corpus is not None:
        values = corpus.column(column)
    else:
        raise InputError(f"A count matrix has no column {column!r}. Pass the values.")
    return values.reset_index(drop=True)


def get_columns(corpus: Corpus | None, columns: Any, n_documents: int) -> list[pd.Series]:
    """Apply `get_column`, with `corpus` and `n_documents`, to each of `columns`.

    `columns` is one column, a list of columns or a table. A column of dates as text is parsed.
    """
    is_list = isinstance(columns, list | tuple)
    if getattr(columns, "ndim", 1) == 2:
        if not isinstance(columns, pd.DataFrame):
            columns = pd.DataFrame(columns)
        elif corpus is not None:
            columns = corpus.align(columns, f"the table of {list(columns)}")
        return [_parse_if_dates(get_column(None, each, n_documents)) for _, each in columns.items()]
    if columns is None:
        columns = []
    elif not is_list or (len(columns) == n_documents > 10 and np.ndim(columns[0]) == 0):
        columns = [columns]
    return [_parse_if_dates(get_column(corpus, each, n_documents)) for each in columns]


def _describe_column(column: Any) -> str:
    name = getattr(column, "name", None)
    return f"the {type(column).__name__}" if name is None else f"the Series {name!r}"


def _parse_if_dates(column: pd.Series) -> pd.Series:
    parsed = infer_type(column) if column.dtype == "str" else column
    return parsed if pd.api.types.is_datetime64_any_dtype(parsed) else column
