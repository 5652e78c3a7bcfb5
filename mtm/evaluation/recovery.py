"""Recovery of the known parameters of a planted corpus.

`truth` is a `PlantedCorpus` of `mtm.data_prep.planted`, which this package does not import.
"""

from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.alignment import match_rows
from mtm.analysis.labels import find_top_columns
from mtm.evaluation.effects import TRUE_EFFECT, is_main_topic, regress_outcomes
from mtm.evaluation.evaluators import Frames
from mtm.inference.mixture import fold_in
from mtm.models.protocols import get_capabilities

N_TOP_WORDS = 10
ENVIRONMENT_EFFECT = 0.5  # added to the outcome per unit of the environment's index
NOISE_SD = 0.5  # equal to that of the paper's Bernoulli(0.5) outcome


def evaluate_recovery(model: Any, splits: Any, n_draws: int = 100) -> Frames:
    """Compare `model` with `splits.truth` on the training documents.

    The metrics are those of `measure_recovery`, and of `measure_effect_recovery` over `n_draws`.
    The latter are repeated for two references: the true proportions (prefix "true_"), and a fold-in
    with the true parameters ("ideal_"), which approximates the best that a model can do.
    """
    if not get_capabilities(model).has_topics:
        return {}
    truth, doc_topic = splits.truth, model.transform(splits.train)
    values = measure_recovery(model, truth, doc_topic)
    fitted_topics, _ = match_topics(truth.topic_word(), model.topic_word())
    true_topics = np.arange(len(truth.beta))
    for prefix, proportions, matched_topics in [
        ("", doc_topic, fitted_topics),
        ("true_", truth.doc_topic, true_topics),
        ("ideal_", _infer_ideal_proportions(truth), true_topics),
    ]:
        effects = measure_effect_recovery(truth, proportions, matched_topics, n_draws)
        values |= {prefix + metric: value for metric, value in effects.items()}
    scores = pd.DataFrame({"metric": list(values), "value": list(values.values())})
    return {"scores": scores.assign(reason="the corpus has no such planted difference")}


def match_topics(true: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match each row of `true` with a row of `fitted`, minimizing the total Hellinger distance.

    If `fitted` has fewer rows, each remaining true topic is matched with its nearest.

    Returns:
        For each true topic, the index of its match and the distance to it.
    """
    distances = np.sqrt(np.maximum(1 - np.sqrt(true) @ np.sqrt(fitted).T, 0))
    matched_topics = match_rows(distances)
    return matched_topics, distances[np.arange(len(true)), matched_topics]


def measure_recovery(model: Any, truth: Any, doc_topic: np.ndarray) -> dict[str, float]:
    """Compare `model`, and the `doc_topic` from its `transform`, with `truth`.

    Returns:
        accuracy: The share of documents whose main topic is recovered.
        ideal_accuracy: The same for a fold-in with the true topics and priors.
        topic_distance: The mean Hellinger distance between true and fitted global topics.
        prevalence_slope: The slope of the fitted on the true differences in topic shares between
            environments.
        planted_words: The share of gamma's top words that were planted, if the model has a gamma.
    """
    matched_topics, distances = match_topics(truth.topic_word(), model.topic_word())
    main_topic = truth.doc_topic.argmax(axis=1)
    true_shares = _compute_centered_shares(truth.doc_topic, truth.environment)
    fitted_shares = _compute_centered_shares(doc_topic[:, matched_topics], truth.environment)
    values = {
        "accuracy": (doc_topic.argmax(axis=1) == matched_topics[main_topic]).mean(),
        "ideal_accuracy": (_infer_ideal_proportions(truth).argmax(axis=1) == main_topic).mean(),
        "topic_distance": distances.mean(),
        "prevalence_slope": fitted_shares @ true_shares / (true_shares @ true_shares),
    }
    if get_capabilities(model).has_deviations and len(model.gamma_):
        top_columns = find_top_columns(model.gamma_[:, matched_topics], N_TOP_WORDS)
        is_planted = np.take_along_axis(truth.gamma, top_columns, axis=2) > 0
        values["planted_words"] = is_planted.mean() if truth.gamma.any() else np.nan
    return values


def measure_effect_recovery(
    truth: Any, doc_topic: np.ndarray, matched_topics: np.ndarray, n_draws: int
) -> dict[str, float]:
    """Estimate a simulated effect of each topic of `truth`, and summarize the estimates.

    A document is treated if the topic's entry in `matched_topics` is its main topic in
    `doc_topic`. Each topic has `n_draws` outcome vectors. An unidentified estimate counts as 0.
    """
    rng = np.random.default_rng(0)
    fits = []
    for topic, matched_topic in enumerate(matched_topics):
        outcomes = simulate_outcomes(truth, topic, n_draws, rng)
        treated = is_main_topic(doc_topic, [matched_topic])
        topic_fits = regress_outcomes(outcomes, treated, truth.environment)
        fits.append(topic_fits.reindex(range(n_draws), fill_value=0.0))
    draws = pd.concat(fits)
    return {
        "effect": draws.estimate.mean(),
        "effect_bias": draws.estimate.mean() - TRUE_EFFECT,
        "effect_coverage": compute_coverage(draws),
    }


def simulate_outcomes(truth: Any, topic: int, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `n_draws` x documents Normal outcomes from `rng`.

    The mean is `TRUE_EFFECT` higher where `topic` is the main topic in `truth`. It also depends on
    the environment, which is therefore a confounder.
    """
    is_treated = truth.doc_topic.argmax(axis=1) == topic
    mean = TRUE_EFFECT * is_treated + ENVIRONMENT_EFFECT * truth.environment
    return rng.normal(mean, NOISE_SD, (n_draws, len(mean)))


def compute_coverage(intervals: pd.DataFrame) -> float:
    """Return the share of `intervals` whose `low` and `high` enclose `TRUE_EFFECT`."""
    return ((intervals.low <= TRUE_EFFECT) & (intervals.high >= TRUE_EFFECT)).mean()


def _compute_centered_shares(doc_topic: np.ndarray, environment: np.ndarray) -> np.ndarray:
    """Return each environment's mean topic shares minus their mean over environments, flattened."""
    shares = pd.DataFrame(doc_topic).groupby(environment).mean()
    return (shares - shares.mean()).to_numpy().ravel()


def _infer_ideal_proportions(truth: Any) -> np.ndarray:
    """Return the proportions from a fold-in with the true topics and priors."""
    doc_topic = np.empty_like(truth.doc_topic)
    for environment, alpha in enumerate(truth.alpha):
        rows = truth.environment == environment
        doc_topic[rows] = fold_in(truth.topic_word(environment), truth.counts[rows], alpha)
    return doc_topic
