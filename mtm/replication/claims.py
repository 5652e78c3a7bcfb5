"""A published finding, and the comparisons that test it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtm.replication.evidence import Evidence
from mtm.replication.sentences import Phrase


@dataclass(frozen=True)
class Comparison:
    """A test that holds if `statistic` is above `margin`.

    Attributes:
        name: The description in the claims table.
        phrase: The words around the estimate in the terminal.
        statistic: Resamples x seeds, as in `bootstrap`.
        margin: The threshold.
        is_at_most: The statistic is a non-negative magnitude, and must be below the margin instead.
        unit: The unit of the statistic and the margin.
    """

    name: str
    phrase: Phrase
    statistic: pd.DataFrame
    margin: float
    is_at_most: bool = False
    unit: str = "%"


@dataclass(frozen=True)
class Finding:
    """A published claim.

    Attributes:
        statement: The claim, as the verdicts table shows it.
        evidence_class: Wraps the frame that tests the claim.
        build_comparisons: Yields the comparisons, given an instance of `evidence_class`.
        required_model: The finding is not tested if this model has no results.
        compared_settings: Swept settings whose values are compared with each other. Every other
            swept setting gets separate comparisons for each of its values.
    """

    statement: str
    evidence_class: type[Evidence]
    build_comparisons: Callable[..., Iterator[Comparison]]
    required_model: str | None
    compared_settings: tuple[str, ...] = ()


def convert_to_percent(log_ratio: pd.DataFrame) -> pd.DataFrame:
    """Return the percentage by which exp(`log_ratio`) exceeds 1."""
    return 100 * np.expm1(log_ratio)
