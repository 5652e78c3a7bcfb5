"""Fitted models on corpora with a known structure, shared by the tests of the analyses."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics

SUBJECT_WORDS = {
    "border": ["border", "visa", "wall", "asylum", "patrol", "fence"],
    "tax": ["tax", "income", "budget", "deficit", "revenue", "audit"],
    "farm": ["farm", "corn", "dairy", "crop", "cattle", "soil"],
}
PARTY_WORDS = {("border", "R"): "aliens", ("border", "D"): "dreamers", ("tax", "G"): "carbon"}


@pytest.fixture(scope="session")
def planted_fit():
    """A planted corpus, the analysis context of a fit, and each true topic's fitted index."""
    truth = plant_corpus(imbalance=0.7, style=0, seed=7)
    model = mtm.FastMTM(10, random_state=0).fit(truth.counts, environment=truth.environment)
    fitted_index = match_topics(truth.topic_word(), model.topic_word())[0]
    return truth, model.build_analysis_context(truth.counts, truth.environment), fitted_index


@pytest.fixture(scope="session")
def party_fit():
    """A corpus of 900 documents by 60 authors, and a model whose topics are named by subject.

    Each party has one word of `PARTY_WORDS`, and R also overuses "folks" in every subject.
    """
    rng = np.random.default_rng(0)
    rows = []
    for index in range(900):
        party, subject = "RDG"[index % 3], rng.choice(list(SUBJECT_WORDS))
        words = [*rng.choice(SUBJECT_WORDS[subject], 12)]
        words += [*rng.choice(["today", "really", "folks"], 2)]
        words += [PARTY_WORDS.get((subject, party), "")] * rng.poisson(1)
        if party == "R":
            words += ["folks", "folks"]
        rows.append({"text": " ".join(words), "party": party, "subject": subject})
    table = pd.DataFrame(rows).assign(author=np.arange(900) % 60, x=rng.normal(size=900))
    corpus = mtm.Corpus.from_frame(table, environment="party")
    model = mtm.FastMTM(3, random_state=0).fit(corpus)
    top_words = model.top_words(n_words=6)
    model.name_topics(
        {top_words.topic[top_words.word == subject].iloc[0]: subject for subject in SUBJECT_WORDS}
    )
    return corpus, model
