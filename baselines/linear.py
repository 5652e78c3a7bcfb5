"""scikit-learn's linear classifiers of texts, stored as their weights."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from mtm.errors import check_positive
from mtm.models.classifiers import Classifier, GenerativeClassifier
from mtm.serialization.state import Schema, declare_array


class NaiveBayes(GenerativeClassifier, Classifier):
    """Each class is a multinomial, with `smoothing` added to every word's count."""

    state_schema: ClassVar[Schema] = {"weights_": declare_array("classes", "words")}

    def __init__(self, smoothing: float = 0.1) -> None:
        self.smoothing = smoothing

    def check_settings(self) -> None:
        check_positive("smoothing", self.smoothing)

    def _fit(self, counts: sparse.csr_array, class_indices: np.ndarray) -> None:
        self.weights_ = (
            MultinomialNB(alpha=self.smoothing).fit(counts, class_indices).feature_log_prob_
        )

    def compute_class_log_likelihood(self, counts: sparse.csr_array) -> np.ndarray:
        return counts @ self.weights_.T


class SVM(Classifier):
    """A linear support vector machine on tf-idf. `C` and `random_state` are `LinearSVC`'s."""

    state_schema: ClassVar[Schema] = {
        "idf_": declare_array("words"),
        "weights_": declare_array("margins", "words"),  # one margin for two classes
        "bias_": declare_array("margins"),
    }

    def __init__(self, C: float = 1.0, random_state: Any = None) -> None:
        self.C = C
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_positive("C", self.C)

    def _fit(self, counts: sparse.csr_array, class_indices: np.ndarray) -> None:
        self.idf_ = compute_idf(counts)
        model = LinearSVC(C=self.C, random_state=self.random_state)
        model.fit(compute_tf_idf(counts, self.idf_), class_indices)
        self.weights_, self.bias_ = model.coef_, model.intercept_

    def _score_classes(self, counts: sparse.csr_array) -> np.ndarray:
        margins = compute_tf_idf(counts, self.idf_) @ self.weights_.T + self.bias_
        return np.hstack([-margins, margins]) if len(self.classes_) == 2 else margins


def compute_idf(counts: sparse.csr_array) -> np.ndarray:
    """Return each word's inverse document frequency in `counts`."""
    return TfidfTransformer().fit(counts).idf_


def compute_tf_idf(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Return 1 + log(`counts`) times the idf `weights`, with rows of unit length."""
    transformer = TfidfTransformer(sublinear_tf=True)
    transformer.idf_ = weights
    return transformer.transform(counts)
