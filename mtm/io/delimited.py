"""Reading delimited text.

pyarrow's parser accepts any stray quote, and silently drops it or merges rows. So it only gets
text that matches the grammar of a regular table. The csv module parses the rest, with checks.
"""

import csv
import io
import re
from _csv import Reader
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from pathlib import Path

import clevercsv
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mtm.errors import InputError
from mtm.io.batches import EXPLICIT_MISSING_METADATA, build_batch, build_batch_from_rows
from mtm.io.decoding import read_utf_8, wrap_bytes
from mtm.io.headers import count_matching_names, find_header_row
from mtm.io.summary_rows import NOTE_PATTERN

_SEPARATORS = ",;\t|"
_ABSENT_SEPARATOR = "\x1f"  # for a single column
_SEPARATOR_SEARCH_BYTES = 20_000
_BLOCK_BYTES = 2**26  # the size of a batch, which must be at least that of a row
_BARE_MISSING_MARKERS = ["NA", "NaN", "NULL", r"\N"]
_QUOTED_FIELD = '"(?:[^"]|"")*"'
_SINGLE_LINE_QUOTED_FIELD = '"(?:[^"\n]|"")*"'

type Row = list[str]


@dataclass(frozen=True)
class _Body:
    """The text below the header, and the layout that it is tested against."""

    content: bytes  # the whole file, as UTF-8
    start: int  # the index in content after the header
    separator: str
    width: int

    def matches(self, field: str, first_field: str | None = None, row_end: str = "") -> bool:
        """Return True if each non-empty row has `width` fields that match these RE2 patterns."""
        other_fields = f"[{self.separator}](?:{field})" * (self.width - 1)
        row = f"(?:{first_field or field}){other_fields}{row_end}"
        pattern = rf"\A(?:(?:{row})?(?:\n|\z))*\z"
        return pc.match_substring_regex(wrap_bytes(self.content, self.start), pattern)[0].as_py()

    @property
    def field_pattern(self) -> str:
        """A quoted field, or a bare one that does not start with a quote, even after spaces."""
        spaces = "" if self.separator == " " else " *"
        return f'{_QUOTED_FIELD}|{spaces}(?:[^" {self.separator}\n][^{self.separator}\n]*)?'


def read_delimited(
    path: Path, names: Sequence[str], encoding: str | None
) -> Iterator[pa.RecordBatch]:
    """Read `path` as delimited text in `encoding`, from the header row that contains `names`."""
    content = read_utf_8(path, encoding).removesuffix(b"\x1a")  # the end-of-file mark of DOS
    if not content or content.isspace():
        return
    csv.field_size_limit(2**31 - 1)
    top_text = content[:_SEPARATOR_SEARCH_BYTES].decode(errors="ignore")
    is_tsv = path.suffix.lower() in (".tsv", ".tab")
    separator = _detect_separator(top_text, names) or ("\t" if is_tsv else _ABSENT_SEPARATOR)
    header, header_start, body_start = _locate_header(content, separator, names)
    header_line = content[header_start:body_start].rstrip()
    is_header_quoted = header_line.startswith(b'"') and header_line.endswith(b'"')
    original_body = _Body(content, body_start, separator, len(header))

    for body in _get_escape_candidates(original_body):
        if not is_header_quoted and _is_unquoted(body):
            yield from _parse_regular_body(body, header, is_quoted=False)
            return
        if _has_row_names(body, is_header_quoted):
            header, body = ["", *header], replace(body, width=body.width + 1)
        is_single_line = body.matches(
            body.field_pattern.replace(_QUOTED_FIELD, _SINGLE_LINE_QUOTED_FIELD)
        )
        if is_single_line or body.matches(body.field_pattern):
            if not is_single_line:
                _check_multi_line_fields(body)
            is_from_r = (
                is_header_quoted and not header[0] and content.startswith(b'"1"', body_start)
            )
            has_explicit_missing = _has_explicit_missing_values(body, is_from_r)
            yield from _parse_regular_body(body, header, has_explicit_missing=has_explicit_missing)
            return

    rows = _parse_irregular_body(original_body)
    _check_long_rows(header, rows)
    _check_short_rows(header, rows, names[0], has_last_line_end=content.endswith(b"\n"))
    yield build_batch_from_rows(header, list(rows.values()))


