"""Documents' posterior proportions under fixed topics, by Gibbs sampling.

The EM fold-in loses up to a fifth of the differences in prevalence between environments, even
with the true topics. Posterior means preserve them.
"""

import numpy as np
from scipy import sparse

from mtm.inference.gibbs.backends.cpu.fixed_topics import N_CHAINS, N_DRAWS, sample_topic_counts
from mtm.inference.kernels.jit import compile_kernel

__all__ = [
    "N_CHAINS",
    "N_DRAWS",
    "sample_main_topic_probabilities",
    "sample_posterior_means",
    "sample_topic_counts",
]

# The fit's topics already contain each training token, so it learns too small an alpha.
ALPHA_FACTOR = 2


def sample_posterior_means(
    topic_word: np.ndarray, counts: sparse.csr_array, alpha: np.ndarray
) -> np.ndarray:
    """Return the documents x topics proportions of `counts`, under `topic_word` and `alpha`."""
    mean_counts = sample_topic_counts(topic_word, counts, ALPHA_FACTOR * alpha)[:, 0]
    smoothed = mean_counts + alpha.astype(float)
    return smoothed / smoothed.sum(axis=1, keepdims=True)


@compile_kernel
def sample_main_topic_probabilities(
    draws: np.ndarray, alpha: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return 2 x documents x topics: how often a topic is the largest, in each half of the chains.

    Unnormalized proportions are Gamma(count + `alpha`) variates from `rng`, with the counts of
    `draws`, the result of `sample_topic_counts`. Topics without tokens are rarely the largest, so
    one variate is drawn for their sum, and is split only if it exceeds the current maximum.
    """
    frequencies = np.zeros((2, len(draws), len(alpha)), np.float32)
    for document in range(len(draws)):
        for draw in range(1, draws.shape[1]):
            counts, empty_alpha = draws[document, draw], 0.0
            for topic in range(len(alpha)):
                if counts[topic] == 0:
                    empty_alpha += alpha[topic]
            main_topic, maximum, _ = _draw_largest_variate(counts, alpha, True, rng)
            empty_total = rng.standard_gamma(empty_alpha)
            if empty_total > maximum:
                candidate, variate, total = _draw_largest_variate(counts, alpha, False, rng)
                if empty_total * variate > maximum * total:
                    main_topic = candidate
            frequencies[draw % 2, document, main_topic] += 1
    return frequencies / np.float32(draws.shape[1] // 2)


@compile_kernel
def _draw_largest_variate(
    counts: np.ndarray, alpha: np.ndarray, with_tokens: bool, rng: np.random.Generator
) -> tuple[int, float, float]:
    """Among the topics with (or without) tokens, return the argmax, the maximum and the sum."""
    argmax, maximum, total = 0, 0.0, 0.0
    for topic in range(len(alpha)):
        if (counts[topic] > 0) == with_tokens:
            variate = rng.standard_gamma(counts[topic] + alpha[topic])
            total += variate
            if variate > maximum:
                argmax, maximum = topic, variate
    return argmax, maximum, total
