"""Scoring coders' answers to intrusion tasks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from mtm.analysis.intervals import CONFIDENCE_LEVEL, compute_share_interval

MIN_PROPORTION = 1e-6  # keeps the log odds finite for a model with exact zeros


@dataclass(frozen=True)
class IntrusionScores:
    """How often coders found the intruder, for each `kind` of task: "word" or "document".

    Each table has the numbers of answered `tasks`, of `answers` and of those left `unanswered`;
    `precision`, the share of the answers that name the intruder, with its 95% interval from `low`
    to `high`; the precision of guessing, `chance`; and for documents `log_odds`, the mean log ratio
    of the intruder's proportion to the chosen topic's, which is 0 at best.

    Attributes:
        overall: One row per kind. It also has the number of `coders`; `agreement`, the share of
            the pairs of answers to one task that are equal; and `kappa`, which rescales that so
            that guessing gives 0.
        topics: One row per kind and topic, with the topic's `name`.
        coders: One row per kind and coder.
    """

    overall: pd.DataFrame
    topics: pd.DataFrame
    coders: pd.DataFrame


def score_answers(key: pd.DataFrame, answers: pd.DataFrame) -> IntrusionScores:
    """Score `answers` against `key`.

    Args:
        key: A row per option: task, kind, topic, name, option, is_intruder and probability.
        answers: A row per coder and task: coder, task, and the chosen option, or a missing value.
    """
    options = key.assign(log_probability=np.log(key.probability.clip(lower=MIN_PROPORTION)))
    tasks = options[options.is_intruder].set_index("task")
    tasks["chance"] = 1 / options.groupby("task").size()
    chosen = answers.merge(options, "left", ["task", "option"])
    table = answers.join(tasks[["kind", "topic", "name", "chance"]], on="task")
    table["is_correct"] = chosen.is_intruder.astype(float)
    log_odds = table.task.map(tasks.log_probability) - chosen.log_probability
    table["log_odds"] = log_odds.where(table.kind == "document")
    correlations = {kind: _estimate_correlation(rows) for kind, rows in table.groupby("kind")}

    def summarize_groups(*columns: str) -> pd.DataFrame:
        rows = [
            dict(zip(["kind", *columns], labels, strict=True))
            | _summarize_answers(group, correlations[labels[0]])
            for labels, group in table.groupby(["kind", *columns])
        ]
        return pd.DataFrame(rows).sort_values(
            "kind", ascending=False, kind="stable", ignore_index=True
        )

    overall = summarize_groups()
    agreement = [_measure_agreement(table[table.kind == kind]) for kind in overall.kind]
    return IntrusionScores(
        overall.join(pd.DataFrame(agreement)),
        summarize_groups("topic", "name"),
        summarize_groups("coder"),
    )


def _summarize_answers(table: pd.DataFrame, correlation: float) -> dict[str, Any]:
    """The interval is Wilson's, at the effective number of answers.

    With m answers to a task, which have `correlation` r, that is (Σ m)² / Σ m (1 + (m - 1) r).
    """
    answered = table.dropna(subset="option")
    sizes, precision = answered.groupby("task").size(), answered.is_correct.mean()
    low = high = np.asarray(np.nan)
    if len(answered):
        size = len(answered) ** 2 / (sizes * (1 + (sizes - 1) * correlation)).sum()
        margin = ndtri((1 + CONFIDENCE_LEVEL) / 2) * np.sqrt(precision * (1 - precision) / size)
        low, high = compute_share_interval(np.asarray(precision), margin, 1 / size)
    return {
        "tasks": len(sizes),
        "answers": len(answered),
        "unanswered": len(table) - len(answered),
        "precision": precision,
        "low": np.clip(low, 0, precision),  # rounding may cross these bounds
        "high": np.clip(high, precision, 1),
        "chance": answered.chance.mean(),
        "log_odds": answered.log_odds.mean(),
    }


def _estimate_correlation(table: pd.DataFrame) -> float:
    """Return the correlation between two coders' success on one task, or 1 if it is undefined."""
    tasks = table.groupby("task").is_correct.agg(["sum", "count"]).query("count > 1")
    correct, size = tasks["sum"], tasks["count"]
    if correct.sum() in (0, size.sum()):
        return 1.0
    precision = correct.sum() / size.sum()
    discordance = (correct * (size - correct) / (size - 1)).sum() / size.sum()
    return float(max(0, 1 - discordance / (precision * (1 - precision))))


def _measure_agreement(table: pd.DataFrame) -> dict[str, Any]:
    """Options are shuffled, so two guesses agree at the rate `chance` (the free-marginal kappa)."""
    answered = table.dropna(subset="option")
    other_count = answered.groupby("task").option.transform("size") - 1
    equal_count = answered.groupby(["task", "option"]).option.transform("size") - 1
    agreement = chance = np.nan
    if pair_count := other_count.sum():
        agreement = equal_count.sum() / pair_count
        chance = (other_count * answered.chance).sum() / pair_count
    kappa = (agreement - chance) / (1 - chance)
    return {"coders": answered.coder.nunique(), "agreement": agreement, "kappa": kappa}
