"""The corpus loaders, against known document counts."""

import os

import pytest

from mtm.data_prep import (
    ads,
    articles,
    gadarian,
    poliblog,
    senator_tweets,
    speeches,
    state_of_the_union,
    stop_words,
    trump_tweets,
)


def test_congressional_record_is_split_into_turns():
    record = (
        "Mr. SMITH of New Jersey. On immi-\r\ngration,\r\nVerDate Sep 11 2014\r\nI rise.\r\n"
        "The SPEAKER pro tempore. Time.\r\nMs. LEE. No.\r\nf \r\nA HEADING\r\n"
    )
    assert list(speeches.iter_turns(record)) == [
        ("Mr. SMITH of New Jersey", "On immigration, I rise."),
        ("Ms. LEE", "No."),
    ]


def test_bundled_corpora_have_expected_sizes():
    delivery_counts = state_of_the_union.load().delivery.value_counts()
    assert dict(delivery_counts) == {"spoken": 8423, "written": 12827}
    assert len(trump_tweets.load()) == 20_761


@pytest.mark.skipif("MTM_MIRROR" not in os.environ, reason="needs the corpora: set MTM_MIRROR")
@pytest.mark.slow
def test_open_corpora_have_expected_sizes(tmp_path, monkeypatch):
    monkeypatch.setenv("MTM_CACHE", str(tmp_path))  # an empty cache makes the parsers run
    assert sorted(senator_tweets.load().party.value_counts()) == [5008, 104_348, 106_435]
    assert (len(senator_tweets.english()), len(senator_tweets.on_immigration())) == (213_108, 4003)
    lean_counts = articles.load().lean.value_counts()
    assert dict(lean_counts) == {"left": 2348, "right": 2252, "center": 1766}
    assert (len(speeches.load()), speeches.load().speaker.nunique()) == (5270, 727)
    assert (len(ads.load()), len(stop_words.load())) == (2465, 2483)
    assert gadarian.load().treatment.value_counts().to_dict() == {1: 171, 0: 170}
    assert poliblog.load().day.agg(["count", "min", "max"]).tolist() == [5000, 1, 366]
