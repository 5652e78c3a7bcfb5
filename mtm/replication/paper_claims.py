"""The five findings of the paper's section 5.

All are about the paper's model, `mtm`. Perplexity is measured by document completion.
"""

from collections.abc import Iterator
from itertools import permutations

import pandas as pd

from mtm.replication.claims import Comparison, Finding, convert_to_percent
from mtm.replication.evidence import Effects, Perplexities
from mtm.replication.sentences import (
    HIGHER_OR_LOWER,
    Phrase,
    build_difference_phrase,
    format_test_sets,
)

MODEL = "mtm"
BASELINES = ("vtm", "lda", "prodlda", "scholar", "bertopic")


def _compare_environments(perplexities: Perplexities) -> Iterator[Comparison]:
    """The margin is just above the 17% of the MTM in the paper's Table 13."""
    for variant, use_gamma in [("global topics", False), ("own gamma", True)]:
        by_split = [
            perplexities.compute_log_perplexity(
                MODEL, split, perplexities.select_gamma(split, use_gamma)
            )
            for split in perplexities.splits
        ]
        by_resample = pd.concat(by_split).groupby(level=0)
        spread = convert_to_percent(by_resample.max() - by_resample.min())
        name = f"highest over lowest perplexity, {variant}"
        suffix = "than the best" + (", with gamma" if use_gamma else "")
        phrase = Phrase("The worst is", suffix, HIGHER_OR_LOWER)
        yield Comparison(name, phrase, spread, margin=20, is_at_most=True)


def _compare_wrong_gamma(perplexities: Perplexities) -> Iterator[Comparison]:
    """The margin is the increase in the paper's Table 12."""
    increases = [
        perplexities.compute_log_perplexity(MODEL, split, gamma)
        - perplexities.compute_log_perplexity(MODEL, split)
        for split, gamma in permutations(perplexities.seen_splits, 2)
    ]
    if increases:
        increase = convert_to_percent(sum(increases) / len(increases))
        phrase = Phrase("The wrong gamma is", "than no gamma", ("worse", "better"))
        yield Comparison("wrong gamma over none", phrase, increase, margin=2)


def _compare_baselines(perplexities: Perplexities) -> Iterator[Comparison]:
    """Compare without gamma, as the paper does. If the baseline has a gamma, both use theirs."""
    split_groups = {"seen": perplexities.seen_splits, "unseen": perplexities.unseen_splits}
    for baseline in filter(perplexities.has_model, BASELINES):
        for group, splits in split_groups.items():
            if splits:
                use_gamma = group == "seen" and perplexities.has_gamma(baseline)
                name = f"{baseline} over {MODEL}, {group}" + (", own gamma" if use_gamma else "")
                excess = _compute_excess_perplexity(perplexities, baseline, splits, use_gamma)
                context = f"on {format_test_sets(splits, group == 'seen')}"
                context += " with their own gamma" if use_gamma else ""
                phrase = build_difference_phrase(MODEL, baseline, context)
                yield Comparison(name, phrase, excess, margin=1)


def _compare_normal_prior(perplexities: Perplexities) -> Iterator[Comparison]:
    if perplexities.has_model("nmtm"):
        excess = _compute_excess_perplexity(
            perplexities, "nmtm", perplexities.splits, use_gamma=False
        )
        phrase = build_difference_phrase(MODEL, "nmtm", "over all environments")
        yield Comparison(f"nmtm over {MODEL}", phrase, excess, margin=1)


def _compare_effect_errors(effects: Effects) -> Iterator[Comparison]:
    """The first margin is the standard error in the paper's Table 7."""
    errors = {theme: effects.compute_error(MODEL, theme) for theme in effects.themes}
    for theme, error in errors.items():
        name = f"error of {MODEL}, {theme}"
        phrase = Phrase(f"The estimate for {theme} is", "from the true effect", ("away", "away"))
        yield Comparison(name, phrase, error, margin=0.03, is_at_most=True, unit="")
    for baseline in filter(effects.has_model, BASELINES):
        differences = [
            effects.compute_error(baseline, theme) - error for theme, error in errors.items()
        ]
        name = f"error of {baseline} less {MODEL}'s"
        phrase = build_difference_phrase(MODEL, baseline, "in effect error")
        yield Comparison(name, phrase, sum(differences) / len(differences), margin=0.01, unit="")


def _compute_excess_perplexity(
    perplexities: Perplexities, other_model: str, splits: list[str], use_gamma: bool
) -> pd.DataFrame:
    """Return by how many percent `other_model` exceeds MTM, in the geometric mean over `splits`."""
    differences = []
    for split in splits:
        gamma = perplexities.select_gamma(split, use_gamma)
        differences.append(
            perplexities.compute_log_perplexity(other_model, split, gamma)
            - perplexities.compute_log_perplexity(MODEL, split, gamma)
        )
    return convert_to_percent(sum(differences) / len(differences))


PAPER_FINDINGS = {
    1: Finding(
        "MTM's perplexity is stable across environments", Perplexities, _compare_environments, MODEL
    ),
    2: Finding(
        "Another environment's gamma makes it worse", Perplexities, _compare_wrong_gamma, MODEL
    ),
    3: Finding(
        "MTM beats the baselines, in and out of distribution",
        Perplexities,
        _compare_baselines,
        MODEL,
    ),
    4: Finding(
        "A prior that is not sparse makes it worse", Perplexities, _compare_normal_prior, MODEL
    ),
    5: Finding("MTM's topics give accurate causal effects", Effects, _compare_effect_errors, MODEL),
}
