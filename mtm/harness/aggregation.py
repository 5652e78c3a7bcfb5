"""Gathering a sweep's cells into results.csv, the tables, the figures and the page."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
from omegaconf import OmegaConf

from mtm.errors import InputError
from mtm.evaluation.hyperparameters import FITTED_PREFIX
from mtm.harness.cell_store import CellStore
from mtm.harness.comparison import compare_sweep
from mtm.harness.data_cache import load_splits
from mtm.harness.plan import Plan
from mtm.harness.reports import Report, build_untrusted_report
from mtm.harness.status import read_status
from mtm.harness.targets import call_target, escape_interpolations
from mtm.harness.trials import summarize_search
from mtm.harness.workspace import remove_inactive_workspaces
from mtm.replication.protocol_table import build_protocol_table
from mtm.replication.published import load_published_values
from mtm.replication.summary import summarize_sweep
from mtm.replication.tables import build_claim_tables, build_differences_table
from mtm.replication.verdicts import compare_claims
from mtm.report import terminal
from mtm.report.page import write_sweep_report
from mtm.report.results import Fit, Results, Summary, Table, join_sentences
from mtm.report.results_csv import write_results_csv
from mtm.report.settings import describe_settings
from mtm.report.tables import score_table
from mtm.report.words import build_word_tables

MAX_LISTED_CELLS = 20


class MissingCellsError(InputError):
    """A sweep was gathered without some of its cells. `problems` has a line for each."""

    def __init__(self, problems: list[str]) -> None:
        lines = problems[:MAX_LISTED_CELLS]
        if len(problems) > MAX_LISTED_CELLS:
            lines.append(f"and {len(problems) - MAX_LISTED_CELLS:,} more: see logs/")
        super().__init__("\n  ".join(["these cells have no results.", *lines]))


def gather_directories(directories: list[Path]) -> None:
    """Gather `directories`, which are untrusted: no logger runs, and no code that they name."""
    problems = []
    for plan in [Plan.load(directory) for directory in directories]:
        report = build_untrusted_report(plan)
        plan.layout.check_links(report.output_names if report else ())
        finished = list(filter(plan.is_finished, plan.cells))
        with plan.layout.create_directory_lock():
            remove_inactive_workspaces(plan.layout)
            _write_outputs(plan, finished, report, is_trusted=False)
        problems += _describe_missing_cells(plan, finished, {})
    if problems:
        raise MissingCellsError(problems)


def gather_sweep(plan: Plan, failures: Mapping[str, str]) -> list[str]:
    """Gather the `plan` that this command made, and send it to its logger.

    `failures` has the causes by cell name, which a full disk may have kept out of the status
    files. Return a line for each cell that has no results.
    """
    finished = list(filter(plan.is_finished, plan.cells))
    if finished:
        report = call_target(plan.config["report"]) if plan.config["report"] else None
        with plan.layout.create_directory_lock():  # so that all files are of one sweep
            plan.save()
            _write_outputs(plan, finished, report, is_trusted=True)
            if plan.config["logger"]:
                logger = call_target(plan.config["logger"])
                for name in finished:
                    logger.log_cell(plan.layout, name)
                logger.log_sweep(plan.layout)
    return _describe_missing_cells(plan, finished, failures)


def _describe_missing_cells(
    plan: Plan, finished: list[str], failures: Mapping[str, str]
) -> list[str]:
    settled = {*finished, *plan.unavailable_reasons}
    return [
        f"{name}: {failures.get(name) or read_status(plan.layout, name).message} "
        f"({plan.layout.get_status_file(name)})"
        for name in plan.cells
        if name not in settled
    ]


def _write_outputs(
    plan: Plan, finished: list[str], report: Report | None, is_trusted: bool
) -> None:
    if not finished:
        return
    layout, results = plan.layout, _join_results(plan, finished)
    labels = pd.DataFrame(plan.list_full_labels()).fillna("")
    write_results_csv(results, labels, layout.results_file)
    tables = {name: score_table(results, **spec) for name, spec in plan.config["tables"].items()}
    search_summary = summarize_search(plan, results.context) if plan.trials else None
    if search_summary:
        tables = {**search_summary.tables, **tables}
    if report:
        summary = report.write(layout, _collect_fits(plan, finished, is_trusted), results, tables)
    else:
        summary = _write_default_report(plan, finished, results, tables)
    terminal.print_summary(search_summary or summary)
    terminal.print_message(f"Results are in {layout.root}: start with {layout.page_file.name}")


def _write_default_report(
    plan: Plan, finished: list[str], results: Results, score_tables: dict[str, Table | None]
) -> Summary:
    comparisons = compare_claims(results, plan.config["findings"])
    context = join_sentences(results.context, results.describe_missing_cells())
    tables = score_tables | {"protocols": build_protocol_table(results)}
    tables |= build_claim_tables(comparisons, context)
    differences = compare_sweep(plan, finished)
    tables["comparisons"] = build_differences_table(differences, context)
    credits = dict.fromkeys(line for source in plan.sources.values() for line in source["credits"])
    write_sweep_report(
        plan.layout.root,
        f"{plan.config['experiment']}, source={','.join(plan.sources)}",
        plan.config["summary"],
        tables | build_word_tables(results),
        _format_settings(plan, finished),
        list(credits),
    )
    return summarize_sweep(plan.config["tables"], tables, comparisons, differences)


class _JoinedFrames(Mapping[str, pd.DataFrame]):
    """Each frame of all cells, with the cells' labels as columns. One is read on first use."""

    def __init__(self, stores: dict[str, CellStore], labels: pd.DataFrame) -> None:
        self._labels = labels
        self._stores_by_frame: dict[str, dict[str, CellStore]] = {}
        self._frames: dict[str, pd.DataFrame] = {}
        for cell_name, store in stores.items():
            for frame_name in store.list_frame_names():
                self._stores_by_frame.setdefault(frame_name, {})[cell_name] = store

    def __getitem__(self, frame_name: str) -> pd.DataFrame:
        if frame_name not in self._frames:
            self._frames[frame_name] = self._join_frame(frame_name)
        return self._frames[frame_name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stores_by_frame)

    def __len__(self) -> int:
        return len(self._stores_by_frame)

    def _join_frame(self, frame_name: str) -> pd.DataFrame:
        stores = self._stores_by_frame[frame_name]
        tables = [store.read_table(frame_name) for store in stores.values()]
        joined, labels = pa.concat_tables(tables, promote_options="permissive"), self._labels
        is_per_document = "id" in joined.column_names
        if is_per_document:  # millions of rows with few distinct labels
            joined, labels = joined.drop_columns("id"), labels.astype("category")
        frame = joined.to_pandas(strings_to_categorical=is_per_document)
        rows = labels.index.get_indexer(list(stores)).repeat([len(table) for table in tables])
        return frame.assign(**{key: column.array[rows] for key, column in labels.items()})


