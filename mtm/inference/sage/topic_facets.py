"""SAGE's topic, label and interaction facets, estimated from the result of a Gibbs fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, logsumexp

from mtm.inference.gibbs.result import GibbsResult
from mtm.inference.parameters import WordLogits
from mtm.inference.sage.jeffreys_solver import JeffreysSolver

EM_ITERATIONS = 2  # more make the topics slightly sparser, and overfit short documents


@dataclass(frozen=True)
class TopicFacets:
    """The sparse facets, and the same distributions as logits centred on the corpus's mean."""

    background: np.ndarray  # words
    topic_eta: np.ndarray  # topics x words
    label_eta: np.ndarray  # environments x words
    interaction_eta: np.ndarray  # environments x topics x words
    logits: WordLogits


def fit_topic_facets(result: GibbsResult, with_interactions: bool) -> TopicFacets:
    """Run EM from `result`, with topics in its `topic_order`.

    Without `with_interactions`, `interaction_eta` is 0.
    """
    # A column with a single level has nothing to deviate from.
    columns = [levels for levels in result.levels.of_groups.T if levels.min() < levels.max()]
    solver = _run_em(result, columns, with_interactions)
    topic_eta, *column_etas = solver.deviations
    order = result.topic_order
    shift = np.zeros(result.word_model.shift.shape, np.float32)
    gamma = np.zeros((len(shift), *topic_eta.shape), np.float32)
    for index, levels in enumerate(columns):
        shift[np.unique(levels)] = column_etas[index]
        if with_interactions:
            interactions = column_etas[len(columns) + index].reshape(-1, *topic_eta.shape)
            gamma[np.unique(levels)] = interactions[:, order]

    select = result.levels.select_environments
    background, topic_eta = solver.background, topic_eta[order]
    label_eta, interaction_eta = select(shift), select(gamma)
    beta = background + topic_eta
    for levels in columns:
        level_sizes = np.bincount(levels, result.topic_sizes.sum(axis=1), len(shift))
        _center_deviations(beta, shift, gamma, level_sizes)
    logits = WordLogits(log_softmax(beta, axis=1), select(shift), select(gamma))
    return TopicFacets(background, topic_eta, label_eta, interaction_eta, logits)


def _run_em(
    result: GibbsResult, columns: list[np.ndarray], with_interactions: bool
) -> JeffreysSolver:
    """The facets are the topics, then each column's labels, then each column's interactions."""
    n_groups, n_topics = result.topic_sizes.shape
    group, topic = np.indices((n_groups, n_topics)).reshape(2, -1)
    labels = [levels[group] - levels.min() for levels in columns]
    interactions = [label * n_topics + topic for label in labels] if with_interactions else []
    counts = np.concatenate([*result.compute_expected_counts(result.word_model.compute_topic_word)])
    solver = JeffreysSolver(
        np.array([topic, *labels, *interactions]), counts, result.eta * n_topics
    )
    solver.fit(counts)
    for _ in range(EM_ITERATIONS - 1):
        topic_word = solver.compute_probabilities().reshape(n_groups, n_topics, -1)
        solver.fit(np.concatenate([*result.compute_expected_counts(topic_word.__getitem__)]))
    return solver


def _center_deviations(
    beta: np.ndarray, shift: np.ndarray, gamma: np.ndarray, level_sizes: np.ndarray
) -> None:
    """Move one column's token-weighted mean deviation into `beta`, in place.

    SAGE's background is no particular label's wording, so the global topics are the labels' mean.
    """
    levels = np.flatnonzero(level_sizes)
    log_weights = np.log(level_sizes[levels, None] / level_sizes.sum())
    mean_shift = logsumexp(log_weights + shift[levels], axis=0)
    shift[levels] -= mean_shift
    mean_gamma = logsumexp((log_weights + shift[levels])[:, None] + gamma[levels], axis=0)
    gamma[levels] -= mean_gamma
    beta += mean_shift + mean_gamma
