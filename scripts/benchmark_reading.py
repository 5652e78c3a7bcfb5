"""Time `Corpus.from_file` beside pandas with `CountVectorizer`, on short and long texts."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from measurement import create_parser, time_call
from sklearn.feature_extraction.text import CountVectorizer

import mtm
from mtm.data_prep import articles, newsgroups, senator_tweets, state_of_the_union

READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
}


def main() -> None:
    is_tiny = create_parser(__doc__).parse_args().tiny
    if is_tiny:
        tables = {"paragraphs": state_of_the_union.load().head(50)}
    else:
        tweets = senator_tweets.load()
        tables = {
            "tweets": tweets,
            "posts": newsgroups.load(),
            "articles": articles.load(),
            "tweets, a sample": tweets.sample(5000, random_state=0),
        }
    for name, table in tables.items():
        with tempfile.TemporaryDirectory() as directory:
            table.to_csv(Path(directory, "table.csv"), index=False)
            table.to_parquet(Path(directory, "table.parquet"))
            for suffix in READERS:
                seconds, peer_seconds = time_readers(Path(directory, f"table.{suffix}"))
                print(
                    f"{len(table):,} {name}, {suffix}: {seconds:.2f} s, and {peer_seconds:.2f} s "
                    f"for the peer: {peer_seconds / seconds:.1f} times as fast",
                    flush=True,
                )


def time_readers(file: Path) -> tuple[float, float]:
    """Return the median seconds of mtm and of the peer on `file`, over three alternating runs."""

    def run_peer() -> None:
        texts = READERS[file.suffix[1:]](file).text.fillna("")
        CountVectorizer(stop_words="english", min_df=2, max_features=20_000).fit_transform(texts)

    runs = [(time_call(mtm.Corpus.from_file, file), time_call(run_peer)) for _ in range(3)]
    seconds, peer_seconds = zip(*runs, strict=True)
    return statistics.median(seconds), statistics.median(peer_seconds)


if __name__ == "__main__":
    main()
