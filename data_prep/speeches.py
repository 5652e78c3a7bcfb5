"""House floor speeches that mention immigration, 2001 to 2020.

From the Congressional Record, as extracted by GitHub user JoeMitchellNelson. The 200 days
were selected for having many keyword matches, so they are not a valid sample for time trends.
"""

import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import pandas as pd
import rdata
from tqdm import tqdm

from .download import fetch_file, load_cached_corpus
from .keywords import IMMIGRATION_KEYWORDS

DATA_DIRECTORY = (
    "JoeMitchellNelson/congressional-record/raw/883cfd1255bd770da00e8e77998f37781249f1fd"
)
MIN_WORD_COUNT, MAX_WORD_COUNT = 50, 3000

PAGE_HEADER = re.compile(r"^(?:VerDate |CONGRESSIONAL RECORD ?[—–]|b \d{4} *$).*\n", re.M)
LINE_END_HYPHEN = re.compile(r"(?<=\w)-\n\s*(?=\w)")
_SURNAME = r"[A-Z][a-z]{0,2}[A-ZÀ-Ý’´˜-]+"
_MEMBER = rf"(?:Mr|Mrs|Ms|Miss)\.? (?:[A-Z]\. |{_SURNAME}\s+)*{_SURNAME}"
_STATE = r"\s+of(?:\s+[A-Z][a-z]+){1,2}"
# The chair, the clerk and a section's end (a line "f") start text that is not a member's speech.
_NON_MEMBER = (
    r"The (?:SPEAKER|(?:Acting |ACTING )?CHAIR|Clerk|CLERK|text of the|material previously)"
)
TURN_START = re.compile(rf"^(?:({_MEMBER}(?:{_STATE})?)\.\s|{_NON_MEMBER}|f *$)", re.M)


def load() -> pd.DataFrame:
    """Return the speeches, with the columns id, text, speaker and date."""
    return load_cached_corpus("speeches", _download_corpus, "e21d3bb876dc454d")


def iter_turns(record: str) -> Iterator[tuple[str, str]]:
    """Yield (speaker, text) for each turn that a member takes in one day's `record`."""
    record = LINE_END_HYPHEN.sub("", PAGE_HEADER.sub("", record.replace("\r\n", "\n")))
    parts = TURN_START.split(record)
    for speaker, text in zip(parts[1::2], parts[2::2], strict=True):
        if speaker:
            yield " ".join(speaker.split()), " ".join(text.split())


def _download_corpus() -> pd.DataFrame:
    checksum_lines = files(__package__).joinpath("speeches.sha256").read_text().splitlines()
    speeches = []
    for line in tqdm(checksum_lines, "speeches", unit="day", disable=None):
        sha256, name = line.split()
        file = fetch_file(f"{DATA_DIRECTORY}/{name}", sha256, show_progress=False)
        (record,) = rdata.read_rda(file, default_encoding="utf-8").values()
        date = Path(name).stem.removeprefix("CR_").replace("_", "-")
        speeches += [
            (f"{date}-{number}", text, speaker, date)
            for number, (speaker, text) in enumerate(iter_turns(str(record[0])))
            if MIN_WORD_COUNT <= len(text.split()) <= MAX_WORD_COUNT
            and IMMIGRATION_KEYWORDS.search(text)
        ]
    return pd.DataFrame(speeches, columns=["id", "text", "speaker", "date"])
