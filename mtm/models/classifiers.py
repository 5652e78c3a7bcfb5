"""The bases of the models that predict a document's class."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from mtm.corpus import MAX_ENVIRONMENTS, Corpus
from mtm.errors import InputError
from mtm.models.estimator import Estimator
from mtm.serialization.state import VALUE, Schema, declare_array, declare_collection


class Classifier(ClassifierMixin, Estimator):
    """A subclass defines `_fit` and `_score_classes`.

    `y` is each document's class. For a `Corpus` it may name a column, by default the environment.
    """

    state_schema: ClassVar[Schema] = {
        "classes_": declare_collection("classes"),
        "class_count_": declare_array("classes", kinds="i"),
        "label_column_": VALUE,
    }

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the classes `y` of the corpus or count matrix `X`."""
        with self._rollback_on_error():
            X = self._read_training_texts(X)
            counts = self._read_training_counts(X)
            labels = _read_classes(X, y, counts.shape[0])
            self.label_column_ = y if isinstance(y, str) else None
            class_indices, self.classes_ = pd.factorize(labels, sort=True)
            if len(self.classes_) > MAX_ENVIRONMENTS:
                raise InputError(
                    f"There are {len(self.classes_):,} classes, and the limit is "
                    f"{MAX_ENVIRONMENTS:,}. Is this a column of ids?"
                )
            self.class_count_ = np.bincount(class_indices)
            self._fit(counts, class_indices)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the best class of each document of `X`."""
        indices = self._score_classes(self._read_counts(X)).argmax(axis=1)
        return self.classes_[indices]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy on `X` and `y`, weighted by `sample_weight`.

        For a corpus, `y` defaults to the column that `fit` used.
        """
        X = self._read_texts(X)
        predicted = self.predict(X)
        labels = _read_classes(X, self.label_column_ if y is None else y, len(predicted))
        if isinstance(X, Corpus):
            sample_weight = X.align(sample_weight, "sample_weight")
        return float(np.average(predicted == labels, weights=sample_weight))

    def _fit(self, counts: sparse.csr_array, class_indices: np.ndarray) -> None:
        raise NotImplementedError

    def _score_classes(self, counts: sparse.csr_array) -> np.ndarray:
        """Return documents x classes scores, which the predicted class maximises."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on Gaussian blobs, like any multinomial model
        return tags


def require_labels(method: Callable[..., Any]) -> Any:
    """Make `method` an attribute only of models with labels.

    Unlike scikit-learn's `available_if`, it keeps the message of the `AttributeError`.
    """

    def bind_method(model: GenerativeClassifier) -> Callable[..., Any]:
        model._check_has_labels()
        return method.__get__(model)

    return property(bind_method, doc=method.__doc__)


class GenerativeClassifier(Estimator):
    """Class probabilities by Bayes' rule, with the training frequencies as the prior."""

    classes_: Any
    class_count_: np.ndarray

    def compute_class_log_likelihood(self, counts: sparse.csr_array) -> np.ndarray:
        """Return the documents x classes log p(`counts` | class)."""
        raise NotImplementedError

    @require_labels
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the documents x classes probabilities of `X`, in the order of `classes_`.

        Words are assumed independent, so for long documents these are too close to 0 and 1.
        """
        return np.exp(self.predict_log_proba(X))

    @require_labels
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the log of `predict_proba(X)`."""
        return log_softmax(self._score_classes(self._read_counts(X)), axis=1)

    def _score_classes(self, counts: sparse.csr_array) -> np.ndarray:
        return self.compute_class_log_likelihood(counts) + np.log(self.class_count_ + 1e-300)

    def _check_has_labels(self) -> None:
        """Raise `AttributeError` if this fit cannot predict."""


def _read_classes(X: Any, y: Any, n_documents: int) -> np.ndarray:
    if isinstance(X, Corpus) and y is None and len(X.columns.environment) == 1:
        y = X.columns.environment[0]
    if y is None or (isinstance(y, str) and not isinstance(X, Corpus)):
        raise InputError(
            "A classifier requires y to be passed, but the target y is None. Pass each document's "
            "class, or for a corpus the name of their column."
        )
    if isinstance(X, Corpus):
        y = X.column(y) if isinstance(y, str) else X.align(y, "y")
    # With dtype=object, pandas's nullable integers and booleans do not become floats.
    given = np.asarray(y, dtype=object)
    labels = pd.Series(column_or_1d(given, warn=True)).infer_objects()
    if len(labels) != n_documents:
        raise InputError(f"y has {len(labels):,} classes for {n_documents:,} documents.")
    if n_missing := labels.isna().sum():
        raise InputError(f"y has no class (NaN) for {n_missing:,} documents. Remove them.")
    if labels.dtype == float and (labels % 1 != 0).any():
        raise InputError("Unknown label type: y is continuous, and a classifier needs classes.")
    return labels.to_numpy()
