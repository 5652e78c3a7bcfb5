"""What seed words recover, and how much of a corpus the largest topic takes: docs/steering.md."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from corpora import build_tiny_table, load_partisan_tweets
from measurement import create_parser

import mtm
from mtm.analysis.diagnostics import compute_npmi
from mtm.analysis.labels import find_top_columns
from mtm.data_prep import speeches, state_of_the_union
from mtm.data_prep.planted import plant_corpus

SEEDS = range(100, 105)  # the method was tuned on seed 0
N_RARE_TOPICS, N_COMMON_TOPICS = 3, 10
CONCENTRATION = np.repeat([0.02, 0.2], [N_RARE_TOPICS, N_COMMON_TOPICS])  # a rare topic is 1%
N_TOP_WORDS = 20
MIN_PRECISION = 0.8  # of a topic that counts as recovered
TWEET_SEED_WORDS = {
    "Guns": ["gun", "firearm"],
    "Opioids": ["opioid", "overdose"],
    "Space": ["nasa", "astronauts"],
    "Broadband": ["broadband", "internet"],
    "Wildfires": ["wildfire", "wildfires"],
    "Iran": ["iran", "iranian"],
}


def measure_rare_topics(seed: int, n_chains: int | str) -> Iterator[dict[str, object]]:
    """Yield the precision of each rare topic of the planted corpus `seed`, under `n_chains`.

    Precision is the share of a fitted topic's top words that the planted topic raises. An
    unseeded fit is given its best topic, and a seeded one only the topic with those seeds.
    """
    n_topics = len(CONCENTRATION)
    truth = plant_corpus(n_topics=n_topics, concentration=CONCENTRATION, wording=0, seed=seed)
    is_own_word = truth.beta > np.median(truth.beta, axis=0)
    seed_columns = find_top_columns(truth.beta[:N_RARE_TOPICS], 2).tolist()
    seed_words = {f"rare {topic}": columns for topic, columns in enumerate(seed_columns)}
    for setting in (None, seed_words):
        model = mtm.FastMTM(n_topics, random_state=seed, n_chains=n_chains, seed_words=setting)
        model.fit(truth.counts, environment=truth.environment)
        top_columns = find_top_columns(model.topic_word(), N_TOP_WORDS)
        precision = is_own_word[:, top_columns].mean(axis=2)  # planted topics x fitted topics
        shares = model.transform(truth.counts, truth.environment).mean(axis=0)
        for topic in range(N_RARE_TOPICS):
            rare_precision = precision[topic, topic] if setting else precision[topic].max()
            yield {
                "fit": "seeded" if setting else "unseeded",
                "recovered": rare_precision >= MIN_PRECISION,
                "precision": rare_precision,
                "common precision": precision[N_RARE_TOPICS:].max(axis=1).mean(),
                "share": shares[topic] if setting else np.nan,
                "true share": truth.doc_topic[:, topic].mean(),
            }


def print_planted_recovery(tiny: bool) -> None:
    """Print the means of `measure_rare_topics`, over one corpus if `tiny`."""
    for n_chains in (1,) if tiny else ("auto", 1):
        seeds = SEEDS[:1] if tiny else SEEDS
        rows = [row for seed in seeds for row in measure_rare_topics(seed, n_chains)]
        means = pd.DataFrame(rows).groupby("fit").mean().round(3)
        print(f"n_chains={n_chains}\n{means.to_string()}", flush=True)


def print_tweet_topics(tiny: bool) -> None:
    """Print the seeded topics' other words, in the senators' tweets or, if `tiny`, planted ones."""
    if tiny:
        corpus = mtm.Corpus.from_frame(build_tiny_table(), environment="environment")
        seed_words = {"First": [corpus.vocabulary.words[corpus.counts.sum(axis=0).argmax()]]}
    else:
        tweets = load_partisan_tweets().sample(35_000, random_state=1)
        corpus, seed_words = mtm.Corpus.from_frame(tweets, environment="party"), TWEET_SEED_WORDS
    train, test = mtm.split(corpus)
    unseeded, seeded = (
        mtm.FastMTM(3 if tiny else 20, random_state=0, seed_words=setting).fit(train)
        for setting in (None, seed_words)
    )
    shares, top_words = seeded.transform(test).mean(axis=0), seeded.top_words(n_words=12)
    unseeded_words = set(unseeded.top_words(n_words=N_TOP_WORDS).word)
    for topic, (name, seeds) in enumerate(seed_words.items()):
        words = top_words.word[(top_words.topic == topic) & ~top_words.word.isin(seeds)][:10]
        is_found = not unseeded_words.isdisjoint(seeds)
        print(f"{name}, {shares[topic]:.1%}, found unseeded: {is_found}: {', '.join(words)}")
    for name, model in {"unseeded": unseeded, "seeded": seeded}.items():
        print(f"{name} perplexity {np.exp(-model.score(test)):.0f}", flush=True)


def print_largest_shares(tiny: bool) -> None:
    """Print the largest topic's mean share of a held-out document, on planted data if `tiny`."""
    loaders: dict[str, Callable[[], mtm.Corpus]] = {
        "House speeches": lambda: mtm.Corpus.from_frame(speeches.load()),
        "State of the Union paragraphs": lambda: mtm.Corpus.from_frame(state_of_the_union.load()),
        "House speeches with stop words": lambda: mtm.Corpus.from_frame(
            speeches.load()[::2], stop_words=None
        ),
        "whole State of the Union messages": lambda: mtm.Corpus.from_frame(
            state_of_the_union.load().groupby(["year", "president"]).text.agg(" ".join).to_frame()
        ),
    }
    if tiny:
        loaders = {"planted": lambda: mtm.Corpus.from_frame(build_tiny_table())}
    for name, load_corpus in loaders.items():
        train, test = mtm.split(load_corpus())
        for n_chains in (1, "auto"):
            model = mtm.FastMTM(3 if tiny else 20, random_state=0, n_chains=n_chains).fit(train)
            print(
                f"{name}, n_chains={n_chains}: "
                f"largest share {model.transform(test).mean(axis=0).max():.3f}, "
                f"perplexity {np.exp(-model.score(test)):.0f}, "
                f"NPMI {compute_npmi(model.topic_word(), train.counts).mean():.3f}",
                flush=True,
            )


SECTIONS = {
    "planted": print_planted_recovery,
    "tweets": print_tweet_topics,
    "largest": print_largest_shares,
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="by default, all")
    arguments = parser.parse_args()
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.tiny)


if __name__ == "__main__":
    main()
