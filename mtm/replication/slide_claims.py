"""The findings of Eisenstein's slides. Their numbers continue from the paper's."""

from collections.abc import Iterator, Sequence
from functools import partial

from mtm.replication.claims import Comparison, Finding, convert_to_percent
from mtm.replication.evidence import Outcomes, Perplexities, Scores
from mtm.replication.sentences import HIGHER_OR_LOWER, Phrase, build_difference_phrase

PERCENTAGE_POINTS = "points"
NON_INFERIORITY_MARGIN = -2  # percentage points of accuracy, for a claim of "as well as"


def _compare_accuracy(
    model: str, baselines: Sequence[str], margin: float, outcomes: Outcomes
) -> Iterator[Comparison]:
    for baseline in filter(outcomes.has_model, baselines):
        gain = 100 * (outcomes.compute_mean(model) - outcomes.compute_mean(baseline))
        name = f"accuracy of {model} less {baseline}'s"
        phrase = build_difference_phrase(model, baseline, "in accuracy")
        yield Comparison(name, phrase, gain, margin, unit=PERCENTAGE_POINTS)


def _compare_distance(
    model: str, baselines: Sequence[str], outcomes: Outcomes
) -> Iterator[Comparison]:
    for baseline in filter(outcomes.has_model, baselines):
        gain = outcomes.compute_mean(baseline) - outcomes.compute_mean(model)
        name = f"mean error of {baseline} less {model}'s"
        phrase = build_difference_phrase(model, baseline, "in distance")
        yield Comparison(name, phrase, gain, margin=0, unit="km")


def _compare_sparsity(scores: Scores) -> Iterator[Comparison]:
    """Compare the share of non-zeros between the smallest and the largest swept value."""
    for model, key, is_sparser_when_larger in [
        ("sage_classifier", "data.n_train", False),
        ("sage", "n_topics", True),
    ]:
        rows = scores.frame[(scores.frame.model == model) & (scores.frame.metric == "non_zero")]
        values = sorted(
            filter(str.isdigit, set(rows.get(key, []))), key=int, reverse=is_sparser_when_larger
        )
        if len(values) > 1:
            sparser = scores.select_values(model, "non_zero", **{key: values[0]})
            denser = scores.select_values(model, "non_zero", **{key: values[-1]})
            name = f"non-zeros at {key}={values[-1]} less those at {values[0]}"
            prefix = f"The share of non-zeros at {key}={values[0]} is"
            phrase = Phrase(prefix, f"than at {values[-1]}", ("lower", "higher"))
            yield Comparison(
                name, phrase, 100 * (denser - sparser), margin=0, unit=PERCENTAGE_POINTS
            )


def _compare_topic_perplexity(perplexities: Perplexities) -> Iterator[Comparison]:
    """Without labels, `fast_mtm` is LDA fitted by the sampler that `sage` uses."""
    for baseline in filter(perplexities.has_model, ("lda", "fast_mtm")):
        excess = convert_to_percent(
            perplexities.compute_log_perplexity(baseline, "test")
            - perplexities.compute_log_perplexity("sage", "test")
        )
        phrase = build_difference_phrase("sage", baseline, "on the test documents")
        yield Comparison(f"{baseline} over sage", phrase, excess, margin=1)


def _compare_rare_word_variation(scores: Scores) -> Iterator[Comparison]:
    if scores.has_model("lda"):
        lda = scores.select_values("lda", "variation", decile=1)
        sage = scores.select_values("sage", "variation", decile=1)
        name = "the rarest tenth's share in lda less that in sage"
        prefix = "The rarest words' share of the variation is"
        phrase = Phrase(prefix, "in LDA than in SAGE", HIGHER_OR_LOWER)
        yield Comparison(name, phrase, 100 * (lda - sage), margin=0, unit=PERCENTAGE_POINTS)


def _build_accuracy_finding(
    statement: str, model: str, baselines: Sequence[str], margin: float = 0
) -> Finding:
    return Finding(statement, Outcomes, partial(_compare_accuracy, model, baselines, margin), model)


def _build_distance_finding(statement: str, model: str, baselines: Sequence[str]) -> Finding:
    return Finding(statement, Outcomes, partial(_compare_distance, model, baselines), model)


SLIDE_FINDINGS = {
    6: _build_accuracy_finding(
        "SAGE classifies better than naive Bayes", "sage_classifier", ["naive_bayes"]
    ),
    7: Finding(
        "SAGE gets sparser with less data, and with more topics",
        Scores,
        _compare_sparsity,
        required_model=None,
        compared_settings=("data.n_train", "n_topics"),
    ),
    8: Finding(
        "SAGE's topics predict better than LDA's", Perplexities, _compare_topic_perplexity, "sage"
    ),
    9: Finding(
        "LDA varies more than SAGE in the rarest words",
        Scores,
        _compare_rare_word_variation,
        "sage",
    ),
    10: _build_accuracy_finding(
        "Added facets predict labels as well as a switch or an SVM",
        "sage",
        ["switching", "svm"],
        margin=NON_INFERIORITY_MARGIN,
    ),
    11: _build_accuracy_finding(
        "Naive Bayes predicts perspective better than an SVM", "naive_bayes", ["svm"]
    ),
    12: _build_distance_finding(
        "SAGE places authors better than the mixtures and text regression",
        "geo_sage_topics",
        ["geo_mixture_topics", "geo_mixture", "text_regression"],
    ),
    13: _build_distance_finding(
        "Topics help the geographic mixture", "geo_mixture_topics", ["geo_mixture"]
    ),
}
