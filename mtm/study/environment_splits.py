"""The splits of `experiment=compare_models`: a user's file, with test sets by environment."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.units import Dependence
from mtm.corpus import Corpus, Splits
from mtm.corpus.authors import read_authors
from mtm.corpus.splits import assign_partitions
from mtm.errors import InputError
from mtm.inference.documents import find_nonempty_rows
from mtm.io.columns import Columns
from mtm.io.labels import normalize_label
from mtm.io.non_document_rows import describe_excluded_rows
from mtm.replication.differences import ALL_SEEN, ALL_UNSEEN
from mtm.study.config import ComparisonConfig, Stage
from mtm.study.data import read_corpus

TRAIN, VALIDATION, TEST, UNSEEN = range(4)
VALIDATION_SHARE = 0.125  # of what the test set leaves: a tenth of all by default
MIN_SPLIT_DOCUMENT_COUNT = 10  # a smaller environment is only trained on
MIN_TEST_TOKEN_COUNT = 2  # completion observes one token and scores another
MAX_LISTED_NAMES = 10
SINGLE_TEST_SET = "test"  # the name of the test set if there is no environment column
# As an environment's name, these would collide with a split, a gamma or a table's heading.
RESERVED_NAMES = ("train", "validation", "none", "model", "gamma", ALL_SEEN, ALL_UNSEEN)


def load_environment_splits(**settings: Any) -> Splits:
    """Read the user's file, and split each environment. `settings` are `ComparisonConfig`'s."""
    stages = (Stage.READING, Stage.VOCABULARY, Stage.SPLIT)
    config = ComparisonConfig.from_settings(settings, stages, prefix="data.")
    return split_by_environment(read_corpus(config), config.unseen_labels, config.held_out)


def split_by_environment(corpus: Corpus, unseen: Sequence[Any], held_out: float) -> Splits:
    """Split `corpus` into training and validation documents, and a test set per environment.

    A cluster, such as an author, stays in one part of the seen environments. A held-out document
    is dropped if it is a copy of another, so no model is scored on what it was fitted or tuned on.

    Args:
        corpus: The documents. Several environment columns become one, of their combinations.
        unseen: The labels of the environments that are only tested on.
        held_out: The share of each seen environment that is tested on.
    """
    is_unseen = _find_unseen_rows(corpus.environment, unseen)
    is_used = find_nonempty_rows(corpus.term_counts.counts)
    is_used &= corpus.environment.notna().all(axis=1).to_numpy()
    if not (is_used & ~is_unseen).any():
        raise InputError(
            "No document with words and an environment is left to train on"
            + (f", as data.unseen is {', '.join(map(str, unseen))}." if unseen else ".")
        )
    author_column = corpus.detect_author_column(corpus.environment)
    cluster_column = corpus.columns.cluster or author_column
    documents, is_unseen = corpus[is_used], is_unseen[is_used]
    names = _name_environments(documents.environment)
    dependence = Dependence(documents.term_counts.counts)
    if cluster_column is not None:
        dependence = replace(dependence, cluster=_encode_clusters(documents, cluster_column))
    partition = _partition_documents(dependence, names, is_unseen, held_out)
    is_copy = _find_held_out_copies(dependence.copy_set, partition)

    documents = _replace_columns(documents, names, dependence.cluster)
    train = documents[partition == TRAIN].with_own_vocabulary()
    documents = documents.with_vocabulary(train.vocabulary)
    is_scorable = ~is_copy & (documents.counts.sum(axis=1) >= MIN_TEST_TOKEN_COUNT)
    tests = _build_test_sets(documents[is_scorable], names[is_scorable], partition[is_scorable])
    tested = list(tests)
    _check_test_sets(tested, names, is_unseen, cluster_column)
    sentences = [
        _describe_environments(train, names, is_unseen, tested),
        f"Split and resampled by {cluster_column}." if cluster_column else "",
        _describe_omissions(is_used, is_copy, ~is_scorable & ~is_copy & (partition != TRAIN)),
        describe_excluded_rows(corpus.excluded_rows),
    ]
    return Splits(
        train,
        validation=documents[is_scorable & (partition == VALIDATION)],
        tests=tests,
        description=" ".join(filter(None, sentences)),
    )


def _find_unseen_rows(environment: pd.DataFrame, unseen: Sequence[Any]) -> np.ndarray:
    if unseen and environment.columns.empty:
        raise InputError("data.unseen requires data.environment, the column that has its labels.")
    is_unseen = np.zeros(len(environment), dtype=bool)
    known = [label for _, column in environment.items() for label in column.dropna().unique()]
    for requested in unseen:
        matches = [label for label in known if str(label) == str(requested)]
        matches = matches or [label for label in known if _is_same_label(label, requested)]
        if not matches:
            raise InputError(
                f"data.unseen must name labels of {', '.join(environment)}; got {requested!r}. "
                f"They are: {_format_names(list(map(str, known)))}."
            )
        is_unseen |= environment.isin(matches).any(axis=1).to_numpy()
    return is_unseen


def _is_same_label(label: Any, requested: Any) -> bool:
    with suppress(ValueError):
        if pd.api.types.is_number(label) and float(requested) == label:
            return True
    return normalize_label(label) == normalize_label(requested)


def _name_environments(environment: pd.DataFrame) -> pd.Series:
    """Return each document's labels as one string, which names its test set and its gamma."""
    if environment.columns.empty:
        return pd.Series([SINGLE_TEST_SET] * len(environment))
    first, *others = (column.astype("str") for _, column in environment.convert_dtypes().items())
    names = first.str.cat(others, sep=" / ") if others else first
    names = names.mask(names.isin(RESERVED_NAMES), f"{environment.columns[0]}=" + names)
    return names.reset_index(drop=True)


