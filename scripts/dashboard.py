"""Build the W&B dashboard that compares the models of a sweep that ran with logger=wandb."""

import argparse
from pathlib import Path

import pandas as pd
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from mtm.harness import tracking
from mtm.harness.cell_store import CellStore
from mtm.harness.plan import Plan
from mtm.layout import OutputLayout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_dir", type=Path, help="the sweep's output directory")
    parser.add_argument("--entity", required=True, help="your W&B user or team")
    parser.add_argument("--project", default="mtm")
    parser.add_argument("--dry-run", action="store_true", help="only list the sections")
    options = parser.parse_args()
    layout = OutputLayout(options.output_dir.expanduser())
    if not (layout.results_file.exists() and tracking.list_sent_run_ids(layout)):
        parser.error(f"{layout.root} holds no finished sweep that ran with logger=wandb.")
    dashboard = build_dashboard(layout, options.entity, options.project)
    if options.dry_run:
        for section in dashboard.sections:
            print(f"{section.name}: {len(section.panels)}")
        return
    try:
        print(dashboard.save().url)
    except Exception as error:  # a server error, such as an unknown entity, is not a wandb.Error
        parser.exit(1, f"Error: W&B did not save the dashboard: {error}\n")


def build_dashboard(layout: OutputLayout, entity: str, project: str) -> workspaces.Workspace:
    """Return the unsaved view of the sweep in `layout`, for `project` of the W&B `entity`."""
    results = pd.read_csv(layout.results_file)
    cell_names = list(results.cell.unique())
    stores = [CellStore(layout.get_cell_directory(name)) for name in cell_names]
    sections = _build_summary_panels(layout) | _build_score_panels(stores)
    sections["Training"] = _build_curve_panels(stores)
    if any(map(tracking.find_word_frame, stores)):
        sections["Top words"] = [panels.WeavePanelSummaryTable(table_name="top_words")]
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name=tracking.get_group_name(layout),
        runset_settings=_select_runs(
            layout, cell_names, _list_grouping_keys(Plan.load(layout.root), stores)
        ),
        sections=[
            workspaces.Section(name=name, panels=section_panels, is_open=True)
            for name, section_panels in sections.items()
            if section_panels
        ],
    )


def _list_grouping_keys(plan: Plan, stores: list[CellStore]) -> list[str]:
    """Return the model and the swept settings, under their names in the runs' config."""
    swept = plan.list_swept_keys()
    keys = ["source", "model", *swept] if len(plan.sources) > 1 else ["model", *swept]
    config_keys = {key for store in stores for key in tracking.read_flat_config(store)}
    return [key if key in config_keys else f"model.{key}" for key in keys]


def _select_runs(
    layout: OutputLayout, cell_names: list[str], grouping_keys: list[str]
) -> workspaces.RunsetSettings:
    """Select the sweep's current runs, averaged over seeds. A rerun cell leaves a stale run."""
    current = {tracking.compute_cell_run_id(layout, name) for name in cell_names}
    current.add(tracking.compute_summary_run_id(layout))
    filters = [workspaces.Metric("Group") == tracking.get_group_name(layout)]
    if stale := tracking.list_sent_run_ids(layout) - current:
        filters.append(workspaces.Metric("ID").notin(sorted(stale)))
    # Without the suffix ".value", the library reads a dotted key as a nested one.
    groupby: list = [workspaces.Config(f"{key}.value") for key in grouping_keys]
    return workspaces.RunsetSettings(filters=workspaces.And(*filters), groupby=groupby)


def _build_summary_panels(layout: OutputLayout) -> dict[str, list]:
    files = tracking.list_summary_files(layout)
    figures = [name for name, file in files.items() if file.suffix == ".png"]
    tables = [name for name in files if name not in figures]
    return {
        "Figures": [panels.MediaBrowser(title=name, media_keys=[name]) for name in figures],
        "Tables": [panels.WeavePanelSummaryTable(table_name=name) for name in tables],
    }


def _build_score_panels(stores: list[CellStore]) -> dict[str, list]:
    """Return a section for each metric."""
    scores = dict(item for store in stores for item in tracking.read_named_scores(store).items())
    sections: dict[str, list] = {}
    for name, score in scores.items():
        bars = panels.BarPlot(
            title=name, metrics=[name], groupby_aggfunc="mean", groupby_rangefunc="stddev"
        )
        sections.setdefault(score["metric"], []).append(bars)
    return sections


def _build_curve_panels(stores: list[CellStore]) -> list:
    names = dict.fromkeys(name for store in stores for name in tracking.read_curve(store))
    return [panels.LinePlot(title=name, x="epoch", y=[name]) for name in names]


if __name__ == "__main__":
    main()
