"""The notebook's score, and the fits that it is for."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

import mtm
from mtm.corpus import Splits
from mtm.evaluation.encoder_perplexity import evaluate_encoder_perplexity
from mtm.inference.frozen_priors import FrozenARD


@pytest.fixture(scope="module")
def corpus(planted):
    words = [f"word{index}" for index in range(planted.counts.shape[1])]
    return mtm.Corpus.from_counts(planted.counts, words, planted.environment)


@pytest.fixture(scope="module")
def model(corpus):
    settings = {"procedure": "original", "sample_beta": False, "hidden_layers": 1}
    return mtm.MTM(5, FrozenARD(), random_state=0, **settings).fit(corpus[:100])


def test_score_matches_numpy_version_after_saving(model, corpus, tmp_path):
    counts, weights = corpus[100:140].counts.toarray(), model.encoder_weights_
    hidden = np.maximum(counts @ weights["embedding"] + weights["bias"], 0)
    hidden -= weights["layers.1.running_mean"]
    hidden *= weights["layers.1.weight"] / np.sqrt(weights["layers.1.running_var"] + 1e-5)
    hidden += weights["layers.1.bias"]
    output = hidden @ weights["layers.2.weight"].T + weights["layers.2.bias"]
    theta = np.random.RandomState(0).normal(output[:, :5], np.exp(output[:, 5:]))
    topic_word = special.softmax(model.beta_ + model.gamma_[1], axis=1)
    expected = (counts * np.log(special.softmax(theta, axis=1) @ topic_word)).sum(axis=1)

    model.save(tmp_path / "model.mtm")
    loaded = mtm.load(tmp_path / "model.mtm")
    actual = loaded.compute_encoder_log_likelihood(corpus[100:140], model.environments_[1])
    assert actual == pytest.approx(expected, rel=1e-4)
    assert loaded.epochs_ == 150


def test_copies_of_training_documents_are_scored_separately(model, corpus):
    splits = Splits(corpus[:100], corpus[:0], {"test": corpus[70:190]})
    scores = evaluate_encoder_perplexity(model, splits)["scores"]
    values = scores[scores.gamma.fillna("none") == "none"].set_index("metric").value
    log_likelihood = model.compute_encoder_log_likelihood(corpus[70:190])
    assert values.copy_share == 0.25
    assert values.perplexity_encoder_copies == pytest.approx(
        np.exp(-log_likelihood[:30].sum() / corpus[70:100].counts.sum())
    )
    assert values.perplexity_encoder_copies < values.perplexity_encoder
    assert values.perplexity_encoder < values.perplexity_encoder_new


def test_vanilla_model_uses_environments_for_batch_norm_only(corpus):
    counts = sparse.vstack([corpus[:40].counts, corpus[:1].counts * 0], format="csr")
    model = mtm.MTM(3, None, epochs=2, random_state=0, batch_norm_by_environment=True)
    pooled = model.fit(counts).beta_
    assert not np.allclose(model.fit(counts, environment=np.arange(41) % 2).beta_, pooled)
    assert model.environments_ == []
    with pytest.raises(mtm.InputError, match="at least 2 documents of each environment"):
        model.fit(counts, environment=pd.Series(["rare"] + 40 * ["common"]))
