"""Reading the coders' files and the answer key."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from mtm.errors import InputError
from mtm.intrusion.tasks import SET_ID_LENGTH, get_set_id
from mtm.io.cells import format_cells
from mtm.io.labels import normalize_label
from mtm.io.missing_values import find_markers
from mtm.io.readers import read_batches

KEY_COLUMNS = ("task", "kind", "topic", "name", "option", "text", "is_intruder", "probability")
MAX_LISTED_CELLS = 5
_TASK_ID = rf"T\d+-[0-9a-f]{{{SET_ID_LENGTH}}}"


def name_key_file(set_id: str) -> str:
    """Return the name of the key of the set `set_id`. No other set's key can replace it."""
    return f"intrusion_key_{set_id}.csv"


def read_responses(file: Path) -> pd.Series:
    """Return what a coder typed in `file`, by task id. A blank is a missing value.

    Raises:
        InputError: `file` does not have the tasks of one set, or an answer has no task id.
    """
    table = _read_columns(file, ("task", "answer"))
    table = table[table.answer.str.lower() != "answer"]  # a header that was sorted into the rows
    task_ids = table.task.str.capitalize()
    is_task = task_ids.str.fullmatch(_TASK_ID)
    if len(orphans := table[~is_task].dropna(subset="answer")):
        raise InputError(
            f"{file} has the answer {orphans.answer.iloc[0]!r:.60} beside "
            f"{orphans.task.fillna('').iloc[0]!r:.60}, which is not a task id. Restore the column "
            "task."
        )
    if (set_count := task_ids[is_task].map(get_set_id).nunique()) != 1:
        raise InputError(f"{file} must have the tasks of one set; got {set_count} sets.")
    return table.answer.set_axis(task_ids)[is_task.to_numpy()]


def find_key_file(set_id: str, locations: Iterable[Path]) -> Path:
    """Return the key of the set `set_id`. Each of `locations` is a file, or a directory with it."""
    name, locations = name_key_file(set_id), list(dict.fromkeys(locations))
    for location in locations:
        if (file := location / name if location.is_dir() else location).is_file():
            return file
    raise InputError(
        f"The answer key {name} was not found at {', '.join(map(str, locations))}. It was written "
        "beside the blank tasks: pass it, or its directory, as key."
    )


def read_key(file: Path) -> pd.DataFrame:
    """Return the `KEY_COLUMNS` of the key `file`, with one row per option."""
    key = _read_columns(file, KEY_COLUMNS).fillna({"name": ""})
    try:
        key = key.astype({"topic": int, "probability": float})
    except ValueError as error:
        raise InputError(f"The answer key {file} was modified: {error}.") from None
    key["is_intruder"] = key.is_intruder.str.lower() == "true"
    if not key.groupby("task").is_intruder.sum().eq(1).all():
        raise InputError(f"The answer key {file} was modified: each task must have one intruder.")
    return key.assign(name=key.name.str.replace(r"^'(?=\s*[-=+@])", "", regex=True))


def match_options(responses: pd.Series, key: pd.DataFrame, file: Path) -> pd.DataFrame:
    """Return each task of `key` with the `option` that `responses`, from `file`, name.

    A response is a letter, an option's text, or both. The option is missing for a blank response,
    for a marker such as "n/a" or "?", and for a deleted row.
    """
    if len(unknown := responses.index.difference(pd.Index(key.task))):
        raise InputError(
            f"{file} has the task {unknown[0]}, which is not in the key of the set "
            f"{get_set_id(key.task.iloc[0])}. Score each set of tasks with its own key."
        )
    option_by_response: dict[tuple[str, str], str] = {}
    for spellings in (key.option + key.text, key.text, key.option):  # the last takes precedence
        pairs = zip(key.task, map(_normalize_response, spellings), strict=True)
        option_by_response |= dict(zip(pairs, key.option, strict=True))
    table = responses.dropna().rename("response").rename_axis("task").reset_index()
    pairs = zip(table.task, map(_normalize_response, table.response), strict=True)
    table["option"] = pd.array([option_by_response.get(pair) for pair in pairs], dtype="str")
    is_blank = find_markers(table.response) | table.response.str.fullmatch(r"[?\s]*")
    _reject_responses(table[table.option.isna() & ~is_blank], file, "name no single option")
    table = table.dropna(subset="option").drop_duplicates(["task", "option"])
    _reject_responses(table[table.task.duplicated(keep=False)], file, "contradict each other")
    return key[["task"]].drop_duplicates().merge(table[["task", "option"]], "left")


def _read_columns(file: Path, names: Sequence[str]) -> pd.DataFrame:
    """Return the columns `names` of `file` as strings."""
    batches = list(read_batches(file, names))
    table = pa.Table.from_batches(batches).to_pandas() if batches else pd.DataFrame()
    header = list(map(normalize_label, table.columns))
    if any(header.count(name) != 1 for name in names):
        raise InputError(
            f"{file} must have one of each of the columns {list(names)}; got {list(table)}."
        )
    columns = {name: format_cells(table.iloc[:, header.index(name)]) for name in names}
    return pd.DataFrame(columns, dtype="str")


def _normalize_response(text: str) -> str:
    """Ignore case, spaces and punctuation, as in "(b)", "B. Health care" or "health_care"."""
    return re.sub(r"[\W_]", "", normalize_label(text)) or text


def _reject_responses(table: pd.DataFrame, file: Path, problem: str) -> None:
    if len(table):
        listed = table.head(MAX_LISTED_CELLS)
        cells = [f"{row.response!r:.40} for {row.task}" for row in listed.itertuples()]
        raise InputError(
            f"{file} has {len(table)} answer(s) that {problem}: {', '.join(cells)}. Give each task "
            "the letter of one option, or leave it blank."
        )
