"""How often `select_topic_count` recommends a planted size, and what it says of real tweets."""

import warnings
from collections.abc import Iterable
from typing import Any

import pandas as pd
from corpora import convert_to_table, load_partisan_tweets
from measurement import create_parser

import mtm
from mtm.data_prep.planted import plant_corpus

FIRST_SEED = 100  # the rule was developed on seeds below 10, and on other settings
N_TWEETS, TWEET_TOPIC_COUNTS = 10_000, [10, 20, 40, 80]
# The sizes that are tried, and the arguments of `plant_corpus`.
SETTINGS: list[tuple[list[int], dict[str, Any]]] = [
    ([5, 10, 20], {"n_topics": 5, "n_documents": 400, "length": 200}),
    ([4, 8, 16], {"n_topics": 8, "n_documents": 600, "length": 150, "imbalance": 1.0}),
    ([3, 6, 12], {"n_topics": 12, "n_documents": 800, "length": 100}),
    ([7, 14, 28], {"n_topics": 7, "n_documents": 1000, "length": 40, "n_environments": 3}),
    ([5, 10, 20], {"n_topics": 10, "n_documents": 1500, "length": 40, "concentration": 0.4}),
    ([5, 10, 20], {"n_topics": 20, "n_documents": 2000, "length": 40, "concentration": 0.1}),
    ([3, 6, 12], {"n_topics": 3, "n_documents": 2000, "length": 10, "style": 0}),
    ([5, 10, 20], {"n_topics": 10, "n_documents": 4000, "length": 15, "imbalance": 0.5}),
    ([4, 8, 16], {"n_topics": 16, "n_documents": 5000, "length": 12, "concentration": 0.05}),
    ([3, 6, 12], {"n_topics": 6, "n_documents": 4000, "length": 7, "wording": 0}),
]
TINY_SETTINGS = [([2, 4], {"n_topics": 4, "n_documents": 300, "length": 40})]


def select_planted_size(sizes: list[int], settings: dict[str, Any], seed: int) -> dict[str, Any]:
    """Return which of `sizes` each rule selects, for a corpus from `settings` and `seed`."""
    truth = plant_corpus(n_words=60 * settings["n_topics"], seed=seed, **settings)
    corpus = mtm.Corpus.from_frame(
        convert_to_table(truth), environment="environment", language="en"
    )
    with warnings.catch_warnings(action="ignore"):  # the planted size may be at the edge
        table = mtm.select_topic_count(corpus, sizes, mtm.FastMTM(random_state=seed))
    table = table.set_index("n_topics")
    return {
        "documents": settings["n_documents"],
        "length": settings["length"],
        "sizes": sizes,
        "planted": settings["n_topics"],
        "recommended": table.recommended.idxmax(),
        "perplexity": table.perplexity.idxmin(),
        **table[["stability", "npmi", "exclusivity"]].idxmax(),
    }


def run_planted(settings: Iterable[tuple[list[int], dict[str, Any]]], n_runs: int) -> None:
    """Print the choices in `n_runs` of each of `settings`, and how many are the planted size."""
    runs = [each for each in settings for _ in range(n_runs)]
    table = pd.DataFrame(
        select_planted_size(*run, seed) for seed, run in enumerate(runs, start=FIRST_SEED)
    )
    print(table.to_string())
    for rule, choices in table.loc[:, "recommended":].items():
        print(f"{rule}: {(choices == table.planted).sum()} of {len(table)}")


def run_tweets() -> None:
    tweets = load_partisan_tweets().sample(N_TWEETS, random_state=FIRST_SEED)
    corpus = mtm.Corpus.from_frame(tweets, environment="party")
    table = mtm.select_topic_count(corpus, TWEET_TOPIC_COUNTS)
    print(table.assign(score=table.attrs["score"].values()).round(3).to_string())


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("corpus", choices=["planted", "tweets"])
    parser.add_argument("--runs", type=int, default=2, help="planted corpora per setting")
    arguments = parser.parse_args()
    if arguments.corpus == "planted" or arguments.tiny:
        run_planted(TINY_SETTINGS if arguments.tiny else SETTINGS, arguments.runs)
    else:
        run_tweets()


if __name__ == "__main__":
    main()
