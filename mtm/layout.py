"""The layout of an output directory. Sweeps and `mtm.write_report` share it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mtm.errors import InputError
from mtm.locking import LeaseLock


def expand_home(path: str | os.PathLike[str]) -> Path:
    """Expand a leading ~ in `path`. Unlike `Path.expanduser`, leave an unknown user's as it is."""
    return Path(os.path.expanduser(path))


class OccupiedDirectoryError(InputError):
    """A run would overwrite `contents`, which is in its output directory."""

    def __init__(self, directory: Path, contents: str, advice: str = "") -> None:
        super().__init__(
            f"{directory} holds {contents}, which would be lost. "
            f"Name another output directory. {advice}".rstrip()
        )


@dataclass(frozen=True)
class OutputLayout:
    """The paths under the output directory `root`. A custom report adds files of its own."""

    root: Path

    @property
    def plan_file(self) -> Path:
        return self.root / "run.json"

    @property
    def report_digest_file(self) -> Path:
        """Identifies the arguments of the `mtm.write_report` call that filled the directory."""
        return self.root / ".report_digest"

    @property
    def results_file(self) -> Path:
        return self.root / "results.csv"

    @property
    def page_file(self) -> Path:
        return self.root / "report.html"

    @property
    def tables_directory(self) -> Path:
        return self.root / "tables"

    @property
    def figures_directory(self) -> Path:
        return self.root / "figures"

    @property
    def cells_directory(self) -> Path:
        return self.root / "cells"

    @property
    def logs_directory(self) -> Path:
        return self.root / "logs"

    @property
    def wandb_directory(self) -> Path:
        return self.root / "wandb"

    @property
    def wandb_group_file(self) -> Path:
        return self.wandb_directory / "group.txt"

    @property
    def wandb_receipts_directory(self) -> Path:
        return self.wandb_directory / "sent"

    @property
    def work_directory(self) -> Path:
        return self.root / ".work"

    @property
    def workspaces_directory(self) -> Path:
        """Has a subdirectory of temporary files for each sweep that is in progress."""
        return self.work_directory / "sweeps"

    def get_cell_directory(self, cell_name: str) -> Path:
        """Return the directory that holds the results of `cell_name`."""
        return self.cells_directory / cell_name

    def get_status_file(self, cell_name: str) -> Path:
        """Return the file that says why `cell_name` has no results."""
        return self.logs_directory / f"{cell_name}.txt"

    def list_status_files(self) -> list[Path]:
        return sorted(self.logs_directory.glob("*-seed*.txt"))

    def list_cell_directories(self) -> list[Path]:
        return sorted(self.cells_directory.glob("[!.]*/"))

    def get_checkpoint_directory(self, cell_name: str) -> Path:
        """Return the directory in which the checkpoints of `cell_name` survive a killed job."""
        return self.work_directory / "checkpoints" / cell_name

    def create_cell_lock(self, cell_name: str) -> LeaseLock:
        """Return the lock that a job holds while it runs `cell_name`."""
        return LeaseLock(self.work_directory / "locks" / f"{cell_name}.lease")

    def create_directory_lock(self) -> LeaseLock:
        """Return the lock that is held to claim the directory, and to write its report."""
        return LeaseLock(self.work_directory / "directory.lease")

    def list_existing_results(self, report_names: Iterable[str] = ()) -> list[Path]:
        """Return the results in the directory, including a custom report's `report_names`."""
        return [path for path in self._list_result_paths(report_names) if _has_content(path)]

    def check_links(self, report_names: Iterable[str] = ()) -> None:
        """Raise `InputError` if a symbolic link would make a run read or write outside `root`.

        `report_names` are the files and directories of a custom report.
        """
        root = self.root.resolve()
        paths = [self.plan_file, self.report_digest_file, self.logs_directory, self.work_directory]
        paths += [self.wandb_group_file, self.wandb_receipts_directory]
        for path in [*paths, *self._list_result_paths(report_names)]:
            for candidate in [path, *_find_links(path)]:
                if not candidate.resolve().is_relative_to(root):
                    raise InputError(
                        f"{candidate} links to {candidate.resolve()}, which is outside the output "
                        "directory. Replace the link with a copy, or remove it."
                    )

    def _list_result_paths(self, report_names: Iterable[str]) -> list[Path]:
        paths = [self.cells_directory, self.figures_directory, self.results_file]
        paths += [self.tables_directory, self.page_file]
        return paths + [self.root / name for name in report_names]


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _find_links(directory: Path | str) -> Iterator[Path]:
    try:
        entries = list(os.scandir(directory))
    except OSError:  # it is not a directory, or another process has removed it
        return
    for entry in entries:
        if entry.is_symlink():
            yield Path(entry.path)
        elif entry.is_dir():
            yield from _find_links(entry.path)
