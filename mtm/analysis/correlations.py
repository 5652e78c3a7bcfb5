"""Correlations between topics, corrected for the proportions' sum of one."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from mtm.analysis.context import AnalysisContext
from mtm.analysis.hidden_topics import drop_hidden_topics
from mtm.analysis.intervals import (
    MIN_CLUSTER_COUNT,
    add_variances,
    compute_degrees_of_freedom,
    compute_t_interval,
)
from mtm.analysis.replicates import SEED_VARIANCE_FACTOR
from mtm.analysis.topic_moments import compute_document_weights, sum_moments

MIN_TOPIC_COUNT = 3  # of two topics, each is the other's complement
MIN_TOPICS_FOR_OWN_OFFSETS = 5  # with fewer, an offset per topic would absorb the correlations
OUTLIER_SCALE = 0.1  # the correlation at which a pair has half its weight in the offsets
OFFSET_ITERATIONS = 10
MIN_SHARE = 1e-4
MIN_SCALED_VARIANCE = 1e-4  # variance / share, which is about 1 / (1 + Σ alpha) for a Dirichlet
MAX_JACKKNIFE_BLOCKS = 40
DOCUMENTS_PER_CHUNK = 100_000


def correlate_topics(context: AnalysisContext) -> pd.DataFrame:
    """Return the table of `model.correlate_topics` for `context`."""
    topic, other_topic = np.triu_indices(context.doc_topic.shape[1], 1)
    table = pd.DataFrame({"topic": topic, "other_topic": other_topic})
    table = table.assign(correlation=np.nan, low=np.nan, high=np.nan)
    note = _explain_missing_correlations(context)
    if note is None:
        block, block_weights = _assign_jackknife_blocks(context)
        moments = _sum_block_moments(context, block)
        correlation = correlate_moments(moments.sum(axis=0))
        table["correlation"] = correlation.clip(-1, 1)
        if len(block_weights) < MIN_CLUSTER_COUNT:
            note = f"Too few {context.unit_name}: an interval needs {MIN_CLUSTER_COUNT}."
        else:
            limits = _compute_limits(context, correlation, moments, block_weights)
            table["low"], table["high"] = np.clip(limits, -1, 1)
    table = drop_hidden_topics(table, context.hidden_topics)
    table.attrs["note"] = note or context.independence_note
    return table


def estimate_correlations(context: AnalysisContext, replicate: int | None = None) -> np.ndarray:
    """Return `correlate_moments` for `context`, under its topics or the given `replicate`'s.

    The correlations are NaN if they are not identified.
    """
    if _explain_missing_correlations(context):
        return np.full(math.comb(context.doc_topic.shape[1], 2), np.nan)
    chunk = np.arange(len(context.documents)) // DOCUMENTS_PER_CHUNK
    return correlate_moments(_sum_block_moments(context, chunk, replicate).sum(axis=0))


def correlate_moments(moments: np.ndarray) -> np.ndarray:
    """Return the pairs' correlations, in `np.triu_indices` order. Noise can take one beyond ±1.

    `moments` is Σ z zᵀ over documents, for z = (theta, 1). With x = theta / E[theta], dividing
    weights by their sum subtracts about the same amount from every x. So the weights' covariance is

        C_ij = Cov(x_i, x_j) - b_i - b_j

    As in SparCC (Friedman and Alm 2012), the offsets b are fitted so that most C_ij are near 0:
    here by reweighted least squares, with Cauchy's loss. A Dirichlet gives C_ij = 0 exactly.
    """
    means, products = moments[-1, :-1] / moments[-1, -1], moments[:-1, :-1] / moments[-1, -1]
    shares, pairs = means.clip(MIN_SHARE), np.triu_indices(len(means), 1)
    share_products = np.outer(shares, shares)
    covariance = (products - np.outer(means, means)) / share_products

    def correlate_residuals(offsets: np.ndarray) -> np.ndarray:
        residuals = covariance - offsets - offsets[:, None]
        deviations = np.sqrt(np.maximum(residuals.diagonal(), MIN_SCALED_VARIANCE / shares))
        return residuals / deviations / deviations[:, None]

    correlations = correlate_residuals(np.full(len(shares), np.median(covariance[pairs]) / 2))
    if len(shares) >= MIN_TOPICS_FOR_OWN_OFFSETS:
        for _ in range(OFFSET_ITERATIONS):
            weights = share_products / (1 + (correlations / OUTLIER_SCALE) ** 2)
            np.fill_diagonal(weights, 0)
            normal_matrix = weights + np.diag(weights.sum(axis=1))
            offsets = np.linalg.solve(normal_matrix, (weights * covariance).sum(axis=1))
            correlations = correlate_residuals(offsets)
    return correlations[pairs]


def _explain_missing_correlations(context: AnalysisContext) -> str | None:
    if (n_topics := context.doc_topic.shape[1]) < MIN_TOPIC_COUNT:
        return f"Correlations require at least {MIN_TOPIC_COUNT} topics; the model has {n_topics}."
    if context.documents.lengths.max() < 2:
        return "Correlations require a document with two words of the model's vocabulary."
    return None


def _assign_jackknife_blocks(context: AnalysisContext) -> tuple[np.ndarray, np.ndarray]:
    """Return each document's block of whole units, and each block's sum of document weights."""
    unit_weights = np.bincount(context.units, compute_document_weights(context.documents.lengths))
    # Shuffled, or the blocks of a table whose groups alternate would differ systematically.
    units = np.random.default_rng(0).permutation(np.flatnonzero(unit_weights))
    unit_block = np.zeros(len(unit_weights), int)
    unit_block[units] = np.arange(len(units)) % MAX_JACKKNIFE_BLOCKS
    return unit_block[context.units], np.bincount(unit_block, unit_weights)


def _sum_block_moments(
    context: AnalysisContext, block: np.ndarray, replicate: int | None = None
) -> np.ndarray:
    parameters, word_counts = context.parameters, context.training_word_counts
    if replicate is not None:
        assert parameters.replicates is not None
        parameters = replace(parameters, beta=np.log(parameters.replicates[replicate].clip(1e-30)))
    return sum_moments(context.documents, parameters, word_counts, block)


def _compute_limits(
    context: AnalysisContext, correlation: np.ndarray, moments: np.ndarray, weights: np.ndarray
) -> tuple[pd.Series, pd.Series]:
    """Return the limits of `correlation`, by a jackknife over blocks with `moments` and `weights`.

    Products of proportions are skewed: two topics that happen to share no document get a negative
    estimate with a small variance. So the upper limit uses at least the median pair's variance.
    """
    total = moments.sum(axis=0)
    estimates = [correlate_moments(total - each) for each in moments]
    sampling_variance = (len(moments) - 1) * np.var(estimates, axis=0)
    sampling_degrees_of_freedom = compute_degrees_of_freedom(weights.sum(), weights @ weights)
    seed_component = _estimate_seed_variance(context, correlation)

    def compute_interval(variance: np.ndarray) -> pd.DataFrame:
        variance, degrees_of_freedom = add_variances(
            (variance, sampling_degrees_of_freedom), seed_component
        )
        return compute_t_interval(correlation, np.sqrt(variance), degrees_of_freedom)

    floored_variance = sampling_variance.clip(np.median(sampling_variance))
    return compute_interval(sampling_variance).low, compute_interval(floored_variance).high


def _estimate_seed_variance(
    context: AnalysisContext, correlation: np.ndarray
) -> tuple[np.ndarray | float, int]:
    """Return the variance of `correlation` over seeds, and the number of the fit's replicates."""
    if (replicates := context.parameters.replicates) is None:
        return 0.0, 1
    estimates = np.array([estimate_correlations(context, each) for each in range(len(replicates))])
    return SEED_VARIANCE_FACTOR * np.square(estimates - correlation).mean(axis=0), len(estimates)
