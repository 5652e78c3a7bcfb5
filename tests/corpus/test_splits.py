"""Splits of a corpus, and of one table per environment."""

import numpy as np
import pandas as pd
import pytest

from mtm import Corpus, InputError, split
from mtm.corpus import Tokenizer
from mtm.data_prep.studies import by_environment


def build_duplicated_documents(name="doc"):
    """Build 100 texts that each have a unique word, in three variants with the same words."""
    forms = ["common {}{}", "{}{}, COMMON!", "the common {}{} https://t.co/x"]
    texts = [form.format(name, number) for number in range(100) for form in forms]
    return pd.DataFrame({"text": texts, "id": range(300), "author": np.arange(300) // 30})


def test_split_is_seeded_and_leaks_no_vocabulary_or_duplicates():
    corpus = Corpus.from_frame(build_duplicated_documents(), id="id")
    train, validation, test = split(corpus, (0.1, 0.2), seed=1)
    assert [len(part) for part in (train, validation, test)] == [210, 30, 60]
    assert not set(train.ids // 3) & {*(test.ids // 3), *(validation.ids // 3)}
    assert set(test.vocabulary.words) == {"common", *(f"doc{number}" for number in train.ids // 3)}
    assert split(corpus, (0.1, 0.2), seed=1)[2].ids.tolist() == test.ids.tolist()
    assert split(corpus, (0.1, 0.2), seed=2)[2].ids.tolist() != test.ids.tolist()


def test_split_keeps_each_cluster_in_one_part():
    train, test = split(Corpus.from_frame(build_duplicated_documents(), cluster="author"))
    assert (train.frame.author.nunique(), test.frame.author.nunique()) == (8, 2)


def test_by_environment_samples_equally_without_duplicates():
    seen = {"a": build_duplicated_documents("a"), "b": build_duplicated_documents("b")}
    unseen = {"c": pd.concat([build_duplicated_documents("c"), seen["a"][:30]])}
    splits = by_environment(seen, unseen, 50, 10, 20, 100, min_df=1, max_df=1.0)
    assert splits.train.frame.environment.value_counts().to_dict() == {"a": 50, "b": 50}
    word_sets = [
        frozenset(words)
        for part in splits.parts.values()
        for words in Tokenizer().list_words(part.texts)
    ]
    assert len(set(word_sets)) == len(word_sets) == 100 + 20 + 40 + 100
    assert len(splits.train.vocabulary) == 101
    with pytest.raises(InputError, match="need 530 distinct documents of a"):
        by_environment(seen, unseen, 500, 10, 20, 100, min_df=1, max_df=1.0)


def test_by_environment_gives_ids_one_type():
    numbered = build_duplicated_documents("a")
    named = build_duplicated_documents("b").assign(id=[f"b-{row}" for row in range(300)])
    splits = by_environment({"a": numbered, "b": named}, None, 50, 10, 20, min_df=1, max_df=1.0)
    assert {type(each) for part in splits.parts.values() for each in part.ids} == {str}
