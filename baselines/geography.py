"""The slides' geolocation baselines."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from mtm.errors import check_positive
from mtm.models.geolocation import Geolocator, RegionalModel
from mtm.serialization.state import Schema, declare_array

from .linear import NaiveBayes, compute_idf, compute_tf_idf
from .switching import Switching


class MeanLocation(Geolocator):
    """The mean latitude and longitude, regardless of the text."""

    state_schema: ClassVar[Schema] = {"location_": declare_array(2)}

    def _fit(self, counts: sparse.csr_array, coordinates: np.ndarray) -> None:
        self.location_ = coordinates.mean(axis=0)

    def _predict_coordinates(self, counts: sparse.csr_array) -> np.ndarray:
        return np.tile(self.location_, (counts.shape[0], 1))


class TextRegression(Geolocator):
    """Ridge regression of the coordinates on tf-idf, with the weight `penalty`."""

    state_schema: ClassVar[Schema] = {
        "idf_": declare_array("words"),
        "weights_": declare_array(2, "words"),
        "bias_": declare_array(2),
    }

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def check_settings(self) -> None:
        check_positive("penalty", self.penalty)

    def _fit(self, counts: sparse.csr_array, coordinates: np.ndarray) -> None:
        self.idf_ = compute_idf(counts)
        model = Ridge(self.penalty, solver="sparse_cg", tol=1e-8)
        model.fit(compute_tf_idf(counts, self.idf_), coordinates)
        self.weights_, self.bias_ = model.coef_, model.intercept_

    def _predict_coordinates(self, counts: sparse.csr_array) -> np.ndarray:
        return compute_tf_idf(counts, self.idf_) @ self.weights_.T + self.bias_


class GeoMixture(RegionalModel):
    """`GeoSAGE` with multinomials of Dirichlet `smoothing`: one per region, or `Switching`."""

    def __init__(
        self,
        n_regions: int = 20,
        n_topics: int = 0,
        epochs: int | None = None,
        random_state: Any = None,
        smoothing: float = 0.1,
    ) -> None:
        super().__init__(n_regions, n_topics, epochs, random_state)
        self.smoothing = smoothing

    def _create_word_model(self, n_topics: int, seed: int) -> Any:
        if not n_topics:
            return NaiveBayes(self.smoothing)
        return Switching(n_topics, self.epochs, seed, self.smoothing)
