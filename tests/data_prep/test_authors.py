"""source=authors, on the real files."""

import os

import pytest

from mtm import InputError
from mtm.data_prep import authors, stop_words
from mtm.data_prep.studies import by_environment

requires_mirror = pytest.mark.skipif(
    "MTM_MIRROR" not in os.environ, reason="needs the downloaded corpora: set MTM_MIRROR"
)


@requires_mirror
def test_sizes_match_the_papers_table_10():
    for party in ("Republican", "Democratic"):
        assert authors.load_party_ads(party).is_test.value_counts().to_dict() == {
            False: 12_941,
            True: 3236,
        }
    assert round(0.8 * len(authors.load_channel_ads("right"))) == 12_446
    assert authors.load_channel_ads().id.nunique() == 2 * 15_558


@pytest.mark.slow
@requires_mirror
def test_ideology_is_tested_on_their_test_ads_only():
    seen = {party: authors.load_party_ads(party) for party in ("Republican", "Democratic")}
    splits = by_environment(seen, n_test=3000, n_train=500, extra_stop_words=stop_words.load())
    assert {id.split("-")[0] for test in splits.tests.values() for id in test.ids} == {"test"}
    assert {id.split("-")[0] for id in splits.train.ids} == {"train"}


def test_file_with_another_checksum_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("MTM_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("MTM_CACHE", str(tmp_path / "cache"))
    file = tmp_path / "mirror" / authors.DATA_DIRECTORY / "local_channels.csv"
    file.parent.mkdir(parents=True)
    file.write_text("text,source\nVote for me,left\n")
    with pytest.raises(InputError, match="checksum differs"):
        authors.load_channel_ads("left")
