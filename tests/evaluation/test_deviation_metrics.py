"""The metrics of a model's deviations."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mtm.corpus import Corpus, Splits
from mtm.evaluation.deviations import count_opposite_words, evaluate_variation


def test_opposite_words_compare_shares_not_counts():
    gamma = np.tile(-np.arange(12.0), (2, 1))  # the top words are the first ten
    own_counts = np.array([[1] * 3 + [3] * 9, [0] * 12])
    n_opposite = count_opposite_words(gamma, own_counts, np.full((2, 12), 50))
    assert n_opposite[0] == 3
    assert np.isnan(n_opposite[1])


def test_variation_matches_manual_calculation():
    train = Corpus.from_frame(pd.DataFrame({"text": ["ant " * 90, "bee " * 10]}), min_df=1)
    model = SimpleNamespace(
        topic_word=lambda: np.array([[0.9, 0.1], [0.3, 0.1], [0.3, 0.4]]),
        transform=lambda corpus: np.full((len(corpus), 3), 1 / 3),
    )
    shares = evaluate_variation(model, Splits(train, train, {}))["scores"].value
    assert shares.tolist() == pytest.approx([1 / 3, 2 / 3] + [0] * 8)
