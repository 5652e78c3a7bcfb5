"""Detected phrases, on texts of independent words into which phrases are planted."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mtm
from mtm.corpus import Corpus, Tokenizer, collocations

DOCUMENT_COUNT = 300


def build_texts(*insertions, repeats=20):
    """Each of `insertions` goes in the middle of `repeats` consecutive texts of random words."""
    words = np.random.default_rng(0).integers(500, size=(DOCUMENT_COUNT, 2, 6))
    middles = [each for each in insertions for _ in range(repeats)]
    middles += [""] * (DOCUMENT_COUNT - len(middles))
    return [
        f" {middle} ".join(" ".join(f"word{index}" for index in half) for half in halves)
        for middle, halves in zip(middles, words, strict=True)
    ]


def count_phrases(corpus):
    totals = zip(corpus.vocabulary.words, corpus.counts.sum(axis=0), strict=True)
    return {word: count for word, count in totals if "_" in word and count}


def detect_phrases(texts, **options):
    options = {"phrases": "auto", "language": "english"} | options
    return count_phrases(Corpus.from_frame(texts, **options))


def test_planted_phrases_are_detected():
    planted = ["Supreme Court", "secretary of state", "affordable care act", "long-term"]
    wrapped = ["<b>climate</b>\nchange", "New York Stock Exchange"]
    assert detect_phrases(build_texts(*planted, *wrapped)) == {
        "supreme_court": 20,
        "secretary_of_state": 20,
        "affordable_care_act": 20,
        "long_term": 20,
        "climate_change": 20,
        "new_york_stock_exchange": 20,
    }


def test_connector_follows_language():
    texts = build_texts("pouvoir d'achat", "rule of law", "vins et fromages")
    assert detect_phrases(texts, language="fr", extra_stop_words=["of"]) == {"pouvoir_d_achat": 20}


SEPARATORS = [
    *(". ", "? ", ", ", "… ", "。", "\n\n", "\n- ", " (", '" ', " – ", "--", " - ", " &amp; "),
    *("<br>", " 🙂 ", " #", " @user ", " https://t.co/a ", " and ", " won't ", " 12 ", "'s "),
]


def test_phrase_is_neither_detected_nor_joined_across_separator():
    insertions = [f"left{i}{separator}right{i}" for i, separator in enumerate(SEPARATORS)]
    assert detect_phrases(build_texts(*insertions, "health\nCare", repeats=13)) == {}
    corpus = Corpus.from_frame(build_texts("health care"), phrases="auto", language="en")
    texts = [f"health{separator}care" for separator in SEPARATORS]
    assert count_phrases(corpus.with_documents([*texts, "health", "care"])) == {}
    assert count_phrases(corpus.with_documents(["Health  care."])) == {"health_care": 1}


@settings(max_examples=30, deadline=None)
@given(st.lists(st.sampled_from([*SEPARATORS, "ab", "R&D", "U.S.", "l·l", "é", "™", "_", "’"])))
def test_breaks_do_not_change_words(parts):
    texts = ["".join(parts), "xy".join(parts)]
    with_breaks = Tokenizer(collocations=())
    assert with_breaks.list_words(texts) == Tokenizer().list_words(texts)


def test_copies_and_long_boilerplate_give_no_phrase():
    footer = "views expressed belong solely authors neither employers endorse"
    texts = build_texts("supreme court", footer, footer)
    petition = "urgent petition demands cleaner rivers"
    texts += [f"RT @user{index}: {petition} word{index}" for index in range(30)]
    texts += ["happy birthday"] * 30
    assert detect_phrases(texts) == {"supreme_court": 20}


@pytest.mark.parametrize(
    ("options", "column", "has_slogan"),
    [
        ({"cluster": "who"}, "who", False),
        ({}, "author", False),
        ({"cluster": False}, "author", True),
    ],
)
def test_phrase_of_one_author_is_not_detected(options, column, has_slogan):
    authors = np.arange(DOCUMENT_COUNT) % 10
    authors[:20] = 0
    table = pd.DataFrame({"text": build_texts("team smith", "supreme court"), column: authors})
    expected = {"supreme_court", "team_smith"} if has_slogan else {"supreme_court"}
    assert detect_phrases(table, **options).keys() == expected


def test_words_that_only_share_a_subject_give_no_phrase():
    rng = np.random.default_rng(0)
    texts = [
        " ".join(f"topic{index % 40}word{word}" for word in rng.integers(12, size=12))
        for index in range(800)
    ]
    assert detect_phrases(texts) == {}


def test_overlap_goes_to_given_phrase_and_then_to_more_frequent_one():
    texts = build_texts("mental health", "health care", "health care", "care plan")
    corpus = Corpus.from_frame(texts, phrases=["auto", "care plan"], language="en")
    assert corpus.vocabulary.list_words(["mental health care", "health care plan"]) == [
        ["mental", "health_care"],
        ["health", "care_plan"],
    ]


def test_phrase_below_min_df_keeps_its_words():
    texts = build_texts("supreme court", "court", "supreme")
    corpus = Corpus.from_frame(texts, phrases="auto", language="en", min_df=30)
    assert corpus.vocabulary.words == ("court", "supreme")
    assert corpus.counts.sum() == 80


def test_inflections_form_one_phrase_also_after_loading(tmp_path):
    texts = build_texts("tax cuts", "tax cuts", "taxes cut", "soda cans", "soda cans", repeats=5)
    texts += ["bills of rights"] * 2
    corpus = Corpus.from_frame(texts, phrases=["bill of rights", "auto"], stem=True, language="en")
    assert count_phrases(corpus) == {"tax_cuts": 15, "soda_cans": 10, "bills_of_rights": 2}
    mtm.FastMTM(2, n_chains=1, epochs=2).fit(corpus).save(tmp_path / "model.mtm")
    vocabulary = mtm.load(tmp_path / "model.mtm").vocabulary_
    assert vocabulary == corpus.vocabulary
    assert vocabulary.list_words(["Tax cutting: a soda can"]) == [["tax_cuts", "soda"]]
    assert vocabulary.find_columns(["Tax Cut"]) == [vocabulary.words.index("tax_cuts")]


def test_split_detects_phrases_in_training_part_only():
    texts = build_texts("supreme court", repeats=100)
    for row in mtm.split(Corpus.from_frame(texts, language="en"))[1].ids:
        texts[row] += " white house"
    corpus = Corpus.from_frame(texts, phrases="auto", language="en")
    train, test = mtm.split(corpus)
    assert "white_house" in corpus.vocabulary.words
    assert train.vocabulary.tokenizer.collocations == (("supreme", "court"),)
    assert count_phrases(train)["supreme_court"] + count_phrases(test)["supreme_court"] == 100


def test_phrases_from_sample_apply_to_every_text(monkeypatch):
    monkeypatch.setattr(collocations, "MAX_SAMPLE_LENGTH", 10_000)
    assert detect_phrases(build_texts("supreme court", repeats=100)) == {"supreme_court": 100}


def test_custom_tokens_are_joined_except_after_full_stop():
    tokens = [text.split() for text in build_texts("Supreme Court", "ends. Next")]
    assert detect_phrases(pd.DataFrame({"text": tokens})) == {"supreme_court": 20}


@pytest.mark.parametrize("texts", [[""], ["the of"], ["tax"], ["tax cuts", None]])
def test_texts_without_pairs_are_accepted(texts):
    assert detect_phrases(texts, stem=True, min_df=1) == {}
