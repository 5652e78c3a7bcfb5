"""The prevalence regression and wording's controls, against planted truths."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import mtm
from mtm.analysis.context import AnalysisContext
from mtm.analysis.prevalence_regression import regress_prevalence
from mtm.analysis.wording import compare_wording
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

FORMULA = "party * x + age"
NOISE_TERMS = "party * noise + author_noise + bs(noise_2, df=5) + noise_label"
AUTHOR_COUNT = 60
AUTHOR_WEIGHT = 0.15  # of an author's own topic shares in their documents' prior
EFFECT_SCALE = 0.3  # of a covariate's effect on a topic's log share
CONCENTRATION = 2.0
N_NOISE_DRAWS = 5
SETTINGS: dict[str, dict[str, Any]] = {
    "3,000 of 100 words": {"n_documents": 3000, "length": 100},
    "8,000 of 15 words": {"n_documents": 8000, "length": 15},
}
TINY_SETTINGS = {"tiny": {"n_documents": 600, "length": 30, "n_words": 200, "n_topics": 3}}


def run_benchmark(seeds: range, tiny: bool) -> None:
    """Print the mean of each measure over `seeds`. The corpora are small if `tiny`."""
    all_settings = TINY_SETTINGS if tiny else SETTINGS
    for name, settings in all_settings.items():
        _print_means(
            {
                name: [measure_regression(settings, False, seed) for seed in seeds],
                f"With {AUTHOR_COUNT} authors": [
                    measure_regression(settings, True, seed) for seed in seeds
                ],
            }
        )
    for name, settings in all_settings.items():
        _print_means({name: [measure_wording(settings, seed) for seed in seeds]})


def _print_means(runs: dict[str, list[dict[str, float]]]) -> None:
    means = pd.DataFrame({name: pd.DataFrame(rows).mean() for name, rows in runs.items()})
    print(means.round(3).to_string(), flush=True)


def measure_regression(settings: dict[str, Any], has_clusters: bool, seed: int) -> dict[str, float]:
    """Compare `FORMULA`'s results with the truth, on a corpus planted with `settings` and `seed`.

    Only `party` is in the fit. With `has_clusters`, it and `age` are constant within authors.
    """
    rng, truth = np.random.default_rng(seed), plant_corpus(style=0, seed=seed, **settings)
    n_documents, n_topics = truth.doc_topic.shape
    author = np.arange(n_documents)
    if has_clusters:
        author = 2 * rng.integers(AUTHOR_COUNT // 2, size=n_documents) + truth.environment
    party, x = truth.environment, rng.normal(size=n_documents)
    age = rng.normal(size=n_documents)[author]
    design = np.c_[np.ones(n_documents), party, x, age, party * x]
    expected = softmax(design @ rng.normal(0, EFFECT_SCALE, (design.shape[1], n_topics)), axis=1)
    author_shares = rng.dirichlet(np.ones(n_topics), n_documents)[author]
    prior = (1 - AUTHOR_WEIGHT) * expected + AUTHOR_WEIGHT * author_shares
    expected = (1 - AUTHOR_WEIGHT) * expected + AUTHOR_WEIGHT / n_topics
    truth = truth.resample(CONCENTRATION * prior, settings["length"], rng)

    model = mtm.FastMTM(n_topics, random_state=seed).fit(truth.counts, environment=party)
    context = model.build_analysis_context(truth.counts, party, author if has_clusters else None)
    true_topics = np.argsort(match_topics(truth.topic_word(), model.topic_word())[0])
    data = pd.DataFrame({"party": party, "x": x, "age": age})
    regression = regress_prevalence(context, FORMULA, data)
    # Bias is relative to this sample's true proportions, and coverage to their expectation.
    sample, population = (
        np.linalg.lstsq(design, shares[:, true_topics])[0] for shares in (truth.doc_topic, expected)
    )

    measures = {}
    for index, term in [(2, "x"), (3, "age"), (4, "party:x")]:
        rows = regression.coefficients.query("term == @term")
        measures[f"{term}: estimated over true"] = (
            rows.estimate @ sample[index] / (sample[index] @ sample[index])
        )
        measures[f"{term}: coverage"] = _compute_coverage(rows, population[index])
    points = np.array(
        [[1, each, at, age.mean(), each * at] for each in (0, 1) for at in (-1, 0, 1)]
    )
    shares = points @ population
    predicted = regression.predict(party=[0, 1], x=[-1, 0, 1])
    differences = regression.compare_groups("party", 1, 0, x=[-1, 0, 1])
    measures["predict: coverage"] = _compute_coverage(predicted, shares.T.ravel())
    # A fitted topic that is larger than the true one is so in every prediction.
    offsets = context.doc_topic.mean(axis=0) - truth.doc_topic.mean(axis=0)[true_topics]
    measures["predict: coverage at the fitted sizes"] = _compute_coverage(
        predicted, (shares + offsets).T.ravel()
    )
    measures["compare_groups: coverage"] = _compute_coverage(
        differences, (shares[3:] - shares[:3]).T.ravel()
    )
    return measures | measure_noise(context, data, author, rng)


def measure_noise(
    context: AnalysisContext, data: pd.DataFrame, author: np.ndarray, rng: np.random.Generator
) -> dict[str, float]:
    """Add covariates from `rng` to `data`, and return how often each term has p < 0.05."""
    tests = []
    for _ in range(N_NOISE_DRAWS):
        noise = rng.normal(size=(3, len(data)))
        data = data.assign(
            noise=noise[0],
            noise_2=noise[1],
            author_noise=noise[2, author],
            noise_label=pd.Categorical(rng.permutation(author.max() + 1)[author] % 4),
        )
        tests.append(regress_prevalence(context, f"{FORMULA} + {NOISE_TERMS}", data).joint_tests)
    table = pd.concat(tests)
    table = table[table.term.str.contains("noise")]
    return {f"{term}: p < 0.05": (p < 0.05).mean() for term, p in table.groupby("term").p}


def measure_wording(settings: dict[str, Any], seed: int) -> dict[str, float]:
    """Count the words of a party and of a period that `wording` marks, with and without controls.

    Both parties change their wording and style midway. One wrote 80% of the documents before that,
    and the other 80% of those after. The corpus is planted with `settings` and `seed`.
    """
    rng = np.random.default_rng(seed)
    truth = plant_corpus(n_environments=4, seed=seed, **settings)
    n_documents, n_topics = truth.doc_topic.shape
    time = rng.random(n_documents)
    is_late = time > 0.5
    party = (rng.random(n_documents) < np.where(is_late, 0.8, 0.2)).astype(int)
    party_gamma, period_gamma = truth.gamma[:2], truth.gamma[2:]
    truth = replace(
        truth,
        environment=2 * party + is_late,
        gamma=np.maximum(party_gamma[[0, 0, 1, 1]], period_gamma[[0, 1, 0, 1]]),
        shift=truth.shift[[0, 1, 0, 1]],
    )
    truth = truth.resample(truth.alpha[truth.environment], settings["length"], rng)
    model = mtm.FastMTM(n_topics, random_state=seed).fit(truth.counts, environment=party)
    context = model.build_analysis_context(truth.counts, party)
    true_topics = np.argsort(match_topics(truth.topic_word(), model.topic_word())[0])

    measures = {}
    for name, controls in {"no controls": (), "controls": [time]}.items():
        wording, style = (
            table[table.significant & (table.deviation > 0)]
            for table in compare_wording(context, controls=controls)
        )
        is_planted = party_gamma[wording.environment, true_topics[wording.topic], wording.word] > 0
        measures[f"{name}: the party's words"] = is_planted.sum()
        measures[f"{name}: other words"] = (~is_planted).sum()
        measures[f"{name}: a period's style"] = truth.shift.any(axis=0)[style.word].sum()
    return measures


def _compute_coverage(table: pd.DataFrame, true_values: np.ndarray) -> float:
    return float(((table.low <= true_values) & (true_values <= table.high)).mean())
