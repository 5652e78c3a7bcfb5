"""Finding the documents that a model cannot read, such as those in another language."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtr

from mtm.corpus import Corpus
from mtm.errors import InputError

NO_TEXT = "no text"
NO_KNOWN_WORD = "no word of the vocabulary"
MOSTLY_UNKNOWN = "most words outside the vocabulary"
SIGNIFICANCE_LEVEL = 0.05
# Below this coverage, a training document's unknown words are attributed to pruning.
MIN_UNPRUNED_COVERAGE = 0.9
# Under Zipf's law, the pruned words have about this many times V x the smallest count as tokens.
ZIPF_TAIL_FACTOR = 5


class UnreadableWarning(UserWarning):
    """An array of proportions has rows that are not meaningful."""


def find_mostly_unknown_rows(model: Any, corpus: Corpus) -> np.ndarray:
    """Return True for each document of `corpus` that has known words, but too few for `model`.

    Most of such a document's tokens are unknown, and its share of known distinct words is
    significantly below c² / 2, where c is the share of the training tokens in the vocabulary.
    The binomial test spares short texts with rare words, and c spares a small vocabulary.
    `corpus` must have the model's vocabulary.
    """
    known, total = corpus.counts, corpus.term_counts.counts
    word_counts = known.sum(axis=0)
    training_word_counts = getattr(model, "word_counts_", word_counts)
    coverage = getattr(model, "token_coverage_", None) or _estimate_coverage(training_word_counts)
    if coverage < MIN_UNPRUNED_COVERAGE and np.array_equal(word_counts, training_word_counts):
        return np.zeros(len(corpus), dtype=bool)
    known_word_counts = np.diff(known.indptr)
    p_values = bdtr(known_word_counts, np.diff(total.indptr), coverage**2 / 2)
    is_mostly_unknown = 2 * known.sum(axis=1) < total.sum(axis=1)
    return (known_word_counts > 0) & is_mostly_unknown & (p_values < SIGNIFICANCE_LEVEL)


def explain_unreadable_rows(
    model: Any, counts: sparse.csr_array, corpus: Corpus | None
) -> pd.Series:
    """Return the reason why `model` cannot read each document, or NaN if it can.

    `counts` are in the model's vocabulary, as is `corpus`, which is None for a count matrix.
    """
    is_empty = np.diff(counts.indptr) == 0
    reasons = pd.Series(NO_KNOWN_WORD, range(len(is_empty)), "str").where(is_empty)
    if corpus is not None:
        empty_rows = np.flatnonzero(is_empty)
        reasons.iloc[empty_rows[[not text.strip() for text in corpus[empty_rows].texts]]] = NO_TEXT
        reasons[find_mostly_unknown_rows(model, corpus)] = MOSTLY_UNKNOWN
    return reasons


def warn_of_unreadable_rows(model: Any, X: Any) -> None:
    """Warn if `X` is a corpus with documents whose words are mostly unknown to `model`."""
    if isinstance(X, Corpus) and (row_count := find_mostly_unknown_rows(model, X).sum()):
        warnings.warn(
            f"{row_count:,} of {len(X):,} documents have {MOSTLY_UNKNOWN}, so their proportions "
            "are not meaningful. label_documents() gives them no topics and a reason.",
            UnreadableWarning,
            stacklevel=4,  # above scikit-learn's wrapper of transform
        )


def check_any_readable(reasons: pd.Series) -> None:
    """Raise `InputError` if every document has one of the `reasons` for being unreadable."""
    if reasons.notna().all():
        causes = ", ".join(f"{n:,} with {reason}" for reason, n in reasons.value_counts().items())
        raise InputError(
            f"The model can read no document: {causes}. Check the text column, and that the texts "
            "have the language and the subject of the model's training data."
        )


def build_proportion_table(reasons: pd.Series, doc_topic: np.ndarray) -> pd.DataFrame:
    """Return each document's `main_topic`, its proportions `topic_0` and on, and `reason`.

    `doc_topic` has a row for each document whose entry in `reasons` is NaN.
    """
    table = pd.DataFrame(doc_topic, reasons.index[reasons.isna()]).add_prefix("topic_")
    table.insert(0, "main_topic", pd.array(doc_topic.argmax(axis=1), "Int64"))
    return table.reindex(reasons.index).assign(reason=reasons)


def _estimate_coverage(word_counts: np.ndarray) -> float:
    """Estimate `token_coverage_` for a model that does not store it."""
    token_count = int(word_counts.sum())
    pruned_count = ZIPF_TAIL_FACTOR * len(word_counts) * max(int(word_counts.min()), 1)
    return token_count / (token_count + pruned_count)
