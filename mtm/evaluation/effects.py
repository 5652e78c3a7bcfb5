"""A topic's effect on an outcome, in the paper's keyword design (section 6.2)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from mtm.corpus import Splits, Vocabulary
from mtm.corpus.documents import get_texts
from mtm.evaluation.evaluators import Frames, build_score_rows, encode_clusters, format_environments
from mtm.evaluation.words import find_matching_topics
from mtm.models.protocols import get_capabilities

TRUE_EFFECT = 0.2
MIN_KEYWORDS = 2  # a document matches a theme if it has this many of its distinct keywords


def evaluate_keyword_effects(
    model: Any,
    splits: Splits,
    keywords: Mapping[str, Sequence[str]],
    n_documents: int = 700,
    n_draws: int = 1000,
) -> Frames:
    """Estimate a simulated effect of each theme from the topic that matches the theme.

    The outcome is Bernoulli(0.5), plus `TRUE_EFFECT` if the document matches the theme. A document
    is treated if the theme's topic is its main topic. The documents and outcomes have a fixed
    seed, so they are the same for every model.

    Args:
        model: A fitted model.
        splits: The documents to sample from.
        keywords: The keywords of each theme.
        n_documents: The maximum sample size for each theme, and for documents that match none.
        n_draws: The number of simulated outcome vectors.

    Returns:
        scores: Summaries over the draws, with the theme as `split`.
        regressions: The regression of each draw.
        effect_documents: Each document's treatment and expected outcome, for the bootstrap.
    """
    if not get_capabilities(model).has_topics:
        return {}
    rng = np.random.default_rng(0)
    frame, matches_theme = sample_keyword_documents(splits, keywords, n_documents, rng)
    sample = splits.train.with_documents(frame)
    doc_topic, words = model.transform(sample), np.array(sample.vocabulary.words)
    environment = format_environments(sample)
    scores, regressions, documents = [], [], []
    for theme, theme_keywords in keywords.items():
        topics = find_matching_topics(model.topic_word(), words, theme_keywords)
        treated = is_main_topic(doc_topic, topics)
        expected_outcome = 0.5 + TRUE_EFFECT * matches_theme[theme].to_numpy()
        outcomes = expected_outcome + rng.choice([-0.5, 0.5], (n_draws, len(sample)))
        fits = regress_outcomes(outcomes, treated, environment)
        values = {
            "effect": fits.estimate.mean(),
            "effect_se": fits.se.mean(),
            "effect_p": fits.p.median(),
            "effect_significant": (fits.p < 0.05).mean(),
            "keyword_documents": matches_theme[theme].sum(),
            "treated_documents": treated.sum(),
        }
        reason = "no document's main topic has a keyword"
        scores += build_score_rows(values, split=theme, reason=reason)
        regressions.append(fits.rename_axis("draw").reset_index().assign(split=theme))
        columns = {
            "split": theme,
            "id": sample.ids,
            "cluster": encode_clusters(sample),
            "effect": TRUE_EFFECT,
            "environment": environment,
            "treated": treated,
            "expected_outcome": expected_outcome,
        }
        documents.append(pd.DataFrame(columns))
    return {
        "scores": pd.DataFrame(scores),
        "regressions": pd.concat(regressions),
        "effect_documents": pd.concat(documents),
    }


def sample_keyword_documents(
    splits: Splits, keywords: Mapping[str, Sequence[str]], size: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sample up to `size` documents that match each theme, and up to `size` that match none.

    `keywords` has each theme's keywords. `rng` shuffles the training and test documents of
    `splits`, which are sampled without duplicate texts.

    Returns:
        The documents, and a boolean table of documents x themes that marks the matches.
    """
    columns, tokenizer = splits.train.columns, splits.train.vocabulary.tokenizer
    pool = pd.concat(corpus.frame for corpus in [splits.train, *splits.tests.values()])
    pool = pool.dropna(subset=list(columns.environment)).drop_duplicates(columns.text)
    pool = pool.iloc[rng.permutation(len(pool))].reset_index(drop=True)
    words = tuple(dict.fromkeys(word for group in keywords.values() for word in group))
    occurs = Vocabulary(words, tokenizer).count(get_texts(pool, columns)) > 0
    matches_theme = pd.DataFrame(
        {
            theme: occurs @ np.isin(words, theme_keywords).astype(int) >= MIN_KEYWORDS
            for theme, theme_keywords in keywords.items()
        }
    )
    matches_none = ~matches_theme.any(axis=1).to_numpy()
    is_sampled = np.zeros(len(pool), dtype=bool)
    for is_in_stratum in [*matches_theme.to_numpy().T, matches_none]:
        is_sampled[np.flatnonzero(is_in_stratum & ~is_sampled)[:size]] = True
    return pool[is_sampled], matches_theme[is_sampled]


def regress_outcomes(outcomes: np.ndarray, treated: np.ndarray, environment: Any) -> pd.DataFrame:
    """Regress each row of `outcomes` on `treated` by OLS, with an intercept per `environment`.

    Returns:
        For each row, the coefficient of `treated`: `estimate`, `se`, `p`, and the 95% interval
        from `low` to `high`. The table is empty if `treated` varies within no environment.
    """
    design = np.column_stack([treated, pd.get_dummies(np.asarray(environment))]).astype(float)
    rows = []
    if np.linalg.matrix_rank(design) == design.shape[1]:
        for outcome in outcomes:
            fit = OLS(outcome, design).fit()
            rows.append((fit.params[0], fit.bse[0], fit.pvalues[0], *fit.conf_int()[0]))
    return pd.DataFrame(rows, columns=["estimate", "se", "p", "low", "high"], dtype=float)


def is_main_topic(doc_topic: np.ndarray, topics: Any) -> np.ndarray:
    """Return, for each row of `doc_topic`, whether the sum of `topics` exceeds every other one."""
    largest_other = np.delete(doc_topic, topics, axis=1).max(axis=1, initial=0)
    return doc_topic[:, topics].sum(axis=1) > largest_other
