"""The splits of experiment=compare_models."""

import numpy as np
import pandas as pd
import pytest

from mtm.errors import InputError
from mtm.study.environment_splits import load_environment_splits

WORDS = [
    "".join(letters) + "x" for letters in np.random.default_rng(0).choice([*"bcdfgh"], (300, 5))
]
SIZES = {"Reuters": 40, "large": 300, "small": 20, "tiny": 3}


@pytest.fixture
def table():
    outlets = np.repeat(list(SIZES), list(SIZES.values()))
    texts = map(" ".join, np.random.default_rng(1).choice(WORDS, (len(outlets), 30)))
    return pd.DataFrame({"text": list(texts), "outlet": outlets, "diagnosis": "private"})


@pytest.fixture
def load_splits(tmp_path):
    def load(table, **settings):
        table.to_csv(tmp_path / "news.csv", index=False)
        defaults = {"path": str(tmp_path / "news.csv"), "environment": "outlet", "language": "en"}
        return load_environment_splits(**defaults | settings)

    return load


def test_unequal_environments_are_each_split(table, load_splits):
    table.loc[:39, "text"] += " exclusive"
    table.loc[40, "outlet"] = None
    splits = load_splits(table, unseen=["reuters"])
    assert {name: len(test) for name, test in splits.tests.items()} == {
        "Reuters": 40,
        "large": 60,
        "small": 4,
    }
    assert splits.train.frame.environment.value_counts().to_dict() == {
        "large": 209,
        "small": 14,
        "tiny": 3,
    }
    ids = np.concatenate([part.ids for part in splits.parts.values()])
    assert sorted(ids) == [index for index in table.index if index != 40]
    assert "exclusive" not in splits.train.vocabulary.words
    assert "diagnosis" not in splits.train.frame
    assert "to test: tiny." in splits.description
    assert "1 without words or an environment" in splits.description


@pytest.mark.parametrize("cluster", [False, "author"])
def test_copies_and_near_copies_are_not_held_out(table, load_splits, cluster):
    table["story"], table["author"] = table.index, table.index // 4
    for source, target in [
        *zip(range(40, 50), range(10), strict=True),
        *zip(range(50, 150), range(200, 300), strict=True),
    ]:
        table.loc[target, ["text", "story"]] = f"{table.text[source]} {WORDS[target]}", source
    splits = load_splits(table, unseen="Reuters", cluster=cluster)
    held_out = [part for name, part in splits.parts.items() if name not in ("train", "all seen")]
    stories = table.story[np.concatenate([part.ids for part in held_out])]
    assert stories.is_unique
    assert not stories.isin(table.story[splits.train.ids]).any()
    assert len(stories) > 60


def test_detected_authors_stay_in_one_part(table, load_splits):
    table["author"] = table.outlet + (table.index // 5).astype(str)
    table.loc[table.outlet == "tiny", "author"] = ["large8", "large9", "large10"]
    splits = load_splits(table)
    parts = [splits.train, splits.validation, splits.tests["all seen"]]
    authors = [set(table.author[part.ids]) for part in parts]
    assert sum(map(len, authors)) == table.author.nunique()
    assert (
        splits.tests["large"].frame.cluster.nunique()
        == table.author[splits.tests["large"].ids].nunique()
    )
    assert set(splits.train.frame.environment) == set(SIZES)
    assert "resampled by author" in splits.description


@pytest.mark.parametrize(
    ("labels", "settings", "expected"),
    [
        ([2020, 2021, 2022, None], {"unseen": ["2020", "2022"]}, ["2020", "2022", "2021"]),
        (["none", "train", "c", "d"], {}, ["outlet=train", "outlet=none", "c"]),
        (list(SIZES), {"environment": None}, ["test"]),
        (
            list(SIZES),
            {"environment": ["outlet", "diagnosis"], "unseen": ["small"]},
            ["small / private", "large / private", "Reuters / private"],
        ),
    ],
)
def test_test_sets_are_named_after_labels(table, load_splits, labels, settings, expected):
    table["outlet"] = table.outlet.map(dict(zip(SIZES, labels, strict=True)))
    assert list(load_splits(table, **settings).tests) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"unseen": ["reuter"]}, "got 'reuter'. They are: Reuters, large, small, tiny"),
        ({"unseen": list(SIZES)}, "left to train on"),
        ({"unseen": ["tiny"], "environment": None}, "requires data.environment"),
        ({"cluster": "outlet"}, "two values of 'outlet'"),
        ({"held_out": 0}, "held_out must be above 0"),
        ({"outcome": "votes"}, "no setting 'data.outcome'"),
    ],
)
def test_invalid_setting_names_its_cause(table, load_splits, settings, message):
    with pytest.raises(InputError, match=message):
        load_splits(table, **settings)
