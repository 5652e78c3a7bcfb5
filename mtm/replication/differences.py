"""Paired differences between models on the same data, with their intervals."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mtm.replication.bootstrap import estimate_interval, estimate_single_fit_interval
from mtm.replication.cell_scores import NO_GAMMA, OWN_GAMMA, PERPLEXITY, CellScores, Statistics
from mtm.replication.claims import convert_to_percent
from mtm.replication.pairing import Configuration, Pair, pair_cells
from mtm.replication.sentences import (
    BETTER_OR_WORSE,
    HIGHER_OR_LOWER,
    Phrase,
    format_settings,
    format_test_sets,
)
from mtm.replication.verdicts import UNCLEAR

# Test sets that join those of several environments, so that shared clusters are resampled once.
ALL_SEEN, ALL_UNSEEN = "all seen", "all unseen"


class _TestSet(NamedTuple):
    """One or more test sets that are pooled. `weights` has each one's number of documents."""

    name: str
    weights: dict[str, int]
    gamma: str = NO_GAMMA


def compute_differences(pairs: Iterable[Pair]) -> pd.DataFrame:
    """Return a row for each of `pairs` and each test set, with the unseen environments first.

    A positive `estimate` means that `model` is better than `other_model`. For a metric whose
    direction is unknown, it means higher.
    """
    rows = pd.DataFrame([row for pair in pairs for row in _compare_configurations(*pair)])
    if rows.empty:
        return rows
    order = rows.groupby(["test_set", "gamma"], sort=False).ngroup().argsort(kind="stable")
    return rows.iloc[order].reset_index(drop=True)


def _compare_configurations(first: Configuration, second: Configuration) -> Iterator[dict]:
    cell_pairs = pair_cells(first, second)
    if not cell_pairs:  # each shares other seeds' data with the rest of their group
        return
    cell, statistics = cell_pairs[0][0], [one.pair_statistics(other) for one, other in cell_pairs]
    has_gamma = any(gamma == OWN_GAMMA for each in statistics[0] for _, gamma in each)
    for test_set in _list_test_sets(*cell_pairs[0]):
        if test_set.gamma == OWN_GAMMA and not has_gamma:
            continue
        differences = pd.DataFrame(
            {
                index: _pool_statistics(one, test_set) - _pool_statistics(other, test_set)
                for index, (one, other) in enumerate(statistics)
                # A score may be undefined for only some seeds.
                if all((split, NO_GAMMA) in one.keys() & other for split in test_set.weights)
            }
        ) * (cell.metric.sign or 1)
        if cell.metric.unit == "%":
            differences = convert_to_percent(differences)
        yield _build_row(first, second, cell, test_set, differences)


def _list_test_sets(cell: CellScores, other: CellScores) -> Iterator[_TestSet]:
    splits = [key[0] for key in cell.statistics if key[1] == NO_GAMMA and key in other.statistics]
    sizes = {split: cell.test_sizes.get(split, 1) for split in splits}
    trained = cell.training_environments | other.training_environments
    environments = [split for split in splits if split in cell.test_environments]
    seen = {split: sizes[split] for split in environments if split in trained}
    unseen = {split: sizes[split] for split in environments if split not in trained}
    if cell.metric != PERPLEXITY or not seen:
        for split, size in sizes.items():
            name = "the test documents" if split == "test" else split
            yield _TestSet(name, {split: size})
            if (split, OWN_GAMMA) in cell.statistics | other.statistics:
                yield _TestSet(name, {split: size}, OWN_GAMMA)
        return
    if len(unseen) > 1:
        weights = {ALL_UNSEEN: 1} if ALL_UNSEEN in sizes else unseen
        yield _TestSet(format_test_sets(list(unseen), is_seen=False), weights)
    for split, size in unseen.items():
        yield _TestSet(format_test_sets([split], is_seen=False), {split: size})
    weights = {ALL_SEEN: 1} if ALL_SEEN in sizes else seen
    for gamma in (NO_GAMMA, OWN_GAMMA):
        yield _TestSet(format_test_sets(list(seen), is_seen=True), weights, gamma)


def _pool_statistics(statistics: Statistics, test_set: _TestSet) -> np.ndarray:
    """A model that has no gamma for an environment uses its global topics."""
    parts = [
        statistics.get((split, test_set.gamma), statistics[split, NO_GAMMA])
        for split in test_set.weights
    ]
    return np.average(np.array(parts), axis=0, weights=list(test_set.weights.values()))


def _build_row(
    first: Configuration,
    second: Configuration,
    cell: CellScores,
    test_set: _TestSet,
    differences: pd.DataFrame,
) -> dict[str, Any]:
    metric, seed_count = cell.metric, len(differences.columns)
    estimate = low = high = math.nan
    if not np.isfinite(differences.iloc[0]).all():
        caveat = ", as a score is not finite"
    elif seed_count > 1:
        estimate, low, high = estimate_interval(differences)
        caveat = "" if cell.has_document_scores else " over seeds"
    elif cell.has_document_scores:
        estimate, low, high = estimate_single_fit_interval(differences)
        caveat = " for this one seed"
    else:
        estimate, caveat = differences.iloc[0, 0], "; one seed gives no interval"
    directions = BETTER_OR_WORSE if metric.sign else HIGHER_OR_LOWER
    verdict = UNCLEAR
    if seed_count > 1 and (low > 0 or high < 0):
        verdict = directions[0 if low > 0 else 1]
    settings = format_settings(first.get_shared_settings(second))
    suffix = [
        f"than {second.format_title(first)}",
        "" if metric == PERPLEXITY else f"in {metric.name}",
        test_set.name and f"on {test_set.name}",
        "with their own gamma" if test_set.gamma == OWN_GAMMA else "",
        settings and f"at {settings}",
    ]
    phrase = Phrase(f"{first.format_title(second)} is", " ".join(filter(None, suffix)), directions)
    sentence = f"{phrase.format_estimate(estimate, low, high, metric.unit)}{caveat}."
    if not differences.to_numpy().any():
        sentence = f"{phrase.prefix} identical to {phrase.suffix.removeprefix('than ')}."
    return {
        "model": first.model,
        "settings": format_settings(first.settings),
        "directory": first.directory,
        "other_model": second.model,
        "other_settings": format_settings(second.settings),
        "other_directory": second.directory,
        "metric": metric.name,
        "test_set": test_set.name,
        "gamma": test_set.gamma,
        "verdict": verdict,
        "estimate": estimate,
        "low": low,
        "high": high,
        "unit": metric.unit,
        "seeds": seed_count,
        "sentence": sentence,
    }
