"""The evaluators of predicted labels and locations, and model selection by cross-validation."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB

import mtm
from mtm.baselines.geography import MeanLocation
from mtm.baselines.linear import NaiveBayes
from mtm.corpus import Corpus, Splits
from mtm.data_prep import sage_studies
from mtm.evaluation.deviations import evaluate_non_zeros
from mtm.evaluation.perplexity import evaluate_perplexity
from mtm.evaluation.prediction import evaluate_accuracy, evaluate_distance
from mtm.evaluation.words import list_keywords
from mtm.harness.fitting import fit_best_model

needs_mirror = pytest.mark.skipif(
    "MTM_MIRROR" not in os.environ, reason="needs the downloaded corpora: set MTM_MIRROR"
)


def build_corpus(texts, labels):
    table = pd.DataFrame({"text": texts, "label": labels})
    return Corpus.from_frame(table, environment="label", min_df=1)


def get_scores(frames):
    return frames["scores"].set_index("metric").value


def test_accuracy_matches_manual_calculation():
    train = build_corpus(["cat cat", "dog dog"], ["a", "b"])
    test = build_corpus(["cat", "cat", "dog", "cat"], ["a", "a", "a", "b"])
    splits = Splits(train, train[:0], {"test": test})
    scores = get_scores(evaluate_accuracy(NaiveBayes().fit(train), splits))
    assert scores.to_dict() == pytest.approx({"accuracy": 1 / 2, "balanced_accuracy": 1 / 3})


def test_evaluators_skip_models_without_the_capability():
    train = build_corpus(["cat cat", "dog dog"], ["a", "b"])
    splits = Splits(train, train, {"test": train})
    classifier, topic_model = mtm.SAGEClassifier().fit(train), mtm.FastMTM(2, 3).fit(train)
    unlabelled_model = mtm.SAGETopicModel(2, 3, label_facet=False).fit(train)
    assert evaluate_perplexity(classifier, splits) == {}
    assert evaluate_non_zeros(topic_model, splits) == {}
    assert list_keywords(unlabelled_model, splits) == {}
    assert get_scores(evaluate_accuracy(topic_model, splits)).isna().all()
    assert get_scores(evaluate_distance(classifier, splits)).isna().all()


def test_selection_by_folds_matches_grid_search(planted, tmp_path):
    words = [f"w{index}" for index in range(300)]
    train = Corpus.from_counts(planted.counts[:90], words, planted.environment[:90])
    folds = [(np.arange(60), np.arange(60, 90)), (np.arange(30, 90), np.arange(30))]
    smoothings = [1e-9, 1.0, 1e4]
    search = GridSearchCV(MultinomialNB(), {"alpha": smoothings}, cv=folds)
    search.fit(train.counts, planted.environment[:90])
    models = [NaiveBayes(smoothing) for smoothing in smoothings]
    best = fit_best_model(models, Splits(train, train[:0], {}, folds=folds), tmp_path / "fit")
    assert best == search.best_index_ == 1
    assert models[best].class_count_.sum() == 90


@needs_mirror
def test_whole_blogs_are_held_out_of_training_and_of_each_fold():
    splits = sage_studies.build_blog_splits(fold=4)
    blog, test = splits.train.frame.blog, splits.tests["test"].frame
    assert test.groupby("rating").blog.nunique().tolist() == [1, 1]
    assert set(blog).isdisjoint(test.blog)
    assert len(blog) + len(test) == 5000
    assert len(splits.folds) == 4
    for train_rows, held_out_rows in splits.folds:
        assert set(blog.iloc[train_rows]).isdisjoint(blog.iloc[held_out_rows])


@needs_mirror
def test_each_essay_is_in_exactly_one_test_fold():
    ids = [
        sage_studies.build_perspective_splits("guests", fold).tests["test"].ids
        for fold in range(10)
    ]
    assert len(set(np.concatenate(ids))) == sum(map(len, ids)) == 297


@needs_mirror
def test_geotext_distances_match_independent_script():
    splits = sage_studies.build_geolocation_splits()
    assert splits.train.counts.sum() == 946_414
    scores = get_scores(evaluate_distance(MeanLocation().fit(splits.train), splits))
    assert scores.tolist() == pytest.approx([1132.2, 963.8], abs=0.05)
