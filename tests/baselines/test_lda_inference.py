import numpy as np
import pytest

from mtm.baselines.lda import LDA

gensim = pytest.importorskip("gensim")


def test_topics_match_those_of_unmodified_gensim(planted):
    counts = planted.counts[:200]
    documents = list(gensim.matutils.Sparse2Corpus(counts, documents_columns=False))
    reference = gensim.models.LdaModel(
        id2word={column: column for column in range(counts.shape[1])},
        num_topics=4,
        alpha="auto",
        eta=0.5,
        chunksize=200,
        decay=0,
        eval_every=None,
        random_state=0,
    )
    for _ in range(3):
        reference.state.numdocs = 0
        reference.update(documents)

    model = LDA(4, epochs=3, random_state=0).fit(counts)

    np.testing.assert_allclose(model.weights_, reference.state.get_lambda(), rtol=0.01)
