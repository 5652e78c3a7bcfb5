"""Deciding which cells of a plan must run, and claiming its output directory for them."""

import json
from dataclasses import asdict, dataclass, field

from mtm.corpus import Corpus
from mtm.errors import InputError
from mtm.harness.data_cache import compute_data_digest, load_splits
from mtm.harness.job import Job, derive_checkpoint_key
from mtm.harness.overwrite_guard import check_output_directory
from mtm.harness.plan import Plan
from mtm.harness.provenance import compute_code_provenance, compute_data_provenance
from mtm.harness.status import Status, describe_failure, read_status, write_status
from mtm.harness.workspace import Workspace, is_sweep_in_progress, remove_inactive_workspaces
from mtm.report import terminal

MIN_TOKENS_PER_DOCUMENT = 2


@dataclass
class Schedule:
    """The work that remains for `plan`.

    Attributes:
        data_files: For each cell that must run, the file of its shared data, if it has one.
        failures: The cause of each failed cell, by name.
    """

    plan: Plan
    workspace: Workspace
    data_files: dict[str, str | None] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def find_missing_cells(self, shares_data: bool) -> None:
        """Load each set of data once, and fill in the plan's expected provenance.

        With `shares_data`, the data of the missing cells is written to the workspace. If no data
        loads at all, the first error is raised.
        """
        plan, errors = self.plan, []
        for names in self._group_cells_by_data():
            data = plan.cells[names[0]].data
            try:
                splits = load_splits(data)
                if not all(plan.cells[name].model_file for name in names):
                    check_pruning(splits.train)
            except Exception as error:
                errors.append(error)
                self.failures |= dict.fromkeys(names, describe_failure(error))
                continue
            if not plan.expected_provenance:
                terminal.print_message(splits.description)
            for name in names:
                cell = plan.cells[name]
                data_provenance = compute_data_provenance(cell, compute_data_digest(data))
                plan.expected_provenance[name] = data_provenance | compute_code_provenance(cell)
            missing = [name for name in names if not plan.is_finished(name)]
            data_file = (
                str(self.workspace.share_splits(splits)) if missing and shares_data else None
            )
            self.data_files |= dict.fromkeys(missing, data_file)
        if errors and not plan.expected_provenance:
            raise errors[0]

    def claim_directory(self) -> None:
        """Check the output directory, and save the plan. Hold the directory lock."""
        layout = self.plan.layout
        check_output_directory(self.plan)
        remove_inactive_workspaces(layout)
        if not is_sweep_in_progress(layout):
            current = {layout.get_status_file(name) for name in self.plan.cells}
            for file in set(layout.list_status_files()) - current:
                file.unlink(missing_ok=True)
        self.plan.save()
        self.workspace.record_claim()

    def create_jobs(self) -> list[Job]:
        """Return the jobs of the missing cells, and record each cell's initial status."""
        plan, layout = self.plan, self.plan.layout
        names = [name for name in plan.cells if name in self.data_files]
        # A cell that killed an earlier run goes last, so that it cannot block the others again.
        names.sort(key=lambda name: read_status(layout, name).status is Status.RUNNING)
        for name in names:
            write_status(layout, name, Status.PENDING)
        for name, cause in self.failures.items():
            write_status(layout, name, Status.FAILED, cause)
        titles = plan.format_titles()
        return [
            Job(
                cell=plan.cells[name],
                title=f"[{position}/{len(names)}] {titles[name]}",
                output_directory=str(layout.root),
                workspace_name=self.workspace.directory.name,
                data_provenance={"data_digest": plan.expected_provenance[name]["data_digest"]},
                data_file=self.data_files[name],
                checkpoint_key=derive_checkpoint_key(name),
                logger=plan.config["logger"],
                objective=plan.config["objective"],
            )
            for position, name in enumerate(names, start=1)
        ]

    def print_cells(self) -> None:
        """List each cell with what a run would do with it."""
        states = dict.fromkeys(self.plan.unavailable_reasons, "not run")
        states |= dict.fromkeys(self.data_files, "to run") | self.failures
        for name, title in self.plan.format_titles().items():
            terminal.print_message(f"{name}  {title}: {states.get(name, 'finished')}")

    def _group_cells_by_data(self) -> list[list[str]]:
        groups: dict[str, list[str]] = {}
        for name, cell in self.plan.cells.items():
            if name not in self.plan.unavailable_reasons:
                groups.setdefault(json.dumps(cell.data), []).append(name)
        return list(groups.values())


def check_pruning(corpus: Corpus) -> None:
    """Raise `InputError` if pruning leaves too few tokens in `corpus` to learn co-occurrence."""
    lengths = corpus.term_counts.counts.sum(axis=1)
    document_count, kept_count = (lengths > 0).sum(), corpus.counts.sum()
    if kept_count < min(MIN_TOKENS_PER_DOCUMENT * document_count, lengths.sum()):
        limits = ", ".join(f"{name}={limit}" for name, limit in asdict(corpus.pruning).items())
        raise InputError(
            f"Pruning ({limits}) leaves {kept_count / document_count:.2f} of "
            f"{lengths.sum() / document_count:,.2f} tokens per training document, and a fit "
            f"requires {MIN_TOKENS_PER_DOCUMENT}. Lower data.min_df, or relax the other limits."
        )
