"""One cell's test scores as resampled statistics, and whether two cells had the same data."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from mtm.evaluation.evaluators import VALIDATION_SPLIT
from mtm.replication.bootstrap import resample_statistic
from mtm.replication.evidence import (
    Effects,
    Outcomes,
    Perplexities,
    compute_biases,
    compute_log_perplexities,
    compute_mean_outcomes,
)

DOCUMENT_FRAMES = (Perplexities.frame_name, Outcomes.frame_name, Effects.frame_name)
DATA_DIGEST_LENGTH = 64  # the digest of a loaded model's file may follow
NO_GAMMA, OWN_GAMMA = "none", "own"


@dataclass(frozen=True)
class Metric:
    """How two models' statistics are compared.

    Attributes:
        unit: That of a difference. With "%", the statistics are logarithms.
        sign: 1 if higher is better, -1 if lower is, and None if that is unknown.
    """

    name: str
    unit: str
    sign: int | None


PERPLEXITY = Metric("completion perplexity", "%", -1)
ACCURACY = Metric("accuracy", "points", 1)
DISTANCE = Metric("distance", "km", -1)
EFFECT_ERROR = Metric("effect error", "", -1)

# By test set and gamma: the value on the original documents, then on each resample.
type Statistics = dict[tuple[str, str], np.ndarray]
type _TestSets = dict[tuple[str, str], pd.DataFrame]


class CellFiles(Protocol):
    """The stored results of a cell."""

    def list_frame_names(self) -> list[str]: ...

    def read_frame(self, name: str) -> pd.DataFrame: ...

    def read_topics(self) -> pd.DataFrame: ...


class _Summary(NamedTuple):
    """What is kept in memory of a cell's per-document frame."""

    statistics: Statistics
    sizes: dict[str, int]
    environments: set[str]
    id_hash: str
    content_hash: str
    cluster_hash: str
    cluster_count: int


