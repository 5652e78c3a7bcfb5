"""SAGE against its peers: the classifier against naive Bayes, the topic model against topica's.

Needs the extra `benchmark`.
"""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import peers
from corpora import CORPORA, build_tiny_table, load_partisan_tweets, select_corpora
from measurement import create_parser, fit_estimator, measure_perplexity, time_call
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import MultinomialNB

import mtm
from mtm.corpus import Splits
from mtm.data_prep import newsgroups

N_TOPICS = 20
TOPICA_EPOCHS = 1000  # its default
SMOOTHING_GRID = {"alpha": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]}


@dataclass(frozen=True)
class ClassificationTask:
    """Besides all of `train`, `n_samples` random samples of `sample_size` documents are fitted."""

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    label_column: str
    sample_size: int = 550
    n_samples: int = 10


def load_tasks(tiny: bool) -> Iterator[ClassificationTask]:
    """Yield the real tasks, or a planted one if `tiny`. No default was tuned on the tweets'."""
    if tiny:
        table = build_tiny_table()
        yield ClassificationTask("planted", table[:200], table[200:], "environment", 50, 1)
        return
    posts = newsgroups.load()
    train, test = posts[posts.part == "train"], posts[posts.part == "test"]
    yield ClassificationTask("20 Newsgroups", train, test, "group")
    train, test = (part.frame for part in mtm.split(mtm.Corpus.from_frame(load_partisan_tweets())))
    yield ClassificationTask("tweets by party", train, test, "party")
    yield ClassificationTask("tweets by senator", train, test, "senator")


def measure_classifiers(task: ClassificationTask) -> Iterator[dict[str, Any]]:
    """Yield a row per fit on `task`, with scikit-learn's tokenizer.

    The time of naive Bayes includes its five-fold search.
    """
    vectorizer = CountVectorizer(max_features=50_000)
    counts = vectorizer.fit_transform(task.train.text)
    labels = task.train[task.label_column].to_numpy()
    test_counts, test_labels = vectorizer.transform(task.test.text), task.test[task.label_column]
    for size, n_samples in [(task.sample_size, task.n_samples), (len(labels), 1)]:
        for seed in range(n_samples):
            rows = np.random.default_rng(seed).choice(len(labels), size, replace=False)
            models: dict[str, Any] = {
                "SAGE": mtm.SAGEClassifier(),
                "naive Bayes": GridSearchCV(MultinomialNB(), SMOOTHING_GRID, cv=KFold(5)),
            }
            for name, model in models.items():
                seconds = time_call(model.fit, counts[rows], labels[rows])
                yield {
                    "corpus": task.name,
                    "documents": size,
                    "model": name,
                    "accuracy": model.score(test_counts, test_labels),
                    "seconds": seconds,
                    "non-zero": np.mean(model.eta_ != 0) if name == "SAGE" else np.nan,
                }


def measure_topic_models(splits: Splits, epochs: int | None) -> dict[str, Any]:
    """Fit `SAGETopicModel` on `splits` with three seeds, and topica's SAGE with one.

    With `epochs=None`, each uses its default number of iterations.
    """
    mtm.SAGETopicModel(N_TOPICS, epochs=12).fit(splits.train)  # compiles the kernels
    fits = [
        fit_estimator(mtm.SAGETopicModel, splits.train, N_TOPICS, epochs, seed) for seed in range(3)
    ]
    topica_fit = peers.fit_topica_sage(splits.train, N_TOPICS, epochs or TOPICA_EPOCHS, seed=0)
    return {
        "seconds": statistics.median(fit.seconds for fit in fits),
        "topica's seconds": topica_fit.seconds,
        "perplexity": np.mean([measure_perplexity(fit, splits) for fit in fits]),
        "topica's perplexity": measure_perplexity(topica_fit, splits),
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--corpora", nargs="*", choices=CORPORA, default=["tweets", "blogs"])
    options = parser.parse_args()
    mtm.SAGEClassifier().fit(np.eye(2), [0, 1])  # compiles the kernels
    fits = pd.DataFrame(
        row for task in load_tasks(options.tiny) for row in measure_classifiers(task)
    )
    means = fits.groupby(["corpus", "documents", "model"], sort=False).mean()
    print(means.round(3).to_string(), flush=True)
    epochs = 3 if options.tiny else None
    topic_models = pd.DataFrame(
        {"corpus": name} | measure_topic_models(load_splits(), epochs)
        for name, load_splits in select_corpora(options.corpora, options.tiny).items()
    )
    print(topic_models.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
