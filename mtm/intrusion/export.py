"""`mtm.write_intrusion_tasks`: from a model and its corpus to the coders' file and the key."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from mtm.corpus import Corpus
from mtm.errors import InputError, check_integer
from mtm.intrusion.answers import KEY_COLUMNS, name_key_file, read_responses
from mtm.intrusion.sampling import DOCUMENT_TASK_COUNT, WORD_TASK_COUNT, draw_tasks, supports_tasks
from mtm.intrusion.tasks import get_set_id
from mtm.intrusion.workbook import write_task_file
from mtm.layout import expand_home
from mtm.report.formats import write_csv


def write_intrusion_tasks(
    model: Any,
    corpus: Corpus,
    path: str | os.PathLike[str],
    *,
    n_word_tasks: int = WORD_TASK_COUNT,
    n_document_tasks: int = DOCUMENT_TASK_COUNT,
    seed: int = 0,
) -> Path:
    """Write word and document intrusion tasks (Chang et al. 2009) as a spreadsheet for coders.

    Args:
        model: A fitted topic model. Its hidden topics are left out.
        corpus: The documents to quote.
        path: The coders' file, .xlsx or .csv. One with other content is replaced only if it holds
            tasks without answers.
        n_word_tasks, n_document_tasks: The number of tasks of each kind per topic.
        seed: Seeds the documents, the intruders and the order.

    Returns:
        The path of the answer key, which is beside `path`. Keep it from the coders.
    """
    if not isinstance(corpus, Corpus):
        raise InputError(f"corpus must be an mtm.Corpus; got {type(corpus).__name__}.")
    if not supports_tasks(model):
        raise InputError(
            f"model must be a topic model that was fitted on texts; got {model!r:.60}."
        )
    check_integer("n_word_tasks", n_word_tasks, minimum=0)
    check_integer("n_document_tasks", n_document_tasks, minimum=0)
    check_integer("seed", seed, minimum=0)
    file = expand_home(path)
    if file.suffix.lower() not in (".xlsx", ".csv"):
        raise InputError(f"path must end in .xlsx or .csv; got {str(path)!r}.")
    tasks = draw_tasks(model, corpus, n_word_tasks, n_document_tasks, seed)
    if tasks.empty:
        raise InputError(
            "No task could be drawn. It requires n_word_tasks or n_document_tasks above 0, and two "
            "visible topics that differ in their top words or their documents."
        )
    names = model.labels().set_index("topic").name
    for kind, count in [("word", n_word_tasks), ("document", n_document_tasks)]:
        if count and len(untested := names.index.difference(tasks.topic[tasks.kind == kind])):
            message = f"No {kind} task with a clear intruder exists for topics {list(untested)}."
            warnings.warn(message, stacklevel=2)
    return save_tasks(tasks, names, file)


def save_tasks(tasks: pd.DataFrame, names: pd.Series, file: Path) -> Path:
    """Write `tasks` to the coders' `file`, and their key with the topics' `names` beside it.

    A `file` that already has these tasks is left as it is, with any answers.

    Returns:
        The path of the key.

    Raises:
        InputError: `file` has other content, except for other tasks without answers.
    """
    set_id = get_set_id(tasks.task.iloc[0])
    if _is_replaceable(file, set_id):
        write_task_file(tasks, file)
    key = tasks.assign(name=tasks.topic.map(names))[[*KEY_COLUMNS, "option_topic", "id"]]
    write_csv(key, key_file := file.with_name(name_key_file(set_id)), for_excel=True)
    return key_file


def _is_replaceable(file: Path, set_id: str) -> bool:
    """Return False if `file` has the tasks of `set_id`, and raise if it has anything to lose."""
    if not file.exists():
        return True
    advice = "Move it, or write the tasks to another path."
    try:
        responses = read_responses(file)
    except InputError as error:
        raise InputError(f"{file} exists, and is not a blank file of tasks. {advice}") from error
    if get_set_id(responses.index[0]) == set_id:
        return False
    if responses.notna().any():
        raise InputError(f"{file} has answers to other tasks, which would be lost. {advice}")
    return True