def _join_results(plan: Plan, finished: list[str]) -> Results:
    setting_values, swept_keys = plan.collect_setting_values(), plan.list_swept_keys()
    names = list(plan.cells)
    labels = pd.DataFrame([plan.build_labels(name, list(setting_values)) for name in names], names)
    stores = {name: plan.get_store(name) for name in finished}
    # Descriptions may differ in part, as those of folds do. Each sentence is shown once.
    sentences = dict.fromkeys(
        sentence
        for store in stores.values()
        for sentence in re.split(r"(?<=\.) ", store.read_provenance()["description"])
    )
    frames = _JoinedFrames(stores, labels)
    settings = describe_settings(setting_values, frames["scores"])
    states = dict.fromkeys(plan.unavailable_reasons, "not run") | dict.fromkeys(finished, "done")
    cells = labels.assign(state=[states.get(name, "missing") for name in names])
    sources = list(plan.sources.values())
    has_one_source = len(sources) == 1
    return Results(
        frames=frames,
        cells=cells.reset_index(drop=True),
        keys=["model", *swept_keys] if has_one_source else ["source", "model", *swept_keys],
        context=join_sentences(f"source={','.join(plan.sources)}.", *sentences, *settings),
        published=load_published_values(
            plan.config["experiment"],
            stand_ins=sources[0]["stand_ins"] if has_one_source else {},
            is_same_data=all(source["is_papers_data"] for source in sources),
        ),
    )


def _collect_fits(plan: Plan, finished: list[str], is_trusted: bool) -> list[Fit]:
    """Return one per combination of settings: its first seed's frames, and every seed's topics."""
    keys = swept_keys = plan.list_swept_keys()
    if len({cell.model_name for cell in plan.cells.values()}) > 1:
        keys = ["model", *swept_keys]
    names_by_title: dict[str, list[str]] = {}
    for name in finished:
        labels = plan.build_labels(name, swept_keys)
        title = ",".join(f"{key}={labels[key]}" for key in keys if labels[key])
        names_by_title.setdefault(title, []).append(name)
    fits = []
    for title, names in names_by_title.items():
        stores = [plan.get_store(name) for name in names]
        frames = {name: stores[0].read_frame(name) for name in stores[0].list_frame_names()}
        topics = [store.read_topics() for store in stores]
        can_load = is_trusted and names[0] not in plan.inherited_cells
        loader = partial(load_splits, plan.cells[names[0]].data) if can_load else None
        fits.append(Fit(title, frames, stores[0].model_file, topics, loader))
    return fits


def _format_settings(plan: Plan, finished: list[str]) -> str:
    """Return, as YAML, the settings of the first seed's cells and the libraries' versions."""
    seeds = list(dict.fromkeys(plan.cells[name].seed for name in finished))
    cells = {name: plan.cells[name] for name in finished if plan.cells[name].seed == seeds[0]}
    provenances = [plan.get_store(name).read_provenance() for name in cells]
    settings = {
        "seeds": seeds,
        "data": list({str(cell.data): cell.data for cell in cells.values()}.values()),
        "models": {name: plan.get_store(name).read_config()["model"] for name in cells},
        "fitted": {name: _read_fitted_values(plan.get_store(name)) for name in cells},
        "devices": sorted({provenance["device"] for provenance in provenances}),
        "evaluators": next(iter(cells.values())).evaluators,
        "versions": dict(item for each in provenances for item in each["versions"].items()),
    }
    return OmegaConf.to_yaml(escape_interpolations(settings), resolve=False)


def _read_fitted_values(store: CellStore) -> dict[str, float]:
    values = store.read_frame("scores").set_index("metric").value
    fitted = values[values.index.str.startswith(FITTED_PREFIX)]
    return {str(name).removeprefix(FITTED_PREFIX): value for name, value in fitted.items()}
