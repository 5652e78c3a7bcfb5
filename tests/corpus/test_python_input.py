"""Texts and per-document values that are passed as Python objects."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import mtm

SUBJECTS = [["tax", "income", "budget", "audit"], ["border", "visa", "wall", "asylum"]]
ROW_COUNT = 40
rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "text": [" ".join(rng.choice(SUBJECTS[row % 2], 8)) for row in range(ROW_COUNT)],
        "party": ["left", "right"] * (ROW_COUNT // 2),
        "number": np.arange(ROW_COUNT),
    }
)
TEXTS = TABLE.text.tolist()
NAMED = TABLE.set_axis([f"row{row}" for row in range(ROW_COUNT)])


def shuffle_rows(values, seed=0):
    return values.sample(frac=1, random_state=seed)


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        iter,
        np.array,
        pa.array,
        lambda texts: pd.Series(texts, name="speech", index=NAMED.index),
        lambda texts: pa.table({"text": texts}),
        lambda texts: {"text": texts},
        lambda texts: [{"text": text} for text in texts],
        lambda texts: [text.split() for text in texts],
    ],
)
def test_any_sequence_of_texts_is_a_corpus(convert):
    corpus = mtm.Corpus.from_frame(convert(TEXTS))
    assert corpus.texts == TEXTS
    assert corpus.ids.tolist() == list(range(ROW_COUNT))
    assert corpus.counts.sum() == 8 * ROW_COUNT


@pytest.mark.parametrize("data", ["one text", Path("a.csv"), {"a", "b"}, 3, [1, 2], np.eye(2)])
def test_other_objects_are_rejected(data):
    with pytest.raises(mtm.InputError, match=r"Expected .*text"):
        mtm.Corpus.from_frame(data)


def test_roles_take_values():
    corpus = mtm.Corpus.from_frame(
        NAMED.text,
        environment=TABLE.party.tolist(),
        id=shuffle_rows(NAMED.number),
        cluster=np.arange(ROW_COUNT) // 2,
        time=pd.date_range("2020-01-01", periods=ROW_COUNT),
    )
    assert corpus.environment.squeeze().tolist() == TABLE.party.tolist()
    assert corpus.ids.tolist() == TABLE.number.tolist()
    assert corpus.column(corpus.columns.cluster).nunique() == ROW_COUNT // 2
    assert corpus.column(corpus.columns.time)[31] == pd.Timestamp("2020-02-01")
    with pytest.raises(mtm.InputError, match="environment has 2 values for 40 documents"):
        mtm.Corpus.from_frame(TEXTS, environment=["left", "right"])


def test_values_overwrite_no_column():
    table = TABLE.copy()
    corpus = mtm.Corpus.from_frame(table, environment=table.party.str.upper())
    assert corpus.environment.iloc[0, 0] == "LEFT"
    assert corpus.column("party")[0] == "left"
    assert table.equals(TABLE)


@pytest.mark.parametrize("rows", [slice(None), slice(5, None, 3)])
@pytest.mark.parametrize(
    ("table", "values"),
    [
        (TABLE, shuffle_rows(TABLE.number).rename(None)),
        (NAMED, shuffle_rows(NAMED.number).rename(None)),
        (TABLE[TABLE.number % 3 > 0], TABLE.number.rename(None)),
        (shuffle_rows(TABLE), shuffle_rows(TABLE.number, seed=1).rename(None)),
        (shuffle_rows(TABLE), TABLE.number),
        (TABLE.head(20), TABLE.number),
        (TABLE.set_index("party"), TABLE.set_index("party").number.rename(None)),
        (TABLE.set_index(["party", "text"], drop=False), None),
    ],
)
def test_series_is_aligned_by_table_index(table, values, rows):
    values = table.number.iloc[::-1] if values is None else values
    corpus = mtm.Corpus.from_frame(table)[rows]
    assert corpus.align(values).tolist() == table.number.iloc[rows].tolist()
    assert corpus.align(corpus.column("number")).tolist() == table.number.iloc[rows].tolist()


def test_series_is_aligned_by_id():
    corpus = mtm.Corpus.from_frame(NAMED.reset_index(), id="index")
    assert corpus.align(shuffle_rows(NAMED.number)).tolist() == TABLE.number.tolist()


@pytest.mark.parametrize(
    ("table", "index"),
    [(NAMED, None), (TABLE[10:], None), (TABLE, np.arange(ROW_COUNT) * 2)],
)
def test_series_with_unrelated_index_stays_positional(table, index):
    values = pd.Series(np.arange(len(table)) / 2, index)
    assert mtm.Corpus.from_frame(table).align(values).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("table", "values", "message"),
    [
        (shuffle_rows(TABLE), TABLE.number.rename(None), "ambiguous"),
        (TABLE[10:].reset_index(drop=True), TABLE.number, "ambiguous"),
        (TABLE, TABLE.number[1:], "39 values for 40 documents"),
        (NAMED, NAMED.number.rename({"row0": "other"}), "each document's label"),
    ],
)
def test_unmatched_or_ambiguous_index_is_rejected(table, values, message):
    with pytest.raises(mtm.InputError, match=message):
        mtm.Corpus.from_frame(table).align(values)


def test_model_takes_texts():
    corpus = mtm.Corpus.from_frame(TABLE, environment="party")
    expected = mtm.FastMTM(2, 20, random_state=0).fit_transform(corpus)
    model = mtm.FastMTM(2, 20, random_state=0)
    np.testing.assert_array_equal(model.fit_transform(iter(TEXTS), None, TABLE.party), expected)
    actual = model.transform(NAMED.text, environment=shuffle_rows(NAMED.party))
    np.testing.assert_array_equal(actual, expected)
    assert corpus.with_documents(["tax tax unseen"]).counts.sum() == 2
    for method in (model.fit, model.transform):
        with pytest.raises(mtm.InputError, match=r"as \[text\]"):
            method("tax budget")


def test_analyses_and_classifiers_align_their_arguments():
    noise = np.random.default_rng(0).normal(size=(2, ROW_COUNT))
    table = NAMED.assign(votes=TABLE.number.to_numpy() % 2 + noise[0], age=noise[1])
    table["author"] = table.number // 2
    corpus, shuffled = mtm.Corpus.from_frame(table)[4:], shuffle_rows(table)
    model = mtm.FastMTM(2, 20, random_state=0).fit(corpus)
    expected = mtm.estimate_effect(model, corpus, "votes", 0, ["age"], cluster="author")
    for controls in (shuffled[["age"]], [shuffled.age], shuffled.age):
        assert expected == mtm.estimate_effect(
            model, corpus, shuffled.votes, 0, controls, cluster=shuffled.author
        )
    assert model.prevalence(corpus, shuffled.party).equals(model.prevalence(corpus, "party"))
    classifier = mtm.SAGEClassifier().fit(table.text, shuffled.party)
    assert classifier.predict(["tax audit", "visa wall"]).tolist() == ["left", "right"]
    assert classifier.score(corpus, shuffled.party) == 1


def test_integer_column_names_and_binary_columns_are_accepted():
    frame = pd.DataFrame({0: list("xyz"), 1: ["tax cuts"] * 3, 2: list("aab"), 3: [b"\xff"] * 3})
    corpus = mtm.Corpus.from_frame(frame, text=1, environment=2, id=0)
    assert corpus.ids.tolist() == list("xyz")
    assert corpus.environment[2].tolist() == list("aab")


def test_rows_of_text_and_label_are_not_taken_for_tokens():
    with pytest.raises(mtm.InputError, match="got rows such as"):
        mtm.Corpus.from_frame(
            [("cut the income tax", "right"), ("fund the public schools", "left")]
        )
    assert len(mtm.Corpus.from_frame([("new york", "tax"), ("new york", "jobs")])) == 2
