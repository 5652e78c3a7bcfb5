"""Preventing a sweep from overwriting a user's files, or the results of another run on them."""

from mtm.errors import InputError
from mtm.harness.data_cache import compute_data_digest
from mtm.harness.migrations import PLAN_VERSION
from mtm.harness.plan import Plan
from mtm.harness.provenance import compute_code_provenance, compute_data_provenance
from mtm.harness.reports import list_report_outputs
from mtm.harness.workspace import is_sweep_in_progress
from mtm.layout import OccupiedDirectoryError, OutputLayout


def check_output_directory(plan: Plan) -> None:
    """Raise `InputError` if running `plan` would destroy something in its directory.

    Sweeps that read no user's file may replace each other's tables. A sweep with `inputs` may only
    repeat the run whose results are there, or add cells after them.
    """
    layout, report_names = plan.layout, list_report_outputs(plan.config["report"])
    layout.check_links(report_names)
    existing = layout.list_existing_results(report_names)
    earlier = load_earlier_plan(layout)
    if not (plan.config["inputs"] or (earlier and earlier.config["inputs"])):
        has_cells = any(
            plan.get_store(each.name).config_file.exists()
            for each in layout.list_cell_directories()
        )
        if earlier or has_cells:  # the earlier sweep's plan may be damaged
            return
    if earlier is None and layout.plan_file.exists():
        existing.append(layout.plan_file)
    inputs = {path.resolve() for cell in plan.cells.values() for path in cell.input_paths}
    if any(path.is_relative_to(each.resolve()) for path in inputs for each in existing):
        raise OccupiedDirectoryError(layout.root, "this run's input")
    if earlier and (protected_cells := _list_protected_cells(earlier)):
        _check_continuation(plan, earlier, protected_cells)
    elif existing:
        raise OccupiedDirectoryError(layout.root, existing[0].name)


def load_earlier_plan(layout: OutputLayout) -> Plan | None:
    """Return the plan that is saved in `layout`, or None if it is missing or damaged."""
    try:
        return Plan.load(layout.root)
    except InputError:
        return None


def _list_protected_cells(earlier: Plan) -> list[str]:
    """Return the cells that have results, or may get them. One that failed has nothing to lose."""
    if is_sweep_in_progress(earlier.layout):
        return list(earlier.cells)
    stored = [name for name in earlier.cells if earlier.get_store(name).directory.exists()]
    if not stored and earlier.layout.results_file.exists():  # the user has deleted cells/
        return list(earlier.cells)
    return stored


def _check_continuation(plan: Plan, earlier: Plan, protected_cells: list[str]) -> None:
    root = plan.layout.root
    model_file = plan.get_store(protected_cells[0]).model_file
    other_version = OccupiedDirectoryError(
        root,
        "results from other versions of mtm or its libraries",
        f"To keep its topics, load its saved model: {model_file}" if model_file.exists() else "",
    )
    if earlier.version < PLAN_VERSION:
        raise other_version
    # The files at the top of the directory are those of the first cell that has results.
    keeps_first_cell = next(iter(plan.cells)) in (next(iter(earlier.cells)), protected_cells[0])
    if not (keeps_first_cell and all(_has_same_data(plan, earlier, n) for n in protected_cells)):
        raise OccupiedDirectoryError(
            root, "the results of a run on other data or with other settings"
        )
    for name in protected_cells:
        # A refit could give other topics under the same names.
        code = compute_code_provenance(plan.cells[name])
        if (
            earlier.is_finished(name)
            and not code.items() <= earlier.expected_provenance[name].items()
        ):
            raise other_version


def _has_same_data(plan: Plan, earlier: Plan, cell_name: str) -> bool:
    if cell_name not in earlier.expected_provenance:  # its data did not load, so it cannot run
        return True
    if cell_name not in plan.cells:
        return False
    expected = plan.expected_provenance.get(cell_name)
    if expected is None:
        cell = plan.cells[cell_name]
        expected = compute_data_provenance(cell, compute_data_digest(cell.data))
    return expected["data_digest"] == earlier.expected_provenance[cell_name].get("data_digest")
