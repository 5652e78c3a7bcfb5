"""Evaluators of predicted labels and locations."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from mtm.corpus import Corpus, Splits
from mtm.evaluation.evaluators import Frames, build_score_rows
from mtm.models.protocols import get_capabilities


def evaluate_accuracy(model: Any, splits: Splits) -> Frames:
    """Score the environment that `model` predicts for each test document of `splits`.

    Returns:
        scores: The accuracy, and the balanced accuracy (the mean of the labels' accuracies).
        document_outcomes: 1 for each correct prediction, and 0 otherwise.
    """
    predicts_labels = get_capabilities(model).predicts_labels
    scores, outcomes = [], {}
    for split, test in splits.tests.items():
        accuracy = balanced_accuracy = np.nan
        if predicts_labels:
            outcomes[split] = pd.Series(_score_predictions(model, test))
            accuracy = outcomes[split].mean()
            balanced_accuracy = outcomes[split].groupby(_get_labels(test)).mean().mean()
        values = {"accuracy": accuracy, "balanced_accuracy": balanced_accuracy}
        scores += build_score_rows(values, split=split, reason="the model predicts no labels")
    return _build_frames(scores, outcomes, splits)


def evaluate_distance(model: Any, splits: Splits) -> Frames:
    """Score the location that `model` predicts for each test document of `splits`.

    Returns:
        scores: The mean and median error in km.
        document_outcomes: Each document's error in km.
    """
    predicts_locations = get_capabilities(model).predicts_locations
    scores, outcomes = [], {}
    for split, test in splits.tests.items():
        mean_km = median_km = np.nan
        if predicts_locations:
            outcomes[split] = pd.Series(model.errors(test))
            mean_km, median_km = outcomes[split].mean(), outcomes[split].median()
        values = {"mean_km": mean_km, "median_km": median_km}
        scores += build_score_rows(values, split=split, reason="the model predicts no locations")
    return _build_frames(scores, outcomes, splits)


def cross_validate(model: Any, splits: Splits) -> float:
    """Return the mean score of a clone of `model` over `splits.folds`.

    The score is the accuracy if the model predicts labels, and its own `score` otherwise.
    """
    scores = []
    for train_rows, held_out_rows in splits.folds:
        fitted, held_out = clone(model).fit(splits.train[train_rows]), splits.train[held_out_rows]
        if get_capabilities(fitted).predicts_labels:
            scores.append(_score_predictions(fitted, held_out).mean())
        else:
            scores.append(fitted.score(held_out))
    return float(np.mean(scores))


def _get_labels(corpus: Corpus) -> np.ndarray:
    return corpus.environment.iloc[:, 0].to_numpy()


def _score_predictions(model: Any, corpus: Corpus) -> np.ndarray:
    """Return 1.0 for each document whose label is predicted correctly, and 0.0 otherwise."""
    return (model.predict(corpus) == _get_labels(corpus)).astype(float)


def _build_frames(
    scores: list[dict[str, Any]], outcomes: dict[str, pd.Series], splits: Splits
) -> Frames:
    frames = {"scores": pd.DataFrame(scores)}
    if outcomes:
        frames["document_outcomes"] = pd.concat(
            pd.DataFrame({"split": split, "id": splits.tests[split].ids, "outcome": outcome})
            for split, outcome in outcomes.items()
        )
    return frames
