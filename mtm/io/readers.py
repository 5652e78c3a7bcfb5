"""Reading a file, an archive or a directory as Arrow batches, with the reader of its format."""

import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from zipfile import ZipFile, is_zipfile

import pyarrow as pa

from mtm.errors import InputError
from mtm.io import directory
from mtm.io.compression import CODECS, ExpansionBudget, check_archive_size, decompress_file
from mtm.io.delimited import read_delimited
from mtm.io.headers import has_all_names, resolve_table_name
from mtm.io.json_records import read_json
from mtm.io.parquet import read_parquet
from mtm.io.workbook import read_workbook

_FORMATS_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".dta"], "stata"),
    **dict.fromkeys([".sav", ".zsav"], "spss"),
    **dict.fromkeys([".rds", ".rdata", ".rda"], "r"),
}


@dataclass(frozen=True)
class _ReadOptions:
    names: Sequence[str]
    sheet: str | int | None
    encoding: str | None
    budget: ExpansionBudget


def read_batches(
    path: Path, names: Sequence[str], sheet: str | int | None = None, encoding: str | None = None
) -> Iterator[pa.RecordBatch]:
    """Yield the table at `path` as non-empty batches of one schema, whose names are the header.

    Strings are stripped, and null if empty. Delimited text and workbooks give only strings.

    Args:
        path: A file, which may be compressed, a zip archive or a directory.
        names: The required column names, the text column first. They identify the header row.
        sheet: The name or index of a sheet, an R data frame, a JSON array or a file of an archive
            or directory. By default, the one that has `names`.
        encoding: The encoding of a text format. By default it is detected.

    Raises:
        InputError: For any failure, with a message that starts with `path`.
    """
    path = path.expanduser()
    with _report_errors(path):
        if not path.exists():
            raise InputError("There is no such file or directory on this computer.")
        source_bytes = sum(file.stat().st_size for file in list_source_files(path))
        budget = ExpansionBudget.from_source_size(source_bytes)
        batches = _read_path(path, _ReadOptions(names, sheet, encoding, budget))
        yield from (batch for batch in batches if batch.num_rows)


def list_source_files(path: Path) -> list[Path]:
    """Return the files that `read_batches` reads from the file or directory `path`."""
    return [path / file for file in _list_directory(path)] if path.is_dir() else [path]


def has_text_files(path: Path) -> bool:
    """Return True if `path` is a directory or zip archive with one document per .txt file."""
    if path.is_dir():
        return any(map(directory.is_text_file, _list_directory(path)))
    if path.suffix.lower() != ".zip" or not is_zipfile(path):
        return False
    with _report_errors(path), ZipFile(path) as archive:
        members = _list_archive(archive)
    return len(members) > 1 and directory.is_text_file(members[0])


