"""Seeded splits in which no duplicate, cluster or held-out vocabulary crosses between parts."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from mtm.corpus.corpus import Corpus
from mtm.corpus.term_counts import TermCounts
from mtm.corpus.tokenizer import Tokenizer
from mtm.errors import InputError


@dataclass(frozen=True)
class Splits:
    """An experiment's data, all counted in the training documents' vocabulary.

    Attributes:
        train, validation: The documents to fit on, and those to choose hyperparameters on.
        tests: The test sets, by name.
        description: Text that describes the data under each results table.
        folds: Pairs of training and validation row indices of `train`, if hyperparameters are
            chosen by cross-validation.
        targets: The names of further columns that models read.
    """

    train: Corpus
    validation: Corpus
    tests: dict[str, Corpus]
    description: str = ""
    folds: Sequence[tuple[np.ndarray, np.ndarray]] = field(default=(), kw_only=True)
    targets: Sequence[str] = field(default=(), kw_only=True)

    @property
    def parts(self) -> dict[str, Corpus]:
        return {"train": self.train, "validation": self.validation, **self.tests}

    def digest(self) -> str:
        """Hash the vocabulary, the folds, and each part's counts, ids, environments and targets."""
        digest = hashlib.sha256(" ".join(self.train.vocabulary.words).encode())
        for name, part in self.parts.items():
            labels = part.frame[[*part.columns.environment, *self.targets]]
            digest.update(f"{name} {part.ids.tolist()} {labels.to_csv()}".encode())
            for array in (part.counts.indptr, part.counts.indices, part.counts.data):
                digest.update(array.astype(np.int64).tobytes())
        for rows in chain.from_iterable(self.folds):
            digest.update(rows.astype(np.int64).tobytes())
        return digest.hexdigest()


def split(
    corpus: Corpus, held_out: float | Sequence[float] = (0.2,), seed: int = 0
) -> list[Corpus]:
    """Split `corpus` at random into a training part, followed by the held-out parts.

    The vocabulary is selected from the training documents only. Documents with the same words stay
    in one part, and so do those of one cluster.

    Args:
        corpus: The documents to split.
        held_out: Each held-out part's share of the documents.
        seed: Seeds the assignment to parts.
    """
    shares = np.atleast_1d(held_out).tolist()
    train, *others = (corpus[rows] for rows in split_rows(corpus, shares, seed))
    train = train.with_own_vocabulary()
    return [train, *(part.with_vocabulary(train.vocabulary) for part in others)]


def split_rows(corpus: Corpus, held_out: Sequence[float], seed: int) -> list[np.ndarray]:
    """Return the row indices of each part of `split(corpus, held_out, seed)`.

    If clusters in different parts contain the same document, only the first of the parts keeps it.
    """
    if min(held_out) <= 0 or sum(held_out) >= 1:
        raise InputError(
            f"held_out shares must be positive and sum to less than 1; got {held_out}."
        )
    duplicate_group = corpus.term_counts.group_duplicates()
    units = duplicate_group
    if corpus.columns.cluster:
        units = pd.factorize(corpus.frame[corpus.columns.cluster], use_na_sentinel=False)[0]
    sizes = np.bincount(units)
    if len(sizes) <= len(held_out):
        kind = "clusters" if corpus.columns.cluster else "distinct documents"
        raise InputError(f"{len(sizes)} {kind} cannot be split into {len(held_out) + 1} parts.")
    partition = assign_partitions(sizes, held_out, np.random.default_rng(seed))[units]
    is_kept = partition == pd.Series(partition).groupby(duplicate_group).transform("min").to_numpy()
    return [np.flatnonzero((partition == index) & is_kept) for index in range(len(held_out) + 1)]


def group_duplicates(texts: Iterable[str], tokenizer: Tokenizer) -> np.ndarray:
    """Return an integer for each of `texts`, equal where `tokenizer` gives the same word counts."""
    return TermCounts.from_documents(list(texts), tokenizer).group_duplicates()


def assign_partitions(
    sizes: np.ndarray, held_out: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """Return a partition index for each unit, where `sizes` are the units' document counts.

    The units are shuffled by `rng`, and cut where the cumulative share is nearest to each boundary
    of the `held_out` shares, subject to every partition getting at least one unit.
    """
    order = rng.permutation(len(sizes))
    midpoints = (np.cumsum(sizes[order]) - sizes[order] / 2) / sizes.sum()
    partition = np.zeros(len(sizes), dtype=int)
    start = 0
    boundaries = 1 - np.cumsum(held_out[::-1])[::-1]
    for index, boundary in enumerate(boundaries, start=1):
        max_start = len(sizes) - 1 - (len(held_out) - index)
        start = int(np.clip(np.searchsorted(midpoints, boundary), start + 1, max_start))
        partition[order[start:]] = index
    return partition
