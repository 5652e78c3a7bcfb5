"""Finding rows that summarise a table: totals, subtotals, statistics and footer notes.

A label such as "Total" never suffices, as a text may start with one. The row's numbers, or its
empty cells, must confirm it.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from mtm.io.cells import SAMPLE_SIZE, find_matches, to_mask, to_strings
from mtm.io.missing_values import mask_value_markers, normalize_value
from mtm.io.numbers import parse_with_each_mark

_TOTAL = (
    r"(?:(?:grand |sub-? ?|overall )?totals?(?: general| général)?|sum|overall|all|totale|totaal"
    r"|totalt|summe|gesamt(?:ergebnis|summe)?|insgesamt|zwischensumme|somme|suma|soma|toplam"
    r"|итого|всего|合计|总计|合計|小計|합계)"
)
_STATISTICS = {
    **dict.fromkeys(
        ["mean", "average", "avg", "mittelwert", "moyenne", "media", "promedio"], "mean"
    ),
    **dict.fromkeys(["sd", "std", "stdev", "std dev", "standard deviation"], "std"),
    **{"median": "median", "min": "min", "minimum": "min", "max": "max", "maximum": "max"},
    **{"count": "count", "n": "count"},
}
_EXACT_LABEL = rf"(?:{_TOTAL}|{'|'.join(_STATISTICS)})(?: ?\(.*\))? ?[:.]?"
_LABEL = re.compile(rf"(?:{_EXACT_LABEL}|(?:{_TOTAL}|mean|average)[ :,].*|.* (?:sub)?total:?)")
_MAX_LABEL_LENGTH = 50
_NUMBER = r"[-+−$€£]?[\d.,'’ \xa0]+(e[-+]?\d+)?[%€]?"
_PROVENANCE_VERB = "(exported|generated|downloaded|retrieved|extracted|collected|last updated)"
NOTE_PATTERN = re.compile(
    r"[*†©]+ ?[^*]+$|n ?= ?\d|\(?\d[\d,]* (rows?|records?|responses)\b"
    r"|copyright (©|\(c\)|.*\d{4})|end of (report|data)"
    r"|((data )?sources?|notes?|footnotes?|quelle|fuente|fonte|nota|filters?( applied)?) ?:"
    rf"|(data|report) {_PROVENANCE_VERB}|(exported|generated) (by|from)\b"
    rf"|{_PROVENANCE_VERB}:? (?=on|at|by|from|in|\d).*(\d{{4}}|\d[-/.]\d\d?[-/.]\d)"
)
_MAX_FOOTER_ROW_COUNT = 20
_MIN_ADDEND_COUNT = 3


def find_summary_rows(frame: pd.DataFrame, text_column: str) -> dict[int, str]:
    """Return a description of each row of `frame` that is a summary or a note, by index label.

    Args:
        frame: A table without extra headers, whose cells are not yet parsed.
        text_column: The name of its column of texts.
    """
    if frame.shape[1] < 2 or len(frame) < 3:
        return {}
    reasons = _SummaryFinder(
        frame.reset_index(drop=True), frame.columns.get_loc(text_column)
    ).find_rows()
    return {frame.index[index]: reason for index, reason in reasons.items()}


@dataclass
class _SummaryFinder:
    """The properties of the table are computed on demand, as few tables have a candidate row."""

    frame: pd.DataFrame
    text_index: int

    def find_rows(self) -> dict[int, str]:
        reasons: dict[int, str] = {}
        block_start, summary_sum = 0, 0.0
        for index, row in self.candidates.items():
            if self._is_note(index, row, follows_summary=index - 1 in reasons):
                reasons[index] = "a footer note"
            elif self._is_summary(index, row, block_start, summary_sum, index - 1 in reasons):
                reasons[index] = "a row of totals or statistics"
                block_start = index + 1
                summary_sum += np.nan_to_num(self.numbers[index])
        return reasons

    @cached_property
    def labelled_rows(self) -> set[int]:
        """The rows with a label as their text, or in any cell if they have gaps or come last."""
        is_missing = self.frame.isna().to_numpy()
        has_gap = is_missing[:, is_missing.mean(axis=0) < 0.5].any(axis=1)
        has_gap[-_MAX_FOOTER_ROW_COUNT:] = True
        is_labelled = np.zeros(len(self.frame), dtype=bool)
        for index, (_, cells) in enumerate(self.frame.items()):
            if cells.dtype.kind == "O":
                strings = to_strings(cells)
                is_searched = to_mask(pc.less_equal(pc.binary_length(strings), _MAX_LABEL_LENGTH))
                is_searched &= has_gap | (index == self.text_index)
                pattern = rf"(?i)^ *{_LABEL.pattern} *$"
                is_labelled[is_searched] |= to_mask(
                    pc.match_substring_regex(strings.filter(is_searched), pattern)
                )
        return set(np.flatnonzero(is_labelled).tolist())

    @cached_property
    def footer(self) -> dict[int, list[str]]:
        """The last rows, as far up as each has a label, no text, or only one cell."""
        footer = {}
        last = range(len(self.frame) - 1, max(len(self.frame) - 1 - _MAX_FOOTER_ROW_COUNT, 1), -1)
        for index, row in self._get_rows(list(last)).items():
            if row[self.text_index] and sum(map(bool, row)) > 1 and index not in self.labelled_rows:
                break
            footer[index] = row
        return footer

    @cached_property
    def candidates(self) -> dict[int, list[str]]:
        return self._get_rows(sorted(self.labelled_rows | self.footer.keys()))

    @cached_property
    def complete_columns(self) -> np.ndarray:
        """The indices of the columns that have a value in every row that is not a candidate."""
        is_filled = self.frame.notna().drop(index=list(self.candidates))
        return np.flatnonzero(is_filled.all() & is_filled.any())

    @cached_property
    def numeric_columns(self) -> list[int]:
        def is_numeric(cells: pd.Series) -> bool:
            values = mask_value_markers(cells)
            return bool(find_matches(values, _NUMBER).sum() > values.count() / 2)

        sample = self.frame.iloc[:SAMPLE_SIZE]
        indices = (index for index in range(sample.shape[1]) if index != self.text_index)
        return [index for index in indices if is_numeric(sample.iloc[:, index])]

    @cached_property
    def numbers(self) -> np.ndarray:
        """Rows x numeric columns."""
        numbers = np.empty((len(self.frame), len(self.numeric_columns)))
        for position, index in enumerate(self.numeric_columns):
            cells = self.frame.iloc[:, index]
            if not is_numeric_dtype(cells):
                cells = cells.astype("str").str.strip("$€£% ")
            numbers[:, position] = max(parse_with_each_mark(cells), key=pd.Series.count)
        return numbers

    @cached_property
    def prefix_sums(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the numbers above each row, and the count of those that are not zero."""
        padded = np.pad(np.nan_to_num(self.numbers), [(1, 0), (0, 0)])
        return padded.cumsum(axis=0), (padded != 0).cumsum(axis=0)

    def _get_rows(self, indices: list[int]) -> dict[int, list[str]]:
        rows = self.frame.take(indices).to_numpy(object).tolist() if indices else []
        return {i: list(map(normalize_value, row)) for i, row in zip(indices, rows, strict=True)}

    def _is_sparse(self, row: list[str]) -> bool:
        return not all(row[index] for index in self.complete_columns)

    def _is_note(self, index: int, row: list[str], follows_summary: bool) -> bool:
        filled = [cell for cell in row if cell]
        if index not in self.footer or len(filled) != 1 or not self._is_sparse(row):
            return False
        if NOTE_PATTERN.match(filled[0]) or (follows_summary and not _LABEL.fullmatch(filled[0])):
            return True
        # A sentence in a first column of ids, numbers or dates.
        first_cells = self.frame.iloc[: min(index, SAMPLE_SIZE), 0].astype("str")
        is_sentence = self.text_index > 0 and row[0].count(" ") >= 3
        return is_sentence and first_cells.str.count(" ").median() <= 1

    def _is_summary(
        self,
        index: int,
        row: list[str],
        block_start: int,
        summary_sum: float | np.ndarray,
        follows_summary: bool,
    ) -> bool:
        text, is_footer = row[self.text_index], index in self.footer
        labels = list(filter(_LABEL.fullmatch, row))
        exact = [
            re.sub(r" ?[(:.].*", "", cell) for cell in labels if re.fullmatch(_EXACT_LABEL, cell)
        ]
        if not exact and text and (text not in labels or self._has_own_labels(row, labels)):
            return False
        has_document = bool(text) and text not in labels
        statistics = [_STATISTICS[label] for label in exact if label in _STATISTICS]
        if not exact and not has_document and labels and labels[0].split()[0] in _STATISTICS:
            statistics = ["mean"]
        if statistics and len(statistics) >= len(exact):
            return (
                is_footer
                and not has_document
                and self._matches_statistic(index, row, statistics[0], follows_summary)
            )
        is_total = any("total" in label for label in exact)
        if is_total and not has_document and self._is_sparse(row) and (is_footer or not text):
            return True
        # Without a text, a subtotal of a group of one or two rows loses no document.
        is_explicit = (
            not has_document and bool(labels) and (not text or text.startswith("subtotal"))
        )
        # In a complete row, small numbers can equal a sum by chance, and "All" is a common group.
        is_sentence = has_document or (not exact and not is_explicit and text.count(" ") >= 2)
        if is_sentence and not (self._is_sparse(row) or (is_footer and exact != ["all"])):
            return False
        return self._matches_sum(
            index, block_start, summary_sum, 1 if is_explicit else _MIN_ADDEND_COUNT
        )

    def _has_own_labels(self, row: list[str], labels: list[str]) -> bool:
        """Return True if `row` has a group, id or date that its `labels` do not mention."""
        return any(
            cell
            and index not in self.numeric_columns
            and not any(cell in label.split() or cell == label for label in labels)
            for index, cell in enumerate(row)
        )

    def _matches_sum(
        self, index: int, block_start: int, summary_sum: float | np.ndarray, min_addend_count: int
    ) -> bool:
        """Compare a row with the sum of its block, and of all rows above it or, if none, below."""
        sums, counts = self.prefix_sums
        totals = [
            (sums[index] - sums[block_start], counts[index] - counts[block_start]),
            (sums[index] - summary_sum, counts[index])
            if index
            else (sums[-1] - sums[1], counts[-1] - counts[1]),
        ]
        values = self.numbers[index]
        return any(
            (
                (abs(values - total) <= 1e-3 * abs(total))
                & (values != 0)
                & (count >= min_addend_count)
            ).any()
            for total, count in totals
        )

    def _matches_statistic(
        self, index: int, row: list[str], statistic: str, follows_summary: bool
    ) -> bool:
        summaries = [other for other in self.footer if other in self.labelled_rows]
        body = pd.DataFrame(self.numbers).drop(index=[index, *summaries])
        values, expected = self.numbers[index], body.agg(statistic).to_numpy(float)
        is_match = np.any(
            [np.isclose(values, expected.round(digits)) for digits in range(7)], axis=0
        )
        # A review that reads "Average" may well have the average rating.
        is_new_value = ~(body == values).any().to_numpy()
        return bool((is_match & (is_new_value | follows_summary | self._is_sparse(row))).any())
