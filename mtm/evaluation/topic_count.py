"""Choosing the number of topics: scores on held-out documents, and the rule that compares them."""

import math
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from mtm.analysis.diagnostics import compute_npmi, estimate_stability
from mtm.analysis.labels import compute_exclusivity
from mtm.corpus import Corpus, split
from mtm.errors import InputError, check_integer
from mtm.evaluation.evaluators import format_environments, get_vocabulary
from mtm.evaluation.likelihood import compute_perplexity, estimate_unigram
from mtm.inference.kernels.thread_pool import limit_blas_threads
from mtm.inference.mixture import split_document_tokens
from mtm.models.fast_mtm import FastMTM
from mtm.models.mixture_model import MixtureModel
from mtm.models.protocols import get_capabilities
from mtm.models.topic_estimator import MAX_TOPICS

MAX_TRAINING_DOCUMENTS = 60_000
SCORE_TOLERANCE = 0.02  # relative to the best score
RESULT_COLUMNS = ["n_topics", "perplexity", "npmi", "exclusivity", "stability", "recommended"]
RULE = (
    "A size's score is its gain in held-out log probability per token over word frequencies, "
    f"times its stability. The smallest size within {SCORE_TOLERANCE:.0%} of the best score is "
    "recommended."
)


def select_topic_count(
    corpus: Corpus, topic_counts: Iterable[int], model: Any = None
) -> pd.DataFrame:
    """Fit one model of each size on four fifths of `corpus`, and recommend a size.

    A size's score is log(the perplexity of word frequencies / its perplexity) * its stability: the
    information in its topics that another seed would reproduce. Too few topics lose information,
    and too many lose stability. The smallest size within 2% of the best score is recommended, with
    a warning if a size outside `topic_counts` might be better.

    Args:
        corpus: The documents. At most 60,000 are fitted.
        topic_counts: Two or more numbers of topics. Sizes a factor of two apart are enough.
        model: A topic model whose other settings are used. By default `FastMTM(random_state=0)`.

    Returns:
        One row per size, in ascending order: `n_topics`, the held-out `perplexity`, the topics'
        mean `npmi`, `exclusivity` and `stability` (NaN without a consensus), and `recommended`.
        `attrs["score"]` maps each size to its score, and `attrs["note"]` explains the choice.
    """
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"corpus must be an mtm.Corpus; got {type(corpus).__name__}. Use Corpus.from_frame "
            "for texts, or Corpus.from_counts for a matrix."
        )
    model = FastMTM(random_state=0) if model is None else model
    if not (supports_held_out_scores(model) and "n_topics" in model.get_params()):
        raise InputError(f"model must be a topic model with a likelihood; got {model!r:.60}.")
    sizes = _read_topic_counts(topic_counts)
    train, held_out = split_for_selection(corpus)
    rows = []
    with limit_blas_threads():  # as in a sweep, so that both give the same numbers
        for size in sizes:
            fitted = clone(model).set_params(n_topics=size).fit(train)
            scores = score_held_out(fitted, train, held_out) | score_top_words(fitted, train)
            rows.append({"n_topics": size} | scores)
    table = recommend_topic_count(pd.DataFrame(rows))
    if advice := advise_further_sizes(table):
        warnings.warn(advice, stacklevel=2)
    result = table[RESULT_COLUMNS]
    result.attrs = {
        "score": dict(zip(table.n_topics, table.score, strict=True)),
        "note": " ".join([*describe_recommendation(table), RULE]),
    }
    return result


def recommend_topic_count(scores: pd.DataFrame) -> pd.DataFrame:
    """Return `scores`, sorted by `n_topics`, with each size's `score` and `recommended`.

    `scores` has the results of `score_held_out`. Stability counts only if every size has one.
    """
    table = scores.sort_values("n_topics", ignore_index=True)
    score = np.log(table.unigram_perplexity / table.perplexity).clip(0)
    if table.stability.notna().all():
        score *= table.stability
    is_near_best = score >= (1 - SCORE_TOLERANCE) * score.max()
    return table.assign(score=score, recommended=table.index == is_near_best.idxmax())


def describe_recommendation(table: pd.DataFrame) -> list[str]:
    """Return sentences on the recommended size in `table`, from `recommend_topic_count`."""
    sentences = [f"{table.n_topics[table.recommended].item()} topics are recommended."]
    if table.stability.isna().any():
        sentences.append("Stability requires a consensus fit, so only perplexity was used.")
    return list(filter(None, [*sentences, advise_further_sizes(table)]))


