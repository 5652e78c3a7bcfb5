"""Estimates and their intervals as sentences, for readers who know no table's labels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# Any other model, such as a user's own, keeps the name of its config.
MODEL_TITLES = {
    "mtm": "MTM",
    "hmtm": "hMTM",
    "nmtm": "nMTM",
    "vtm": "VTM",
    "fast_mtm": "FastMTM",
    "lda": "LDA",
    "prodlda": "ProdLDA",
    "scholar": "SCHOLAR",
    "bertopic": "BERTopic",
    "sage": "SAGE",
    "svm": "SVM",
    "naive_bayes": "Naive Bayes",
}
PRECISE_INTERVAL_WIDTH = 0.1  # one decimal could show the limits of a narrower interval as equal
BETTER_OR_WORSE = ("better", "worse")
HIGHER_OR_LOWER = ("higher", "lower")


@dataclass(frozen=True)
class Phrase:
    """The words around an estimate, as in "MTM is | 0.7% better | than VTM on unseen tweets".

    Attributes:
        directions: The words that follow a positive and a negative amount.
    """

    prefix: str
    suffix: str
    directions: tuple[str, str] = BETTER_OR_WORSE

    def format_estimate(self, estimate: float, low: float, high: float, unit: str) -> str:
        """Return a clause with `estimate` and its 95% limits `low` and `high`, all in `unit`.

        The limits are omitted if they are NaN. They change sign with the direction word, so that
        they always enclose the amount that the clause states.
        """
        if not math.isfinite(estimate):
            return f'No estimate for "{self.prefix} {self.directions[0]} {self.suffix}"'
        is_precise = high - low < PRECISE_INTERVAL_WIDTH
        clause = f"{self.prefix} {self.format_amount(estimate, unit, is_precise)} {self.suffix}"
        if math.isnan(low):
            return clause
        if estimate < 0:
            low, high = -high, -low
        limits = (format_number(limit, unit, is_precise) for limit in (low, high))
        return f"{clause}; 95% interval {' to '.join(limits)}"

    def format_amount(self, value: float, unit: str, is_precise: bool = False) -> str:
        """Return `format_number(abs(value), unit, is_precise)`, followed by its direction."""
        direction = self.directions[1 if value < 0 else 0]
        return f"{format_number(abs(value), unit, is_precise)} {direction}"


def build_difference_phrase(model: str, other_model: str, context: str = "") -> Phrase:
    """Return the phrase for how much better `model` is than `other_model`, ending in `context`."""
    suffix = f"than {format_model(other_model)} {context}".rstrip()
    return Phrase(f"{format_model(model)} is", suffix)


def format_model(model: str) -> str:
    """Return the usual spelling of the config name `model`."""
    return MODEL_TITLES.get(model, model)


def format_number(value: float, unit: str, is_precise: bool = False) -> str:
    """Return `value` and its `unit`, with three decimals if `is_precise` or there is no unit."""
    number = f"{value:z,.{3 if is_precise or not unit else 1}f}"
    return f"{number}%" if unit == "%" else f"{number} {unit}".rstrip()


def format_settings(settings: Mapping[str, str]) -> str:
    """Return the non-empty `settings` as they are typed, such as "n_topics=10, epochs=5"."""
    return ", ".join(f"{key}={value}" for key, value in settings.items() if value)


def format_test_sets(environments: Sequence[str], is_seen: bool) -> str:
    """Return a name for the test sets of `environments`. If `is_seen`, those were in training."""
    kind = "seen" if is_seen else "unseen"
    return f"{kind} {environments[0]}" if len(environments) == 1 else f"the {kind} environments"
