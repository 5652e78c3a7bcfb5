"""Tests for the words that an environment favours: within a topic (wording), or in all (style).

The fitted deviations cannot be tested, because the fit has adjusted them to the labels. Instead,
all environments' tokens are assigned under the same topics, and the resulting rates are compared.
A word whose rate differs is significant unless it marks a subject or depends on the fit's seed.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mtm.analysis.cluster_statistics import ClusterStatistics
from mtm.analysis.context import AnalysisContext
from mtm.analysis.contrasts import record_groups
from mtm.analysis.groupings import Grouping, build_groupings, find_contrast_column
from mtm.analysis.intervals import compute_q_values
from mtm.analysis.rates import EPSILON, RateComparison, RateTest
from mtm.analysis.recurrence import compute_relative_z
from mtm.analysis.responsibilities import TopicResponsibilities
from mtm.analysis.subjects import find_subject_words
from mtm.errors import InputError
from mtm.inference.kernels.thread_pool import ThreadPool, limit_blas_threads

MIN_TOKEN_COUNT = 5  # for a word to be tested: in the topic for wording, and overall for style
MIN_REPORTED_COUNT = 2  # a group's observed plus expected tokens of a word, for it to get a row
MIN_TOPIC_PROPORTION = 0.05  # a document with at most this proportion is not about the topic
STYLE_Z = 2.5  # a word whose style test has a larger z is clearly style
EXCLUSIVE_SHARE = 0.9  # a word with a larger share of its tokens in one topic is exclusive to it
MIN_RECURRENCE = 0.75  # the share of the replicates in which a significant word passes its test
MIN_P = 1e-300
RESULT_COLUMNS = (
    "environment",
    "word",
    "deviation",
    "low",
    "high",
    "significant",
    "q",
    "uses",
    "expected",
    "reason",
    "marks_subject",
)


class _TestTable(NamedTuple):
    """Test results before the correction for multiple testing."""

    rows: pd.DataFrame
    n_tests: int  # the tests that have power, including those without a row


@dataclass(frozen=True)
class _Candidates:
    """The (group, word) pairs that get a row. With many groups, most are too rare to get one."""

    group: np.ndarray
    word: np.ndarray
    rates: RateComparison
    n_tests: int


def compare_wording(
    context: AnalysisContext, contrast: Any = None, fdr: float = 0.05, controls: Any = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables of `model.wording` and `model.style`, which share their inference.

    Args:
        context: The documents and the fitted topics.
        contrast: Two environments, to compare the first with the second only. By default, each
            environment is compared with all the others.
        fdr: The false discovery rate among the `significant` rows of each table.
        controls: Column names, or a table. Environments are compared at equal values of them.
    """
    _check_fdr(fdr)
    wording_tests: list[_TestTable] = []
    style_tests = []
    groupings, note = build_groupings(context, contrast, controls)
    with limit_blas_threads():
        for grouping in groupings:
            style_rates = _compare_style_rates(context.responsibilities, grouping.statistics)
            style_tests.append(_test_style(context.responsibilities, grouping, style_rates))
            by_topic = list(_test_wording(context.responsibilities, grouping, style_rates.z))
            wording_tests += [by_topic[topic] for topic in context.visible_topics]
        wording, style = _add_q_values(wording_tests, fdr), _add_q_values(style_tests, fdr)
        _flag_subject_words([wording, style], context, groupings)
        _add_recurrence(wording, context, groupings)
    wording, style = (_build_result(each, context, note, contrast) for each in (wording, style))
    return wording, style


def compare_style(
    context: AnalysisContext, contrast: Any = None, fdr: float = 0.05, controls: Any = ()
) -> pd.DataFrame:
    """Compute only the second table of `compare_wording(context, contrast, fdr, controls)`."""
    _check_fdr(fdr)
    style_tests = []
    groupings, note = build_groupings(context, contrast, controls)
    with limit_blas_threads():
        for grouping in groupings:
            style_rates = _compare_style_rates(context.responsibilities, grouping.statistics)
            style_tests.append(_test_style(context.responsibilities, grouping, style_rates))
        style = _add_q_values(style_tests, fdr)
        _flag_subject_words([style], context, groupings)
    return _build_result(style, context, note, contrast)


def _check_fdr(fdr: Any) -> None:
    if not (isinstance(fdr, float) and 0 < fdr < 1):
        raise InputError(f"fdr must be a number strictly between 0 and 1; got {fdr!r}.")


def _compare_style_rates(
    responsibilities: TopicResponsibilities, statistics: ClusterStatistics
) -> RateComparison:
    """Exclude each topic's documents in turn, and keep each word's weakest difference.

    Under the null hypothesis, a group uses a word at the rate that its topic shares imply.
    """
    lengths = responsibilities.doc_topic_counts.sum(axis=1)

    def compare_without_topic(proportions: np.ndarray) -> RateComparison:
        is_kept = proportions <= max(MIN_TOPIC_PROPORTION, np.median(proportions))
        weights = statistics.compute_weights(lengths * is_kept) * is_kept
        topic_sizes = _count_group_tokens(responsibilities, statistics, weights)
        null_rates = (
            topic_sizes @ responsibilities.word_rates / topic_sizes.sum(axis=1, keepdims=True)
        )
        entries = responsibilities.broadcast_to_entries(weights) * responsibilities.counts.data
        return statistics.compare_token_rates(entries, weights * lengths, null_rates)

    with ThreadPool() as threads:
        comparisons = threads.map_buffered(compare_without_topic, responsibilities.doc_topic.T)
        return functools.reduce(RateComparison.select_weaker, comparisons)


