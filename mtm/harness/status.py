"""Why a cell has no results. Its status file exists from the sweep's start until it succeeds."""

import errno
from dataclasses import dataclass
from enum import Enum

from mtm.errors import InputError
from mtm.files import write_text
from mtm.harness.migrations import migrate_status_line
from mtm.layout import OutputLayout


class Status(Enum):
    PENDING = "pending"
    RUNNING = "running"  # also after the job was killed
    FAILED = "failed"
    UNKNOWN = "unknown"  # there is no status file


DESCRIPTIONS = {
    Status.PENDING: "It has not started.",
    Status.RUNNING: "It was interrupted or killed, or is still running.",
    Status.FAILED: "It failed.",
    Status.UNKNOWN: "Its files are missing or damaged, or were made by other data or code.",
}


@dataclass(frozen=True)
class StatusRecord:
    status: Status
    message: str


def write_status(layout: OutputLayout, cell_name: str, status: Status, message: str = "") -> None:
    """Record the `status` of `cell_name` in `layout`. The first line of `message` is the cause."""
    text = f"{status.value}: {message or DESCRIPTIONS[status]}\n"
    write_text(layout.get_status_file(cell_name), text)


def read_status(layout: OutputLayout, cell_name: str) -> StatusRecord:
    """Return the status of `cell_name` in `layout`, with a message of one line."""
    try:
        line = layout.get_status_file(cell_name).read_text("utf-8", "replace").partition("\n")[0]
    except OSError:
        return StatusRecord(Status.UNKNOWN, DESCRIPTIONS[Status.UNKNOWN])
    if line.partition(": ")[0] not in Status:
        line = migrate_status_line(line)
    value, _, message = line.partition(": ")
    return StatusRecord(Status(value), message or DESCRIPTIONS[Status(value)])


def describe_failure(error: BaseException) -> str:
    """Return the cause to show for `error`. An unexpected one is shown with its type."""
    codes = [getattr(each, "errno", None) for each in (error, error.__cause__)]
    if errno.ENOSPC in codes or errno.EDQUOT in codes:
        return "The disk is full, or its quota is used up. Free some space, and rerun the command."
    return str(error) if isinstance(error, InputError | OSError) else repr(error)
