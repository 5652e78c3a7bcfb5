"""Finding the header row, and the table of a file, that has the required columns."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from mtm.errors import InputError
from mtm.io.labels import normalize_label

HEADER_SEARCH_ROW_COUNT = 100


def count_matching_names(header: Iterable[str], names: Iterable[str]) -> int:
    """Return how many of `names` are in `header`, ignoring case and spaces."""
    return len(set(map(normalize_label, header)) & set(map(normalize_label, names)))


def has_all_names(header: Iterable[str], names: Iterable[str]) -> bool:
    """Return True if all of `names` are in `header`, ignoring case and spaces."""
    return set(map(normalize_label, header)) >= set(map(normalize_label, names))


def find_header_row(rows: Iterable[Sequence[str]], names: Sequence[str]) -> int:
    """Return the index of the first of `rows` with the most `names`, or of a probable header."""
    top_rows = []
    for index, row in enumerate(islice(rows, HEADER_SEARCH_ROW_COUNT)):
        if has_all_names(row, names):
            return index
        top_rows.append(row)
    match_counts = [count_matching_names(row, names) for row in top_rows]
    if any(match_counts):
        return match_counts.index(max(match_counts))
    cell_counts = [sum(map(bool, row)) for row in top_rows]
    return next((i for i, count in enumerate(cell_counts) if 2 * count > max(cell_counts)), 0)


def resolve_table_name(table_names: Sequence[str], sheet: str | int, kind: str) -> str:
    """Return the one of `table_names` that `sheet` gives by name or by index.

    `kind` is the format's term for a table in error messages, such as "sheet".
    """
    for table_name in table_names:
        if normalize_label(table_name) == normalize_label(sheet):
            return table_name
    if isinstance(sheet, int) and 0 <= sheet < len(table_names):
        return table_names[sheet]
    raise InputError(f"There is no {kind} {sheet!r}. The {kind}s: {list(table_names)}.")


def select_table(headers: Mapping[str, Sequence[str]], names: Sequence[str], kind: str) -> str:
    """Return the key of the only header with all `names`, or else of the one with the most.

    `headers` is keyed by table name, and `kind` is as in `resolve_table_name`.
    """
    matches = [key for key, header in headers.items() if has_all_names(header, names)]
    if len(matches) > 1:
        raise InputError(
            f"The {kind}s {matches} all have the columns {list(names)}. "
            f'Select one, as in sheet="{matches[0]}".'
        )
    return max(headers, key=lambda key: count_matching_names(headers[key], names))
