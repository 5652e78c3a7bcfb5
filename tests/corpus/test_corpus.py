"""Counting a table's texts, and recounting them with another vocabulary."""

import numpy as np
import pandas as pd
import pytest

from mtm import Corpus, FastMTM, InputError


def test_rows_stay_aligned_when_pruning_empties_one():
    frame = pd.DataFrame(
        {
            "body": ["tax tax jobs", "unique", None, "jobs tax"],
            "party": list("RDRD"),
            "key": ["001", "002", "003", "004"],
            "votes": [5, 6, 7, 8],
        },
        index=[9, 3, 3, 0],
    )
    corpus = Corpus.from_frame(frame, text="body", environment="party", id="key")
    assert corpus.vocabulary.words == ("jobs", "tax")
    assert corpus.counts.toarray().tolist() == [[1, 2], [0, 0], [0, 0], [1, 1]]
    part = corpus[[3, 1]]
    assert part.counts.toarray().tolist() == [[1, 1], [0, 0]]
    assert (part.ids.tolist(), part.frame.votes.tolist()) == (["004", "002"], [8, 6])


def test_document_frequency_limits():
    frame = pd.DataFrame({"text": ["aa bb cc", "aa bb", "aa bb dd", "aa dd"]})
    assert Corpus.from_frame(frame, min_df=2, max_df=0.75).vocabulary.words == ("bb", "dd")
    assert Corpus.from_frame(frame, min_df=0.6).vocabulary.words == ("aa", "bb")
    assert Corpus.from_frame(frame, max_words=1).vocabulary.words == ("aa",)


def test_unknown_column_error_lists_the_columns():
    with pytest.raises(InputError, match=r"no column 'text'.*'body', 'party'"):
        Corpus.from_frame(pd.DataFrame({"body": ["a"], "party": ["R"]}))


def test_model_fitted_on_tokens_accepts_tokens_and_rejects_texts():
    def build_corpus(*documents):
        return Corpus.from_frame(pd.DataFrame({"text": list(documents)}))

    train = build_corpus(*[["New York", "the", "the"], ["x", "5"]] * 20)
    assert train.vocabulary.words == ("5", "New York", "the", "x")
    other = build_corpus(["x", "unseen", "5"], None, ["the", "New York", "the"])
    assert other.with_vocabulary(train.vocabulary).counts.toarray().tolist() == [
        [1, 0, 0, 1],
        [0, 0, 0, 0],
        [0, 1, 2, 0],
    ]
    model = FastMTM(n_topics=2, random_state=0).fit(train)
    np.testing.assert_allclose(model.transform(other)[[2, 0]], model.transform(train)[:2])
    with pytest.raises(InputError, match="made from lists of tokens"):
        model.transform(build_corpus("New York"))


def test_with_vocabulary_uses_that_vocabularys_tokenizer():
    train = Corpus.from_frame(
        pd.DataFrame({"text": ["the bill of rights"]}),
        min_df=1,
        phrases=["bill of rights"],
        stop_words=None,
    )
    other = Corpus.from_frame(pd.DataFrame({"text": ["The Bill of Rights, the bill"]}))
    assert other.with_vocabulary(train.vocabulary).counts.toarray().tolist() == [[1, 2]]
