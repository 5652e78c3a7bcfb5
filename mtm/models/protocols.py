"""The capabilities that a model can have. Evaluators and studies query them only here."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from mtm.analysis.context import AnalysisContext
from mtm.corpus import Vocabulary


@runtime_checkable
class HasTopics(Protocol):
    """A topic model: word distributions, and each document's proportions of them."""

    def topic_word(self, environment: Any = None) -> np.ndarray: ...

    def transform(self, X: Any) -> np.ndarray: ...


@runtime_checkable
class SupportsAnalyses(Protocol):
    """A mixture of topics that supports wording, prevalence and effects."""

    def build_analysis_context(
        self, X: Any, environment: Any = None, cluster: Any = None
    ) -> AnalysisContext: ...


@runtime_checkable
class SupportsAdaptation(Protocol):
    """A model that can learn a new environment after its fit."""

    def adapt(self, X: Any) -> Self: ...


@runtime_checkable
class SupportsScoring(Protocol):
    """A model that scores held-out documents. Higher is better."""

    def score(self, X: Any) -> float: ...


@runtime_checkable
class ReportsHyperparameters(Protocol):
    """A model that learns hyperparameters. Each has the dotted path of its setting, if any."""

    def get_learned_hyperparameters(self) -> dict[str, float]: ...


@runtime_checkable
class PredictsLocations(Protocol):
    """A model that predicts coordinates, and reports each prediction's error in km."""

    def errors(self, X: Any) -> np.ndarray: ...


@dataclass(frozen=True)
class Capabilities:
    """What a fitted model supports.

    Attributes:
        is_mixture: A document's word distribution is its proportions times `topic_word`.
        has_likelihood: The model has a perplexity: from `log_likelihood` if that is set, and
            otherwise from the mixture.
        has_encoder_likelihood: The model has MTM's `compute_encoder_log_likelihood`.
        has_deviations: The model has `gamma_`, with one slice for each of `environments`.
        has_sparse_deviations: The model has `eta_`, SAGE's deviations with exact zeros.
        has_keywords: `keywords(n_words)` ranks the words of each label or region.
        has_regions: `regions(n_words)` describes latent geographic regions.
        log_likelihood: The model's own function of (observed, scored, observed_share, environment).
        environments: The labels that `topic_word` accepts.
        vocabulary: The vocabulary that the model stores, if any.
    """

    has_topics: bool
    is_mixture: bool
    has_likelihood: bool
    has_encoder_likelihood: bool
    has_deviations: bool
    has_sparse_deviations: bool
    has_keywords: bool
    has_regions: bool
    supports_analyses: bool
    supports_adaptation: bool
    supports_scoring: bool
    predicts_labels: bool
    predicts_locations: bool
    log_likelihood: Callable[..., np.ndarray] | None
    environments: list[Hashable]
    vocabulary: Vocabulary | None


def get_capabilities(model: Any) -> Capabilities:
    """Return the capabilities of a fitted `model`: built in, or duck-typed as in docs/extending.md.

    A duck-typed topic model is a mixture unless it has a `log_likelihood` attribute.
    """
    has_topics = isinstance(model, HasTopics)
    overrides_likelihood = hasattr(model, "log_likelihood")
    supports_analyses = isinstance(model, SupportsAnalyses)
    log_likelihood = getattr(model, "log_likelihood", None)
    environments = list(getattr(model, "environments_", []))
    is_unlabelled_topic_model = has_topics and not environments
    return Capabilities(
        has_topics=has_topics,
        is_mixture=supports_analyses or (has_topics and not overrides_likelihood),
        has_likelihood=log_likelihood is not None if overrides_likelihood else has_topics,
        has_encoder_likelihood=hasattr(model, "compute_encoder_log_likelihood"),
        has_deviations=hasattr(model, "gamma_"),
        has_sparse_deviations=hasattr(model, "eta_"),
        has_keywords=hasattr(model, "keywords") and not is_unlabelled_topic_model,
        has_regions=hasattr(model, "regions"),
        supports_analyses=supports_analyses,
        supports_adaptation=isinstance(model, SupportsAdaptation),
        supports_scoring=isinstance(model, SupportsScoring),
        predicts_labels=hasattr(model, "predict") and hasattr(model, "classes_"),
        predicts_locations=isinstance(model, PredictsLocations),
        log_likelihood=log_likelihood,
        environments=environments,
        vocabulary=getattr(model, "vocabulary_", None),
    )
