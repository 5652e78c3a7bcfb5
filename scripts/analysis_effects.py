"""Effects under skewed outcomes, numeric controls and short documents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from corpora import build_tiny_table, load_partisan_tweets

import mtm
from mtm.analysis.context import AnalysisContext
from mtm.analysis.effects import estimate_effects
from mtm.analysis.intervals import compute_q_values
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

N_TWEETS = 5000
N_OUTCOME_DRAWS = 10
SHORT_SETTINGS: dict[str, dict[str, Any]] = {
    "4,000 of 7 words": {"length": 7},
    "The same, unequal shares": {"length": 7, "imbalance": 0.7},
    "16,000 of 7 words": {"length": 7, "n_documents": 16_000},
}
TINY_SHORT_SETTINGS = {"600 of 7 words": {"length": 7, "n_documents": 600, "n_topics": 3}}


def run_benchmark(seeds: range, tiny: bool) -> None:
    """Print the mean of each measure over `seeds`, on tweets or, if `tiny`, on planted texts."""
    if tiny:
        table = build_tiny_table().rename(columns={"environment": "party"})
        table = table.assign(senator=table.index % 30)
    else:
        table = load_partisan_tweets()
    outcomes: list[dict[str, Any]] = []
    controls: list[dict[str, Any]] = []
    short: list[dict[str, Any]] = []
    for seed in seeds:
        sample = table.sample(min(N_TWEETS, len(table)), random_state=seed, ignore_index=True)
        corpus, rng = (
            mtm.Corpus.from_frame(sample, environment="party"),
            np.random.default_rng(seed),
        )
        model = mtm.FastMTM(3 if tiny else 20, random_state=seed).fit(corpus)
        independent = model.build_analysis_context(corpus, cluster=False)
        clustered = model.build_analysis_context(corpus, cluster="senator")
        authors = pd.factorize(sample.senator)[0]
        outcomes += measure_null_outcomes(independent, None, rng)
        outcomes += measure_null_outcomes(clustered, authors, rng)
        controls += measure_numeric_controls(independent, rng)
        for name, settings in (TINY_SHORT_SETTINGS if tiny else SHORT_SETTINGS).items():
            short.append({"input": name, **measure_short_documents(settings, seed)})
    for rows in (outcomes, controls, short):
        print(pd.DataFrame(rows).groupby("input", sort=False).mean().round(3).to_string())


def measure_null_outcomes(
    context: AnalysisContext, authors: np.ndarray | None, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Count the effects on outcomes from `rng` that ignore the text, but depend on `authors`."""
    n_documents, topics = len(context.has_words), range(context.doc_topic.shape[1])
    for _ in range(N_OUTCOME_DRAWS):
        level = 0 if authors is None else rng.normal(size=authors.max() + 1)[authors]
        outcomes = {
            "normal": rng.normal(level, 1, n_documents),
            "clicks": rng.random(n_documents) < 0.01 * np.exp(level),
            "likes": rng.lognormal(3 + level, 2, n_documents).round(),
        }
        for name, outcome in outcomes.items():
            if np.ptp(outcome.astype(float)):
                effects = pd.DataFrame(estimate_effects(context, outcome, topics, ()))
                yield {
                    "input": name if authors is None else f"{name}, clustered",
                    "any q < 0.05": (compute_q_values(effects.p) < 0.05).any(),
                    "p < 0.05": (effects.p < 0.05).mean(),
                }


def measure_numeric_controls(
    context: AnalysisContext, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """Estimate each topic's effect of 0, under confounders from `rng` that are not linear."""
    main_topic = np.full(len(context.has_words), -1)
    main_topic[context.has_words] = context.doc_topic.argmax(axis=1)
    for topic in range(context.doc_topic.shape[1]):
        rank = pd.Series(rng.normal(main_topic == topic)).rank(pct=True).to_numpy()
        controls = {"continuous": (rank, 2 * np.sin(8 * rank))}
        for n_districts in (12, 400):
            district = np.ceil(rank * n_districts).astype(int) - 1
            codes = rng.permutation(n_districts)[district]
            controls[f"{n_districts} district codes"] = (codes, 2 * district / n_districts)
        for name, (control, mean) in controls.items():
            effect = estimate_effects(context, rng.normal(mean), [topic], [control])[0]
            yield {"input": name, "estimate": effect.estimate, "p < 0.05": effect.p < 0.05}


def measure_short_documents(settings: dict[str, Any], seed: int) -> dict[str, float]:
    """Estimate each topic's effect of 1, on a corpus planted with `settings` and `seed`."""
    truth, rng = plant_corpus(seed=seed, **settings), np.random.default_rng(seed)
    model = mtm.FastMTM(len(truth.beta), random_state=seed)
    model.fit(truth.counts, environment=truth.environment)
    context = model.build_analysis_context(truth.counts, truth.environment)
    matched_topics, _ = match_topics(truth.topic_word(), model.topic_word())
    main_topic = matched_topics[truth.doc_topic.argmax(axis=1)]
    effects = pd.DataFrame(
        estimate_effects(context, rng.normal(main_topic == topic, 0.5), [topic], ())[0]
        for topic in matched_topics
    )
    return {
        "estimate": effects.estimate.mean(),
        "coverage": ((effects.low <= 1) & (effects.high >= 1)).mean(),
        "median low": effects.low.median(),
        "median high": effects.high.median(),
        "found": (effects.low > 0).mean(),
    }
