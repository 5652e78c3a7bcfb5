"""Time the torch models on a GPU, and compare their scores there with the CPU's.

The corpus is planted: short documents, 3,000 words, 20 topics and two environments. A time is
that of a whole `fit`. With --tiny and no GPU, only the CPU is measured.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from measurement import create_parser, time_call

import mtm
from mtm.baselines.prodlda import ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.data_prep.planted import PlantedCorpus, plant_corpus

N_TOPICS = 20
TRAIN_SHARE = 5 / 6


def main() -> None:
    is_tiny = create_parser(__doc__).parse_args().tiny
    devices = ["cpu"]
    if torch.cuda.is_available():
        devices.insert(0, "cuda")
        print(torch.cuda.get_device_name())
    elif not is_tiny:
        sys.exit("Error: this benchmark needs a GPU, and torch finds none.")
    n_documents, n_seeds, mtm_epochs, epochs = (120, 2, 1, 1) if is_tiny else (30_000, 5, 150, 5)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} CPU threads, {n_seeds} seeds")
    corpus = plant_corpus(n_documents, length=20, n_words=3000, n_topics=N_TOPICS)
    models: dict[str, Callable[..., Any]] = {
        f"MTM, {mtm_epochs} epochs": partial(mtm.MTM, epochs=mtm_epochs),
        "MTM, with CUDA graphs": partial(mtm.MTM, epochs=mtm_epochs, cuda_graphs=True),
        f"ProdLDA, {epochs} epochs": partial(ProdLDA, epochs=epochs),
        f"SCHOLAR, {epochs} epochs": partial(Scholar, epochs=epochs),
    }
    for name, create_model in models.items():
        for device in devices:
            fits = [
                measure_fit(create_model(N_TOPICS, device=device, random_state=seed), corpus)
                for seed in range(n_seeds)
            ]
            seconds, perplexities = zip(*fits, strict=True)
            print(
                f"{name}, {device}: median {statistics.median(seconds):.1f} s "
                f"({', '.join(f'{each:.1f}' for each in seconds)}); test perplexity "
                f"{np.mean(perplexities):.1f}, sd {np.std(perplexities, ddof=1):.1f}",
                flush=True,
            )


def measure_fit(model: Any, corpus: PlantedCorpus) -> tuple[float, float]:
    """Fit `model` on the first part of `corpus`. Return the seconds, and the rest's perplexity."""
    counts, labels = corpus.counts, corpus.environment
    n_train = round(TRAIN_SHARE * len(labels))
    seconds = time_call(model.fit, counts[:n_train], environment=labels[:n_train])
    return seconds, np.exp(-model.score(counts[n_train:], environment=labels[n_train:]))


if __name__ == "__main__":
    main()
