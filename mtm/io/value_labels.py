"""Resolving labelled codes, as Stata, SPSS and haven store them, to labels or to numbers."""

import re
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_NON_RESPONSE_LABEL = re.compile(
    r"(?i)\b(missing|refus|(don.?t|do not|does not|doesn.t) (know|apply)|no (answer|response)"
    r"|not (applicable|asked|ascertained|stated|answered)|inapplicable|prefer not|skipped"
    r"|(dk|na|n/a|iap)\b|keine angabe|wei(ß|ss) nicht|ne sait pas|no (sabe|contesta))"
)
_NON_RESPONSE_CODE = re.compile(r"9+[6-9]|77+|88+")


def resolve_value_labels(codes: pa.Array, labels: Mapping[Any, str]) -> pa.Array:
    """Return `codes` as strings if they are categories, or else as numbers.

    Among numbers, a code that is labelled as a non-response, such as -9 "Refused", becomes null.

    Args:
        codes: Numbers or strings.
        labels: The label of each code. Codes may lack a label, or share one.
    """
    if not labels:
        return codes
    # Survey tools label the inner points of a scale with their own numbers.
    labels = {
        code: label
        for code, label in labels.items()
        if label.strip() not in ("", str(code).removesuffix(".0"))
    }
    used_codes = pc.unique(codes).drop_null()
    unlabelled = [code for code in used_codes.to_pylist() if code not in labels]
    if unlabelled and not isinstance(unlabelled[0], str):
        labels = {code: label for code, label in labels.items() if not isinstance(code, str)}
        missing_codes = {code for code in labels if _is_non_response(code, labels, unlabelled)}
        if not _are_categories(labels.keys() - missing_codes, unlabelled):
            is_missing = pc.is_in(codes.cast(pa.float64()), pa.array(missing_codes, pa.float64()))
            return pc.if_else(is_missing, None, codes)
    digits = used_codes.cast(pa.string()).to_pylist()
    strings = [labels.get(code, s) for code, s in zip(used_codes.to_pylist(), digits, strict=True)]
    return pa.array(strings, pa.string()).take(pc.index_in(codes, used_codes))


def _is_non_response(code: float, labels: Mapping[Any, str], unlabelled: list[float]) -> bool:
    if _NON_RESPONSE_LABEL.search(labels[code]):
        return True
    if code < 0:  # unless it is one end of a symmetric scale
        return min(unlabelled) >= 0 and -code not in labels
    return code > 2 * max(unlabelled) and bool(_NON_RESPONSE_CODE.fullmatch(f"{code:.0f}"))


def _are_categories(labelled: set[float], unlabelled: list[float]) -> bool:
    """Return True if most codes have labels, and the others are not points between those."""
    return len(labelled) > len(unlabelled) and not any(
        min(labelled) < code < max(labelled) for code in unlabelled
    )
