"""The cells that go into one output directory. run.json stores them for `mtm gather`."""

import json
import re
from dataclasses import MISSING, asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from mtm.errors import InputError
from mtm.files import write_text
from mtm.harness.cell import Cell
from mtm.harness.cell_store import CellStore
from mtm.harness.migrations import PLAN_VERSION, migrate_plan
from mtm.harness.targets import Settings, get_setting
from mtm.layout import OutputLayout


@dataclass
class Plan:
    """All that gathering needs. Cells are keyed by name, and jobs with equal cells share one.

    Attributes:
        config: The experiment's keys that are the same for every job.
        job_settings: For each cell, the command-line settings of each of its jobs.
        changed_settings: For each cell, the model's settings that are not at their defaults.
        sources: For each source, its credits and how it compares with the paper's data.
        unavailable_reasons: For each cell whose model lacks a library, the error message.
        expected_provenance: For each cell whose data loaded, what its results must be made by.
        multirun_id: Set when another sweeper's jobs add the cells one by one.
        job_numbers: The order in which that sweeper created the cells.
        inherited_cells: Those whose settings were read from an earlier multirun's file, and so
            are untrusted.
        trials: Those of a search, each with its sampled `settings` and the names of its `cells`,
            or the `error` that prevented planning them.
        version: That of the file from which the plan was loaded.
    """

    layout: OutputLayout
    config: Settings
    cells: dict[str, Cell] = field(default_factory=dict)
    job_settings: dict[str, list[dict[str, str]]] = field(default_factory=dict)
    changed_settings: dict[str, dict[str, str]] = field(default_factory=dict)
    sources: dict[str, Settings] = field(default_factory=dict)
    unavailable_reasons: dict[str, str] = field(default_factory=dict)
    expected_provenance: dict[str, Settings] = field(default_factory=dict)
    multirun_id: str | None = None
    job_numbers: dict[str, int] = field(default_factory=dict)
    inherited_cells: list[str] = field(default_factory=list)
    trials: list[Settings] = field(default_factory=list)
    version: int = PLAN_VERSION

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the plan in `directory`. It is untrusted, so its targets must not be called."""
        layout = OutputLayout(directory)
        try:
            content = migrate_plan(json.loads(layout.plan_file.read_text("utf-8")))
            if content["version"] > PLAN_VERSION:
                raise InputError(
                    f"{layout.plan_file} has version {content['version']}, and this mtm reads up "
                    f"to {PLAN_VERSION}. Upgrade mtm."
                )
            content["cells"] = {name: Cell(**cell) for name, cell in content["cells"].items()}
            plan = cls(layout, **content)
            plan.check_names()
        except InputError:
            raise
        except OSError, ValueError, LookupError, TypeError, AttributeError:
            raise InputError(
                f"There is no sweep to read: {layout.plan_file} is missing or damaged."
            ) from None
        return plan

    def save(self) -> None:
        content = {each.name: getattr(self, each.name) for each in fields(self)}
        del content["layout"]
        write_text(self.layout.plan_file, json.dumps(content, default=asdict))

    def check_names(self) -> None:
        """Raise `InputError` if a cell's or a table's name would lead out of its directory."""
        for name in [*self.cells, *self.config["tables"]]:
            parts = re.split(r"[/\\]", name)  # a model from a subdirectory of conf/model has a /
            if any(part in ("", ".", "..") for part in parts) or re.search(r"[:*?\[\0]", name):
                raise InputError(
                    f"{self.layout.plan_file} has the cell or table name {name!r}; "
                    "expected a plain file name."
                )

    def add_cells(self, other: Plan) -> None:
        """Add the cells of `other`. Those of an earlier multirun come first, in their order."""
        self.changed_settings = other.changed_settings | self.changed_settings
        self.sources = other.sources | self.sources
        self.unavailable_reasons = other.unavailable_reasons | self.unavailable_reasons
        self.expected_provenance = other.expected_provenance | self.expected_provenance
        new_numbers = {name: n for name, n in self.job_numbers.items() if name not in other.cells}
        is_same_multirun = other.multirun_id == self.multirun_id
        self.job_numbers = other.job_numbers | new_numbers if is_same_multirun else new_numbers
        inherited = other.inherited_cells if is_same_multirun else other.cells
        self.inherited_cells = [name for name in inherited if name not in self.cells]
        cells = (other.cells | self.cells).items()
        self.cells = dict(sorted(cells, key=lambda item: self.job_numbers.get(item[0], -1)))
        self.job_settings = {
            name: [*other.job_settings.get(name, []), *self.job_settings.get(name, [])]
            for name in self.cells
        }

    def append_cells(self, other: Plan) -> None:
        """Add the cells of `other`, whose data has not been loaded, after those of this plan."""
        self.cells |= other.cells
        self.changed_settings |= other.changed_settings
        self.sources |= other.sources
        self.unavailable_reasons |= other.unavailable_reasons
        for name, jobs in other.job_settings.items():
            self.job_settings.setdefault(name, []).extend(jobs)

    def get_store(self, cell_name: str) -> CellStore:
        """Return the files of `cell_name`."""
        return CellStore(self.layout.get_cell_directory(cell_name))

    def is_finished(self, cell_name: str) -> bool:
        """Return True if `cell_name` has undamaged results from this plan's data and code."""
        provenance = self.expected_provenance.get(cell_name)
        return provenance is not None and self.get_store(cell_name).is_current(provenance)

    def collect_setting_values(self) -> dict[str, list[str]]:
        """Return the distinct values of each command-line setting."""
        jobs = [job for jobs in self.job_settings.values() for job in jobs]
        keys = dict.fromkeys(key for job in jobs for key in job)
        return {key: list(dict.fromkeys(job.get(key, "") for job in jobs)) for key in keys}

    def list_swept_keys(self) -> list[str]:
        return [key for key, values in self.collect_setting_values().items() if len(values) > 1]

    def build_labels(self, cell_name: str, keys: list[str]) -> dict[str, Any]:
        """Return the columns that identify `cell_name`, including the settings `keys`.

        A setting that the cell ignores is blank.
        """
        cell = self.cells[cell_name]
        labels: dict[str, Any] = {
            "experiment": cell.experiment,
            "source": cell.source,
            "cell": cell_name,
            "model": cell.model_name,
            "seed": cell.seed,
        }
        for key in keys:
            values = {job.get(key, "") for job in self.job_settings[cell_name]}
            labels[key] = values.pop() if len(values) == 1 and _uses_setting(cell, key) else ""
        return labels

    def list_full_labels(self) -> list[dict[str, Any]]:
        """Return each cell's labels, with the swept settings and then all fixed ones."""
        keys = [*self.list_swept_keys(), *self.collect_setting_values()]
        rows = [self.build_labels(name, keys) for name in self.cells]
        for row in rows:
            changed = self.changed_settings.get(row["cell"], {})
            row |= {key: row.get(key) or value for key, value in changed.items()}
        return rows

    def format_titles(self) -> dict[str, str]:
        """Return each cell's title, such as "mtm seed=0 n_topics=10"."""
        swept_keys = self.list_swept_keys()
        keys = ["seed", "source", *swept_keys] if len(self.sources) > 1 else ["seed", *swept_keys]
        titles = {}
        for name in self.cells:
            labels = self.build_labels(name, swept_keys)
            settings = [f"{key}={labels[key]}" for key in keys if labels[key] != ""]
            titles[name] = " ".join([labels["model"], *settings])
        return titles


def _uses_setting(cell: Cell, key: str) -> bool:
    """Return False for a `model.<key>` that only other models of the sweep accept."""
    section, _, path = key.partition(".")
    return section != "model" or get_setting(cell.model, path, MISSING) is not MISSING
