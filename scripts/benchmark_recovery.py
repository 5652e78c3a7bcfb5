"""How well FastMTM, with its defaults, recovers planted corpora, over ten seeds of each."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from measurement import create_parser

import mtm
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import measure_recovery

SEEDS = range(100, 110)  # the defaults were tuned on seeds below 10
ACCURACY_TOLERANCE = 0.03  # relative to a fold-in with the true parameters
CORPUS_SETTINGS: dict[str, dict[str, Any]] = {
    "10 topics, 2 environments": {},
    "20 topics, 3 environments": {
        "n_documents": 8000,
        "length": 80,
        "n_words": 3000,
        "n_topics": 20,
        "n_environments": 3,
        "concentration": 0.1,
    },
}
TINY_CORPUS_SETTINGS = {"3 topics": {"n_documents": 300, "n_words": 300, "n_topics": 3}}


def summarize_recovery(
    settings: dict[str, Any], imbalance: float, seeds: Iterable[int]
) -> dict[str, str]:
    """Return each metric's mean and range over `seeds`.

    `settings` and `imbalance` are passed to `plant_corpus`.
    """
    rows = []
    for seed in seeds:
        truth = plant_corpus(imbalance=imbalance, seed=seed, **settings)
        model = mtm.FastMTM(len(truth.beta), random_state=seed)
        doc_topic = model.fit_transform(truth.counts, environment=truth.environment)
        rows.append(measure_recovery(model, truth, doc_topic))
    runs = pd.DataFrame(rows)
    summary = {
        str(metric): f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"
        for metric, values in runs.items()
    }
    if not imbalance:
        del summary["prevalence_slope"]  # the environments do not differ in prevalence
    n_accurate = (runs.ideal_accuracy - runs.accuracy <= ACCURACY_TOLERANCE).sum()
    return summary | {f"within {ACCURACY_TOLERANCE}": str(n_accurate)}


def main() -> None:
    tiny = create_parser(__doc__).parse_args().tiny
    corpora, seeds = (TINY_CORPUS_SETTINGS, SEEDS[:2]) if tiny else (CORPUS_SETTINGS, SEEDS)
    for name, settings in corpora.items():
        for imbalance in (0.0, 0.7):
            summary = summarize_recovery(settings, imbalance, seeds)
            print(f"{name}, imbalance {imbalance}: {summary}", flush=True)


if __name__ == "__main__":
    main()
