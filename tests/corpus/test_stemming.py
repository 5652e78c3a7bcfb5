"""Stems, and the lookup of a user's words."""

import pandas as pd
import pytest

import mtm
from mtm.corpus import Corpus

TEXTS = ["The taxes and the taxes on guns", "A tax on a gun, and voting", "Taxed guns are voted on"]


def list_counts(corpus):
    words = corpus.vocabulary.words
    return [{w: n for w, n in zip(words, row, strict=True) if n} for row in corpus.counts.toarray()]


def test_stem_is_shown_as_most_frequent_word_and_pruned_as_one():
    corpus = Corpus.from_frame(TEXTS, stem=True)
    assert list_counts(corpus) == [
        {"guns": 1, "taxes": 2},
        {"guns": 1, "taxes": 1, "voted": 1},
        {"guns": 1, "taxes": 1, "voted": 1},
    ]
    assert corpus.vocabulary.words == ("guns", "taxes", "voted")
    assert corpus.vocabulary.list_words(["Taxing tariffs"]) == [["taxes", "tariffs"]]


def test_stop_words_are_removed_before_stemming():
    texts = ["because cans can rust", "because wells are well"]
    corpus = Corpus.from_frame(texts, stem=True, min_df=1, extra_stop_words=["rusting"])
    assert list_counts(corpus) == [{"cans": 1, "rust": 1}, {"wells": 1}]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Die Steuern und die Steuer in den Städten und der Stadt", {"stadt": 2, "steuer": 2}),
        ("Les impôts et le impôt de la nation et des nations", {"impôt": 2, "nation": 2}),
        ("Налоги и налогов, что это был закон или по законам", {"закон": 2, "налоги": 2}),
    ],
)
def test_detected_language_selects_stemmer(text, expected):
    assert list_counts(Corpus.from_frame([text], stem=True, min_df=1)) == [expected]


def test_stemmer_can_be_named_and_applies_to_token_lists():
    corpus = Corpus.from_frame(["namas namai namas"], stem="Lithuanian", stop_words=[], min_df=1)
    assert list_counts(corpus) == [{"namas": 3}]
    tokens = pd.DataFrame({"text": [["Taxes", "tax"], ["Taxes"]]})
    assert list_counts(Corpus.from_frame(tokens, stem=True)) == [{"Taxes": 2}, {"Taxes": 1}]


@pytest.mark.parametrize(
    ("options", "name"), [({"stem": True, "language": "he"}, "hebrew"), ({"stem": "yes"}, "yes")]
)
def test_language_without_stemmer_is_rejected(options, name):
    with pytest.raises(mtm.InputError, match=f"Snowball stemmer, and there is none for '{name}'"):
        Corpus.from_frame(TEXTS, **options)


def test_split_selects_shown_word_from_training_part():
    texts = [f"taxes doc{index}" for index in range(10)]
    held_out_row = mtm.split(Corpus.from_frame(texts), 0.1)[1].ids[0]
    texts[held_out_row] += " taxing" * 20
    corpus = Corpus.from_frame(texts, stem=True)
    train, test = mtm.split(corpus, 0.1)
    assert corpus.vocabulary.words == ("taxing",)
    assert train.vocabulary.words == ("taxes",)
    assert list_counts(test) == [{"taxes": 21}]


def test_saved_model_reads_unseen_inflections(tmp_path):
    model = mtm.FastMTM(2, n_chains=1, random_state=0).fit(Corpus.from_frame(TEXTS, stem=True))
    model.save(tmp_path / "model.mtm")
    vocabulary = mtm.load(tmp_path / "model.mtm").vocabulary_
    unstemmed = Corpus.from_frame(["Taxing votes and vote tariffs"], min_df=1)
    assert list_counts(unstemmed.with_vocabulary(vocabulary)) == [{"taxes": 1, "voted": 2}]


@pytest.mark.parametrize(("stem", "inflected"), [(False, None), (True, "gun")])
def test_find_columns_reads_entries_as_texts(stem, inflected):
    texts = ["The Supreme Court on gun law in the U.S."]
    vocabulary = Corpus.from_frame(texts, phrases=["supreme court"], stem=stem, min_df=1).vocabulary
    expected = {
        "gun": "gun",
        " #GUN": "gun",
        "guns": inflected,
        "Supreme Court": "supreme_court",
        "supreme_court": "supreme_court",
        "U.S.": "u.s.",
        "gun law": None,
        "the": None,
        "": None,
    }
    words = [*vocabulary.words, None]
    assert [words[c] for c in vocabulary.find_columns(list(expected))] == list(expected.values())