def _detect_separator(text: str, names: Sequence[str]) -> str | None:
    # Commas in the texts mislead the sniffer, so it gets only the header line, if one is found.
    sample, separators = text, list(_SEPARATORS)
    for line in sample.split("\n"):
        if candidates := [s for s in _SEPARATORS if _delimits_names(s, line, names)]:
            sample, separators = line, candidates
            break
    # Only R's write.table separates by spaces, and it quotes every name.
    if quoted_names := re.match(r'"[^"]*"( "[^"]*")+(?=\n|$)', text):
        sample, separators = quoted_names[0], [" "]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=separators)
    return dialect.delimiter if dialect else None


def _delimits_names(separator: str, line: str, names: Sequence[str]) -> bool:
    patterns = (r"\s+".join(map(re.escape, str(name).split())) for name in names)
    return all(
        re.search(rf'(?i)(^|[{separator}])[\s"]*{pattern}[\s"]*($|[{separator}])', line)
        for pattern in patterns
    )


def _locate_header(content: bytes, separator: str, names: Sequence[str]) -> tuple[Row, int, int]:
    """Return the header's fields, and the indices in `content` at which it starts and ends."""
    row_index = find_header_row(_create_reader(io.BytesIO(content), separator), names)
    stream = io.BytesIO(content)
    start = end = 0
    for row in islice(_create_reader(stream, separator), row_index + 1):
        header, start, end = [name.strip() for name in row], end, stream.tell()
    return header, start, end


def _create_reader(stream: io.BytesIO, separator: str, strict: bool = False) -> Reader:
    lines = map(bytes.decode, stream)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ", strict=strict)


def _get_escape_candidates(body: _Body) -> Iterator[_Body]:
    """Yield `body`, and then its form if a backslash escapes quotes, as in R and Spark."""
    yield body
    # R escapes no other character, so pyarrow's escape_char would drop the other backslashes.
    if rb"\"" in body.content:
        yield replace(body, content=body.content.replace(rb"\"", b'""'))


def _is_unquoted(body: _Body) -> bool:
    """Return True if each line is a complete row, with quotes that no CSV writer would leave."""
    if body.separator not in "\t|":  # texts often contain the other separators
        return False
    excluded = f"{body.separator}\n"
    # With one column, a line of a multi-line field looks like a complete row.
    quoted = _QUOTED_FIELD if body.width == 1 else _SINGLE_LINE_QUOTED_FIELD
    return not body.matches(f'{quoted}|[^"{excluded}]*| +{quoted}') and body.matches(
        f"[^{excluded}]*"
    )


def _has_row_names(body: _Body, is_header_quoted: bool) -> bool:
    """Return True if each row starts with a name that has no header field, as in write.table."""
    if not is_header_quoted and body.separator != "\t":
        return False
    row_name = _QUOTED_FIELD if is_header_quoted else "[0-9]+"
    if not replace(body, width=body.width + 1).matches(body.field_pattern, row_name):
        return False
    # Some programs end every row but the header with a separator.
    return not body.matches(body.field_pattern, row_end=f"[{body.separator}]")


def _has_explicit_missing_values(body: _Body, is_from_r: bool) -> bool:
    """Return True if the writer distinguishes the string "NA" from a missing value by quotes."""
    number_or_date = f'[-+.0-9][^"{body.separator}\n]*'
    field = f"{_QUOTED_FIELD}|{number_or_date}|(?i:true|false|inf)|"
    markers = "|".join(map(re.escape, _BARE_MISSING_MARKERS))
    if body.matches(f"{field}|{markers}"):  # every string is quoted, as by write.csv
        return is_from_r or not body.matches(field)
    # readr's write_csv quotes a string only where it is needed, which includes "NA".
    other = f"[^{body.separator}\n]"
    pattern = f'"NA"(?<!{other}"NA")(?!{other})'.encode()
    return b'"NA"' in body.content and bool(re.search(pattern, body.content))


