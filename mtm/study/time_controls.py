"""Whether a study's wording is compared at equal times, so that no trend passes for framing."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from mtm.analysis.balance import ControlBalance
from mtm.analysis.context import AnalysisContext
from mtm.analysis.controls import parse_controls
from mtm.analysis.covariates import find_name, holds_labels
from mtm.corpus import Corpus

TIME_NAME = re.compile(r"(?<![a-z])(date|time|year|quarter|month|week|day)(?![a-z])", re.IGNORECASE)
MAX_GROUP_COUNT = 12  # with controls, each group takes a pass of its own over the corpus
MIN_OVERLAP = 0.25  # 1 if the groups have the same times, and 0 if they share none


def choose_time_control(
    context: AnalysisContext, covariates: pd.DataFrame
) -> tuple[list[str], dict[str, Any]]:
    """Return the `controls` of the wording in `context`, and the facts that explain the choice.

    `covariates` are the parsed columns of the study's formula, if it has one.
    """
    column = None if context.corpus is None else _find_time_column(context.corpus, covariates)
    if column is None:
        return [], {}
    (times,) = parse_controls([context.get_column(column)])
    times = times[context.has_words].reset_index(drop=True)
    if times.nunique() < 2:
        return [], {}
    obstacle = _explain_missing_control(context, times)
    facts = {"wording_time": column, "wording_time_obstacle": obstacle}
    return ([], facts) if obstacle else ([column], facts | {"wording_no_time": times.isna().sum()})


def _find_time_column(corpus: Corpus, covariates: pd.DataFrame) -> str | None:
    """Return the time column of `corpus`, or else the first of `covariates` that holds times."""
    if corpus.columns.time is not None:
        return corpus.columns.time
    for name, values in covariates.items():
        is_named_time = TIME_NAME.search(str(name)) and not holds_labels(values)
        if is_datetime64_any_dtype(values) or is_named_time:
            return find_name(str(name), list(corpus.frame.columns))
    return None


def _explain_missing_control(context: AnalysisContext, times: pd.Series) -> str:
    """Return why the groups of `context` cannot be compared at equal `times`, or else "".

    `times` has a value for each document with words.
    """
    columns = [labels for _, labels in context.environment.items() if labels.nunique() > 1]
    if max(labels.nunique() for labels in columns) > MAX_GROUP_COUNT:
        return f"there are more than {MAX_GROUP_COUNT} groups"
    if min(_measure_overlap(labels, times, context) for labels in columns) < MIN_OVERLAP:
        return "the groups have too few times in common"
    return ""


def _measure_overlap(labels: pd.Series, times: pd.Series, context: AnalysisContext) -> float:
    """Return the mean weight that a token keeps when its group is balanced with the others."""
    codes, lengths = pd.factorize(labels)[0], context.documents.lengths
    is_used = (codes >= 0) & times.notna().to_numpy()
    if len(np.unique(codes[is_used])) < 2:
        return 0.0
    kept = 0.0
    for code in np.unique(codes[is_used]):
        balance = ControlBalance([times], np.where(is_used, codes != code, -1))
        kept += (balance.compute_weights(lengths) * lengths)[codes == code].sum()
    return kept / lengths[codes >= 0].sum()
