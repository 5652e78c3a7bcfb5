"""The bias and coverage of `correlate_topics`, and the groups in `build_hierarchy`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from measurement import create_parser
from scipy import sparse
from scipy.special import softmax

import mtm
from mtm.analysis.correlations import correlate_moments
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

FIRST_SEED = 100  # the method was developed on seeds below 10
N_TOPICS, N_WORDS = 9, 540
GROUPS = [[0, 1], [2, 3], [4, 5, 6]]  # of correlated topics
POPULATION_SIZE = 200_000  # documents, whose proportions give the true correlations
DOCUMENTS_PER_AUTHOR = 30

type Sampler = Callable[[np.random.Generator, int], np.ndarray]


def sample_dirichlet(alpha: np.ndarray, rng: np.random.Generator, size: int) -> np.ndarray:
    return rng.dirichlet(alpha, size)


def sample_by_author(rng: np.random.Generator, size: int) -> np.ndarray:
    """Return Dirichlet proportions. Half of each gamma weight is the author's."""
    authors = rng.gamma(0.1, size=(size, N_TOPICS))[np.arange(size) // DOCUMENTS_PER_AUTHOR]
    weights = authors + rng.gamma(0.1, size=(size, N_TOPICS))
    return weights / weights.sum(axis=1, keepdims=True)


def sample_logistic_normal(rng: np.random.Generator, size: int) -> np.ndarray:
    """Return proportions whose logits have variance 4, and correlation 0.6 within `GROUPS`."""
    correlation = np.eye(N_TOPICS)
    for group in GROUPS:
        correlation[np.ix_(group, group)] = 0.6 + 0.4 * np.eye(len(group))
    return softmax(rng.multivariate_normal(np.zeros(N_TOPICS), 4 * correlation, size), axis=1)


SYMMETRIC = partial(sample_dirichlet, np.full(N_TOPICS, 0.2))
ASYMMETRIC = partial(sample_dirichlet, np.geomspace(0.05, 0.5, N_TOPICS))
SETTINGS: dict[str, tuple[Sampler, int, int]] = {  # with the documents' number and length
    "Dirichlet, long": (SYMMETRIC, 1500, 60),
    "Dirichlet, short": (SYMMETRIC, 6000, 10),
    "asymmetric Dirichlet": (ASYMMETRIC, 3000, 60),
    "Dirichlet, 60 authors": (sample_by_author, 1800, 60),
    "logistic normal, long": (sample_logistic_normal, 2000, 60),
    "logistic normal, short": (sample_logistic_normal, 8000, 12),
}
TINY_SETTINGS = {"logistic normal": (sample_logistic_normal, 600, 60)}


def measure_run(sample: Sampler, n_documents: int, length: int, seed: int) -> dict[str, float]:
    """Fit `n_documents` of mean `length`, with proportions from `sample`, under `seed`."""
    rng = np.random.default_rng(seed)
    topic_word = plant_corpus(2, n_words=N_WORDS, n_topics=N_TOPICS, seed=seed).topic_word()
    lengths = rng.poisson(length, n_documents)
    counts = sparse.csr_array(rng.multinomial(lengths, sample(rng, n_documents) @ topic_word))
    model = mtm.FastMTM(N_TOPICS, random_state=seed).fit(counts)
    planted_topic = match_topics(model.topic_word(), topic_word)[0]
    authors = np.arange(n_documents) // DOCUMENTS_PER_AUTHOR
    table = model.correlate_topics(counts, cluster=authors if sample is sample_by_author else None)

    population = np.insert(sample(rng, POPULATION_SIZE)[:, planted_topic], N_TOPICS, 1, axis=1)
    true = correlate_moments(population.T @ population)
    is_covered, is_planted = (table.low <= true) & (true <= table.high), true > 0.1
    plain = np.corrcoef(model.transform(counts).T)[table.topic, table.other_topic]
    measures = {
        "null plain": plain[~is_planted].mean(),
        "null mean": table.correlation[~is_planted].mean(),
        "null absolute": table.correlation[~is_planted].abs().mean(),
        "null coverage": is_covered[~is_planted].mean(),
    }
    if is_planted.any():
        nodes = [sorted(planted_topic[topics]) for topics in model.build_hierarchy(counts).topics]
        measures |= {
            "true": true[is_planted].mean(),
            "plain": plain[is_planted].mean(),
            "estimate": table.correlation[is_planted].mean(),
            "coverage": is_covered[is_planted].mean(),
            "above 0": (table.low[is_planted] > 0).mean(),
            "groups found": np.mean([group in nodes for group in GROUPS]),
        }
    return measures


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--runs", type=int, default=4, help="corpora per setting")
    arguments = parser.parse_args()
    means = {}
    for name, settings in (TINY_SETTINGS if arguments.tiny else SETTINGS).items():
        seeds = range(FIRST_SEED, FIRST_SEED + arguments.runs)
        means[name] = pd.DataFrame(measure_run(*settings, seed) for seed in seeds).mean()
    print(pd.DataFrame(means).T.round(3).to_string())


if __name__ == "__main__":
    main()
