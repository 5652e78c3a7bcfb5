"""Evaluators of held-out perplexity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Corpus, Splits
from mtm.evaluation.evaluators import (
    Frames,
    build_score_rows,
    encode_clusters,
    format_environments,
    get_gamma_options,
)
from mtm.evaluation.likelihood import (
    build_likelihood_function,
    compute_perplexity,
    estimate_unigram,
    select_tuning_counts,
    tune_smoothing,
)
from mtm.inference.mixture import score_completion, split_document_tokens
from mtm.models.protocols import get_capabilities


def evaluate_perplexity(model: Any, splits: Splits) -> Frames:
    """Score `model` on each test set of `splits`, without gamma and with each environment's.

    Returns:
        scores: The document-completion perplexity and the whole-document perplexity.
        document_likelihood: Each document's completion log likelihood, for the bootstrap.
    """
    if not get_capabilities(model).has_topics:
        return {}
    scores, documents = [], []
    tuning_counts = select_tuning_counts(splits)
    for gamma, environment in get_gamma_options(model).items():
        likelihood = build_likelihood_function(model, environment, tuning_counts)
        for split, test in splits.tests.items():
            keys = {"split": split, "gamma": gamma}
            if likelihood is None:
                completion = whole_document = np.nan
                reason = "the model has no likelihood"
            else:
                observed, scored = split_document_tokens(test.counts)
                log_likelihood = likelihood(observed, scored, 0.5)
                completion = compute_perplexity(log_likelihood, scored)
                whole_document = compute_perplexity(
                    likelihood(test.counts, test.counts, 1), test.counts
                )
                reason = "too few known words"
                columns = {
                    "id": test.ids,
                    "environment": format_environments(test),
                    "cluster": encode_clusters(test),
                    "tokens": scored.sum(axis=1),
                    "log_likelihood": log_likelihood,
                }
                documents.append(pd.DataFrame(keys | columns))
            values = {"perplexity": completion, "perplexity_whole_document": whole_document}
            scores += build_score_rows(values, **keys, reason=reason)
    frames = {"scores": pd.DataFrame(scores)}
    if documents:
        frames["document_likelihood"] = pd.concat(documents)
    return frames


def evaluate_adaptation(model: Any, splits: Splits, sizes: Sequence[int]) -> Frames:
    """Score `model` in each unseen environment of `splits`, after adapting it to that environment.

    It adapts on the first n documents, for each n in `sizes`. The documents after the largest n
    are scored, so that every size has the same test set.
    """
    capabilities = get_capabilities(model)
    if not capabilities.has_topics:
        return {}
    seen_environments = set(splits.train.environment.to_numpy().ravel())
    alpha = tune_smoothing(model.topic_word(), select_tuning_counts(splits))
    scores = []
    for split, test in splits.tests.items():
        if seen_environments.intersection(test.environment.to_numpy().ravel()):
            continue
        observed, scored = split_document_tokens(test.counts[max(sizes) :])
        for size in sizes:
            row = {
                "value": np.nan,
                "split": split,
                "adapt_documents": size,
                "metric": "adapted_perplexity",
            }
            if not capabilities.is_mixture:
                row["reason"] = "the model is not a mixture"
            elif size and not capabilities.supports_adaptation:
                row["reason"] = "the model cannot adapt"
            elif not scored.nnz:
                row["reason"] = "too few documents"
            else:
                topic_word = _adapt_topics(model, test[:size])
                log_likelihood = score_completion(topic_word, observed, scored, alpha)
                row["value"] = compute_perplexity(log_likelihood, scored)
            scores.append(row)
    return {"scores": pd.DataFrame(scores)}


def evaluate_unigram_baseline(model: Any, splits: Splits) -> Frames:
    """Compute a unigram model's perplexity and the out-of-vocabulary share on each test set.

    These are reference values for the other perplexities. They depend on `splits`, not on `model`.
    """
    log_probability = np.log(estimate_unigram(splits.train.counts))
    scores = []
    for split, test in splits.tests.items():
        _, scored = split_document_tokens(test.counts)
        values = {
            "unigram_perplexity": compute_perplexity(scored @ log_probability, scored),
            "unigram_perplexity_whole_document": compute_perplexity(
                test.counts @ log_probability, test.counts
            ),
            "out_of_vocabulary": _compute_out_of_vocabulary_share(test),
        }
        scores += build_score_rows(values, split=split, reason="too few known words")
    return {"scores": pd.DataFrame(scores)}


def _adapt_topics(model: Any, corpus: Corpus) -> np.ndarray:
    """Return the topics adapted to the environment of `corpus`; the global ones if it is empty."""
    if not len(corpus):
        return model.topic_word()
    return model.adapt(corpus).topic_word(corpus.environment.iloc[0].tolist())


def _compute_out_of_vocabulary_share(corpus: Corpus) -> float:
    n_tokens = corpus.term_counts.counts.sum()
    return 1 - corpus.counts.sum() / n_tokens if n_tokens else np.nan
