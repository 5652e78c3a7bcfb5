"""A study's frames as formatted tables, and the sentences that summarize them."""

from typing import Any

import pandas as pd

from mtm.evaluation.evaluators import Frames
from mtm.report.chart_data import get_key_columns, select_largest_groups
from mtm.report.results import DASH, Table, join_sentences
from mtm.study.groups import get_group_sizes
from mtm.study.methods import describe_units
from mtm.study.regression import REGRESSION_FRAMES

MAX_DESCRIBED_EFFECTS = 3
MAX_Q = 0.05
MAX_ROW_COUNT = 2000
MAX_PAIR_COUNT = 20
MAX_WORD_COUNT = 10
OPTIONAL_TABLES = (*REGRESSION_FRAMES, "correlations", "hierarchy")
INTERVAL_NOTE = "From low to high is the 95% interval."
Q_NOTE = "q is p, corrected for the false discovery rate."


def build_tables(frames: Frames) -> dict[str, Table]:
    """Return the tables of `frames`, whose topics are named, by the name of their files."""
    facts, names = frames["facts"].iloc[0], frames["topics"].name
    units = describe_units(facts) if "prevalence" in frames else ""
    tables = {"topics": _format_topic_table(frames["topics"], facts.language, units)}
    if "effects" in frames:
        tables["effects"] = _format_effect_table(frames["effects"], names, units)
    if "prevalence" in frames:
        tables |= _build_group_tables(frames, names, units)
    if "coefficients" in frames:
        tables |= _build_regression_tables(frames, names, facts)
    if "correlations" in frames:
        tables |= _build_relation_tables(frames, names)
    return tables


def describe_effects(effects: pd.DataFrame) -> list[str]:
    """Return a sentence for each of the most significant `effects`, and one that counts them."""
    if effects.estimate.isna().all():
        return ["No effect could be estimated: tables/effects.md has the reasons."]
    significant = effects[effects.q < MAX_Q].sort_values("p")
    sentences = [
        f"Topic {row.topic} ({row.name}) changes it by {row.estimate:+.3g}; "
        f"95% interval {row.low:z.3g} to {row.high:z.3g}."
        for row in significant.head(MAX_DESCRIBED_EFFECTS).itertuples()
    ]
    count = f"{len(significant)} of {len(effects)} topics have a significant effect (q < {MAX_Q})"
    return [*sentences, f"{count}. All are in tables/effects.md."]


def describe_regression(frames: Frames) -> list[str]:
    """Return sentences that count the topics with a significant term or difference in `frames`."""
    tests = {str(term): rows for term, rows in frames["joint_tests"].groupby("term", sort=False)}
    # Beside its interaction, a term's test holds only at the other factor's baseline.
    factors = {term: set(term.split(":")) for term in tests}
    tests = {
        term: rows
        for term, rows in tests.items()
        if not any(factors[term] < other for other in factors.values())
    }
    if "difference_trends" in frames:
        tests[f"{frames['facts'].formula_groups[0]}, on average"] = frames["adjusted_differences"]
    sentences = [
        f"{term}: {rows.topic[rows.q < MAX_Q].nunique()} of {rows.topic.nunique()} topics have "
        f"q < {MAX_Q}."
        if rows.q.notna().any()
        else f"{term}: no test ({rows.reason.iloc[0]})."
        for term, rows in tests.items()
    ]
    return [*sentences, "The estimates are in coefficients.csv and predictions.csv."]


def _format_topic_table(topics: pd.DataFrame, language: str, units: str) -> Table:
    text = topics[["topic", "name", "probable"]].astype(str).rename(columns={"probable": "words"})
    text["share"] = topics.share.map("{:.1%}".format)
    note = "Words are the most probable. An unnamed topic is labelled with three FREX words."
    if "stability" in topics:
        text["stability"] = topics.stability.map("{:.2f}".format)
        note += " Stability, from 0 to 1, is a topic's overlap with its match from other seeds."
    if "fitted_topics" in topics:
        text["in the fit"] = topics.fitted_topics
        note += " merge_topics, hide_topics and topic_names take the numbers in the fit."
    if language:
        note += f" Language: {language}."
    return Table("Topics", "", join_sentences(note, units), text, topics, n_label_columns=3)


def _format_effect_table(effects: pd.DataFrame, names: pd.Series, units: str) -> Table:
    data = effects.assign(name=effects.topic.map(names))
    data = data[["topic", "name", "estimate", "low", "high", "p", "q"]]
    text = data.map(lambda value: f"{value:z.3g}" if isinstance(value, float) else str(value))
    note = "From low to high is the 95% interval. q is p, corrected for the number of topics."
    note = join_sentences(note, units)
    if reasons := effects.reason.dropna().unique().tolist():
        note += f" {DASH}: {'; '.join(reasons)}."
    title = f"Effect on {effects.outcome.iloc[0]} of being a document's main topic"
    return Table(title, "", note, text.mask(data.isna(), DASH), data, n_label_columns=2)


