"""Topic labels, topic names and typical documents."""

import numpy as np
import pytest

import mtm
from mtm.analysis.labels import compute_exclusivity, compute_frex


def test_frex_and_exclusivity_match_manual_calculation():
    topics = np.array([[0.5, 0.3, 0.2], [0.6, 0.1, 0.3]])
    # Topic 0's words rank 2, 3, 1 by exclusivity and 3, 2, 1 by frequency.
    assert compute_frex(topics)[0] == pytest.approx([0.8, 0.8, 1 / 3])
    assert compute_exclusivity(topics, n_words=1)[0] == pytest.approx(1 / (0.7 * 1.5 + 0.3))


def test_frex_words_are_the_words_of_the_subject(party_fit):
    _, model = party_fit
    frex_words = model.labels(n_words=6).set_index("name").frex["farm"].split(", ")
    assert set(frex_words) == {"farm", "corn", "dairy", "crop", "cattle", "soil"}


def test_typical_documents_match_their_topic_and_exclude_duplicates(party_fit):
    corpus, model = party_fit
    typical = model.typical_documents(corpus[np.r_[:900, :900]], n_documents=2)
    assert typical.groupby(["topic", "environment"]).text.nunique().tolist() == [2] * 9
    subjects = corpus.frame.subject[typical.row % 900].tolist()
    assert subjects == [model.topic_names_[topic] for topic in typical.topic]


def test_duplicate_topic_names_are_rejected(party_fit):
    _, model = party_fit
    with pytest.raises(mtm.InputError, match="both be named"):
        model.name_topics(["a", "a"])
