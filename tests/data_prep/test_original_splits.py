"""The splits of the authors' notebook."""

import pandas as pd

from mtm.data_prep.original_splits import build_original_splits

TEXTS = ["lower taxes, hard-working farmers", "better schools in 2nd grade", "safer streets"]


def build_ads(prefix):
    return pd.DataFrame({"id": [f"{prefix}{index}" for index in range(30)], "text": TEXTS * 10})


def test_split_is_the_notebooks_and_keeps_copies():
    ads = {"right": build_ads("r"), "left": build_ads("l")}
    splits = build_original_splits(ads, max_df=1.0)
    expected_ids = ads["left"].sample(frac=0.2, random_state=42).id.tolist()
    assert splits.tests["left"].ids.tolist() == expected_ids
    assert (len(splits.train), len(splits.validation)) == (48, 0)
    assert not set(expected_ids) & set(splits.train.ids)
    assert set(splits.tests["left"].texts) <= set(splits.train.texts)
    words = set(splits.train.vocabulary.words)
    assert {"farmers", "grade"} <= words
    assert not {"hard", "working", "nd"} & words


def test_marked_test_documents_are_used_and_validation_comes_from_training():
    ads = build_ads("r").assign(is_test=lambda frame: frame.index >= 27)
    splits = build_original_splits({"right": ads}, mixed=ads[28:], n_validation=5, max_df=1.0)
    assert splits.tests["right"].ids.tolist() == ["r27", "r28", "r29"]
    assert splits.tests["mixed"].frame.environment.tolist() == ["right", "right"]
    assert sorted([*splits.train.ids, *splits.validation.ids]) == sorted(ads.id[:27])