def _build_group_tables(frames: Frames, names: pd.Series, units: str) -> dict[str, Table]:
    sizes = get_group_sizes(frames)
    groups = select_largest_groups(sizes)
    note = units if len(groups) == len(sizes) else f"Only the largest groups are listed. {units}"

    def select_groups(name: str) -> pd.DataFrame:
        return frames[name][frames[name].environment.isin(groups)]

    title = "Topic shares, in per cent of a document"
    tables = {
        "prevalence": _format_estimates(select_groups("prevalence"), "share", names, title, note)
    }
    if "differences" in frames:
        title = "Each group's topic shares less the others', in percentage points"
        differences = select_groups("differences")
        tables["differences"] = _format_estimates(differences, "difference", names, title, note)
    if "wording" in frames:
        favored = select_groups("wording").query("significant and deviation > 0")
        keys = ["topic", "environment"]
        words = favored.groupby(keys).head(MAX_WORD_COUNT).groupby(keys).word.agg(", ".join)
        data = _insert_names(words.rename("words").reset_index(), names)
        note = f"The {MAX_WORD_COUNT} most significant at most, with q < {MAX_Q}. {note}"
        tables["wording"] = _format_table(data, 4, "The words that each group favours", note)
    return tables


def _build_regression_tables(frames: Frames, names: pd.Series, facts: Any) -> dict[str, Table]:
    note = f"Formula: {facts.formula}. {facts.formula_note}"
    tests = _insert_names(frames["joint_tests"].drop(columns="reason"), names)
    title = "Tests that none of a term's coefficients differs from 0"
    tables = {"joint_tests": _format_table(tests, 3, title, f"{Q_NOTE} {note}")}
    differences = "Each group's predicted shares less the reference's, in percentage points"
    for name, value_column, title in [
        ("coefficients", "estimate", "Regression of topic shares, in percentage points"),
        ("predictions", "share", "Predicted topic shares, in per cent of a document"),
        ("adjusted_differences", "difference", differences),
        ("difference_trends", "difference", differences),
    ]:
        if name in frames:
            frame = frames[name]
            if facts.formula_covariate and name in ("predictions", "difference_trends"):
                frame = _select_ends_and_middle(frame, get_key_columns(frame, value_column)[-1])
            tables[name] = _format_estimates(frame, value_column, names, title, note)
    return tables


def _build_relation_tables(frames: Frames, names: pd.Series) -> dict[str, Table]:
    tables = {}
    pairs = frames["correlations"].dropna(subset="correlation")
    if len(pairs):
        pairs = pairs.loc[pairs.correlation.abs().nlargest(MAX_PAIR_COUNT).index]
        data = _insert_names(pairs, names)
        data.insert(3, "other_name", pairs.other_topic.map(names))
        note = f"They are corrected for the proportions' sum of one. {INTERVAL_NOTE}"
        title = "The strongest correlations between topics"
        tables["correlations"] = _format_table(data, 4, title, note)
    if len(merges := frames["hierarchy"]):
        data = merges[["topics", "distance", "correlation", "overlap"]]
        note = "Each row joins two branches. distance is 1 less the mean of their correlation and "
        note += "of the overlap of their words."
        tables["hierarchy"] = _format_table(data, 1, "The hierarchy of topics", note)
    return tables


def _select_ends_and_middle(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    values = frame[column].drop_duplicates().sort_values()
    return frame[frame[column].isin(values.iloc[[0, len(values) // 2, -1]])]


def _format_estimates(
    frame: pd.DataFrame, value_column: str, names: pd.Series, title: str, note: str
) -> Table:
    """Show the `value_column` of `frame`, which is on the scale of shares, times 100."""
    keys, tests = get_key_columns(frame, value_column), ["p", "q"] if "q" in frame else []
    values = 100 * frame[[value_column, "low", "high"]]
    data = _insert_names(pd.concat([frame[["topic", *keys]], values, frame[tests]], axis=1), names)
    reasons = frame.reason.dropna().unique().tolist()
    missing = f"{DASH}: {'; '.join(reasons)}." if reasons else ""
    note = join_sentences(INTERVAL_NOTE, Q_NOTE if tests else "", note, missing)
    return _format_table(data, 2 + len(keys), title, note)


def _insert_names(frame: pd.DataFrame, names: pd.Series) -> pd.DataFrame:
    frame = frame.rename(columns={"name": "your_name"})
    frame.insert(1, "name", frame.topic.map(names))
    return frame


def _format_table(data: pd.DataFrame, label_count: int, title: str, note: str) -> Table:
    """Format `data`, whose first `label_count` columns are labels."""
    if len(data) > MAX_ROW_COUNT:
        note += f" These are the first {MAX_ROW_COUNT:,} of {len(data):,} rows."
    data = data[:MAX_ROW_COUNT].reset_index(drop=True)
    text = pd.DataFrame(index=data.index)
    for position, (name, values) in enumerate(data.items()):
        text[name] = _format_labels(values) if position < label_count else _format_numbers(values)
    return Table(title, "", note, text.mask(data.isna(), DASH), data, label_count)


def _format_labels(values: pd.Series) -> pd.Series:
    if pd.api.types.is_datetime64_any_dtype(values):
        has_distinct_days = values.dt.date.nunique() == values.nunique()
        return values.dt.strftime("%Y-%m-%d" if has_distinct_days else "%Y-%m-%d %H:%M:%S")
    return values.map("{:.6g}".format if pd.api.types.is_float_dtype(values) else str)


def _format_numbers(values: pd.Series) -> pd.Series:
    if values.name in ("p", "q"):
        return values.map(lambda p: "<0.001" if p < 0.001 else f"{p:.3f}")
    if not pd.api.types.is_float_dtype(values):
        return values.map(str)
    # A slope per day is tiny, and two decimals would show it as 0.
    return values.map(lambda x: f"{x:z.2f}" if abs(x) >= 0.01 or not x else f"{x:z.1g}")
