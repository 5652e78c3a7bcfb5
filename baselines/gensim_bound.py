"""The evaluator of LDA's perplexity as gensim reports it, which is a bound."""

from typing import Any

import numpy as np
import pandas as pd

from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames, build_score_rows

from .lda import LDA


def evaluate_gensim_bound(model: Any, splits: Splits) -> Frames:
    """Compute exp(-`log_perplexity`) of an LDA `model` on each test set of `splits`.

    The bound charges a test set for the topics' whole KL term, so it grows as the set shrinks.
    A learned prior is not saved, so `alpha` and `eta` must not be "auto".
    """
    if not isinstance(model, LDA) or "auto" in (model.alpha, model.eta):
        return {}
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    gensim_model = LdaModel(
        id2word={column: column for column in range(model.n_features_in_)},
        num_topics=model.n_topics_,
        alpha=model.alpha,
        eta=model.eta,
        random_state=0,
        dtype=np.float64,
    )
    gensim_model.state.sstats = model.weights_ - gensim_model.eta
    gensim_model.sync_state()
    scores = []
    for split, test in splits.tests.items():
        documents = list(Sparse2Corpus(test.counts, documents_columns=False))
        values = {"perplexity_gensim": np.exp(-gensim_model.log_perplexity(documents))}
        scores += build_score_rows(values, split=split, reason="the bound overflows")
    return {"scores": pd.DataFrame(scores)}
