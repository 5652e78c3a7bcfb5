"""The base of every estimator: validating counts, remembering the vocabulary, and saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mtm.corpus import Corpus
from mtm.corpus.python_input import is_text_sequence
from mtm.errors import InputError, check_integer
from mtm.serialization import archive
from mtm.serialization.state import (
    VALUE,
    Schema,
    Stateful,
    declare_array,
    declare_collection,
    declare_size,
)

MAX_TOKEN_COUNT = 2**31 - 1


class Estimator(Stateful, BaseEstimator):
    """`X` is a `Corpus`, a sequence of texts, or a documents x words matrix of counts."""

    state_schema: ClassVar[Schema] = {
        "n_features_in_": declare_size("words"),
        "feature_names_in_": declare_collection("words").make_optional(),
        "vocabulary_": declare_collection("words"),
        "word_counts_": declare_array("words", kinds="i"),
        "sklearn_output_config": VALUE.make_optional(),  # from scikit-learn's set_output
    }

    def check_settings(self) -> None:
        """Raise `InputError` for a setting that is invalid whatever the data."""
        seed = getattr(self, "random_state", None)
        if not (seed is None or isinstance(seed, np.random.RandomState)):
            check_integer("The seed (random_state)", seed, minimum=0, maximum=2**32 - 1)
        if (epochs := getattr(self, "epochs", None)) is not None:
            check_integer("epochs", epochs)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to the file `path`, for `mtm.load`. It holds no documents."""
        archive.save(self, path)

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        state.pop("_metadata_request", None)  # describes the surrounding pipeline, not the model
        state.pop("_sklearn_output_config", None)
        if output_config := getattr(self, "_sklearn_output_config", None):
            state["sklearn_output_config"] = output_config
        return state

    def set_state(self, state: dict[str, Any]) -> None:
        if "sklearn_output_config" in state:
            state["_sklearn_output_config"] = state.pop("sklearn_output_config")
        super().set_state(state)

    @property
    def words_(self) -> np.ndarray:
        """Each column's word, or its name or index if the model was fitted on a matrix."""
        if self.vocabulary_ is not None:
            return np.array(self.vocabulary_.words, dtype=object)
        return getattr(self, "feature_names_in_", np.arange(self.n_features_in_))

    @contextmanager
    def _rollback_on_error(self) -> Iterator[None]:
        """Restore the previous attributes if a fit fails or is interrupted."""
        previous = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = previous
            raise

    def _read_training_texts(self, X: Any) -> Any:
        """Return a corpus with the default settings if `X` is texts, and otherwise `X`."""
        return Corpus.from_frame(X) if is_text_sequence(X) else X

    def _read_texts(self, X: Any) -> Any:
        """Return texts or a corpus `X` counted in the fitted vocabulary, and a matrix as is."""
        check_is_fitted(self)
        if not (isinstance(X, Corpus) or is_text_sequence(X)):
            return X
        if self.vocabulary_ is None:
            raise InputError(
                "This model was fitted on a count matrix, so it cannot match a corpus's words "
                "to its columns. Pass counts with the same columns."
            )
        if isinstance(X, Corpus):
            return X.with_vocabulary(self.vocabulary_)
        return Corpus.from_vocabulary(X, self.vocabulary_)

    def _read_training_counts(self, X: Any) -> sparse.csr_array:
        """Check the settings, and store the vocabulary of `X`."""
        self.check_settings()
        if isinstance(X, Corpus) and not X.vocabulary:
            raise InputError("The corpus has no words. Are the texts empty, or min_df too high?")
        counts = self._validate_counts(X, reset=True)
        self.vocabulary_ = X.vocabulary if isinstance(X, Corpus) else None
        self.word_counts_ = counts.sum(axis=0, dtype=np.int64)
        return counts

    def _read_counts(self, X: Any) -> sparse.csr_array:
        """Return the counts of `X` in the fitted model's columns."""
        return self._validate_counts(self._read_texts(X), reset=False)

    def _validate_counts(self, X: Any, reset: bool) -> sparse.csr_array:
        """Return canonical CSR counts that share no memory with `X`."""
        matrix = X.counts if isinstance(X, Corpus) else X
        if isinstance(X, pd.DataFrame) and any(is_text_sequence(each) for _, each in X.items()):
            raise InputError(
                "X must be a corpus, a sequence of texts or a matrix of counts; got a table with "
                'texts. Name their column, as in mtm.Corpus.from_frame(table, text="text").'
            )
        validated = validate_data(self, matrix, accept_sparse="csr", reset=reset)
        counts = sparse.csr_array(validated, copy=True)
        if counts.data.min(initial=0) < 0:
            raise InputError("Negative values in data: X must hold counts of words.")
        if counts.dtype.kind == "f" and (counts.data % 1).any():
            raise InputError("Counts must be integers. Pass raw counts, not tf-idf or proportions.")
        if (n_tokens := counts.data.sum(dtype=float)) > MAX_TOKEN_COUNT:
            raise InputError(
                f"X has {n_tokens:,.0f} tokens, which exceeds the limit of {MAX_TOKEN_COUNT:,}."
            )
        counts.data = counts.data.astype(np.int32, copy=False)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        return counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # scikit-learn's tag for integer-only input
        return tags
