"""The evaluator that describes the data."""

from typing import Any

import pandas as pd

from mtm.corpus import Splits
from mtm.evaluation.evaluators import Frames, build_score_rows, format_environments


def summarize_data(model: Any, splits: Splits) -> Frames:
    """Count each environment's documents and tokens in `splits`, as in the paper's Table 10.

    `model` is unused.
    """
    environments = format_environments(splits.train)
    scores = []
    for name in dict.fromkeys([*environments, *splits.tests]):
        train = splits.train[environments == name]
        test = splits.tests.get(name, splits.train[:0])
        n_tokens = train.counts.sum() + test.counts.sum()
        values = {
            "train_documents": len(train),
            "test_documents": len(test),
            "mean_tokens": n_tokens / max(1, len(train) + len(test)),
        }
        scores += build_score_rows(values, split=name)
    return {"scores": pd.DataFrame(scores)}
