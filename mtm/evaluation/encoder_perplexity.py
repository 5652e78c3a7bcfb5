"""The evaluator of the perplexity that the authors' notebook computes."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames, build_score_rows, get_gamma_options
from mtm.evaluation.likelihood import compute_perplexity
from mtm.models.protocols import get_capabilities


def evaluate_encoder_perplexity(model: Any, splits: Splits) -> Frames:
    """Score whole test documents of `splits` under one sample from the encoder of `model`.

    `perplexity_encoder` covers a whole test set. `perplexity_encoder_copies` covers the
    `copy_share` of it whose counts equal a training document's, and `perplexity_encoder_new` the
    rest.
    """
    if not get_capabilities(model).has_encoder_likelihood:
        return {}
    training_keys = set(_list_row_keys(splits.train.counts))
    scores = []
    for split, test in splits.tests.items():
        is_copy = np.array([key in training_keys for key in _list_row_keys(test.counts)], bool)
        subsets = {
            "perplexity_encoder": np.ones_like(is_copy),
            "perplexity_encoder_copies": is_copy,
            "perplexity_encoder_new": ~is_copy,
        }
        scores += build_score_rows({"copy_share": is_copy.mean()}, split=split)
        for gamma, environment in get_gamma_options(model).items():
            log_likelihood = model.compute_encoder_log_likelihood(test, environment)
            values = {
                metric: compute_perplexity(log_likelihood[rows], test.counts[rows])
                for metric, rows in subsets.items()
            }
            reason = "no such document has a known word"
            scores += build_score_rows(values, split=split, gamma=gamma, reason=reason)
    return {"scores": pd.DataFrame(scores)}


def _list_row_keys(counts: sparse.csr_array) -> list[bytes]:
    """Return a key for each row of `counts`, which is equal for equal rows."""
    counts = counts.sorted_indices()
    entries = np.column_stack([counts.indices, counts.data]).astype(np.int64)
    return [row.tobytes() for row in np.split(entries, counts.indptr[1:-1])]
