"""Verdicts on the published findings, from a sweep's results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from mtm.replication.bootstrap import estimate_interval
from mtm.replication.claims import Comparison, Finding
from mtm.replication.paper_claims import PAPER_FINDINGS
from mtm.replication.sentences import format_number, format_settings
from mtm.replication.slide_claims import SLIDE_FINDINGS
from mtm.report.results import Results

FINDINGS = PAPER_FINDINGS | SLIDE_FINDINGS
HOLDS, UNCLEAR, FAILS = VERDICTS = ("holds", "unclear", "does not hold")  # from best to worst
STATISTIC_COLUMNS = ["estimate", "low", "high", "margin", "is_at_most", "unit"]


def compare_claims(results: Results, findings: Sequence[int]) -> pd.DataFrame:
    """Test the `findings`, given by their keys in `FINDINGS`, on `results`.

    Returns:
        One row per comparison and combination of swept settings: the settings, `finding`,
        `comparison`, `STATISTIC_COLUMNS`, `verdict` and `sentence`. Comparisons without results
        are omitted.
    """
    rows = []
    for swept_settings, number in product(_iterate_settings(results), findings):
        finding = FINDINGS[number]
        settings = {
            key: "" if key in finding.compared_settings else value
            for key, value in swept_settings.items()
        }
        for comparison in _build_comparisons(finding, results, settings):
            rows.append(settings | {"finding": number} | _evaluate_comparison(comparison, settings))
    if not rows:
        return pd.DataFrame()
    # A comparison that is independent of a swept setting would otherwise count once per value.
    return pd.DataFrame(rows).drop_duplicates(["finding", "comparison", *STATISTIC_COLUMNS])


def _iterate_settings(results: Results) -> Iterator[dict[str, Any]]:
    """Yield each combination of the swept settings' values, other than the model."""
    keys = [key for key in results.keys if key != "model"]
    values = [[value for value in results.cells[key].unique() if value] or [""] for key in keys]
    for combination in product(*values):
        yield dict(zip(keys, combination, strict=True))


def _build_comparisons(
    finding: Finding, results: Results, settings: Mapping[str, Any]
) -> Iterator[Comparison]:
    frame = results.frames.get(finding.evidence_class.frame_name)
    if frame is None:
        return
    for key, value in settings.items():
        if key not in finding.compared_settings:
            frame = frame[frame[key].isin([value, ""])]  # "" marks a cell that ignores the setting
    evidence = finding.evidence_class(frame)
    if finding.required_model is None or evidence.has_model(finding.required_model):
        yield from finding.build_comparisons(evidence)


def _evaluate_comparison(comparison: Comparison, settings: Mapping[str, Any]) -> dict[str, Any]:
    estimate, low, high = estimate_interval(comparison.statistic)
    if comparison.is_at_most:
        low = max(low, 0)
    return {
        "comparison": comparison.name,
        "estimate": estimate,
        "low": low,
        "high": high,
        "margin": comparison.margin,
        "is_at_most": comparison.is_at_most,
        "unit": comparison.unit,
        "verdict": _decide_verdict(comparison, low, high),
        "sentence": _describe_comparison(comparison, settings, estimate, low, high),
    }


def _describe_comparison(
    comparison: Comparison, settings: Mapping[str, Any], estimate: float, low: float, high: float
) -> str:
    phrase, margin, unit = comparison.phrase, comparison.margin, comparison.unit
    if formatted_settings := format_settings(settings):
        phrase = replace(phrase, suffix=f"{phrase.suffix} at {formatted_settings}")
    sentence = phrase.format_estimate(estimate, low, high, unit)
    if pd.notna(estimate) and pd.isna(low):
        sentence += "; a verdict needs two seeds"
    if comparison.is_at_most:
        return f"{sentence}. The claim allows {format_number(margin, unit)}."
    if margin:
        verb = "needs" if margin > 0 else "allows"
        return f"{sentence}. The claim {verb} {phrase.format_amount(margin, unit)}."
    return f"{sentence}."


def _decide_verdict(comparison: Comparison, low: float, high: float) -> str:
    """Return `UNCLEAR` unless the whole interval lies on one side of the margin."""
    if low > comparison.margin:
        return FAILS if comparison.is_at_most else HOLDS
    if high < comparison.margin:
        return HOLDS if comparison.is_at_most else FAILS
    return UNCLEAR