def advise_further_sizes(table: pd.DataFrame) -> str | None:
    """Return a sentence if a size outside `table`, from `recommend_topic_count`, may be better."""
    size = table.n_topics[table.recommended].item()
    if not table.score.any():
        return (
            "No size predicts held-out documents better than word frequencies do: try fewer topics "
            "or more documents."
        )
    if size == table.n_topics.max() and size < MAX_TOPICS:
        return f"{size} is the largest size that was tried: also try {min(2 * size, MAX_TOPICS)}."
    if size == table.n_topics.min() and size > 2:
        return f"{size} is the smallest size that was tried: also try {max(size // 2, 2)}."
    return None


def supports_held_out_scores(model: Any) -> bool:
    """Return True if `model` can be cloned, and has a perplexity."""
    if not isinstance(model, BaseEstimator):
        return False
    capabilities = get_capabilities(model)
    return capabilities.has_topics and capabilities.has_likelihood and capabilities.supports_scoring


def split_for_selection(corpus: Corpus) -> tuple[Corpus, Corpus]:
    """Return the training and held-out parts of `corpus`, thinned to `MAX_TRAINING_DOCUMENTS`."""
    train, held_out = split(corpus)
    if not len(held_out):
        raise InputError("every held-out document is a copy of a training document")
    step = math.ceil(len(train) / MAX_TRAINING_DOCUMENTS)
    return train[::step].with_own_vocabulary(), held_out[::step]


def score_held_out(model: Any, train: Corpus, held_out: Corpus) -> dict[str, float]:
    """Return the inputs of `recommend_topic_count` for `model`, which was fitted on `train`.

    Perplexities are by completion of `held_out`, with each document's own environment.
    """
    held_out = held_out.with_vocabulary(train.vocabulary)
    with warnings.catch_warnings(action="ignore"):  # a group may be absent from the training part
        perplexity = np.exp(-model.score(held_out))
    stability = np.nan
    if isinstance(model, MixtureModel):
        stability = estimate_stability(model.get_topic_parameters()).mean()
    by_environment = bool(get_capabilities(model).environments)
    return {
        "perplexity": perplexity,
        "unigram_perplexity": _compute_unigram_perplexity(train, held_out, by_environment),
        "stability": stability,
    }


def score_top_words(model: Any, train: Corpus) -> dict[str, float]:
    """Return the mean `npmi` over `train`, and `exclusivity`, of the topics of `model`."""
    topic_word = model.topic_word()
    counts = train.with_vocabulary(get_vocabulary(model, train)).counts
    return {
        "npmi": compute_npmi(topic_word, counts).mean(),
        "exclusivity": compute_exclusivity(topic_word).mean(),
    }


def _read_topic_counts(topic_counts: Any) -> list[int]:
    sizes = list(topic_counts) if pd.api.types.is_list_like(topic_counts) else [topic_counts]
    for size in sizes:
        check_integer("Each of topic_counts", size, maximum=MAX_TOPICS)
    if len(set(sizes)) < 2:
        raise InputError(
            f"topic_counts must have at least 2 different sizes, such as [10, 20, 40]; got {sizes}."
        )
    return sorted(set(map(int, sizes)))


def _compute_unigram_perplexity(train: Corpus, held_out: Corpus, by_environment: bool) -> float:
    """Score the tokens of `held_out` that `model.score` does, by word frequencies in `train`.

    With `by_environment`, each group has its own frequencies, so that its style does not count as
    information in the topics. They are smoothed towards the corpus's, by one token per word.
    """
    _, scored = split_document_tokens(held_out.counts)
    train_groups, held_out_groups = (
        format_environments(part) if by_environment else np.zeros(len(part))
        for part in (train, held_out)
    )
    prior_counts, log_likelihood = len(train.vocabulary) * estimate_unigram(train.counts), []
    train_rows = pd.Series(train_groups).groupby(train_groups).indices
    for group, rows in pd.Series(held_out_groups).groupby(held_out_groups).indices.items():
        counts = prior_counts + train.counts[train_rows.get(group, [])].sum(axis=0)
        log_likelihood.append(scored[rows].sum(axis=0) @ np.log(counts / counts.sum()))
    return compute_perplexity(np.array(log_likelihood), scored)