def _test_style(
    responsibilities: TopicResponsibilities, grouping: Grouping, rates: RateComparison
) -> _TestTable:
    word_counts = responsibilities.topic_word_counts.sum(axis=0)
    candidates = _select_candidates(rates, word_counts, len(grouping.reported))
    rows = _tabulate_tests(candidates, candidates.rates.test_ratio(), grouping.reported)
    return _TestTable(rows, candidates.n_tests)


def _test_wording(
    responsibilities: TopicResponsibilities, grouping: Grouping, style_z: np.ndarray
) -> Iterator[_TestTable]:
    """Yield each topic's tests. `style_z` is groups x words, from the style test.

    A word's rate must differ within the topic, and must differ more than in the other topics. The
    second test is skipped in the topic where it differs most, unless the word is clearly style.
    """
    counts = responsibilities.topic_word_counts
    compare_topic = functools.partial(_compare_topic_rates, responsibilities, grouping)
    with ThreadPool() as threads:
        comparisons = list(threads.map_buffered(compare_topic, range(len(counts))))

    max_root_deviance = np.zeros_like(style_z)  # over the topics
    for candidates, _ in comparisons:
        pairs = candidates.group, candidates.word
        max_root_deviance[pairs] = np.maximum(
            max_root_deviance[pairs], candidates.rates.root_deviance
        )
    is_exclusive = counts > EXCLUSIVE_SHARE * counts.sum(axis=0)

    for topic, (candidates, topic_odds) in enumerate(comparisons):
        pairs, rates = (candidates.group, candidates.word), candidates.rates
        has_style = style_z[pairs] * np.sign(rates.z) > STYLE_Z
        is_style = has_style & ~is_exclusive[topic, candidates.word]
        needs_both = is_style | (rates.root_deviance < max_root_deviance[pairs])
        test = _intersect_tests(rates.test_ratio(), topic_odds[needs_both].test_ratio(), needs_both)
        rows = _tabulate_tests(candidates, test, grouping.reported)
        yield _TestTable(rows.assign(topic=topic), candidates.n_tests)


def _compare_topic_rates(
    responsibilities: TopicResponsibilities, grouping: Grouping, topic: int
) -> tuple[_Candidates, RateComparison]:
    """Compare the words' rates within `topic`, and the candidates' odds of being in `topic`."""
    statistics, word_rates = grouping.statistics, responsibilities.word_rates
    topic_lengths = responsibilities.doc_topic_counts[:, topic]
    weights = statistics.compute_weights(topic_lengths)
    lengths = weights * topic_lengths
    entry_weights = responsibilities.broadcast_to_entries(weights)
    inside = entry_weights * responsibilities.compute_topic_entries(topic)
    outside = (entry_weights * responsibilities.counts.data - inside).clip(0)

    topic_sizes = _count_group_tokens(responsibilities, statistics, weights)
    expected_inside = topic_sizes[:, [topic]] * word_rates[topic]
    null_odds = expected_inside / (topic_sizes @ word_rates - expected_inside).clip(EPSILON)

    candidates = _select_candidates(
        statistics.compare_token_rates(inside, lengths),
        responsibilities.topic_word_counts[topic],
        len(grouping.reported),
    )
    topic_odds = statistics.compare_topic_odds(inside, outside, lengths, null_odds)
    return candidates, topic_odds[candidates.group, candidates.word]


def _count_group_tokens(
    responsibilities: TopicResponsibilities, statistics: ClusterStatistics, weights: np.ndarray
) -> np.ndarray:
    """Return groups x topics: token counts, with each document weighted by `weights`."""
    return (statistics.membership * weights) @ responsibilities.doc_topic_counts + EPSILON


def _select_candidates(
    rates: RateComparison, word_counts: np.ndarray, n_reported: int
) -> _Candidates:
    """Select the pairs to report among the first `n_reported` groups."""
    rates, is_tested = rates[:n_reported], word_counts >= MIN_TOKEN_COUNT
    is_frequent = rates.group_counts + rates.expected_counts >= MIN_REPORTED_COUNT
    group, word = np.nonzero(is_tested & is_frequent)
    return _Candidates(group, word, rates[group, word], int((is_tested & rates.has_power).sum()))


