"""Detection of an author column."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mtm

ROWS = np.arange(900)  # those of `party_fit`, where the party is row % 3


def detect_among(corpus, **columns):
    corpus = replace(corpus, frame=corpus.frame.drop(columns="author").assign(**columns))
    return corpus.detect_author_column(corpus.environment)


@pytest.mark.parametrize(
    "name", ["Author", "user_id", "userId", "user.screen_name", "USERNAME", "from_user", "Speaker "]
)
def test_author_names_are_detected(party_fit, name):
    assert detect_among(party_fit[0], **{name: ROWS % 60}) == name


@pytest.mark.parametrize(
    "name",
    ["state", "author_gender", "user_followers", "in_reply_to_user_id", "n_authors", "authority"],
)
def test_other_names_are_ignored(party_fit, name):
    assert detect_among(party_fit[0], **{name: ROWS % 60}) is None


@pytest.mark.parametrize(
    ("authors", "is_detected"),
    [
        pytest.param(np.where(ROWS < 90, ROWS // 9, ROWS % 60), True, id="mostly nested"),
        pytest.param(pd.Series([[f"a{row % 60}"] for row in ROWS]), True, id="lists"),
        pytest.param(ROWS, False, id="no repeats"),
        pytest.param(ROWS // 15, False, id="crossed with the groups"),
        pytest.param(ROWS % 3, False, id="the groups themselves"),
        pytest.param(np.where(ROWS < 200, ROWS % 60, np.nan), False, id="mostly missing"),
    ],
)
def test_authors_must_repeat_within_groups(party_fit, authors, is_detected):
    assert (detect_among(party_fit[0], user=authors) == "user") == is_detected


def test_detected_column_equals_named_one_in_every_analysis(party_fit):
    corpus, model = party_fit
    for analyse in (model.prevalence, model.wording, model.style):
        detected, independent = analyse(corpus), analyse(corpus, cluster=False)
        pd.testing.assert_frame_equal(detected, analyse(corpus, cluster="author"))
        assert not detected.equals(independent)
        assert "60 clusters (author, detected" in detected.attrs["note"]
        assert "treated as independent" in independent.attrs["note"]
    assert "60 clusters (author, detected" in mtm.estimate_effect(model, corpus, "x", 0).method


def test_corpus_with_cluster_false_has_no_author_column(party_fit, tmp_path):
    corpus, model = party_fit
    corpus.frame.to_csv(tmp_path / "table.csv")
    for other in (
        mtm.Corpus.from_frame(corpus.frame, environment="party", cluster=False),
        mtm.Corpus.from_file(tmp_path / "table.csv", environment="party", cluster=False),
    ):
        assert "treated as independent" in model.prevalence(other[:600]).attrs["note"]


def test_too_few_authors_give_a_reason_that_names_the_override(party_fit):
    corpus, model = party_fit
    table = model.prevalence(replace(corpus, frame=corpus.frame.assign(author=ROWS % 9)))
    assert table.low.isna().all()
    assert table.reason.str.contains("too few clusters.*'author'.*cluster=False").all()


def test_shares_by_detected_author_are_taken_over_documents(party_fit):
    corpus, model = party_fit
    assert model.prevalence(corpus, by="author").low.notna().all()
