"""The analyses' calibration: false positives with shuffled labels, and recovery of planted data."""

from collections.abc import Iterator
from typing import Any

import analysis_effects
import analysis_regression
import analysis_units
import analysis_wording
import numpy as np
import pandas as pd
from corpora import build_tiny_table, load_partisan_tweets
from measurement import create_parser

import mtm
from mtm.analysis.effects import estimate_effects
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.wording import compare_wording
from mtm.data_prep import state_of_the_union
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import compute_coverage, match_topics, simulate_outcomes

FIRST_SEED = 100  # the methods were developed on seeds 0 to 3
N_OUTCOME_DRAWS = 10
PLANTED_SETTINGS: dict[str, dict[str, Any]] = {
    "60 words": {"style": 0},
    "60 words, with styles": {"style": 2},
    "15 words": {"style": 0, "length": 15, "n_documents": 16_000},
}
TINY_PLANTED_SETTINGS = {"tiny": {"style": 0, "n_documents": 400, "n_words": 300, "n_topics": 3}}


def measure_planted_corpus(settings: dict[str, Any], seed: int) -> dict[str, float]:
    """Compare the analyses with the truth, on a corpus planted with `settings` and `seed`."""
    truth = plant_corpus(imbalance=0.7, seed=seed, **settings)
    model = mtm.FastMTM(len(truth.beta), random_state=seed)
    model.fit(truth.counts, environment=truth.environment)
    context = model.build_analysis_context(truth.counts, truth.environment)
    matched_topics, _ = match_topics(truth.topic_word(), model.topic_word())

    words = _select_favoured_words(compare_wording(context)[0])
    true_topics = np.argsort(matched_topics)[words.topic]
    is_planted = truth.gamma[words.environment, true_topics, words.word] > 0
    is_style = truth.shift[words.environment, words.word] > 0

    shares = pd.DataFrame(truth.doc_topic).groupby(truth.environment).mean().to_numpy()
    true_differences = shares[0] - shares[1]
    differences = compute_prevalence(context, contrast=(0, 1)).difference[matched_topics]

    rng = np.random.default_rng(seed)
    effects = pd.DataFrame(
        estimate_effects(context, outcome, [matched_topic], ())[0]
        for topic, matched_topic in enumerate(matched_topics)
        for outcome in simulate_outcomes(truth, topic, N_OUTCOME_DRAWS, rng)
    )
    return {
        "words found": is_planted.sum() / np.count_nonzero(truth.gamma),
        "marks planted": is_planted.mean(),
        "marks that are style": (is_style & ~is_planted).mean(),
        "prevalence slope": differences @ true_differences / (true_differences @ true_differences),
        "effect": effects.estimate.mean(),
        "coverage": compute_coverage(effects),
    }


def load_party_corpora(tiny: bool) -> dict[str, pd.DataFrame]:
    """Return tables with `text`, `party` and `author`: real ones, or a planted one if `tiny`."""
    if tiny:
        table = build_tiny_table().rename(columns={"environment": "party"})
        return {"planted": table.assign(author=table.party + "/" + (table.index % 15).astype(str))}
    tweets = load_partisan_tweets().rename(columns={"senator": "author"})
    messages = state_of_the_union.load().query("party in ['Republican', 'Democratic']")
    senators = tweets.drop_duplicates("author").groupby("party").sample(10, random_state=1).author
    their_tweets = tweets[tweets.author.isin(senators)]
    return {
        "tweets": tweets.sample(20_000, random_state=1),
        "tweets of 20 senators": their_tweets.sample(10_000, random_state=1),
        "paragraphs": messages.rename(columns={"president": "author"}),
    }


def measure_shuffled_labels(
    table: pd.DataFrame, n_topics: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Count the discoveries in `table` under its true labels, and under labels shuffled by `seed`.

    A model with `n_topics` is fitted on each set of labels, which are then tested.
    """
    rng = np.random.default_rng(seed)
    parties = table.groupby("author").party.first()
    shuffled_by_author = table.author.map(pd.Series(rng.permutation(parties), parties.index))
    # Each set of labels, with the title and the cluster column of each test on it.
    designs: list[tuple[Any, dict[str, str | bool]]] = [
        (table.party, {"true": False, "true, clustered": "author"}),
        (rng.permutation(table.party), {"shuffled": False}),
        (rng.integers(20, size=len(table)), {"20 random groups": False}),
        (shuffled_by_author, {"authors shuffled, clustered": "author", "authors shuffled": False}),
    ]
    for labels, clusters in designs:
        corpus = mtm.Corpus.from_frame(table.assign(party=labels), environment="party")
        model = mtm.FastMTM(n_topics, random_state=seed).fit(corpus)
        for title, cluster in clusters.items():
            context = model.build_analysis_context(corpus, cluster=cluster)
            words, style_words = map(_select_favoured_words, compare_wording(context))
            differences = compute_prevalence(context, contrast=corpus.frame.party[0])
            yield {
                "labels": title,
                "no word marked": words.empty,
                "words": len(words),
                "no style marked": style_words.empty,
                "shares differ": (differences.p < 0.05).mean(),
            }


def _select_favoured_words(table: pd.DataFrame) -> pd.DataFrame:
    return table[table.significant & (table.deviation > 0)]


def run_planted(seeds: range, tiny: bool) -> None:
    """Print the recovery of planted corpora, averaged over `seeds`. They are small if `tiny`."""
    planted_settings = TINY_PLANTED_SETTINGS if tiny else PLANTED_SETTINGS
    planted = pd.DataFrame(
        {"documents": name, **measure_planted_corpus(settings, seed)}
        for name, settings in planted_settings.items()
        for seed in seeds
    )
    print(planted.groupby("documents", sort=False).mean().round(3).to_string(), flush=True)


def run_shuffled(seeds: range, tiny: bool) -> None:
    """Print the discoveries under shuffled labels over `seeds`, on real or `tiny` texts."""
    n_topics = 3 if tiny else 20
    shuffled = pd.DataFrame(
        {"texts": name} | row
        for name, table in load_party_corpora(tiny).items()
        for seed in seeds
        for row in measure_shuffled_labels(table, n_topics, seed)
    )
    print(shuffled.groupby(["texts", "labels"], sort=False).mean().round(3).to_string())


SECTIONS = {
    "planted": run_planted,
    "shuffled": run_shuffled,
    "units": analysis_units.run_benchmark,
    "effects": analysis_effects.run_benchmark,
    "regression": analysis_regression.run_benchmark,
    "wording": analysis_wording.run_benchmark,
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("sections", nargs="*", choices=list(SECTIONS), help="by default, all")
    parser.add_argument("--runs", type=int, default=10, help="seeds per row")
    options = parser.parse_args()
    for name in options.sections or SECTIONS:
        SECTIONS[name](range(FIRST_SEED, FIRST_SEED + options.runs), options.tiny)


if __name__ == "__main__":
    main()
