"""Regressions on the topics of a fitted model."""

from typing import Any

from mtm.analysis.effects import Effect, estimate_effects
from mtm.analysis.formula_parsing import parse_formula
from mtm.analysis.prevalence_regression import PrevalenceRegression, regress_prevalence
from mtm.errors import InputError
from mtm.models.protocols import get_capabilities


def estimate_effect(
    model: Any,
    corpus: Any,
    outcome: Any,
    topic: int | str,
    controls: Any = (),
    *,
    environment: Any = None,
    cluster: Any = None,
) -> Effect:
    """Estimate the difference in `outcome` between documents with main topic `topic` and the rest.

    The outcome is regressed on the posterior probability that `topic` is the main topic, the
    environment and the controls. Standard errors are heteroskedasticity-robust, and clustered if
    there is a `cluster`.

    Args:
        model: A fitted mixture model, such as `FastMTM`, `MTM` or LDA.
        corpus: A `Corpus` or a count matrix. It need not be the training data.
        outcome: A column name, or one value per document.
        topic: A topic's index, or its name from `name_topics`.
        controls: Column names, or a table. Labels, codes and other values that repeat get one
            indicator per value, and other numbers and dates a spline.
        environment: One label per document, if `corpus` is a count matrix.
        cluster: A column name, or one label per document. Defaults to the corpus's `cluster`, or
            else an evident author column. False for none.
    """
    _check_mixture_model("estimate_effect", model)
    topic_index = model.topic_number(topic)
    context = model.build_analysis_context(corpus, environment, cluster)
    return estimate_effects(context, outcome, [topic_index], controls)[0]


def estimate_prevalence(
    model: Any,
    corpus: Any,
    formula: str,
    *,
    data: Any = None,
    environment: Any = None,
    cluster: Any = None,
) -> PrevalenceRegression:
    """Regress each topic's share of a document on covariates, which need not have been in the fit.

    Proportions are calibrated, and intervals taken over clusters and seeds, as in `prevalence`.
    Documents with a missing covariate are left out.

    Args:
        model: A fitted mixture model, such as `FastMTM`, `MTM` or LDA.
        corpus: A `Corpus` or a count matrix. It need not be the training data.
        formula: Such as `"party * bs(year, df=5) + state"`. It may have columns, arithmetic,
            comparisons and the functions that docs/regression.md lists, and runs no other code.
        data: A DataFrame or a dict of columns that `corpus` lacks, with a value per document.
        environment: One label per document, if `corpus` is a count matrix.
        cluster: A column name, or one label per document. Defaults to the corpus's `cluster`, or
            else an evident author column. False for none.

    Returns:
        `coefficients`, `joint_tests`, and the methods `predict` and `compare_groups`.
    """
    _check_mixture_model("estimate_prevalence", model)
    parse_formula(formula)  # so that a mistake is reported before the inference
    context = model.build_analysis_context(corpus, environment, cluster)
    return regress_prevalence(context, formula, data)


def _check_mixture_model(function_name: str, model: Any) -> None:
    if not get_capabilities(model).supports_analyses:
        raise InputError(
            f"{function_name}() requires a mixture model such as FastMTM, MTM or LDA; "
            f"got {type(model).__name__}."
        )
