"""Choosing which models to compare with each other, and which of their cells to pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from mtm.replication.cell_scores import CellScores
from mtm.replication.paper_claims import MODEL
from mtm.replication.sentences import format_model, format_settings

type Pair = tuple[Configuration, Configuration]


@dataclass(frozen=True, eq=False)
class Configuration:
    """One model with one set of settings in one sweep, over all of its seeds.

    Attributes:
        model: The name of its config.
        settings: The swept settings that apply to it.
        directory: The sweep's name, or "" if there is only one sweep.
        cells: Its scores by seed.
    """

    model: str
    settings: Mapping[str, str] = field(default_factory=dict)
    directory: str = ""
    cells: dict[int, CellScores] = field(default_factory=dict)

    @property
    def first_cell(self) -> CellScores:
        return next(iter(self.cells.values()))

    def get_shared_settings(self, other: Configuration) -> dict[str, str]:
        """Return the settings that have the same value in `other`."""
        return {
            key: value for key, value in self.settings.items() if other.settings.get(key) == value
        }

    def format_title(self, other: Configuration | None = None) -> str:
        """Return the model's name and directory, with the settings that `other` does not share."""
        shared = self.get_shared_settings(other) if other else {}
        settings = {key: value for key, value in self.settings.items() if key not in shared}
        details = ", ".join(filter(None, [self.directory, format_settings(settings)]))
        return format_model(self.model) + (f" ({details})" if details else "")


def pair_cells(first: Configuration, second: Configuration) -> list[tuple[CellScores, CellScores]]:
    """Return pairs of a cell of `first` and a cell of `second` that have the same data.

    Equal seeds are paired. The remaining seeds are independent, so they are paired in order.
    """
    unpaired, pairs = dict(second.cells), []
    for seed in sorted(first.cells, key=lambda seed: seed not in second.cells):
        cell = first.cells[seed]
        for other_seed in [seed] if seed in unpaired else list(unpaired):
            if cell.has_same_data(unpaired[other_seed]):
                pairs.append((cell, unpaired.pop(other_seed)))
                break
    return pairs


def group_by_data(configurations: Sequence[Configuration]) -> list[list[Configuration]]:
    """Return the `configurations` that have scores, in groups that have the same data."""
    groups: list[list[Configuration]] = []
    for configuration in configurations:
        if not configuration.first_cell.statistics:
            continue
        for group in groups:
            if pair_cells(group[0], configuration):
                group.append(configuration)
                break
        else:
            groups.append([configuration])
    return groups


def select_pairs(
    group: Sequence[Configuration], reference: str | None = None, all_pairs: bool = False
) -> list[Pair]:
    """Return the pairs to compare, in which each configuration of `group` occurs at least once.

    By default, a model is compared with the same model in the first directory. One that has no
    such counterpart is compared with MTM, or without MTM with the first model.

    Args:
        group: Configurations that have the same data.
        reference: A model to compare all others with instead, if `group` has it.
        all_pairs: Whether to return every pair.
    """
    if all_pairs:
        return list(combinations(group, 2))
    first_directory = [each for each in group if each.directory == group[0].directory]
    pairs = []
    if reference is None:
        for configuration in group[len(first_directory) :]:
            if counterparts := _select_model(first_directory, configuration.model):
                pairs.append((_find_closest(counterparts, configuration), configuration))
    references = (
        _select_model(group, reference)
        or _select_model(first_directory, MODEL)
        or _select_model(first_directory, group[0].model)
    )
    paired = {configuration for pair in pairs for configuration in pair}
    for configuration in group:
        if configuration in paired or configuration is references[0]:
            continue
        is_reference = configuration in references
        partner = references[0] if is_reference else _find_closest(references, configuration)
        pairs.append((partner, configuration))
    return pairs


def _select_model(group: Sequence[Configuration], model: str | None) -> list[Configuration]:
    return [configuration for configuration in group if configuration.model == model]


def _find_closest(options: Sequence[Configuration], target: Configuration) -> Configuration:
    """Return the first of the `options` that share the most settings with `target`."""
    return max(
        options,
        key=lambda option: (
            len(option.get_shared_settings(target)),
            option.directory == target.directory,
        ),
    )
