"""`mtm.score_intrusion_tasks`, and the command `mtm score`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from mtm.errors import InputError
from mtm.intrusion.answers import find_key_file, match_options, read_key, read_responses
from mtm.intrusion.statistics import IntrusionScores, score_answers
from mtm.intrusion.tasks import get_set_id
from mtm.layout import expand_home
from mtm.report.formats import write_csv
from mtm.report.results import DASH
from mtm.report.terminal import print_message

type PathLike = str | os.PathLike[str]

TITLES = {"topics": "By topic", "coders": "By coder", "overall": "Overall"}
NOTE = (
    "precision is the share of answers that found the intruder, with a 95% interval from low to "
    "high. Guessing gives chance. kappa is the coders' agreement: 0 for guessing, and 1 at most."
)


def score_intrusion_tasks(
    paths: PathLike | Iterable[PathLike], key: PathLike | None = None
) -> IntrusionScores:
    """Score the files of `write_intrusion_tasks` that coders have filled in.

    Args:
        paths: One file for each coder, who is named after it, in any format that
            `Corpus.from_file` reads. Rows may be in any order, and blank answers are not scored.
        key: The answer key, or its directory. By default it is looked for beside `paths`.

    Returns:
        The tables `overall`, `topics` and `coders`.

    Raises:
        InputError: A file has no answer, an answer names no option, or the key is another set's.
    """
    files = list(map(expand_home, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if not files or len({file.resolve() for file in files}) < len(files):
        raise InputError(f"paths must name each coder's file once; got {list(map(str, files))}.")
    responses = list(map(read_responses, files))
    locations = [file.parent for file in files] if key is None else [expand_home(key)]
    key_table = read_key(find_key_file(get_set_id(responses[0].index[0]), locations))
    answers = []
    for coder, file, typed in zip(_name_coders(files), files, responses, strict=True):
        answers.append(match_options(typed, key_table, file).assign(coder=coder))
        if answers[-1].option.isna().all():
            raise InputError(f"{file} has nothing in its column answer. Pass only filled-in files.")
    return score_answers(key_table, pd.concat(answers, ignore_index=True))


def report_scores(files: Sequence[Path], key: Path | None, output_file: Path | None) -> None:
    """Print the scores of the coders' `files` under `key`, and write them to a new `output_file`.

    The file has the rows of all three tables, which its column `table` names.
    """
    if output_file and output_file.exists(follow_symlinks=False):
        raise InputError(f"--output must name a new file; {output_file} exists.")
    tables = vars(score_intrusion_tasks(files, key))
    for name, title in TITLES.items():
        text = tables[name].to_string(
            index=False, na_rep=DASH, float_format="{:z.2f}".format, max_colwidth=28
        )
        print_message(f"{title}\n{text}\n")
    print_message(NOTE)
    if output_file:
        rows = pd.concat(tables, names=["table", None]).reset_index("table").convert_dtypes()
        labels = ["table", "kind", "topic", "name", "coder"]
        write_csv(rows[[*labels, *rows.columns.drop(labels)]], output_file, for_excel=True)


def _name_coders(files: Sequence[Path]) -> list[str]:
    """Return the files' names without extensions, or their paths if two names are equal."""
    stems = [file.stem for file in files]
    return stems if len(set(stems)) == len(stems) else list(map(str, files))