def _encode_clusters(corpus: Corpus, column: str) -> np.ndarray:
    """A document without a label is a cluster of its own."""
    codes = pd.factorize(read_authors(corpus.frame, column))[0]
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _partition_documents(
    dependence: Dependence, names: pd.Series, is_unseen: np.ndarray, held_out: float
) -> np.ndarray:
    """Return each document's part. Each unit is split with the environment that has most of it."""
    units = dependence.copy_set if dependence.cluster is None else dependence.cluster
    seen = pd.DataFrame({"unit": units, "name": names})[~is_unseen]
    overlaps = seen.value_counts().reset_index()  # in descending order
    unit_sizes = np.bincount(seen.unit)
    unit_parts = np.full(units.max() + 1, TRAIN)
    rng = np.random.default_rng(0)
    for _, members in overlaps.drop_duplicates("unit").groupby("name").unit:
        sizes = unit_sizes[members]
        if sizes.sum() < MIN_SPLIT_DOCUMENT_COUNT or len(members) < 2:
            continue
        if len(members) == 2:
            unit_parts[members.iloc[sizes.argmin()]] = TEST
        else:
            shares = [VALIDATION_SHARE * (1 - held_out), held_out]
            unit_parts[members] = assign_partitions(sizes, shares, rng)
    # All authors of a small environment may have been held out with a larger one.
    for _, members in overlaps.groupby("name").unit:
        if TRAIN not in unit_parts[members]:
            unit_parts[members.iloc[0]] = TRAIN
    return np.where(is_unseen, UNSEEN, unit_parts[units])


def _find_held_out_copies(copy_set: np.ndarray, partition: np.ndarray) -> np.ndarray:
    """Return a mask of the held-out documents that repeat one in the same or an earlier part."""
    order = np.argsort(partition, kind="stable")
    is_repeated = pd.Series(copy_set[order], order).duplicated().sort_index().to_numpy()
    return is_repeated & (partition != TRAIN)


def _replace_columns(corpus: Corpus, names: pd.Series, cluster: np.ndarray | None) -> Corpus:
    """Keep only what the models read: a launcher writes the splits to disk."""
    frame = pd.DataFrame({"text": corpus.frame[corpus.columns.text].array, "id": corpus.ids})
    columns = Columns("text", id="id")
    if corpus.columns.environment:
        frame["environment"], columns = names, replace(columns, environment=("environment",))
    if cluster is not None:
        frame["cluster"], columns = cluster, replace(columns, cluster="cluster")
    return replace(corpus, frame=frame, columns=columns, table_index=frame.index)


def _build_test_sets(corpus: Corpus, names: pd.Series, partition: np.ndarray) -> dict[str, Corpus]:
    """Return the unseen environments' test sets and then the others', each from the largest."""
    tests = {}
    for part, pooled_name in [(UNSEEN, ALL_UNSEEN), (TEST, ALL_SEEN)]:
        documents, labels = corpus[partition == part], names[partition == part]
        if corpus.columns.cluster and labels.nunique() > 1:
            tests[pooled_name] = documents
        for name in labels.value_counts().index:
            tests[name] = documents[labels.eq(name).to_numpy()]
    return tests


def _check_test_sets(
    tested: list[str], names: pd.Series, is_unseen: np.ndarray, cluster_column: str | None
) -> None:
    requirement = f"is no copy of another, and has {MIN_TEST_TOKEN_COUNT} words of the vocabulary"
    if untested := [name for name in names[is_unseen].unique() if name not in tested]:
        raise InputError(
            f"No document of the unseen environment {_format_names(untested)} can be tested on: "
            f"expected one that {requirement}."
        )
    if not tested:
        units = (
            f"two values of {cluster_column!r} (see data.cluster)"
            if cluster_column
            else "two texts"
        )
        raise InputError(
            f"No document is left to test on. An environment requires {MIN_SPLIT_DOCUMENT_COUNT} "
            f"documents, with {units} and a held-out document that {requirement}."
        )


def _describe_environments(
    train: Corpus, names: pd.Series, is_unseen: np.ndarray, tested: list[str]
) -> str:
    seen, unseen = names[~is_unseen].unique().tolist(), names[is_unseen].unique().tolist()
    text = f"Trained on {len(train):,} documents and {len(train.vocabulary):,} words"
    if train.columns.environment:
        text += f" of {_format_names(seen)}"
    text += f"; {_format_names(unseen)} unseen." if unseen else "."
    if untested := [name for name in seen if name not in tested]:
        text += f" Too few documents or clusters to test: {_format_names(untested)}."
    return text


def _describe_omissions(is_used: np.ndarray, is_copy: np.ndarray, is_short: np.ndarray) -> str:
    counts = {
        "without words or an environment": np.count_nonzero(~is_used),
        "held out but copied from another": np.count_nonzero(is_copy),
        "held out but too short to score": np.count_nonzero(is_short),
    }
    parts = [f"{count:,} {cause}" for cause, count in counts.items() if count]
    return f"Documents omitted: {', '.join(parts)}." if parts else ""


def _format_names(names: list[str]) -> str:
    listed, omitted_count = ", ".join(names[:MAX_LISTED_NAMES]), len(names) - MAX_LISTED_NAMES
    return f"{listed} and {omitted_count:,} more" if omitted_count > 0 else listed
