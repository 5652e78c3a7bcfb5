"""Time an epoch of `mtm.MTM()` beside the dense form of the authors' code, in one run.

The dense form takes a softmax over batch x topics x words. Both get the same 25,000 short
documents, 3,000 words, 20 topics, batches of 1,024 and threads.
"""

import statistics
from collections.abc import Callable

import numpy as np
import torch
from measurement import create_parser, time_call
from torch import nn

import mtm
from mtm.data_prep.planted import PlantedCorpus, plant_corpus
from mtm.inference.priors import compute_normal_kl
from mtm.inference.variational.lightning_module import Gaussian

N_TOPICS, BATCH_SIZE = 20, 1024


def build_dense_epoch(corpus: PlantedCorpus) -> Callable[[], None]:
    """Return a function that trains on `corpus` for one epoch, with one layer and a Normal prior.

    Making the counts dense is not part of the epoch.
    """
    counts = torch.tensor(corpus.counts.toarray(), dtype=torch.float32)
    x = nn.functional.one_hot(torch.tensor(corpus.environment)).float()
    n_documents, n_words = counts.shape
    encoder = nn.Sequential(
        nn.Linear(n_words, 50), nn.ReLU(), nn.BatchNorm1d(50), nn.Linear(50, 2 * N_TOPICS)
    )
    beta = Gaussian(0.1 * torch.randn(N_TOPICS, n_words))
    gamma = Gaussian(torch.zeros(x.shape[1], N_TOPICS, n_words))
    optimizer = torch.optim.Adam(nn.ModuleList([encoder, beta, gamma]).parameters(), 0.01)

    def run_epoch() -> None:
        for rows in torch.randperm(n_documents).split(BATCH_SIZE):
            mean, log_scale = encoder(counts[rows]).chunk(2, dim=1)
            theta = (mean + log_scale.exp() * torch.randn_like(mean)).softmax(1)
            topics = (
                beta.draw_sample() + torch.einsum("de,ekv->dkv", x[rows], gamma.draw_sample())
            ).softmax(2)
            likelihood = (counts[rows] * torch.einsum("dk,dkv->dv", theta, topics).log()).sum()
            local = likelihood - compute_normal_kl(mean, log_scale, 1.0)
            global_kl = sum(compute_normal_kl(q.mean, q.log_scale, 1.0) for q in (beta, gamma))
            optimizer.zero_grad()
            (global_kl - local * n_documents / len(rows)).backward()
            optimizer.step()

    return run_epoch


def main() -> None:
    is_tiny = create_parser(__doc__).parse_args().tiny
    n_documents, epochs, n_repeats = (100, 2, 1) if is_tiny else (25_000, None, 3)
    corpus = plant_corpus(n_documents, length=14, n_words=3000, n_topics=N_TOPICS)
    model, run_dense_epoch = mtm.MTM(epochs=epochs, device="cpu"), build_dense_epoch(corpus)
    mtm.MTM(epochs=1, device="cpu").fit(corpus.counts[:100])  # imports and compilation
    dense, sparse = [], []
    for _ in range(n_repeats):
        dense.append(time_call(run_dense_epoch))
        seconds = time_call(model.fit, corpus.counts, environment=corpus.environment)
        sparse.append(seconds / model.epochs_)
    print(f"Seconds per epoch, on {torch.get_num_threads()} threads")
    print(f"  dense form: {np.round(dense, 2)}")
    print(f"  MTM(), its whole fit divided by its {model.epochs_} epochs: {np.round(sparse, 3)}")
    print(f"Ratio of the medians: {statistics.median(dense) / statistics.median(sparse):.0f}")


if __name__ == "__main__":
    main()
