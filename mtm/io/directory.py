"""Reading a directory: .txt files as one document each, or tables as the parts of one table."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

import pyarrow as pa

from mtm.errors import InputError
from mtm.io.batches import EXPLICIT_MISSING_METADATA, build_batch_from_rows
from mtm.io.decoding import read_utf_8
from mtm.io.headers import count_matching_names
from mtm.io.labels import normalize_label

_DOCUMENTATION_NAME = re.compile(
    r"read.?me|licen[cs]e|code.?book|dictionary|variables|citation|manifest|changelog|notes"
)
_HIVE_NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TEXT_FILES_PER_BATCH = 1000

type ColumnKey = tuple[str, int]  # a normalized name, and how many earlier columns have it


def select_files[P: PurePath](files: Iterable[P], table_files: Iterable[P]) -> list[P]:
    """Return the documents or the tables among the relative paths `files`, sorted.

    `table_files` are those of `files` that have a table format. They are selected unless .txt
    files outnumber them, not counting a README and its like. Hidden files never count.
    """
    texts = [file for file in files if is_text_file(file) and not _has_prefix(file, (".",))]
    texts = [file for file in texts if "__MACOSX" not in file.parts]
    # Spark and Hadoop start the names of their own files with "_", and Excel its locks with "~$".
    tables = [file for file in table_files if not _has_prefix(file, (".", "_", "~$"))]
    # Each keyword discounts one file, as every document may be named like manifesto_1.txt.
    keywords = {m[0] for file in texts if (m := _DOCUMENTATION_NAME.search(file.stem.lower()))}
    if tables and len(tables) >= len(texts) - len(keywords):
        return sorted(tables, key=_get_natural_sort_key)
    return sorted(texts, key=PurePath.as_posix)


def is_text_file(file: PurePath) -> bool:
    """Return True if `file` has the suffix .txt."""
    return file.suffix.lower() == ".txt"


def read_text_files(
    directory: Path, files: Sequence[PurePath], encoding: str | None
) -> Iterator[pa.RecordBatch]:
    """Read each of `files`, relative to `directory` and in `encoding`, as one row."""
    for start in range(0, len(files), _TEXT_FILES_PER_BATCH):
        rows = [
            [
                file.as_posix(),
                read_utf_8(directory / file, encoding).decode(),
                "/".join(file.parent.parts),
            ]
            for file in files[start : start + _TEXT_FILES_PER_BATCH]
        ]
        yield build_batch_from_rows(["id", "text", "folder"], rows)


def add_partition_columns(batch: pa.RecordBatch, file: PurePath) -> pa.RecordBatch:
    """Append to `batch` a column for each Hive partition, such as `party=left`, above `file`."""
    for part in file.parent.parts:
        name, is_partition, value = map(unquote, part.partition("="))
        if is_partition and not count_matching_names(batch.schema.names, [name]):
            scalar = pa.scalar(None if value == _HIVE_NULL_VALUE else value, pa.large_string())
            batch = batch.append_column(name, pa.repeat(scalar, batch.num_rows))
    return batch


def merge_schemas(schemas: Mapping[str, pa.Schema], names: Sequence[str]) -> pa.Schema:
    """Return the union of `schemas`, which are keyed by file name and must agree on `names`.

    A column whose type differs between files becomes strings, which merge no long integers.
    """
    for name in names:
        lacking = [file for file, s in schemas.items() if not count_matching_names(s.names, [name])]
        if 0 < len(lacking) < len(schemas):
            example = next(file for file in schemas if file not in lacking)
            raise InputError(
                f"{example} has the column {name!r}, and {lacking[0]} does not. Remove the files "
                f'that are not parts of the table, or select one, as in sheet="{example}".'
            )
    fields: dict[ColumnKey, pa.Field] = {}
    for schema in schemas.values():
        for key, field in zip(_get_column_keys(schema), schema, strict=True):
            known = fields.setdefault(key, field)
            fields[key] = known.with_type(_merge_types(known.type, field.type))
    is_explicit = all(schema.metadata == EXPLICIT_MISSING_METADATA for schema in schemas.values())
    return pa.schema(fields.values(), EXPLICIT_MISSING_METADATA if is_explicit else None)


def conform_batch(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Give `batch` the column order and the types of `schema`. An absent column is null."""
    arrays = dict(zip(_get_column_keys(batch.schema), batch.columns, strict=True))
    columns = [
        arrays[key].cast(field.type)
        if key in arrays and arrays[key].null_count < batch.num_rows
        else pa.nulls(batch.num_rows, field.type)
        for key, field in zip(_get_column_keys(schema), schema, strict=True)
    ]
    return pa.record_batch(columns, schema=schema)


def _merge_types(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    # JSON gives a column without values the type string.
    if first == second or pa.types.is_null(second) or pa.types.is_list(first):
        return first
    return second if pa.types.is_null(first) or pa.types.is_list(second) else pa.large_string()


def _get_column_keys(schema: pa.Schema) -> list[ColumnKey]:
    names = list(map(normalize_label, schema.names))
    return [(name, names[:index].count(name)) for index, name in enumerate(names)]


def _has_prefix(file: PurePath, prefixes: tuple[str, ...]) -> bool:
    return any(part.startswith(prefixes) for part in file.parts)


def _get_natural_sort_key(file: PurePath) -> str:
    return re.sub(r"\d+", lambda match: match[0].zfill(20), file.as_posix())