def _parse_regular_body(
    body: _Body, header: Row, is_quoted: bool = True, has_explicit_missing: bool = False
) -> Iterator[pa.RecordBatch]:
    content = pa.py_buffer(body.content)[body.start :]
    if not content.size:
        return
    batches = pyarrow.csv.open_csv(
        content,
        pyarrow.csv.ReadOptions(column_names=header, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=body.separator,
            quote_char='"' if is_quoted else False,
            newlines_in_values=is_quoted,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            default_column_type=pa.large_string(),
            null_values=_BARE_MISSING_MARKERS,
            strings_can_be_null=has_explicit_missing,
            quoted_strings_can_be_null=False,
        ),
    )
    metadata = EXPLICIT_MISSING_METADATA if has_explicit_missing else None
    for batch in batches:
        columns = list(zip(header, batch.columns, strict=True))
        yield build_batch(columns).replace_schema_metadata(metadata)


def _parse_irregular_body(body: _Body) -> dict[int, Row]:
    """Return the non-empty rows, keyed by the number of their first line in the file."""
    first_line = body.content.count(b"\n", 0, body.start) + 1
    reader = _create_reader(io.BytesIO(body.content[body.start :]), body.separator, strict=True)
    rows = {}
    line = first_line
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                rows[line] = cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"The row at line {line} has a quote that is not closed where its field ends. "
            'Inside a quoted field, a quote is written twice: "".'
        ) from error
    return rows


def _check_multi_line_fields(body: _Body) -> None:
    """Reject a stray quote that pairs with one in a later row, which merges the rows between."""
    field = f"{_SINGLE_LINE_QUOTED_FIELD}|[^{body.separator}\n]*"
    if body.width == 1 or not body.matches(field):
        return
    rows = _parse_irregular_body(body)
    lines = filter(None, body.content[body.start :].decode().split("\n"))
    line_cells = [re.findall(f"({field})(?:[{body.separator}]|$)", line) for line in lines]

    def get_patterns(table: Iterable[Row], index: int) -> set[str]:
        return {re.sub(r"\d+", "0", row[index].strip(' "')) for row in table}

    # The lines of a real text would add new values to every column of ids, dates or labels.
    if any(
        get_patterns(line_cells, index) <= get_patterns(rows.values(), index) - {""}
        for index in range(body.width)
    ):
        line = next((line for line, row in rows.items() if "\n" in "".join(row)), None)
        if line is not None:
            raise InputError(
                f"The row at line {line} opens a quote that encloses other complete rows. Put "
                'quotes around its text, and write each quote inside it twice: "".'
            )


def _check_long_rows(header: Row, rows: dict[int, Row]) -> None:
    """Reject rows with extra fields, as an unquoted separator shifts cells to other columns."""
    width = len(header)
    # Some programs end every row but the header with a separator.
    expected = max(width, min(map(len, rows.values()), default=0))
    for line, row in rows.items():
        if len(row) > expected or any(row[width:]):
            raise InputError(
                f"Line {line} has {len(row)} fields, and the header {header} has {width}. "
                "A text that holds the separator needs quotes around it."
            )


def _is_note(row: Row) -> bool:
    return len(row) == 1 and bool(NOTE_PATTERN.match(row[0].lower()))


def _check_short_rows(
    header: Row, rows: dict[int, Row], text_column: str, has_last_line_end: bool
) -> None:
    """Reject short rows that may come from an unquoted line break, not from omitted fields."""
    width = max((number for number, name in enumerate(header, start=1) if name), default=0)
    notes = set(takewhile(lambda line: _is_note(rows[line]), reversed(rows)))
    short = [line for line, row in rows.items() if len(row) < width and line not in notes]
    # A missing text column is reported later.
    if not short or not count_matching_names(header, [text_column]):
        return
    is_truncated = short == [max(rows)] and not has_last_line_end
    # If all lines start with the same pattern, such as an id or a date, none continues a text.
    start, *other_starts = {re.sub(r"\d+", "0", row[0]) for row in rows.values()}
    if not is_truncated and "0" in start and not other_starts:
        return
    if not is_truncated and all(row[-1] for row in rows.values()):  # no empty last field is written
        pairs = (
            pair for pair in pairwise(rows) if sum(len(rows[line]) for line in pair) <= width + 1
        )
        halves = {line for pair in pairs for line in pair}
        short = [
            line
            for line in short
            if line in halves or not count_matching_names(header[: len(rows[line])], [text_column])
        ]
    if short:
        raise InputError(
            f"Line {short[0]} has {len(rows[short[0]])} of the header's {width} fields. A text "
            "that holds a line break needs quotes around it. If the row is complete, end it with a "
            "separator for each empty field, as a spreadsheet does when it saves the file."
        )
