"""Unsupervised naive Bayes: a mixture of multinomials, fitted by EM."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import check_random_state

from mtm.errors import check_positive
from mtm.models.classifiers import Classifier
from mtm.serialization.state import VALUE, Schema, declare_array

DEFAULT_EPOCHS = 60


class UnsupervisedNaiveBayes(Classifier):
    """Fits as many clusters as classes, and labels each cluster with its most frequent class.

    On long documents plain EM barely moves from its initial state, so the E-step is annealed: a
    document of average length counts as five tokens at first, and in full from half-way on.

    Args:
        smoothing: The pseudo-count of each word in each cluster.
        epochs: The number of EM iterations: 60 by default.
        random_state: Seeds the initial memberships.
    """

    state_schema: ClassVar[Schema] = {
        "weights_": declare_array("classes", "words"),
        "bias_": declare_array("classes"),
        "cluster_classes_": declare_array("classes", kinds="i"),
        "epochs_": VALUE,
    }

    def __init__(
        self, smoothing: float = 0.1, epochs: int | None = None, random_state: Any = None
    ) -> None:
        self.smoothing = smoothing
        self.epochs = epochs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_positive("smoothing", self.smoothing)

    def _fit(self, counts: sparse.csr_array, class_indices: np.ndarray) -> None:
        self.epochs_ = self.epochs or DEFAULT_EPOCHS
        rng = check_random_state(self.random_state)
        membership = rng.dirichlet(np.ones(len(self.classes_)), len(class_indices))
        initial_power = min(1, 5 * len(class_indices) / max(counts.sum(), 1))
        for power in initial_power ** np.linspace(1, -1, self.epochs_).clip(0):
            tokens = (counts.T @ membership).T + self.smoothing
            self.weights_ = np.log(tokens / tokens.sum(axis=1, keepdims=True))
            self.bias_ = np.log(membership.sum(axis=0) + 1)
            membership = softmax(power * self._score_clusters(counts), axis=1)
        self.cluster_classes_ = (membership.T @ np.eye(len(self.classes_))[class_indices]).argmax(
            axis=1
        )

    def _score_clusters(self, counts: sparse.csr_array) -> np.ndarray:
        return counts @ self.weights_.T + self.bias_

    def _score_classes(self, counts: sparse.csr_array) -> np.ndarray:
        return (
            softmax(self._score_clusters(counts), axis=1)
            @ np.eye(len(self.classes_))[self.cluster_classes_]
        )
