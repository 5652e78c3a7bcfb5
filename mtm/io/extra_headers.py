"""Finding rows that describe the columns: survey tools' headers, units and repeated headers."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mtm.errors import InputError
from mtm.io.cells import SAMPLE_SIZE, matches_all, to_mask, to_strings
from mtm.io.labels import normalize_label
from mtm.io.missing_values import mask_value_markers, normalize_value

_MAX_EXTRA_HEADER_COUNT = 3
_MIN_BODY_ROW_COUNT = 2
_MAX_PADDING_LENGTH = 10
_VALUE = r"[-+−$€£]?\.?\d[-+\d.,:/ %TZeEAPM]*"  # a number or a date, in any notation
_QUALTRICS_IMPORT_ID = re.compile(r"""\{["']importid["'] ?:""")
_SURVEY_LABELS = {"response id", "responseid", "responseset"}
_SIMPLE_UNIT = (
    r"([%#]|[$€£¥](k|m|bn)?|usd|eur|gbp|chf|jpy|cad|aud|dollars|euros|percent|pct"
    r"|(year|month|week|day|hour|minute|second|yr|sec|min|point|unit|count|vote|word|person)s?"
    r"|people|thousands|millions|number|numeric|integer|int|float|date|datetime|response"
    r"|n|[kmc]?[gm]|m?s|h|°[cf]|[dmy]{2,4}[-/.][dmy]{2}[-/.][dmy]{2,4})"
)
_UNIT = re.compile(
    r"[(\[](\D+|\d+ ?[-–] ?\d+|(in )?1?[,']?000s?)[)\]]|in 1[,']?000s?"
    rf"|(in |per )?{_SIMPLE_UNIT}(( ?/ ?| per ){_SIMPLE_UNIT})?"
)
_QUESTION = re.compile(r"\D+ .*\w ?\?( - .*)?|(please|which|what|how) \S+ \S+ .*")


def find_extra_headers(frame: pd.DataFrame, text_column: str) -> dict[int, str]:
    """Return a description of each row of `frame` that describes its columns, by row index.

    Args:
        frame: A table whose cells are not yet parsed, with a default index.
        text_column: The name of its column of texts.
    """
    sample = frame.iloc[:SAMPLE_SIZE]
    top_rows = [_get_row(frame, index) for index in range(min(len(frame), _MAX_EXTRA_HEADER_COUNT))]
    names = list(map(normalize_label, frame.columns))
    text_index = frame.columns.get_loc(text_column)
    count = 0
    for index, row in enumerate(top_rows[:2]):
        # The question texts precede Qualtrics' import ids.
        if any(map(_QUALTRICS_IMPORT_ID.match, row)):
            count = index + 1
    for row in top_rows[count:]:
        body = sample.iloc[max(count + 1, 2) :]  # the next row may be a header too
        is_rule = _has_only_dashes(frame.iloc[count])
        if not (is_rule or _is_header_row(row, names, text_index, body)):
            break
        count += 1
    reasons = dict.fromkeys(range(count), "a row of column labels or units")
    repeats = _find_repeated_headers(frame, text_index, names, top_rows[:count])
    return dict.fromkeys(repeats, "a repeated header") | reasons


def _get_row(frame: pd.DataFrame, index: int) -> list[str]:
    """Return the normalized cells. A concatenated file has a byte-order mark before a header."""
    cells = map(normalize_value, frame.iloc[index].tolist())
    return [normalize_label(cell.strip('\ufeff"')) for cell in cells]


def _has_only_dashes(row: pd.Series) -> bool:
    cells = row.dropna().tolist()
    return len(cells) > 1 and all(re.fullmatch(r" *:?[-–—=]+:? *", str(cell)) for cell in cells)


def _is_header_row(row: list[str], names: list[str], text_index: int, body: pd.DataFrame) -> bool:
    """Return True if `row` has labels or units where the rows of `body` have data."""
    if len(row) > 1 and "open-ended response" in row:
        return True
    if any(re.fullmatch(_VALUE, cell, re.IGNORECASE) for cell in row):
        return False
    # A text beside one of the table's own labels is a document, whatever its other cells are.
    return _describes_columns(row, names, text_index, body) and not (
        row[text_index] and _has_frequent_value(row, text_index, body)
    )


def _has_frequent_value(row: list[str], text_index: int, body: pd.DataFrame) -> bool:
    body = body[~_find_labels(body.iloc[:, text_index], [row[text_index]])]  # repeats of row
    return any(
        _find_labels(body.iloc[:, index], [cell]).sum() > len(body) / 10
        for index, cell in enumerate(row)
        if cell
    )


def _describes_columns(
    row: list[str], names: list[str], text_index: int, body: pd.DataFrame
) -> bool:
    echo_count = sum(
        _remove_punctuation(cell) == _remove_punctuation(name) != ""
        for cell, name in zip(row, names, strict=True)
    )
    if echo_count >= 2 or (len(row) > 1 and _SURVEY_LABELS.intersection(row)):
        return True
    has_prompt = _QUESTION.fullmatch(row[text_index]) or re.match(r"q(id)?\d", names[text_index])
    words_above_values = set()
    for index, (cell, name) in enumerate(zip(row, names, strict=True)):
        if not cell or index == text_index:
            continue
        column = mask_value_markers(body.iloc[:, index]).dropna()
        if (
            len(column) < _MIN_BODY_ROW_COUNT
            or (column.str.lower() == cell).sum() > len(column) / 10
        ):
            continue
        is_question = _QUESTION.fullmatch(cell)
        if column.str.fullmatch(_VALUE).mean() >= 0.9:
            if is_question or _UNIT.fullmatch(cell) or name in re.findall(r"\w+", cell):
                return True
            words_above_values.add(cell)
        # A question above short, repeated answers is a label, if the texts have one too.
        elif is_question and has_prompt and _has_short_repeated_values(column):
            return True
    # A respondent may answer "refused" in place of a number, but not in so many different ways.
    words = [cell for cell in words_above_values if not re.search(r"\d", cell)]
    return len(words) >= (3 if row[text_index] else 2)


def _has_short_repeated_values(cells: pd.Series) -> bool:
    return cells.nunique() <= len(cells) / 2 and matches_all(cells, r"[^?]{1,40}")


def _find_labels(cells: pd.Series, labels: list[str]) -> np.ndarray:
    """Return a mask of the `cells` that are among `labels`, which are in lower case."""
    strings = to_strings(cells)
    max_length = max(len(label.encode()) for label in labels) + _MAX_PADDING_LENGTH
    is_label = to_mask(pc.less_equal(pc.binary_length(strings), max_length))
    short = pc.utf8_lower(pc.utf8_trim(strings.filter(is_label), '\ufeff" '))
    is_label[is_label] = to_mask(pc.is_in(short, pa.array(labels, short.type)))
    return is_label


def _remove_punctuation(label: str) -> str:
    return re.sub(r"[\W_]", "", label)


def _find_repeated_headers(
    frame: pd.DataFrame, text_index: int, names: list[str], extra_headers: list[list[str]]
) -> list[int]:
    """Find the headers of all but the first of several concatenated files."""
    if len(names) < 2:  # in one column, a header cannot be told from a text
        return []
    keys = [*names, *(row[text_index] for row in extra_headers if row[text_index])]
    candidates = np.flatnonzero(_find_labels(frame.iloc[:, text_index], keys))
    if not len(candidates):
        return []
    # Checking a second column in bulk keeps a frequent text, such as "comment", cheap.
    other_cells = frame.iloc[candidates].drop(columns=frame.columns[text_index])
    has_label = np.zeros(len(candidates), dtype=bool)
    labels = list({*names, *(cell for row in extra_headers for cell in row if cell)})
    for _, cells in other_cells.items():
        has_label |= _find_labels(cells, labels)
    repeats = []
    for index in candidates[has_label]:
        row = _get_row(frame, index)
        filled = [cell for cell in row if cell]
        if row in extra_headers or all(
            cell in ("", name) for cell, name in zip(row, names, strict=True)
        ):
            repeats.append(index)
            following = range(index + 1, min(index + 1 + len(extra_headers), len(frame)))
            repeats += [i for i in following if _get_row(frame, i) in extra_headers]
        elif len(set(filled)) == len(names) and set(filled) == set(names):
            raise InputError(
                f"Row {index + 1} repeats the header with the columns in another order: {filled}. "
                "Give the concatenated files the same column order."
            )
    return repeats