def _intersect_tests(first: RateTest, second: RateTest, mask: np.ndarray) -> RateTest:
    """Require both tests to reject where `mask` is true; `second` has only those elements.

    The estimate and each limit are the ones nearer 0, or 0 if their signs differ. The p-value is
    the larger one, or 1 if the estimate is 0.
    """

    def select_nearer_zero(values: np.ndarray, others: np.ndarray) -> np.ndarray:
        selected = values.copy()
        selected[mask] = np.median([values[mask], others, np.zeros_like(others)], axis=0)
        return selected

    log_ratio = select_nearer_zero(first.log_ratio, second.log_ratio)
    low, high = (
        select_nearer_zero(first.low, second.low),
        select_nearer_zero(first.high, second.high),
    )
    p = first.p.copy()
    p[mask] = np.where(log_ratio[mask] != 0, np.maximum(first.p[mask], second.p), 1)
    return RateTest(log_ratio, low, high, p)


def _tabulate_tests(
    candidates: _Candidates, test: RateTest, reported: pd.DataFrame
) -> pd.DataFrame:
    """Build one row per candidate. A group that has a `reason` gets no interval or p-value."""
    rows = reported.iloc[candidates.group].reset_index(drop=True)
    low, high, p = np.where(rows.reason.isna(), [test.low, test.high, test.p], np.nan)
    return rows.assign(
        word_index=candidates.word,
        deviation=test.log_ratio,
        low=low,
        high=high,
        p=p,
        uses=candidates.rates.group_counts,
        expected=candidates.rates.expected_counts,
        has_power=candidates.rates.has_power,
    )


def _add_q_values(tests: list[_TestTable], fdr: float) -> pd.DataFrame:
    """Control the false discovery rate over all `tests`. `max_p` is the threshold that this sets.

    A test without power cannot give a false discovery, so the correction does not count it.
    """
    table = pd.concat([test.rows for test in tests], ignore_index=True)
    n_tests = sum(test.n_tests for test in tests)
    q = compute_q_values(table.p[table.has_power], n_tests=n_tests)
    q = q.reindex(table.index, fill_value=1.0).where(table.p.notna())
    return table.assign(q=q, significant=q <= fdr, max_p=fdr * (q <= fdr).sum() / max(n_tests, 1))


def _flag_subject_words(
    tables: list[pd.DataFrame], context: AnalysisContext, groupings: list[Grouping]
) -> None:
    """Set `marks_subject` in `tables`, and clear `significant` where it is true."""
    rows = pd.concat([table[table.significant] for table in tables], keys=range(len(tables)))
    rows["marks_subject"] = False
    for index, grouping in enumerate(groupings):
        is_tested = rows.grouping_index == index
        group, word = rows.loc[is_tested, ["group_index", "word_index"]].to_numpy().T
        is_favoured = rows.deviation[is_tested].to_numpy() > 0
        rows.loc[is_tested, "marks_subject"] = find_subject_words(
            context.responsibilities, grouping.statistics, group, word, is_favoured
        )
    flagged = rows.index[rows.marks_subject]
    for position, table in enumerate(tables):
        row_indices = [row for key, row in flagged if key == position]
        table["marks_subject"] = table.index.isin(row_indices)
        table["significant"] &= ~table.marks_subject


def _add_recurrence(
    table: pd.DataFrame, context: AnalysisContext, groupings: list[Grouping]
) -> None:
    """Set `recurrence` in `table`, and clear `significant` where it is below `MIN_RECURRENCE`."""
    table["recurrence"] = np.nan
    for index, grouping in enumerate(groupings):
        rows = table[table.significant & (table.grouping_index == index)]
        if rows.empty:
            continue
        indices = rows[["topic", "group_index", "word_index"]].to_numpy().T
        relative_z = compute_relative_z(context, grouping.statistics, *indices)
        if len(relative_z):
            z, min_z = -ndtri(rows[["p", "max_p"]].to_numpy().T.clip(MIN_P) / 2)
            table.loc[rows.index, "recurrence"] = (z * relative_z >= min_z).mean(axis=0)
    table["significant"] &= ~(table.recurrence < MIN_RECURRENCE)


def _build_result(
    table: pd.DataFrame, context: AnalysisContext, note: str, contrast: Any
) -> pd.DataFrame:
    """List the most favoured words first and the most avoided last, significant ones outermost."""
    signed_log_p = np.sign(table.deviation) * np.log(table.p.clip(MIN_P))
    poisson_z = (table.uses - table.expected) / np.sqrt(table.uses + table.expected)
    table = table.assign(
        word=context.words[table.word_index],
        environment_index=pd.factorize(table.environment)[0],
        significance_key=(-np.sign(table.deviation)).where(table.significant, 0),
        sort_key=signed_log_p.fillna(-poisson_z),  # rows with a `reason` have no p-value
    )
    keys, extra_columns = (["topic"], ["recurrence"]) if "topic" in table else ([], [])
    order = [*keys, "environment_index", "significance_key", "sort_key", "word_index"]
    table = table.sort_values(order, ignore_index=True)[[*keys, *RESULT_COLUMNS, *extra_columns]]
    table.attrs["note"] = note
    if contrast is None:
        return table
    return record_groups(table, find_contrast_column(context, contrast), contrast)