class CellScores:
    """Reads a cell's `files` on demand.

    Args:
        files: The cell's results.
        data_digest: That of its provenance.
        fallback_metric: The score to compare if the cell has no per-document frame.
    """

    def __init__(self, files: CellFiles, data_digest: str, fallback_metric: str) -> None:
        self._files, self._data_digest = files, data_digest
        self._fallback_metric = fallback_metric
        frame_names = files.list_frame_names()
        self._frame_name = next((name for name in DOCUMENT_FRAMES if name in frame_names), None)

    @property
    def has_document_scores(self) -> bool:
        """False if the statistics are the same in every resample."""
        return self._frame_name is not None

    @cached_property
    def metric(self) -> Metric:
        match self._frame_name:
            case Perplexities.frame_name:
                return PERPLEXITY
            case Outcomes.frame_name:
                return DISTANCE if self._scores.metric.eq("mean_km").any() else ACCURACY
            case Effects.frame_name:
                return EFFECT_ERROR
        name = self._fallback_metric.replace("_", " ")
        return Metric(name, "%", -1) if "perplexity" in name else Metric(name, "", None)

    @property
    def statistics(self) -> Statistics:
        """The statistics of `metric`. There are none if the model has no such score."""
        return self._summary.statistics

    @cached_property
    def training_environments(self) -> set[str]:
        """The environments that have training documents. Empty if the cell did not count them."""
        scores = self._scores
        return set(
            map(str, scores.split[(scores.metric == "train_documents") & (scores.value > 0)])
        )

    @property
    def test_environments(self) -> set[str]:
        """The test sets that are one environment, and not a mixture of several."""
        return self._summary.environments

    @property
    def test_sizes(self) -> dict[str, int]:
        """The number of documents in each test set."""
        return self._summary.sizes

    def pair_statistics(self, other: CellScores) -> tuple[Statistics, Statistics]:
        """Return the statistics of this cell and of `other`, on the same resamples.

        If their clusters differ, as mtm 0.1.0 stored none, both use the larger clusters.
        """
        if self._summary.cluster_hash == other._summary.cluster_hash:
            return self.statistics, other.statistics
        coarser = min(self, other, key=lambda cell: cell._summary.cluster_count)
        clusters = {
            key[0]: rows.cluster.to_numpy() for key, rows in coarser._read_test_sets().items()
        }
        first, second = (
            cell._resample_test_sets(
                {
                    key: rows.assign(cluster=clusters[key[0]])
                    for key, rows in cell._read_test_sets().items()
                }
            )
            for cell in (self, other)
        )
        return first, second

    def has_same_data(self, other: CellScores) -> bool:
        """Return True if `other` has the same metric, documents and vocabulary."""
        digests = {cell._data_digest[:DATA_DIGEST_LENGTH] for cell in (self, other)}
        return len(digests) == 1 and self.describe_mismatch(other) is None

    def describe_mismatch(self, other: CellScores) -> str | None:
        """Return why this cell and `other` cannot be paired, or None if they can."""
        if self.metric != other.metric or self.has_document_scores != other.has_document_scores:
            return f"they have different scores ({self.metric.name} and {other.metric.name})"
        first, second = self._summary, other._summary
        if first.id_hash != second.id_hash:
            sizes = " against ".join(_format_sizes(each.sizes) for each in (first, second))
            cause = "other ids" if first.sizes == second.sizes else sizes
            return f"they were scored on different test documents ({cause})"
        if self._data_digest != other._data_digest and self.metric.unit == "%":
            words, other_words = (set(cell._files.read_topics()) for cell in (self, other))
            if words != other_words:
                return (
                    f"they have different vocabularies ({len(words):,} and {len(other_words):,} "
                    f"words, {len(words & other_words):,} in both)"
                )
        if first.content_hash != second.content_hash:
            return "their test documents have the same ids, but different content"
        if self._data_digest[:DATA_DIGEST_LENGTH] != other._data_digest[:DATA_DIGEST_LENGTH]:
            return "they were trained or scored on different documents"
        return None

    @cached_property
    def _scores(self) -> pd.DataFrame:
        scores = self._files.read_frame("scores")
        return scores[scores.value.notna() & ~scores.split.isin([VALIDATION_SPLIT])]

    @cached_property
    def _summary(self) -> _Summary:
        if not self.has_document_scores:
            return _Summary(self._select_fallback_statistics(), {}, set(), "", "", "", 0)
        test_sets = self._read_test_sets()
        by_split = {split: rows for (split, gamma), rows in test_sets.items() if gamma == NO_GAMMA}
        documents = pd.concat(by_split.values())
        return _Summary(
            statistics=self._resample_test_sets(test_sets),
            sizes={split: len(rows) for split, rows in by_split.items()},
            environments={
                split
                for split, rows in by_split.items()
                if "environment" in rows and rows.environment.eq(split).all()
            },
            id_hash=_hash_table(documents[["split", "id"]].astype("str")),
            content_hash=_hash_table(documents.filter(["tokens", "expected_outcome"]) * 1.0),
            cluster_hash=_hash_table(documents[["cluster"]]),
            cluster_count=sum(rows.cluster.nunique() for rows in by_split.values()),
        )

    def _read_test_sets(self) -> _TestSets:
        """Return each test set's rows, without gamma and with their own environment's."""
        frame = self._files.read_frame(str(self._frame_name)).astype({"split": "str"})
        frame = frame.assign(gamma=frame.get("gamma", NO_GAMMA))
        indices = frame.groupby(["split", "gamma"]).indices
        test_sets = {}
        for split in frame.split.unique():
            rows = frame.iloc[indices[split, NO_GAMMA]]
            rows = rows.assign(cluster=rows.get("cluster", np.arange(len(rows))))
            test_sets[split, NO_GAMMA] = rows
            # A document whose environment has no gamma keeps its score under the global topics.
            own_indices = indices[split, NO_GAMMA].copy()
            for name in rows.environment.unique() if self.metric == PERPLEXITY else []:
                if (split, name) in indices:
                    is_member = rows.environment.eq(name).to_numpy()
                    own_indices[is_member] = indices[split, name][is_member]
            if not np.array_equal(own_indices, indices[split, NO_GAMMA]):
                own_scores = frame.log_likelihood.to_numpy()[own_indices]
                test_sets[split, OWN_GAMMA] = rows.assign(log_likelihood=own_scores)
        return test_sets

    def _resample_test_sets(self, test_sets: _TestSets) -> Statistics:
        """The resamples are those of `evidence`, so that the claims' intervals agree with these."""
        statistics = {}
        for (split, gamma), rows in test_sets.items():
            if self.metric == PERPLEXITY:
                values = resample_statistic(partial(compute_log_perplexities, rows), rows, split)
            elif self.metric == EFFECT_ERROR:
                values = abs(resample_statistic(partial(compute_biases, rows), rows, "sample"))
            else:
                values = resample_statistic(partial(compute_mean_outcomes, rows), rows, split)
            statistics[split, gamma] = 100 * values if self.metric == ACCURACY else values
        return statistics

    def _select_fallback_statistics(self) -> Statistics:
        scores = self._scores
        scores = scores[(scores.metric == self._fallback_metric) & (scores.gamma == NO_GAMMA)]
        keys = scores.drop(columns=["metric", "value", "reason", "gamma"]).to_dict("records")
        values = np.log(scores.value) if self.metric.unit == "%" else scores.value
        # Row 0 and two resamples, as in `Scores`.
        return {
            (_format_score_keys(row), NO_GAMMA): np.full(3, value)
            for row, value in zip(keys, values, strict=True)
        }


def _format_score_keys(keys: dict[str, object]) -> str:
    """Return a name such as "tweets, adapt_documents=100". "train" is the default `split`."""
    split = keys.pop("split")
    names = [f"{key}={value}" for key, value in keys.items() if pd.notna(value)]
    return ", ".join(names if split == "train" else [str(split), *names])


def _format_sizes(sizes: dict[str, int]) -> str:
    return ", ".join(f"{size:,} of {split}" for split, size in sizes.items())


def _hash_table(table: pd.DataFrame) -> str:
    if table.empty:
        return ""
    rows = pd.util.hash_pandas_object(table, index=False)
    return hashlib.sha256(rows.to_numpy().tobytes()).hexdigest()
