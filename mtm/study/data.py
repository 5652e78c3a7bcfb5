"""A study's data: the user's corpus, and its split."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.context import get_columns
from mtm.analysis.effects import parse_regression_columns
from mtm.corpus import Corpus, Splits
from mtm.corpus.splits import split_rows
from mtm.errors import InputError
from mtm.inference.documents import find_nonempty_rows
from mtm.io.non_document_rows import describe_excluded_rows
from mtm.models.protocols import get_capabilities
from mtm.study.config import DATA_STAGES, Stage, StudyConfig
from mtm.study.regression import check_formula


@dataclass(frozen=True, kw_only=True)
class Study(Splits):
    """The splits of a study.

    Attributes:
        corpus: Every row of the user's table, with only the columns that the study uses.
        formula_columns: Those of its columns that only `config.prevalence_formula` uses.
    """

    corpus: Corpus
    config: StudyConfig
    formula_columns: Sequence[str] = ()

    def digest(self) -> str:
        """Return a hash of the table's content, which is the same in every file format.

        The formula does not affect it, so a fit stays valid when that changes.
        """
        table = self.corpus.frame.drop(columns=list(self.formula_columns))
        return _hash_table(table, f"{list(table)} {self.description}")

    def compute_formula_digest(self) -> str:
        """Return a hash of the formula and its `formula_columns`, or "" if there is no formula."""
        if (formula := self.config.prevalence_formula) is None:
            return ""
        return _hash_table(self.corpus.frame[list(self.formula_columns)].reset_index(), formula)

    def is_training_data_of(self, model: Any) -> bool:
        """Return False if `model` was loaded from a file, or was fitted on other documents."""
        vocabulary = get_capabilities(model).vocabulary
        if vocabulary is None:  # a duck-typed model, which only a sweep can have fitted
            return True
        word_counts = self.train.counts.sum(axis=0)
        # A fit shares its corpus's vocabulary object, and so does every subset of that corpus.
        return vocabulary is self.train.vocabulary and np.array_equal(
            getattr(model, "word_counts_", word_counts), word_counts
        )


def load_study(**settings: Any) -> Study:
    """Read the user's file. `settings` are those of `StudyConfig`, except for the report's."""
    config = StudyConfig.from_settings(settings, DATA_STAGES, prefix="data.")
    return build_study(read_corpus(config), config)


def read_corpus(config: StudyConfig) -> Corpus:
    """Read and tokenize the file that `config` names."""
    if config.path is None:
        raise InputError(
            "data.path must name your file, as in: "
            "data.path=ads.csv data.text=text data.environment=party"
        )
    return Corpus.from_file(**config.get_settings(Stage.READING, Stage.VOCABULARY))


def build_study(corpus: Corpus, config: StudyConfig) -> Study:
    """Check the columns of `corpus` that `config` names, and split it."""
    used_columns, formula_columns = _list_used_columns(corpus, config), []
    if config.prevalence_formula is not None:
        names = check_formula(corpus, config.prevalence_formula)
        formula_columns = [name for name in dict.fromkeys(names) if name not in used_columns]
    corpus = _keep_columns(corpus, [*used_columns, *formula_columns])
    if config.outcome is not None:  # an invalid column must stop the run before the fit
        controls = get_columns(corpus, config.control_columns, len(corpus))
        parse_regression_columns(corpus.column(config.outcome), controls)
    train, tests = corpus, {}
    if config.held_out:
        train_rows, held_out_rows = split_rows(corpus, [config.held_out], seed=0)
        train = corpus[train_rows].with_own_vocabulary()
        tests = {"held_out": corpus[held_out_rows]}
    nonempty_count = np.count_nonzero(find_nonempty_rows(corpus.term_counts.counts))
    description = f"The table has {len(corpus):,} rows, {nonempty_count:,} of them with words."
    return Study(
        train=train,
        validation=train[:0],
        tests=tests,
        description=f"{description} {describe_excluded_rows(corpus.excluded_rows)}".strip(),
        corpus=corpus,
        config=config,
        formula_columns=formula_columns,
    )


def _list_used_columns(corpus: Corpus, config: StudyConfig) -> list[Any]:
    used = [*corpus.columns.names, *(corpus.column(name).name for name in config.analysis_columns)]
    if (author_column := corpus.detect_author_column(corpus.environment)) is not None:
        used.append(author_column)
    return used


def _hash_table(table: pd.DataFrame, description: str) -> str:
    rows = pd.util.hash_pandas_object(table.astype("str"), index=False).to_numpy().tobytes()
    return hashlib.sha256(rows + description.encode()).hexdigest()


def _keep_columns(corpus: Corpus, names: list[Any]) -> Corpus:
    """A launcher writes the study to disk for its workers, and other columns may be private."""
    frame = corpus.frame.loc[:, corpus.frame.columns.isin(names)]
    frame = frame.reset_index(drop=True)
    return replace(corpus, frame=frame, table_index=frame.index)
