"""gensim's bound for a fitted LDA, against the model that gensim itself trains."""

import numpy as np
import pytest

import mtm
from mtm.baselines.gensim_bound import evaluate_gensim_bound
from mtm.baselines.lda import LDA
from mtm.corpus import Splits

gensim = pytest.importorskip("gensim")


def test_bound_matches_gensim_and_grows_as_test_set_shrinks(planted):
    words = [f"word{index}" for index in range(300)]
    corpus = mtm.Corpus.from_counts(planted.counts, words, planted.environment)
    train, tests = corpus[:100], {"large": corpus[100:200], "small": corpus[100:105]}
    model = LDA(3, epochs=1, random_state=0, alpha="symmetric", eta="symmetric").fit(train)
    scores = evaluate_gensim_bound(model, Splits(train, corpus[:0], tests))["scores"]
    values = scores.set_index("split").value

    def convert_corpus(part):
        return list(gensim.matutils.Sparse2Corpus(part.counts, documents_columns=False))

    reference = gensim.models.LdaModel(
        convert_corpus(train), 3, dict(enumerate(range(300))), decay=0, random_state=0
    )
    expected = np.exp(-reference.log_perplexity(convert_corpus(tests["large"])))
    assert values.large == pytest.approx(expected, rel=0.01)
    assert values.small > 2 * values.large
