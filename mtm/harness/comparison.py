"""`mtm compare`: paired differences between the finished cells of one or more directories."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mtm.errors import InputError
from mtm.harness.plan import Plan
from mtm.replication.cell_scores import CellScores
from mtm.replication.differences import compute_differences
from mtm.replication.pairing import Configuration, group_by_data, select_pairs
from mtm.replication.summary import ONE_SEED_NOTE, select_main_table
from mtm.replication.tables import describe_differences
from mtm.report import formats, terminal


def compare_directories(
    directories: Sequence[Path],
    reference: str | None = None,
    all_pairs: bool = False,
    output_file: Path | None = None,
) -> None:
    """Print the paired differences between the models in `directories`.

    The directories are untrusted: they are only read, and no code that they name runs.

    Args:
        directories: The output directories of sweeps.
        reference, all_pairs: As in `select_pairs`.
        output_file: A new CSV file for the differences.
    """
    if output_file and output_file.exists(follow_symlinks=False):
        raise InputError(f"--output must name a new file; {output_file} exists.")
    names = _name_directories(directories)
    plans = [Plan.load(directory) for directory in directories]
    # A setting that one directory sweeps also identifies its counterpart in another.
    swept_keys = list(dict.fromkeys(key for plan in plans for key in plan.list_swept_keys()))
    configurations, notes = [], []
    for plan, name in zip(plans, names, strict=True):
        plan.layout.check_links()
        finished = list(filter(plan.is_finished, plan.cells))
        loaded = _load_configurations(plan, finished, swept_keys, name)
        _check_scores(plan, loaded)
        configurations += loaded
        if missing_count := len(plan.cells) - len(finished):
            counts = f"{missing_count:,} of {len(plan.cells):,}"
            notes.append(f"{plan.layout.root} has no results for {counts} cells.")
    groups = group_by_data(configurations)
    _check_groups(groups, configurations, reference)
    differences = compute_differences(
        pair for group in groups for pair in select_pairs(group, reference, all_pairs)
    )
    if differences.empty:
        raise InputError("There is nothing to compare: the models have no test set in common.")
    if (differences.seeds == 1).any():
        notes.append(ONE_SEED_NOTE)
    for _, rows in differences.groupby(["test_set", "gamma"], sort=False):
        terminal.print_message("\n".join([*rows.sentence, ""]))
    notes += _describe_unpaired(groups, configurations)
    terminal.print_message("\n".join([describe_differences(differences), *notes]))
    if output_file:
        formats.write_csv(differences, output_file)


def compare_sweep(plan: Plan, finished: Sequence[str]) -> pd.DataFrame:
    """Return the default paired differences between the `finished` cells of `plan`."""
    configurations = _load_configurations(plan, finished, plan.list_swept_keys())
    groups = group_by_data(configurations) if len(configurations) > 1 else []
    return compute_differences(pair for group in groups for pair in select_pairs(group))


def _load_configurations(
    plan: Plan, finished: Sequence[str], swept_keys: list[str], directory_name: str = ""
) -> list[Configuration]:
    """Group the `finished` cells of `plan` by model and by their values of `swept_keys`."""
    tables = plan.config["tables"]
    main_table = select_main_table(tables)
    fallback_metric = next(iter(tables[main_table]["metrics"]), "") if main_table else ""
    keys = ["source", *swept_keys] if len(plan.sources) > 1 else swept_keys
    configurations: dict[tuple, Configuration] = {}
    for name in finished:
        labels = plan.build_labels(name, swept_keys)
        settings = {key: labels[key] for key in keys if labels[key]}
        configuration = configurations.setdefault(
            (labels["model"], *settings.items()),
            Configuration(labels["model"], settings, directory_name),
        )
        data_digest = plan.expected_provenance[name]["data_digest"]
        configuration.cells[labels["seed"]] = CellScores(
            plan.get_store(name), data_digest, fallback_metric
        )
    return list(configurations.values())


def _check_scores(plan: Plan, configurations: list[Configuration]) -> None:
    directory = plan.layout.root
    if not configurations:
        raise InputError(f"{directory} has no finished cell. `mtm gather` lists the causes.")
    if not any(each.first_cell.statistics for each in configurations):
        raise InputError(
            f"{directory} (experiment={plan.config['experiment']}) has no test scores to pair. "
            "To compare models on a file of your own, use experiment=compare_models."
        )


def _name_directories(directories: Sequence[Path]) -> list[str]:
    """Return the directories' base names, or their paths if those are not unique."""
    ((path, count),) = Counter(directory.resolve() for directory in directories).most_common(1)
    if count > 1:
        raise InputError(f"The directory {path} is given {count} times.")
    if len(directories) == 1:
        return [""]
    names = [directory.resolve().name for directory in directories]
    return names if len(set(names)) == len(names) else list(map(str, directories))


def _check_groups(
    groups: list[list[Configuration]], configurations: list[Configuration], reference: str | None
) -> None:
    """Raise `InputError` unless every directory, or the only one, has something to compare."""
    scored = [configuration for group in groups for configuration in group]
    models = list(dict.fromkeys(configuration.model for configuration in scored))
    if reference not in (None, *models):
        raise InputError(f"--reference must be one of {', '.join(models)}; got {reference!r}.")
    if len(scored) == 1:
        raise InputError(
            f"There is nothing to compare {scored[0].format_title()} with. "
            "Name a second directory, or sweep several models or settings."
        )
    directories = list(dict.fromkeys(configuration.directory for configuration in configurations))
    if len(directories) == 1:
        if len(groups) == len(scored):
            raise InputError(f"Cannot compare {_describe_mismatch(scored[0], scored[1])}")
        return
    first = next(each for each in scored if each.directory == directories[0])
    for directory in directories[1:]:
        members = ({each.directory for each in group} for group in groups)
        if not any({directories[0], directory} <= each for each in members):
            other = next(each for each in scored if each.directory == directory)
            raise InputError(f"Cannot compare {_describe_mismatch(first, other)}")


def _describe_unpaired(
    groups: list[list[Configuration]], configurations: list[Configuration]
) -> list[str]:
    largest = max(groups, key=len)
    notes = [
        f"Not compared: {_describe_mismatch(group[0], largest[0])}"
        for group in groups
        if len(group) == 1
    ]
    return notes + [
        f"Not compared: {each.format_title()} has no {largest[0].first_cell.metric.name}."
        for each in configurations
        if not each.first_cell.statistics
    ]


def _describe_mismatch(first: Configuration, second: Configuration) -> str:
    seed = min(first.cells, key=lambda seed: seed not in second.cells)
    cell, other = first.cells[seed], second.cells.get(seed, second.first_cell)
    return f"{first.format_title()} with {second.format_title()}: {cell.describe_mismatch(other)}."
