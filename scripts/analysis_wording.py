"""Framing against subject: the words marked when there are more true topics than fitted ones."""

from typing import Any

import pandas as pd

import mtm
from mtm.data_prep.planted import plant_corpus

NO_WORDING = {"wording": 0, "n_documents": 8000, "n_words": 3000, "concentration": 0.05}
SHORT_DOCUMENTS = {"wording": 0, "n_documents": 16_000, "length": 15, "concentration": 0.05}
# The number of fitted topics, and the arguments of `plant_corpus`.
SETTINGS: dict[str, tuple[int, dict[str, Any]]] = {
    "no wording, 40 as 20": (20, NO_WORDING | {"n_topics": 40}),
    "no wording, 24 as 8, short": (8, SHORT_DOCUMENTS | {"n_topics": 24}),
    "wording, 20 as 10": (10, {"n_topics": 20, "n_documents": 6000, "concentration": 0.1}),
    "wording, 10 as 10": (10, {}),
    "wording and styles, 10 as 10": (10, {"style": 2}),
}
TINY_SETTINGS = {"no wording, 8 as 3": (3, NO_WORDING | {"n_topics": 8, "n_documents": 800})}


def measure_marked_words(n_topics: int, settings: dict[str, Any], seed: int) -> dict[str, int]:
    """Count the favoured words of a fit with `n_topics`, on a corpus from `settings` and `seed`.

    A planted word counts once, in however many topics it is marked.
    """
    truth = plant_corpus(imbalance=0.7, seed=seed, **{"style": 0} | settings)
    model = mtm.FastMTM(n_topics, random_state=seed)
    model.fit(truth.counts, environment=truth.environment)
    table = model.wording(truth.counts, truth.environment).query("deviation > 0 and q <= 0.05")

    def count_planted_words(rows: pd.DataFrame) -> int:
        words = rows[["environment", "word"]].drop_duplicates()
        return int(truth.gamma[words.environment, :, words.word].any(axis=1).sum())

    return {
        "rate differs": len(table),
        "subject": table.marks_subject.sum(),
        "marked": table.significant.sum(),
        "planted, rate differs": count_planted_words(table),
        "planted, marked": count_planted_words(table[table.significant]),
    }


def run_benchmark(seeds: range, tiny: bool) -> None:
    """Print the mean counts over `seeds` for each setting, or for one small one if `tiny`."""
    table = pd.DataFrame(
        {"topics": name, **measure_marked_words(n_topics, settings, seed)}
        for name, (n_topics, settings) in (TINY_SETTINGS if tiny else SETTINGS).items()
        for seed in seeds
    )
    print(table.groupby("topics", sort=False).mean().round(1).to_string(), flush=True)
