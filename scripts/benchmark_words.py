"""Measure what `stem=True` and `phrases="auto"` add to reading time, and list the phrases found."""

import time
from typing import Any

import pandas as pd
from measurement import create_parser

import mtm
from mtm.data_prep import senator_tweets, state_of_the_union

OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "stem": {"stem": True},
    "phrases": {"phrases": "auto"},
    "both": {"stem": True, "phrases": "auto"},
}
LISTED_PHRASE_COUNT = 12


def main() -> None:
    paragraphs = state_of_the_union.load()
    if create_parser(__doc__).parse_args().tiny:
        tables = {"paragraphs": paragraphs.head(200)}
    else:
        tweets = senator_tweets.load()
        tables = {
            "Spanish tweets": tweets[tweets.language == "es"],
            "paragraphs": paragraphs,
            "tweets": tweets,
        }
    mtm.Corpus.from_frame(paragraphs.head(200))  # the first call imports the stop words
    for name, table in tables.items():
        print(f"{len(table):,} {name}")
        for label, options in OPTIONS.items():
            start = time.process_time()
            corpus = mtm.Corpus.from_frame(table, environment="party", **options)
            print(f"  {label}: {time.process_time() - start:.2f} CPU seconds", flush=True)
        counts = pd.Series(corpus.counts.sum(axis=0), corpus.vocabulary.words).filter(like="_")
        print(f"  {len(counts):,} phrases: {', '.join(counts.nlargest(LISTED_PHRASE_COUNT).index)}")


if __name__ == "__main__":
    main()
