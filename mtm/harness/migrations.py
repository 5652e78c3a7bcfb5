"""Reading output directories of earlier versions. No other module knows their format.

Version 1 is that of mtm 0.1.0, whose run.json has no `version`.
"""

import shutil
from pathlib import Path
from typing import Any

PLAN_VERSION = 2

VERSION_1_FIELDS = {
    "jobs": "job_settings",
    "unavailable": "unavailable_reasons",
    "expected": "expected_provenance",
}
VERSION_1_REPORTS = {"mtm.report.study.write": "mtm.study.output.StudyReport"}
VERSION_1_STATUSES = {
    "It has not run.": "pending",
    "It was stopped or killed, or is still running.": "running",
}


def migrate_plan(fields: dict[str, Any]) -> dict[str, Any]:
    """Return the `fields` of a run.json in the current format. `version` remains that of the file.

    Cells keep their old `_target_` paths, because gathering never imports those.
    """
    if "version" in fields:
        return fields
    fields = {VERSION_1_FIELDS.get(name, name): value for name, value in fields.items()}
    if report := fields["config"]["report"]:
        report["_target_"] = VERSION_1_REPORTS.get(report["_target_"], report["_target_"])
    return fields | {"version": 1}


def migrate_status_line(line: str) -> str:
    """Return a version 1 status `line` in the current format. Any other sentence was a cause."""
    return VERSION_1_STATUSES.get(line, f"failed: {line}")


def remove_version_1_work_files(work_directory: Path) -> None:
    """Remove the copies of a user's data that version 1 left in `work_directory`."""
    for file in [*work_directory.glob("data/*.pickle"), *work_directory.glob("jobs/*.json")]:
        file.unlink(missing_ok=True)
    for directory in work_directory.glob("*-seed*/.draft-*"):
        shutil.rmtree(directory, ignore_errors=True)
