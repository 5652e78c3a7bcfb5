"""Topic coherence: normalized pointwise mutual information (NPMI) of a topic's top words."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from mtm.analysis.diagnostics import compute_npmi
from mtm.analysis.labels import find_top_columns
from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames
from mtm.models.protocols import get_capabilities


def evaluate_coherence(model: Any, splits: Splits) -> Frames:
    """Compute the mean NPMI of the global topics of `model` over `splits.train`."""
    if not get_capabilities(model).has_topics:
        return {}
    value = compute_npmi(model.topic_word(), splits.train.counts).mean()
    row = {"split": "train", "metric": "npmi", "value": value, "reason": "only one word"}
    return {"scores": pd.DataFrame([row])}


def evaluate_gensim_coherence(model: Any, splits: Splits) -> Frames:
    """Compute gensim's `c_npmi` for the global topics of `model` over `splits.train`.

    It is slower than `evaluate_coherence`, and its values are comparable with the paper's.
    """
    if not get_capabilities(model).has_topics:
        return {}
    row: dict[str, Any] = {"split": "train", "metric": "c_npmi"}
    if find_spec("gensim"):
        vocabulary = splits.train.vocabulary
        texts = vocabulary.list_words(splits.train.texts)
        row["value"] = compute_windowed_npmi(model.topic_word(), vocabulary.words, texts).mean()
    else:
        row |= {"value": np.nan, "reason": "gensim is not installed"}
    return {"scores": pd.DataFrame([row])}


# A cell that uses this evaluator is stale when gensim's version changes.
evaluate_gensim_coherence.libraries = ("gensim",)  # type: ignore[attr-defined]


def compute_windowed_npmi(
    topic_word: np.ndarray, words: Sequence[str], texts: list[list[str]], n_words: int = 10
) -> np.ndarray:
    """Return gensim's `c_npmi` for each topic: NPMI over sliding windows of ten tokens.

    gensim drops a word when one of its tokens leaves the window, even if another is still in it.

    Args:
        topic_word: Topics x words.
        words: The word of each column.
        texts: The tokenized reference documents.
        n_words: The number of top words per topic.
    """
    from gensim.corpora import Dictionary  # imported lazily: gensim is slow to import
    from gensim.models import CoherenceModel

    top_words = np.array(words)[find_top_columns(topic_word, n_words)].tolist()
    model = CoherenceModel(
        topics=top_words,
        texts=texts,
        dictionary=Dictionary([words]),
        coherence="c_npmi",
        topn=n_words,  # the default is 20
        processes=1,
    )
    return np.array(model.get_coherence_per_topic())
