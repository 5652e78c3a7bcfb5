"""Levels: the units that have their own deviations in a Gibbs fit."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Levels:
    """A level is an environment, or the documents that have no label in an environment column.

    Attributes:
        of_groups: Groups x columns: each group's level. A column's levels are consecutive.
        of_environments: Each environment's level, or -1 if none of its documents has a token.
    """

    of_groups: np.ndarray
    of_environments: np.ndarray

    def select_environments(self, by_level: np.ndarray) -> np.ndarray:
        """Return each environment's slice of `by_level`, or zeros if it has no level."""
        # C order, as in a loaded model, so that sums over it round identically.
        selected = np.ascontiguousarray(by_level[self.of_environments])
        selected[self.of_environments < 0] = 0
        return selected


def build_levels(design: np.ndarray, column_indices: np.ndarray) -> Levels:
    """Number the levels that occur in a corpus.

    Args:
        design: Groups x environments booleans.
        column_indices: The environment column of each environment.
    """
    n_columns, stride = column_indices.max(initial=0) + 1, len(column_indices) + 1
    # A key is column * stride, plus 0 for no label or 1 + the environment's index.
    environment_keys = column_indices * stride + np.arange(1, stride)
    group_keys = np.tile(np.arange(n_columns) * stride, (len(design), 1))
    groups, environments = np.nonzero(design)
    group_keys[groups, column_indices[environments]] = environment_keys[environments]
    keys = np.unique(group_keys)
    is_present = np.isin(environment_keys, keys)
    return Levels(
        of_groups=np.searchsorted(keys, group_keys),
        of_environments=np.where(is_present, np.searchsorted(keys, environment_keys), -1),
    )
