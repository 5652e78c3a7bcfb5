"""Documents that a model cannot read."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.data_prep import state_of_the_union

GERMAN = (
    "Die Regierung hat gestern einen Entwurf vorgelegt, der nach Ansicht unserer Fraktion weder "
    "gerecht noch bezahlbar war, und deshalb werden wir ihn heute gemeinsam ablehnen"
)
MOSTLY_UNKNOWN = "most words outside the vocabulary"


@pytest.fixture(scope="module")
def paragraphs():
    return state_of_the_union.load().sample(1000, random_state=0).text


@pytest.fixture(scope="module")
def model(paragraphs):
    return mtm.FastMTM(3, 10, random_state=0).fit(paragraphs[:900])


def test_unreadable_rows_get_reason_and_no_topics(model):
    texts = pd.Series([GERMAN, " ", "zyzzyva", "Congress on quokkas and wombats"], list("abcd"))
    table = model.label_documents(texts)
    expected = {"a": MOSTLY_UNKNOWN, "b": "no text", "c": "no word of the vocabulary"}
    assert table.reason.dropna().to_dict() == expected
    assert table.drop(columns="reason").notna().sum(axis=1).tolist() == [0, 0, 0, 4]
    with pytest.warns(UserWarning, match="1 of 4 documents"):
        proportions = model.transform(texts)
    np.testing.assert_allclose(proportions.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(table.filter(like="topic_").loc["d"], proportions[3])


def test_model_without_stored_coverage_detects_another_language(model, monkeypatch):
    monkeypatch.delattr(model, "token_coverage_")
    nonsense = " ".join(first + second + "q" for first in "bcdfg" for second in "hjklm")
    assert model.label_documents([f"{GERMAN} {nonsense}"]).reason[0] == MOSTLY_UNKNOWN


def test_unreadable_rows_enter_no_analysis(model, paragraphs):
    texts = paragraphs[900:].tolist()
    actual, expected = (model.prevalence(each, []) for each in ([GERMAN] * 30 + texts, texts))
    assert set(actual.documents) == {100}
    pd.testing.assert_frame_equal(actual, expected)
    with pytest.raises(mtm.InputError, match=f"can read no document: 3 with {MOSTLY_UNKNOWN}"):
        model.prevalence([GERMAN] * 3)


@pytest.mark.parametrize("max_words", [30, 300])
def test_small_vocabulary_flags_no_ordinary_document(paragraphs, max_words):
    corpus = mtm.Corpus.from_frame(paragraphs[:900], max_words=max_words)
    model = mtm.FastMTM(3, 5, random_state=0).fit(corpus)
    for documents in (corpus, paragraphs[900:]):
        assert MOSTLY_UNKNOWN not in model.label_documents(documents).reason.tolist()


def test_report_lists_unreadable_rows_and_names_language(model, paragraphs, tmp_path):
    corpus = mtm.Corpus.from_frame([*paragraphs[900:930], *[GERMAN] * 40], language="de")
    page = mtm.write_report(model, corpus, tmp_path, figure_formats=[]).read_text("utf-8")
    documents = pd.read_csv(tmp_path / "documents.csv")
    assert documents.main_topic.notna().tolist() == [True] * 30 + [False] * 40
    assert set(documents.reason[30:]) == {MOSTLY_UNKNOWN}
    assert f"40 rows with {MOSTLY_UNKNOWN}" in page
    assert "(language: English)" in page
    assert "Language: English." in page
