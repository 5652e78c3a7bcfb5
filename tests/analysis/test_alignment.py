"""Alignment and stability of topics between fits."""

import pytest

import mtm


def test_topics_are_aligned_across_vocabularies(party_fit):
    corpus, model = party_fit
    other_corpus = mtm.Corpus.from_frame(corpus.frame[::2], extra_stop_words=["audit", "corn"])
    other = mtm.FastMTM(3, random_state=1).fit(other_corpus)
    pairs = mtm.align(model, other)
    top_words = other.top_words(n_words=5).groupby("topic").word.agg(set)
    for name, partner in zip(model.topic_names_, pairs.partner, strict=True):
        assert name in top_words[partner]

    stability = mtm.stability([model, model, other])
    assert stability.least.tolist() == pairs.similarity.tolist()
    assert stability.similarity.to_numpy() == pytest.approx((1 + pairs.similarity) / 2)
