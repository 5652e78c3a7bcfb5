"""A sweep's frames as statistics of resamples x seeds, which `bootstrap` defines."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from mtm.replication.bootstrap import resample_statistic


class Evidence:
    """Indexes the sweep's `frame` named `frame_name` by model, split, gamma and seed."""

    frame_name: str

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self._key_columns = [key for key in ("model", "split", "gamma") if key in frame]
        self._row_indices = frame.groupby([*self._key_columns, "seed"]).indices

    def has_model(self, model: str) -> bool:
        """Return whether the frame has rows for the model named `model`."""
        return any(key[0] == model for key in self._row_indices)

    def _get_rows_by_seed(self, **keys: str) -> dict[int, np.ndarray]:
        """Return the indices of the rows that match `keys`, for each seed in ascending order."""
        prefix = tuple(keys[column] for column in self._key_columns)
        rows = {key[-1]: rows for key, rows in self._row_indices.items() if key[:-1] == prefix}
        return dict(sorted(rows.items()))

    def _resample_seeds(
        self,
        compute_statistic: Callable[[pd.DataFrame, np.ndarray], np.ndarray],
        rows_by_seed: dict[int, np.ndarray],
        test_set: str,
    ) -> pd.DataFrame:
        """Return `compute_statistic(documents, weights)` for each resample and seed."""
        by_seed = {seed: self.frame.iloc[rows] for seed, rows in rows_by_seed.items()}
        return pd.DataFrame(
            {
                seed: resample_statistic(partial(compute_statistic, documents), documents, test_set)
                for seed, documents in by_seed.items()
            }
        )


class Perplexities(Evidence):
    """Each test document's completion log likelihood.

    Attributes:
        seen_splits: The single-environment test sets for which a model has a gamma.
        unseen_splits: The other single-environment test sets.
        splits: Both lists, concatenated.
    """

    frame_name = "document_likelihood"

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(frame)
        pairs = frame[["split", "environment"]].drop_duplicates().astype(str)
        environments = pairs.split[pairs.split == pairs.environment].unique()
        gammas = {key[2] for key in self._row_indices}
        self.seen_splits = [name for name in environments if name in gammas]
        self.unseen_splits = [name for name in environments if name not in gammas]
        self.splits = self.seen_splits + self.unseen_splits
        self._log_perplexities: dict[tuple[str, str, str], pd.DataFrame] = {}

    def has_gamma(self, model: str) -> bool:
        """Return whether `model` was scored with any environment's gamma."""
        return any(key[0] == model and key[2] != "none" for key in self._row_indices)

    def select_gamma(self, split: str, use_gamma: bool) -> str:
        """Return the gamma of `split` if `use_gamma` and it has one, and "none" otherwise."""
        return split if use_gamma and split in self.seen_splits else "none"

    def compute_log_perplexity(self, model: str, split: str, gamma: str = "none") -> pd.DataFrame:
        """Return the log perplexity of `model` on `split`, with the deviations named `gamma`."""
        key = model, split, gamma
        if key not in self._log_perplexities:  # most claims use MTM's
            rows = self._get_rows_by_seed(model=model, split=split, gamma=gamma)
            self._log_perplexities[key] = self._resample_seeds(
                compute_log_perplexities, rows, split
            )
        return self._log_perplexities[key]


class Effects(Evidence):
    """Each sampled document's treatment and expected outcome, with the theme as `split`."""

    frame_name = "effect_documents"

    @property
    def themes(self) -> list[str]:
        return self.frame.split.unique().tolist()

    def compute_error(self, model: str, theme: str) -> pd.DataFrame:
        """Return |expected OLS coefficient - true effect| for `model` on `theme`."""
        rows_by_seed = self._get_rows_by_seed(model=model, split=theme)
        return self._resample_seeds(compute_biases, rows_by_seed, "sample").abs()


class Outcomes(Evidence):
    """Each test document's outcome: 1 or 0 for a predicted label, or a location's error in km."""

    frame_name = "document_outcomes"

    def compute_mean(self, model: str) -> pd.DataFrame:
        """Return the mean outcome of `model` on the split "test"."""
        rows_by_seed = self._get_rows_by_seed(model=model, split="test")
        return self._resample_seeds(compute_mean_outcomes, rows_by_seed, "test")


class Scores(Evidence):
    """Scores that use no test documents, and so are equal in every resample."""

    frame_name = "scores"

    def select_values(self, model: str, metric: str, **keys: object) -> pd.DataFrame:
        """Return the values of `metric` for `model`, from the rows that match `keys`."""
        rows = self.frame.dropna(subset="value")
        for key, value in {"model": model, "metric": metric, **keys}.items():
            rows = rows[rows[key] == value] if key in rows else rows[:0]
        # Row 0 and two resamples: the fewest for which the standard deviation is 0 and not NaN.
        return pd.DataFrame(rows.set_index("seed").value.to_dict(), index=range(3))


def compute_log_perplexities(documents: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the log perplexity of `documents` under each row of `weights`."""
    sums = weights @ np.column_stack([documents.log_likelihood, documents.tokens])
    return -sums[:, 0] / sums[:, 1]


def compute_mean_outcomes(documents: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the mean outcome of `documents` under each row of `weights`."""
    return weights @ documents.outcome.to_numpy(float) / weights.sum(axis=1)


def compute_biases(documents: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return the OLS coefficient of `treated`, with an intercept per environment, less the effect.

    There is one for each row of `weights` on `documents`. The coefficient is 0 if `treated` varies
    within no environment.
    """
    membership = pd.get_dummies(documents.environment).to_numpy(float)
    treated = documents.treated.to_numpy(float)
    treated_shares = (weights * treated) @ membership / np.maximum(weights @ membership, 1)
    residuals = weights * (treated - treated_shares @ membership.T)
    covariances = residuals @ documents.expected_outcome.to_numpy()
    return covariances / np.maximum(residuals @ treated, 1e-6) - documents.effect.iloc[0]
