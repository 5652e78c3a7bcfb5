"""The last screen of a sweep: its main table, and its verdicts as sentences."""

from collections.abc import Mapping

import pandas as pd

from mtm.replication.verdicts import FINDINGS, HOLDS, VERDICTS
from mtm.report.results import Summary, Table

MAIN_METRICS = ("perplexity", "accuracy", "balanced_accuracy", "mean_km", "effect")
MAX_SENTENCE_COUNT = 16
MIN_DIFFERENCE_COUNT = 10  # however many lines the findings take
ONE_SEED_NOTE = "One seed does not show how much fits vary, so nothing is settled: use seed=0,1,2."


def select_main_table(specifications: Mapping[str, Mapping]) -> str | None:
    """Return the name of the main table, given the `specifications` of an experiment's `tables`.

    Of those that show one of `MAIN_METRICS`, it is the first with the most metrics.
    """
    names = [name for name, each in specifications.items() if {*each["metrics"]} & {*MAIN_METRICS}]
    first = next(iter(specifications), None)
    return max(names, key=lambda name: len(specifications[name]["metrics"]), default=first)


def summarize_sweep(
    specifications: Mapping[str, Mapping],
    tables: Mapping[str, Table | None],
    claims: pd.DataFrame,
    differences: pd.DataFrame,
) -> Summary:
    """Return what the terminal shows of a sweep.

    Args:
        specifications: The experiment's `tables`.
        tables: All tables of the sweep, by name. None has no rows.
        claims: The result of `compare_claims`.
        differences: The result of `compute_differences`.
    """
    built = {name: table for name, table in tables.items() if table}
    name = select_main_table(
        {name: specifications[name] for name in specifications if name in built}
    )
    if name == "perplexity" and "protocols" in built:  # it also has the original protocol's score
        name = "protocols"
    findings = describe_findings(claims)
    limit = max(MAX_SENTENCE_COUNT - len(findings), MIN_DIFFERENCE_COUNT)
    sentences = _select_sentences(differences, limit)
    if omitted_count := len(differences) - len(sentences):
        sentences.append(f"{omitted_count:,} more are in tables/comparisons.md.")
    sections = {"The published findings": findings}
    if len(differences):
        notes = [ONE_SEED_NOTE] if (differences.seeds == 1).any() else []
        sections[f"Paired comparisons of {differences.metric[0]}"] = sentences + notes
    return Summary({name: built[name]} if name else {}, sections)


def describe_findings(claims: pd.DataFrame) -> list[str]:
    """Return two lines for each finding in `claims`: its verdict, and the deciding comparison."""
    lines = []
    for number, rows in claims.groupby("finding") if len(claims) else []:
        verdict = max(rows.verdict, key=VERDICTS.index)
        line = f"{verdict.capitalize()}: {FINDINGS[number].statement}"
        if len(rows) > 1:
            line += f" ({rows.verdict.eq(HOLDS).sum()} of {len(rows)} comparisons hold)"
        rows = rows[rows.verdict == verdict]
        excess = (rows.estimate - rows.margin) * rows.is_at_most.map({False: 1, True: -1})
        lines += [f"{line}.", f"  {rows.sentence.iloc[excess.fillna(0).argmin()]}"]
    return lines


def _select_sentences(differences: pd.DataFrame, limit: int) -> list[str]:
    """Return at most `limit` sentences. Each test set after the first has all of its or none."""
    sentences: list[str] = []
    if differences.empty:
        return sentences
    for _, rows in differences.groupby(["test_set", "gamma"], sort=False):
        if sentences and len(sentences) + len(rows) > limit:
            break
        sentences += rows.sentence.tolist()
    return sentences[:limit]