@contextmanager
def _report_errors(name: PurePath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except Exception as error:  # each format's library raises its own exception types
        raise InputError(f"{name} is damaged or cannot be read: {error}") from error


def _read_path(path: Path, options: _ReadOptions) -> Iterator[pa.RecordBatch]:
    if path.is_dir():
        return _read_directory(path, options)
    if path.is_file() and not path.stat().st_size:
        return iter([])
    suffix = path.suffix.lower()
    if suffix in CODECS:
        return _read_compressed_file(path, options)
    if suffix == ".zip":
        return _read_archive(path, options)
    # pyreadstat and rdata are slow to import, so only their formats import them.
    match _FORMATS_BY_SUFFIX.get(suffix):
        case "delimited":
            return read_delimited(path, options.names, options.encoding)
        case "workbook":
            return read_workbook(path, options.names, options.sheet, options.budget)
        case "parquet":
            return read_parquet(path, options.budget)
        case "json":
            return read_json(path, options.names, options.sheet, options.encoding)
        case "stata":
            from mtm.io.stata_spss import read_stata

            return read_stata(path)
        case "spss":
            from mtm.io.stata_spss import read_spss

            return read_spss(path, options.budget)
        case "r":
            from mtm.io.r_data import read_r_data

            return read_r_data(path, options.names, options.sheet, options.encoding, options.budget)
    raise InputError(
        f"The format {path.suffix!r} is unknown. The formats are {', '.join(_FORMATS_BY_SUFFIX)}, "
        f"also inside .zip, {', '.join(CODECS)}, and a directory of tables or of .txt files."
    )


def _read_compressed_file(path: Path, options: _ReadOptions) -> Iterator[pa.RecordBatch]:
    with tempfile.TemporaryDirectory() as temporary_directory:
        target = Path(temporary_directory, path.stem)
        with target.open("wb") as file:
            decompress_file(path, file, options.budget)
        yield from _read_path(target, options)


def _read_archive(path: Path, options: _ReadOptions) -> Iterator[pa.RecordBatch]:
    with ZipFile(path) as archive, tempfile.TemporaryDirectory() as temporary_directory:
        check_archive_size(archive, options.budget)
        root = Path(temporary_directory)
        archive.extractall(root)
        files = _list_directory(root)
        if len(files) == 1 and directory.is_text_file(files[0]):  # delimited text
            yield from _read_path(root / files[0], options)
            return
        # An archive of a directory gives the same ids as that directory.
        top_names = {file.parts[0] for file in files}
        if len(top_names) == 1 and len(files[0].parts) > 1 and "=" not in files[0].parts[0]:
            root /= top_names.pop()
        yield from _read_directory(root, options)


def _read_directory(path: Path, options: _ReadOptions) -> Iterator[pa.RecordBatch]:
    if not (files := _list_directory(path)):
        raise InputError("There are no .txt files or tables in it.")
    if directory.is_text_file(files[0]):
        _check_other_tables(path, options)
        yield from directory.read_text_files(path, files, options.encoding)
        return
    if (path / "_delta_log").exists():
        raise InputError("A Delta table also keeps its deleted rows. Export it as plain Parquet.")
    formats = {file.as_posix(): _get_format(file) for file in files}
    has_sheets = set(formats.values()) <= {"workbook", "r"} or len(files) == 1
    if options.sheet is not None and (options.sheet in formats or not has_sheets):
        files = [PurePath(resolve_table_name(list(formats), options.sheet, "file"))]
        options = replace(options, sheet=None)
    elif len(set(formats.values())) > 1:  # often the same table, saved for several programs
        examples = list({file_format: name for name, file_format in formats.items()}.values())
        raise InputError(
            f'The files {examples} have different formats. Select one, as in sheet="{examples[0]}".'
        )
    if len(files) == 1:
        yield from _read_part(path, files[0], options)
        return
    schemas = {}
    schema_options = replace(options, budget=replace(options.budget))  # each file is read twice
    for file in files:
        if (part_schema := _read_schema(path, file, schema_options)) is not None:
            schemas[file.as_posix()] = part_schema
    schema = directory.merge_schemas(schemas, options.names)
    for file in files:
        for batch in _read_part(path, file, options):
            yield directory.conform_batch(batch, schema)


def _check_other_tables(path: Path, options: _ReadOptions) -> None:
    """Reject .txt files beside a table with the text column, as they may only describe it."""
    files = [file.relative_to(path) for file in path.rglob("*") if file.is_file()]
    for file in _select_files([file for file in files if not directory.is_text_file(file)]):
        schema = None
        with suppress(InputError):  # an unreadable table is no candidate
            schema = _read_schema(path, file, options)
        if schema is not None and has_all_names(schema.names, options.names[:1]):
            raise InputError(
                f"The documents may be the .txt files, or the column {options.names[0]!r} of "
                f"{file}. Pass the path of that table, or move it away from the .txt files."
            )


def _read_schema(path: Path, file: PurePath, options: _ReadOptions) -> pa.Schema | None:
    with closing(_read_part(path, file, options)) as batches:
        return next((batch.schema for batch in batches), None)


def _read_part(path: Path, file: PurePath, options: _ReadOptions) -> Generator[pa.RecordBatch]:
    with _report_errors(file):
        for batch in _read_path(path / file, options):
            yield directory.add_partition_columns(batch, file)


def _list_directory(path: Path) -> list[PurePath]:
    return _select_files([file.relative_to(path) for file in path.rglob("*") if file.is_file()])


def _list_archive(archive: ZipFile) -> list[PurePath]:
    return _select_files([PurePath(m.filename) for m in archive.infolist() if not m.is_dir()])


def _select_files(files: list[PurePath]) -> list[PurePath]:
    tables = [file for file in files if _get_format(file) and not directory.is_text_file(file)]
    return directory.select_files(files, tables)


def _get_format(file: PurePath) -> str | None:
    if file.suffix.lower() in CODECS:
        file = file.with_suffix("")
    return _FORMATS_BY_SUFFIX.get(file.suffix.lower())
