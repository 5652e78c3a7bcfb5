"""The bases of the models that predict a document's location."""

import re
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.utils import Tags, check_random_state

from mtm.corpus import Corpus
from mtm.errors import InputError, check_integer
from mtm.inference.documents import find_nonempty_rows
from mtm.inference.sage.regions import Regions, compute_distances_km, to_coordinates, to_points
from mtm.models.estimator import Estimator
from mtm.models.topic_estimator import MAX_TOPICS, TopicEstimator
from mtm.serialization.state import VALUE, Key, Schema

DEFAULT_COLUMNS = ("latitude", "longitude")
N_FOLDS = 3
WORD_WEIGHT_CANDIDATES = np.geomspace(1, 0.01, 12)
EM_ITERATIONS = 3


class Geolocator(Estimator):
    """A subclass defines `_fit` and `_predict_coordinates`.

    `y` is each document's latitude and longitude, in degrees. For a `Corpus` it may name two
    columns, by default "latitude" and "longitude".
    """

    state_schema: ClassVar[Schema] = {"coordinate_columns_": VALUE}

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the coordinates `y` of the corpus or count matrix `X`."""
        with self._rollback_on_error():
            X = self._read_training_texts(X)
            counts = self._read_training_counts(X)
            self.coordinate_columns_ = list(y) if _is_column_pair(y) else None
            self._fit(counts, _read_coordinates(X, y, counts.shape[0]))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the latitude and longitude of each document of `X`."""
        return self._predict_coordinates(self._read_counts(X))

    def errors(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the distance in km between each prediction for `X` and its coordinates `y`.

        For a corpus, `y` defaults to the columns that `fit` used.
        """
        X = self._read_texts(X)
        predicted = self.predict(X)
        y = self.coordinate_columns_ if y is None else y
        return compute_distances_km(predicted, _read_coordinates(X, y, len(predicted)))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `errors(X, y)`, negated so that higher is better."""
        return -float(self.errors(X, y).mean())

    def _fit(self, counts: sparse.csr_array, coordinates: np.ndarray) -> None:
        raise NotImplementedError

    def _predict_coordinates(self, counts: sparse.csr_array) -> np.ndarray:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        return tags


class RegionalModel(Geolocator):
    """A latent region generates a document's location and words.

    A subclass defines `_create_word_model`.

    Attributes:
        regions_: Their shares, centres and variances, largest first.
        word_model_: A `GenerativeClassifier` whose classes are the regions' indices.
        word_weight_: The exponent on the words' likelihood that minimises the held-out error.
    """

    state_schema: ClassVar[Schema] = {
        "regions_": Key(("regions",), lambda regions: regions.shares.shape),
        "word_model_": Key(
            ("regions", "words"), lambda model: (len(model.classes_), model.n_features_in_)
        ),
        "word_weight_": VALUE,
    }

    def __init__(
        self,
        n_regions: int = 20,
        n_topics: int = 0,
        epochs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_regions = n_regions
        self.n_topics = n_topics
        self.epochs = epochs
        self.random_state = random_state

    def check_settings(self) -> None:
        super().check_settings()
        check_integer("n_regions", self.n_regions, maximum=MAX_TOPICS)
        check_integer("n_topics", self.n_topics, minimum=0, maximum=MAX_TOPICS)
        self._create_word_model(self.n_topics, 0).check_settings()

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the documents x regions probabilities of `X`, given only its words."""
        return self._compute_membership(self._read_counts(X))

    def _create_word_model(self, n_topics: int, seed: int) -> Any:
        raise NotImplementedError

    def _predict_coordinates(self, counts: sparse.csr_array) -> np.ndarray:
        return to_coordinates(self.regions_.compute_medians(self._compute_membership(counts)))

    def _compute_membership(self, counts: sparse.csr_array) -> np.ndarray:
        evidence = self.word_weight_ * self.word_model_.compute_class_log_likelihood(counts)
        return softmax(np.log(self.regions_.shares) + evidence, axis=1)

    def _fit(self, counts: sparse.csr_array, coordinates: np.ndarray) -> None:
        """Run hard EM. Only the last iteration uses topics, which cost far more."""
        has_words = find_nonempty_rows(counts)
        if has_words.sum() < N_FOLDS:
            raise InputError(
                f"A fit needs {N_FOLDS} documents with words, and found {has_words.sum()}."
            )
        counts, points = counts[has_words], to_points(coordinates[has_words])
        seed = check_random_state(self.random_state).randint(2**31)
        self.regions_ = Regions.from_points(points, self.n_regions, seed)
        evidence = np.zeros(1)
        for n_topics in [0] * EM_ITERATIONS + [self.n_topics]:
            log_posterior = self.regions_.compute_log_joint(points) + evidence
            region = _renumber_by_size(log_posterior.argmax(axis=1))
            self.regions_ = Regions.from_membership(points, np.eye(region.max() + 1)[region])
            log_likelihood = self._cross_validate_likelihood(counts, region, n_topics, seed)
            self.word_weight_ = _select_word_weight(self.regions_, points, log_likelihood)
            evidence = self.word_weight_ * log_likelihood
        self.word_model_ = self._fit_word_model(counts, region, self.n_topics, seed)

    def _cross_validate_likelihood(
        self, counts: sparse.csr_array, region: np.ndarray, n_topics: int, seed: int
    ) -> np.ndarray:
        """Return held-out log p(words | region): in-sample, no document would change its region."""
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(region)), region))
        fold = np.argsort(shuffled) % N_FOLDS
        log_likelihood = np.empty((len(region), region.max() + 1))
        for is_held_out in fold == np.arange(N_FOLDS)[:, None]:
            model = self._fit_word_model(counts[~is_held_out], region[~is_held_out], n_topics, seed)
            by_class = model.compute_class_log_likelihood(counts[is_held_out])
            log_likelihood[is_held_out] = by_class.min(axis=1, keepdims=True)  # for absent regions
            log_likelihood[np.ix_(is_held_out, model.classes_)] = by_class
        return log_likelihood

    def _fit_word_model(
        self, counts: sparse.csr_array, region: np.ndarray, n_topics: int, seed: int
    ) -> Any:
        model = self._create_word_model(n_topics, seed)
        if isinstance(model, TopicEstimator):
            return model.fit(counts, environment=region)
        return model.fit(counts, region)


def _renumber_by_size(region: np.ndarray) -> np.ndarray:
    """Number the regions by descending size, which removes empty ones."""
    return np.argsort(np.argsort(-np.bincount(region), kind="stable"))[region]


def _select_word_weight(regions: Regions, points: np.ndarray, log_likelihood: np.ndarray) -> float:
    """An author repeats words, so they carry less evidence than independent ones would."""

    def compute_error(weight: float) -> float:
        membership = softmax(np.log(regions.shares) + weight * log_likelihood, axis=1)
        return np.linalg.norm(regions.compute_medians(membership) - points, axis=1).mean().item()

    return min(WORD_WEIGHT_CANDIDATES.tolist(), key=compute_error)


def _is_column_pair(y: Any) -> bool:
    return np.shape(y) == (2,) and all(isinstance(each, str) for each in y)


def _read_coordinates(X: Any, y: Any, n_documents: int) -> np.ndarray:
    if isinstance(X, Corpus) and (y is None or _is_column_pair(y)):
        names = DEFAULT_COLUMNS if y is None else y
        y = pd.concat([X.column(name) for name in names], axis="columns")
    elif isinstance(X, Corpus):
        y = X.align(y, "y")
    if np.shape(y) != (n_documents, 2):
        raise InputError(
            f"y needs a latitude and a longitude for each of {n_documents:,} documents, or for a "
            f"corpus the names of two columns. Its shape is {np.shape(y)}."
        )
    table = pd.DataFrame(y)
    first, second = (str(name).lower() for name in table)
    if re.search("lon|lng", first) and "lat" in second:
        raise InputError(f"Give the latitude first: the columns are {first!r} and then {second!r}.")
    coordinates = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(invalid := np.flatnonzero(~(abs(coordinates) <= [90, 360]).all(axis=1))):
        raise InputError(
            f"{len(invalid):,} rows of y are not a latitude and then a longitude in degrees, such "
            f"as {table.iloc[invalid[0]].tolist()} in row {invalid[0]}."
        )
    return coordinates
