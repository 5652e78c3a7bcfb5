"""The units of evidence: copies, repeated authors and sparse periods."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from corpora import build_tiny_table, load_partisan_tweets

import mtm
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.wording import compare_wording

COPY_SHARE = 0.05
# Each kind of copy, with the number of texts that are copied.
COPY_KINDS = {"retweet": 10, "added word": 50, "template": 3}
N_TWEETS = 8000
N_AUTHOR_SHUFFLES = 5
SPARSE_AUTHOR_COUNT = 8


def run_benchmark(seeds: range, tiny: bool) -> None:
    """Print the mean of each measure over `seeds`, on tweets or, if `tiny`, on planted texts."""
    if tiny:
        table = build_tiny_table()
        table = table.assign(senator=table.index % 40, date=pd.Timestamp("2019-01-01"))
    else:
        table = load_partisan_tweets()
    discoveries: list[dict[str, Any]] = []
    periods = []
    for seed in seeds:
        sample = table.sample(min(N_TWEETS, len(table)), random_state=seed, ignore_index=True)
        sample, n_topics = sample[["text", "senator", "date"]], 3 if tiny else 20
        discoveries += measure_random_groups(sample, n_topics, seed)
        periods.append(measure_sparse_periods(sample, n_topics, seed))
    print(pd.DataFrame(discoveries).groupby("input", sort=False).mean().round(3).to_string())
    print(pd.DataFrame(periods).mean().round(3).to_string(), flush=True)


def measure_random_groups(
    table: pd.DataFrame, n_topics: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Count the discoveries between random groups of `table`, with default arguments.

    Fits have `n_topics` and one chain, so that no disagreement between replicates hides an error.
    """
    rng = np.random.default_rng(seed)
    by_document = table[["text"]].assign(group=rng.integers(2, size=len(table)))
    tables = {kind: add_copies(by_document, kind, count, rng) for kind, count in COPY_KINDS.items()}
    author, names = pd.factorize(table.senator)
    by_author = table.assign(group=rng.permutation(len(names))[author] % 2)
    tables["repeated authors"] = by_author
    shared = add_copies(by_author, "retweet", COPY_KINDS["retweet"], rng)
    # Each copy gets another author of the same group.
    other_authors = shared.groupby("group").senator.transform(rng.permutation)
    shared["senator"] = shared.senator.where(shared.index < len(table), other_authors)
    tables["copies across authors"] = shared
    for name, rows in tables.items():
        corpus = mtm.Corpus.from_frame(rows, environment="group")
        model = mtm.FastMTM(n_topics, random_state=seed, n_chains=1).fit(corpus)
        context = model.build_analysis_context(corpus)
        words = pd.concat(compare_wording(context)).query("significant and deviation > 0")
        yield {
            "input": name,
            "no word marked": words.empty,
            "words": len(words),
            "shares differ": (compute_prevalence(context, contrast=0).p < 0.05).mean(),
        }


def measure_sparse_periods(table: pd.DataFrame, n_topics: int, seed: int) -> dict[str, float]:
    """Estimate the shares before 2020 from a few authors at a time, beside the later documents.

    The truth is the share over all authors of `table`. One of the `n_topics` is rare if that is
    below 2%.
    """
    rng = np.random.default_rng(seed)
    corpus = mtm.Corpus.from_frame(table)
    model = mtm.FastMTM(n_topics, random_state=seed).fit(corpus)
    context = model.build_analysis_context(corpus)
    is_early = (table.date.dt.year < 2020).to_numpy()
    truth = compute_prevalence(context, is_early).query("group").share.to_numpy()
    author, names = pd.factorize(table.senator.where(is_early))
    parts = []
    for _ in range(N_AUTHOR_SHUFFLES):
        period = rng.permutation(len(names))[author] % (len(names) // SPARSE_AUTHOR_COUNT)
        parts.append(compute_prevalence(context, np.where(is_early, period, -1)))
    shares = pd.concat(parts).query("group >= 0").dropna(subset="high")
    expected = truth[shares.topic]
    is_covered, is_rare = shares.low.le(expected) & shares.high.ge(expected), expected < 0.02
    return {
        "sparse coverage": is_covered.mean(),
        "rare topics' coverage": is_covered[is_rare].mean(),
        "rare topics' share": shares.share[is_rare].mean(),
        "rare topics' median upper limit": shares.high[is_rare].median(),
        "documents per period": shares.documents.mean(),
    }


def add_copies(
    table: pd.DataFrame, kind: str, source_count: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Append `COPY_SHARE` as many rows, which copy the text and labels of `source_count` rows.

    `kind` is one of `COPY_KINDS`. A template replaces one word of the text, and appends two.
    """
    sources = rng.choice(len(table), source_count, replace=False)
    copies = table.iloc[rng.choice(sources, round(COPY_SHARE * len(table)))]
    words = " ".join(table.text[:2000]).split()

    def alter_text(text: str) -> str:
        first, second, third = (words[index] for index in rng.integers(len(words), size=3))
        if kind == "retweet":
            return f"RT @user{rng.integers(1000)}: {text}"
        if kind == "added word":
            return f"{text} {first} https://t.co/{rng.integers(10**9)}"
        tokens = text.split()
        tokens[len(tokens) // 2] = first
        return " ".join([*tokens, second, third])

    return pd.concat([table, copies.assign(text=copies.text.map(alter_text))], ignore_index=True)
