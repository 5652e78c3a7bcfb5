"""The choice of the number of topics."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.topic_count import (
    describe_recommendation,
    recommend_topic_count,
    score_held_out,
)

SMALL_MODEL = mtm.FastMTM(random_state=0, n_chains=8)


@pytest.fixture(scope="module")
def corpus():
    truth = plant_corpus(400, length=40, n_words=160, n_topics=4, seed=50)
    return mtm.Corpus.from_counts(truth.counts, [f"w{i}" for i in range(160)], truth.environment)


def recommend_size(perplexity, stability):
    scores = {"n_topics": [10, 20, 40], "perplexity": perplexity, "stability": stability}
    table = recommend_topic_count(pd.DataFrame(scores).assign(unigram_perplexity=1000)[::-1])
    return table.n_topics[table.recommended].item(), " ".join(describe_recommendation(table))


@pytest.mark.filterwarnings("error")
def test_planted_size_is_recommended(corpus):
    table = mtm.select_topic_count(corpus, [8, 2, 4], SMALL_MODEL)
    assert list(table) == [
        "n_topics",
        "perplexity",
        "npmi",
        "exclusivity",
        "stability",
        "recommended",
    ]
    assert table.n_topics.tolist() == [2, 4, 8]
    assert table.recommended.tolist() == [False, True, False]
    assert table.notna().all(axis=None)
    assert table.attrs["note"].startswith("4 topics are recommended.")
    assert not hasattr(SMALL_MODEL, "beta_")


def test_recommendation_at_edge_warns(corpus):
    with pytest.warns(UserWarning, match="4 is the largest size that was tried: also try 8"):
        table = mtm.select_topic_count(corpus, [2, 4], mtm.FastMTM(random_state=0, n_chains=1))
    assert "only perplexity was used" in table.attrs["note"]


@pytest.mark.parametrize(
    ("perplexity", "stability", "expected_size", "expected_text"),
    [
        ([800, 600, 590], [0.99, 0.9, 0.8], 20, "20 topics"),  # neither extreme of either score
        ([800, 600, 400], [0.9, 0.85, 0.8], 40, "also try 80"),
        ([600, 598, 597], [0.9, 0.9, 0.9], 10, "also try 5"),  # within the tolerance
        ([800, 600, 500], [0.9, 0.9, np.nan], 40, "only perplexity"),
        ([1100, 1050, 1020], [0.9, 0.8, 0.5], 10, "No size predicts"),
    ],
)
def test_rule_weighs_gain_by_stability(perplexity, stability, expected_size, expected_text):
    size, text = recommend_size(perplexity, stability)
    assert size == expected_size
    assert expected_text in text


def test_style_is_not_counted_as_gain(corpus):
    train, held_out = mtm.split(corpus)
    one_topic = mtm.FastMTM(1, random_state=0, n_chains=1).fit(train)
    scores = score_held_out(one_topic, train, held_out)
    assert scores["perplexity"] == pytest.approx(scores["unigram_perplexity"], rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topic_counts": [10, 10]}, "at least 2 different sizes"),
        ({"topic_counts": 10}, "at least 2 different sizes"),
        ({"topic_counts": [10, 2.5]}, "topic_counts must be an integer"),
        ({"topic_counts": [10, 5000]}, "from 1 to 1,000"),
        ({"model": mtm.FastMTM}, "model must be a topic model"),
        ({"model": mtm.SAGEClassifier()}, "model must be a topic model"),
        ({"corpus": ["a text"]}, "corpus must be an mtm.Corpus"),
    ],
)
def test_invalid_argument_is_refused(corpus, arguments, message):
    with pytest.raises(mtm.InputError, match=message):
        mtm.select_topic_count(**{"corpus": corpus, "topic_counts": [2, 4]} | arguments)
