"""Analyses of documents that the model was, or was not, fitted on."""

from dataclasses import replace

import numpy as np
import pytest

import mtm
from mtm.analysis.effects import estimate_effects
from mtm.data_prep import state_of_the_union
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

N_TRAIN = 4000


@pytest.fixture(scope="module")
def truth():
    return plant_corpus(2 * N_TRAIN, length=15, seed=11)


@pytest.fixture(scope="module")
def loaded_model(truth, tmp_path_factory):
    file = tmp_path_factory.mktemp("context") / "model.mtm"
    model = mtm.FastMTM(10, random_state=0, n_chains=1)
    model.fit(truth.counts[:N_TRAIN], environment=truth.environment[:N_TRAIN]).save(file)
    return mtm.load(file)


@pytest.mark.parametrize(
    ("start", "stop", "expected_share"),
    [(0, 4000, 1), (0, 2000, 1), (2000, 6000, 0.5), (0, 5000, 0.8), (6000, 8000, 0)],
)
def test_effects_match_those_with_known_overlap(truth, loaded_model, start, stop, expected_share):
    rows = slice(start, stop)
    context = loaded_model.build_analysis_context(truth.counts[rows], truth.environment[rows])
    assert context.training_share == pytest.approx(expected_share, abs=0.2)
    assert context.is_training_data == ((start, stop) == (0, N_TRAIN))
    partners, _ = match_topics(truth.topic_word(), loaded_model.topic_word())
    outcomes = np.eye(10)[truth.doc_topic[rows].argmax(axis=1)].T  # every true effect is 1

    def estimate_mean_effect(training_share):
        copy = replace(context)
        vars(copy)["training_share"] = training_share
        pairs = zip(outcomes, partners, strict=True)
        return np.mean([estimate_effects(copy, y, [topic], ())[0].estimate for y, topic in pairs])

    expected = estimate_mean_effect(expected_share)
    assert estimate_mean_effect(context.training_share) == pytest.approx(expected, abs=0.02)
    if expected_share in (0, 1):
        assert abs(estimate_mean_effect(1 - expected_share) - expected) > 0.05


def test_training_share_of_real_text_is_robust_to_selection():
    table = state_of_the_union.load().sample(3000, random_state=0)
    corpus = mtm.Corpus.from_frame(table, environment="delivery")
    train, test = mtm.split(corpus, [0.5])
    model = mtm.FastMTM(8, 30, 0).fit(train)
    for part, expected_share in [(train, 1), (test, 0)]:
        for is_selected in (part.frame.year > 1950, part.frame.delivery == "written"):
            context = model.build_analysis_context(part[is_selected])
            assert context.training_share == expected_share


def test_new_documents_of_small_vocabulary_are_not_taken_for_training_data():
    truth = plant_corpus(800, length=80, n_words=200, n_topics=4, seed=12)
    model = mtm.FastMTM(4, 30, 0).fit(truth.counts[:400], environment=truth.environment[:400])
    context = model.build_analysis_context(truth.counts[400:], truth.environment[400:])
    assert context.training_share < 0.2
