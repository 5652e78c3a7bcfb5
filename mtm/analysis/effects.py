"""The effect of a document's main topic on an outcome, by regression calibration."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.conditioning import condition_on_controls
from mtm.analysis.context import AnalysisContext
from mtm.analysis.controls import ControlDesign, parse_controls
from mtm.analysis.least_squares import Coefficient, Regression
from mtm.errors import InputError
from mtm.io.numbers import parse_numbers

ATTENUATION_SCALE = 0.1  # calibrated on planted corpora
ASSUMPTIONS = (
    "Nothing but the controls affects both a document's main topic and the outcome, and the "
    "controls' effects are additive.",
    "The outcome depends on the words only through the main topic, and did not influence the text.",
    "The model's topics are correct. The interval accounts for misassigned documents, but not for "
    "the topics that another model or number of topics might give.",
    "One document's topic does not affect another document's outcome.",
)


@dataclass(frozen=True)
class Effect:
    """The effect on `outcome` of `topic` being a document's main topic.

    Attributes:
        estimate, se: The effect and its standard error.
        low, high, p: The 95% interval, and the two-sided p-value for no effect.
        documents: The number of documents in the regression.
        treated: The expected number of them whose main topic is `topic`.
        reason: Why the estimate or the interval is NaN, or None.
        method: A description of the regression.
        reliability: Given the controls, the share of the variance of whether `topic` is the main
            topic that the words explain. A low value widens the interval.
    """

    topic: int
    outcome: str
    estimate: float
    se: float
    low: float
    high: float
    p: float
    documents: int
    treated: float
    reason: str | None
    method: str
    reliability: float

    def summary(self) -> str:
        """Return the result, the method and its assumptions as text."""
        interval = f"95% interval {self.low:.3g} to {self.high:.3g}, p = {self.p:.2g}"
        estimate = "no estimate" if np.isnan(self.estimate) else f"{self.estimate:.3g}"
        result = f"{estimate} ({self.reason or interval})"
        size = f"It is the main topic of about {self.treated:,.0f} of {self.documents:,} documents."
        if not np.isnan(self.reliability):
            size += (
                f" The words explain {self.reliability:.0%} of the variance in whether it is: the "
                "less they explain, the further the interval extends from 0."
            )
        lines = [
            f"Effect on {self.outcome} of topic {self.topic} being the main topic: {result}",
            f"{size} {self.method}",
            "This is a causal effect only under these assumptions:",
            *(f"{number}. {text}" for number, text in enumerate(ASSUMPTIONS, start=1)),
        ]
        return "\n".join(textwrap.fill(line, 100, subsequent_indent="   ") for line in lines)


def estimate_effects(
    context: AnalysisContext, outcome: Any, topics: Sequence[int], controls: Any
) -> list[Effect]:
    """Regress the outcome on each topic's posterior probability of being the main topic.

    Args:
        context: The documents and the fitted topics. Its environments are always controlled for.
        outcome: A column name, or one value per document.
        topics: Topic indices. Each gets a separate regression.
        controls: Column names, or a table.
    """
    y, covariates = parse_regression_columns(
        context.get_column(outcome), context.get_columns(controls)
    )
    y, covariates = y[context.has_words], [column[context.has_words] for column in covariates]
    is_used = pd.concat([y, *covariates], axis=1).notna().all(axis=1).to_numpy()
    n_used = int(is_used.sum())
    if not n_used:
        raise InputError(
            f"No document with words has values for the outcome {y.name!r} and all of the controls."
        )
    environments = [labels.astype("category") for _, labels in context.environment.items()]
    terms = [*environments, *covariates]
    used_y = y.to_numpy(float)[is_used]
    design = ControlDesign([term[is_used] for term in terms], used_y)
    regression = Regression(design, used_y, context.units[is_used])
    method = _describe_method(context, design.description, n_used)
    cells = np.ix_(is_used, topics)
    seed_variances = regression.estimate_seed_variances(
        context.main_topic_probabilities.mean(axis=0)[cells],
        (_approximate_main_topics(each.doc_topic)[cells] for each in context.iterate_replicates()),
    )

    effects = []
    for topic, seed_variance in zip(topics, seed_variances, strict=True):
        probabilities = context.main_topic_probabilities[:, :, topic].astype(float)
        by_group = pd.Series(probabilities.mean(axis=0)).groupby(context.documents.group)
        prior = by_group.transform("mean").to_numpy()[is_used]
        probabilities = probabilities[:, is_used]
        if covariates:
            probabilities = condition_on_controls(probabilities, prior, design)
        coefficient = regression.estimate_coefficient(
            probabilities, seed_variance, context.unit_name
        )
        effects.append(
            Effect(
                topic,
                str(y.name),
                **_allow_for_attenuation(coefficient)._asdict(),
                documents=n_used,
                treated=float(probabilities.sum() / 2),
                method=method,
            )
        )
    return effects


def parse_regression_columns(
    outcome: pd.Series, controls: list[pd.Series]
) -> tuple[pd.Series, list[pd.Series]]:
    """Parse `outcome` as numbers and each of `controls` as numbers or labels, and validate them."""
    outcome = parse_numbers(outcome).rename("the outcome" if outcome.name is None else outcome.name)
    controls = parse_controls(controls)
    if outcome.nunique() < 2:
        raise InputError(
            f"The outcome {outcome.name!r} does not vary: expected at least 2 distinct values, "
            f"got {outcome.nunique()}."
        )
    for control in controls:
        if control.name == outcome.name:
            raise InputError(f"{outcome.name!r} is the outcome, and cannot be a control too.")
    return outcome, controls


def _approximate_main_topics(doc_topic: np.ndarray) -> np.ndarray:
    """Return normalized squares of `doc_topic`: nearly linear in p(main topic), at no cost."""
    squares = doc_topic**2
    return squares / squares.sum(axis=1, keepdims=True)


def _allow_for_attenuation(coefficient: Coefficient) -> Coefficient:
    """Move the limits of `coefficient` away from 0, by a factor that depends on its reliability r.

        factor = 1 + ATTENUATION_SCALE (1 - r) / r²

    Where words say little about a topic, the fit mixes it with other topics and with noise. That
    shrinks its effect by an amount that the documents do not reveal, and leaves 0 at 0.
    """
    factor = 1 + ATTENUATION_SCALE * (1 - coefficient.reliability) / coefficient.reliability**2
    low, high = coefficient.low, coefficient.high
    return coefficient._replace(low=min(low, low * factor), high=max(high, high * factor))


def _describe_method(context: AnalysisContext, controls: str, n_used: int) -> str:
    sentences = [
        "The outcome is regressed on the posterior probability that the topic is the main one "
        f"(regression calibration), controlling for {controls}.",
        "Standard errors are robust, and the interval allows for a skewed outcome.",
        context.independence_note,
    ]
    if context.parameters.replicates is not None:
        sentences.append("The standard error includes the topics' dependence on the fit's seed.")
    if context.environment.isna().any(axis=None):
        sentences.append("Documents without a group label form one more group.")
    if context.is_training_data:
        sentences.append("The model was fitted on these documents.")
    if n_excluded := len(context.has_words) - n_used:
        sentences.append(
            f"Documents excluded for missing words, outcome or controls: {n_excluded:,}."
        )
    return " ".join(sentences)
