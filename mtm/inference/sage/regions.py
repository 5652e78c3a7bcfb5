"""Geographic regions as isotropic Gaussians.

A point is (x, y, z) in km from the Earth's centre. Coordinates are (latitude, longitude) in
degrees.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans

from mtm.serialization.state import Schema, declare_array

EARTH_RADIUS_KM = 6371.0
N_ITERATIONS = 30  # of EM, and of Weiszfeld's algorithm


@dataclass(frozen=True)
class Regions:
    """A Gaussian mixture. A variance applies along each of the surface's two directions."""

    shares: np.ndarray
    centres: np.ndarray
    variances: np.ndarray
    state_schema: ClassVar[Schema] = {
        "shares": declare_array("regions"),
        "centres": declare_array("regions", 3),
        "variances": declare_array("regions"),
    }

    @classmethod
    def from_membership(cls, points: np.ndarray, membership: np.ndarray) -> Self:
        """Run the M-step for `points` and their points x regions `membership`.

        One pseudo-point at the mean squared distance keeps each variance positive.
        """
        sizes = membership.sum(axis=0) + 1e-12
        centres = membership.T @ points / sizes[:, None]
        scatter = (membership * cdist(points, centres, "sqeuclidean")).sum(axis=0)
        prior = scatter.sum() / sizes.sum() + 1e-6
        return cls(sizes / sizes.sum(), centres, (scatter + prior) / (2 * sizes + 2))

    @classmethod
    def from_points(cls, points: np.ndarray, n_regions: int, seed: int) -> Self:
        """Fit at most `n_regions` to `points` by EM, starting from k-means with `seed`."""
        n_regions = min(n_regions, len(np.unique(points.round(6), axis=0)))
        nearest = KMeans(n_regions, n_init=3, random_state=seed).fit_predict(points)
        regions = cls.from_membership(points, np.eye(n_regions)[nearest])
        for _ in range(N_ITERATIONS):
            membership = softmax(regions.compute_log_joint(points), axis=1)
            regions = cls.from_membership(points, membership)
        return regions

    def compute_log_joint(self, points: np.ndarray) -> np.ndarray:
        """Return log p(point, region) for `points` x regions, up to a constant."""
        squared_distances = cdist(points, self.centres, "sqeuclidean")
        return np.log(self.shares / self.variances) - squared_distances / (2 * self.variances)

    def compute_medians(self, membership: np.ndarray) -> np.ndarray:
        """Return the geometric median of each row's mixture in `membership`, by Weiszfeld."""
        points = membership @ self.centres
        for _ in range(N_ITERATIONS):
            squared_distances = cdist(points, self.centres, "sqeuclidean")
            weights = membership / np.sqrt(squared_distances + np.pi / 2 * self.variances)
            points = weights @ self.centres / weights.sum(axis=1, keepdims=True)
        return points


def to_points(coordinates: np.ndarray) -> np.ndarray:
    """Convert rows of `coordinates` to points on the surface."""
    latitude, longitude = np.radians(coordinates).T
    x, y = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
    return EARTH_RADIUS_KM * np.column_stack([x, y, np.sin(latitude)])


def to_coordinates(points: np.ndarray) -> np.ndarray:
    """Project `points` onto the surface, and return their coordinates."""
    x, y, z = points.T
    return np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))


def compute_distances_km(coordinates: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the great-circle distance between each row of `coordinates` and of `others`."""
    chords = np.linalg.norm(to_points(coordinates) - to_points(others), axis=1)
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / (2 * EARTH_RADIUS_KM), 1))
