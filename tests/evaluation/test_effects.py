"""The simulated effects of keyword themes and of planted topics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mtm.corpus import Corpus, Splits
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.effects import (
    evaluate_keyword_effects,
    is_main_topic,
    regress_outcomes,
    sample_keyword_documents,
)
from mtm.evaluation.recovery import ENVIRONMENT_EFFECT, measure_effect_recovery
from mtm.evaluation.words import find_matching_topics
from mtm.report.results import Results
from mtm.report.tables import score_table

KEYWORDS = {"energy": ["oil", "gas"], "seniors": ["health", "pension"]}


class OilTopicModel:
    """Assigns every document with the word "oil" to topic 0. No topic matches "seniors"."""

    def __init__(self, words):
        self.words = np.array(words)

    def topic_word(self):
        is_filler = np.char.startswith(self.words, "filler")
        return np.array([is_filler + 2.0 * (self.words == "oil"), 1.0 * is_filler])

    def transform(self, corpus):
        return np.eye(2)[[int("oil" not in text) for text in corpus.texts]]


@pytest.fixture(scope="module")
def splits():
    prefixes = ["oil gas", "oil oil", "health pension", "tax jobs"]
    texts = [f"{prefixes[index % 4]} filler{index % 30} own{index}" for index in range(2400)]
    frame = pd.DataFrame({"text": texts, "party": np.arange(2400) // 4 % 2})
    corpus = Corpus.from_frame(frame, environment="party")
    return Splits(corpus[:1200], corpus[:0], {"test": corpus[1200:]})


def test_ols_matches_manual_calculation():
    # The treated exceed the untreated by 3 and by 1 in the two equally large environments.
    outcome, treated = np.array([[0, 2, 3, 5, 10, 12, 11, 13]]), np.array([0, 0, 1, 1] * 2)
    (fit,) = regress_outcomes(outcome, treated, list("aaaabbbb")).itertuples()
    residual_variance = (4 * 1.5**2 + 4 * 0.5**2) / (8 - 3)
    se = np.sqrt(residual_variance / (8 * 0.5**2))
    assert (fit.estimate, fit.se, fit.p) == pytest.approx((2, se, 2 * stats.t.sf(2 / se, 5)))
    assert (fit.low, fit.high) == pytest.approx((2 - 2.5706 * se, 2 + 2.5706 * se), abs=1e-4)
    assert regress_outcomes(outcome, np.array([0] * 4 + [1] * 4), list("aaaabbbb")).empty


def test_main_topic_sums_given_topics_and_excludes_ties():
    doc_topic = np.array([[0.3, 0.3, 0.4], [0.2, 0.2, 0.6], [1 / 3] * 3])
    assert is_main_topic(doc_topic, [0, 1]).tolist() == [True, False, True]
    assert is_main_topic(doc_topic, [0]).tolist() == [False] * 3


def test_matching_topics_include_ties_and_need_a_keyword():
    words = np.array([*KEYWORDS["energy"], *"abcdefghijklmnopqrst"])
    topic_word = np.tile(np.arange(22.0), (3, 1))
    assert find_matching_topics(topic_word, words, KEYWORDS["energy"]).tolist() == []
    topic_word[0, 0] = topic_word[2, 1] = 99
    assert find_matching_topics(topic_word, words, KEYWORDS["energy"]).tolist() == [0, 2]


def test_sample_is_stratified_by_two_distinct_keywords(splits):
    frame, matches_theme = sample_keyword_documents(splits, KEYWORDS, 100, np.random.default_rng(0))
    assert frame.text.nunique() == 300
    assert matches_theme.sum().tolist() == [100, 100]
    assert frame.text.str.startswith("oil gas").tolist() == matches_theme.energy.tolist()


def test_effects_table_matches_manual_calculation(splits):
    # Of 1,800 documents, 600 have both keywords. About 300 have only "oil" and dilute the effect.
    model = OilTopicModel(splits.train.vocabulary.words)
    frames = evaluate_keyword_effects(model, splits, KEYWORDS, n_documents=600, n_draws=400)
    scores = frames["scores"].assign(model="oil", seed=0)
    energy = scores[scores.split == "energy"].set_index("metric").value
    n_treated = energy.treated_documents
    assert n_treated == pytest.approx(900, abs=30)
    assert energy.effect == pytest.approx(0.2 * 600 / n_treated, abs=0.004)
    assert energy.effect_se == pytest.approx(0.5 * np.sqrt(4 / 1800), rel=0.02)
    cells = pd.DataFrame({"model": ["oil"], "seed": 0, "state": "done"})
    spec = {"metrics": {"effect": 2, "effect_se": 3}, "stars": {"effect": "effect_p"}}
    table = score_table(
        Results({"scores": scores}, cells), title="", columns="metric", rows=["split"], **spec
    )
    assert table.text.to_numpy().tolist() == [
        ["oil", "energy", "0.13***", "0.024"],
        ["oil", "seniors", "–", "–"],
    ]


def test_true_proportions_recover_effect_despite_confounding():
    truth = plant_corpus(3000, length=5, n_words=100, n_topics=4, imbalance=0.7, seed=3)
    recovered = measure_effect_recovery(truth, truth.doc_topic, np.arange(4), n_draws=200)
    assert recovered["effect"] == pytest.approx(0.2, abs=0.003)
    assert recovered["effect_coverage"] == pytest.approx(0.95, abs=0.025)
    shuffled = np.random.default_rng(0).permutation(truth.doc_topic)
    recovered = measure_effect_recovery(truth, shuffled, np.arange(4), n_draws=20)
    assert recovered["effect"] == pytest.approx(0, abs=0.02)
    mean_environment = pd.Series(truth.environment).groupby(truth.doc_topic.argmax(1)).mean()
    assert ENVIRONMENT_EFFECT * (mean_environment.max() - mean_environment.min()) > 0.1
