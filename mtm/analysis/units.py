"""The units of evidence: which documents an analysis treats as independent of each other."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.analysis.copies import find_copies
from mtm.corpus.authors import has_one_author_per_group


@dataclass(frozen=True, eq=False)
class Dependence:
    """The two sources of dependence between documents: copied text, and clusters such as authors.

    Attributes:
        counts: Documents x words.
        cluster: Each document's cluster, numbered from 0, or None.
        column: The name of the clusters' column, if it has one.
        is_detected: Whether that column was detected, and not named by the user.
    """

    counts: sparse.csr_array
    cluster: np.ndarray | None = None
    column: str | None = None
    is_detected: bool = False

    @cached_property
    def copy_set(self) -> np.ndarray:
        """Each document's set of copies, numbered from 0. Most sets have one document."""
        return find_copies(self.counts)

    @property
    def copy_weights(self) -> np.ndarray:
        """1 over the size of each document's set of copies."""
        return 1 / np.bincount(self.copy_set)[self.copy_set]

    def assign_units(self, group: np.ndarray | None = None) -> np.ndarray:
        """Return each document's unit: its cluster, or without clusters its set of copies.

        Merging the clusters that share a text would chain them all. Instead, a set of copies moves
        to the cluster that has most of them. With `group`, each document's code in a comparison,
        that is done within each group, so that no group gains a cluster.
        """
        if self.cluster is None:
            return self.copy_set
        rows = np.flatnonzero(self.copy_weights < 1)
        copies = pd.DataFrame({"copy_set": self.copy_set[rows], "cluster": self.cluster[rows]})
        # A hash breaks ties, so that they favour no cluster and ignore the order of the rows.
        tie_breaker = pd.util.hash_pandas_object(copies, index=False) / 2.0**65
        copies["group"] = 0 if group is None else group[rows]
        copies["priority"] = copies.groupby(list(copies)).transform("size") + tie_breaker
        first_rows = copies.groupby(["copy_set", "group"]).priority.transform("idxmax")
        units = self.cluster.copy()
        units[rows] = self.cluster[rows[first_rows.to_numpy(int)]]
        return units

    def condition_on(self, groups: pd.DataFrame) -> Self:
        """Drop detected clusters if a column of `groups` compares those authors themselves."""
        if self.is_detected and self.cluster is not None:
            codes = (pd.factorize(labels)[0] for _, labels in groups.items())
            if any(has_one_author_per_group(self.cluster, group) for group in codes):
                return replace(self, cluster=None, column=None, is_detected=False)
        return self

    @property
    def unit_name(self) -> str:
        """The plural noun in a `reason` such as "too few clusters"."""
        if self.is_detected:
            return f"clusters (the authors in {self.column!r}, which cluster=False ignores)"
        if self.cluster is not None:
            return "clusters"
        return "distinct documents" if self.copy_count else "documents"

    @property
    def copy_count(self) -> int:
        """The number of documents beyond the first of each set of copies."""
        return len(self.copy_set) - int(self.copy_set.max()) - 1

    def describe_units(self) -> str:
        """Return the sentences that name the unit in every output."""
        if self.cluster is None:
            note = "Documents are treated as independent, with no cluster."
        else:
            note = f"Uncertainty is taken over {self.cluster.max() + 1:,} clusters"
            if self.is_detected:
                note += f" ({self.column}, detected as the author column)"
            elif self.column is not None:
                note += f" ({self.column})"
            note += "."
        if self.copy_count:
            set_count = np.count_nonzero(np.bincount(self.copy_set) > 1)
            note += (
                f" Copies and near-copies of a text count as one unit: "
                f"{self.copy_count + set_count:,} documents in {set_count:,} "
                f"set{'s' if set_count > 1 else ''}."
            )
        return note
