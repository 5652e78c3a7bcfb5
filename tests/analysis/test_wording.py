"""Wording and style, against planted words and the exact binomial test."""

import numpy as np
import pytest
from scipy import sparse, stats

import mtm
from mtm.analysis.cluster_statistics import ClusterStatistics
from mtm.analysis.wording import compare_wording


def select_favoured(table):
    return table[table.significant & (table.deviation > 0)]


@pytest.mark.parametrize("cluster", [False, "author"])
def test_wording_finds_topic_specific_words(party_fit, cluster):
    corpus, model = party_fit
    favoured = select_favoured(model.wording(corpus, cluster=cluster))
    assert len(favoured) <= 4  # allows one false discovery
    favoured = favoured[favoured.deviation > 1]
    names = [model.topic_names_[topic] for topic in favoured.topic]
    assert set(zip(names, favoured.environment, favoured.word, strict=True)) == {
        ("border", "R", "aliens"),
        ("border", "D", "dreamers"),
        ("tax", "G", "carbon"),
    }
    assert (favoured.low > 0).all()


def test_style_finds_word_favoured_in_every_topic(party_fit):
    corpus, model = party_fit
    favoured = select_favoured(model.style(corpus))
    assert favoured[["environment", "word"]].to_numpy().tolist() == [["R", "folks"]]
    assert favoured.low.item() < np.log((2 + 2 / 3) / (2 / 3)) < favoured.high.item()


def test_contrast_excludes_third_group(party_fit):
    corpus, model = party_fit
    significant = model.wording(corpus, contrast=("R", "D")).query("significant")
    is_favoured = dict(zip(significant.word, significant.deviation > 0, strict=True))
    assert is_favoured == {"aliens": True, "dreamers": False}
    assert set(significant.environment) == {"R"}


def test_too_few_clusters_give_a_reason_and_no_interval(party_fit):
    corpus, model = party_fit
    table = model.wording(corpus, cluster=np.arange(900) % 9)
    assert not table.significant.any()
    assert table.low.isna().all()
    assert table.reason.str.startswith("too few clusters").all()


def test_planted_words_are_recovered(planted_fit):
    truth, context, fitted_index = planted_fit
    favoured = select_favoured(compare_wording(context)[0])
    true_topic = np.argsort(fitted_index)[favoured.topic]
    is_planted = truth.gamma[favoured.environment, true_topic, favoured.word] > 0
    assert is_planted.sum() > 0.6 * np.count_nonzero(truth.gamma)
    assert is_planted.mean() > 0.9


def test_columns_with_the_same_labels_are_distinguished(party_fit):
    corpus, _ = party_fit
    table = corpus.frame.assign(a=corpus.frame.x > 0, b=corpus.frame.party == "R")
    corpus = mtm.Corpus.from_frame(table, environment=["a", "b"])
    model = mtm.FastMTM(3, random_state=0).fit(corpus)
    favoured = select_favoured(model.wording(corpus, contrast=("b=True", "b=False")))
    assert "aliens" in set(favoured.word)
    with pytest.raises(mtm.InputError, match="'a=True'"):
        model.wording(corpus, contrast=(True, False))
    assert len(model.prevalence(corpus, by=[table.a.to_numpy(), table.b.tolist()])) == 12


def compare_rare_word(cluster):
    """Test a word that 30 and 10 documents have, in two groups of 2,000 one-token documents."""
    word = np.zeros(4000, dtype=int)
    word[:30] = word[-10:] = 1
    counts = sparse.csr_array((np.ones(4000), word, np.arange(4001)))
    statistics = ClusterStatistics(counts, np.arange(4000) // 2000, 2, cluster)
    return statistics.compare_token_rates(counts.data, np.ones(4000))[0, 1].test_ratio()


def test_rate_of_independent_tokens_matches_binomial_test():
    log_ratio, low, high, p = compare_rare_word(cluster=np.arange(4000))
    expected = stats.binomtest(30, 40)
    assert log_ratio == pytest.approx(np.log(3), abs=0.05)
    assert 0.3 * expected.pvalue < p < 1.5 * expected.pvalue
    assert stats.logistic.cdf([low, high]) == pytest.approx(expected.proportion_ci(), abs=0.02)


def test_tokens_from_one_cluster_are_not_significant():
    assert compare_rare_word(cluster=np.arange(4000) // 40).p > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"contrast": ("R", "X")}, "No document has the label 'X'"),
        ({"fdr": 5}, "fdr must be a number strictly between 0 and 1; got 5"),
    ],
)
def test_invalid_option_is_rejected(party_fit, options, message):
    corpus, model = party_fit
    with pytest.raises(mtm.InputError, match=message):
        model.wording(corpus, **options)


def test_single_environment_is_rejected(party_fit):
    corpus, model = party_fit
    with pytest.raises(mtm.InputError, match="two environments"):
        model.wording(corpus[::3])
