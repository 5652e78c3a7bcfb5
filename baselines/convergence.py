"""Early stopping for the baselines that train in epochs."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from mtm.inference.documents import Documents
from mtm.models.topic_estimator import TopicEstimator
from mtm.progress import create_progress_bar
from mtm.serialization.state import VALUE, Schema

TOLERANCE = 0.002  # in log probability per token: 0.2% of perplexity
VALIDATION_STRIDE = 10


class EarlyStoppingModel(TopicEstimator):
    """Trains until the validation score stops improving by 0.2%, and keeps the best weights.

    With `epochs=n` it trains exactly n epochs and keeps the last, and `history_` has no checks.
    """

    epochs_per_check: ClassVar[int]
    _score_documents: Callable[[Documents], float]
    state_schema: ClassVar[Schema] = {"epochs_": VALUE, "history_": VALUE.make_optional()}

    @property
    def uses_environments(self) -> bool:
        return False

    def fit(self, X: Any, y: None = None, environment: Any = None, validation: Any = None) -> Self:
        """Train the model.

        Args:
            X: A corpus, or a documents x words matrix of counts.
            y: Ignored.
            environment: Each document's labels. By default, the corpus's.
            validation: The documents for early stopping. By default, every tenth of `X`.
        """
        with self._rollback_on_error():
            documents = held_out = self._prepare_fit(X, environment)
            if validation is not None:
                held_out = self._read_documents(validation)
            elif self.epochs is None and len(documents) >= VALIDATION_STRIDE:
                is_held_out = np.arange(len(documents)) % VALIDATION_STRIDE == 0
                documents, held_out = documents[~is_held_out], documents[is_held_out]
            epochs = islice(self._iterate_epochs(documents), self.epochs)
            with create_progress_bar(type(self).__name__, self.epochs, "epoch", epochs) as bar:
                n_unchecked = max(self._count_warm_up_epochs(documents) - 1, 0)
                candidates = islice(enumerate(bar, 1), n_unchecked, None)
                self.epochs_, self.weights_ = self._select_weights(candidates, held_out)
            self._calibrate_inference(held_out)
        return self

    def _iterate_epochs(self, documents: Documents) -> Iterator[Any]:
        """Train indefinitely, and yield a copy of the weights after every epoch."""
        raise NotImplementedError

    def _calibrate_inference(self, validation: Documents) -> None:
        """Choose how proportions are inferred under the current weights."""
        raise NotImplementedError

    def _get_window_size(self, n_checks: int) -> int:
        """Return how many consecutive checks without improvement end the fit."""
        return 5

    def _count_warm_up_epochs(self, documents: Documents) -> int:
        """Return how many epochs must pass before the first check."""
        return 0

    def _select_weights(
        self, candidates: Iterator[tuple[int, Any]], validation: Documents
    ) -> tuple[int, Any]:
        scores: list[float] = []
        self.history_: dict[str, list[float]] = {"epoch": [], "validation_score": scores}
        for epoch, weights in candidates:
            self.weights_ = weights
            if self.epochs is None and epoch % self.epochs_per_check == 0:
                self._calibrate_inference(validation)
                self.history_["epoch"].append(epoch)
                scores.append(self._score_documents(validation))
                if scores[-1] >= max(scores):
                    best_weights = weights
                before_window = scores[: -self._get_window_size(len(scores))]
                if not max(scores) >= max(before_window, default=-np.inf) + TOLERANCE:
                    return epoch, best_weights
        return epoch, self.weights_
