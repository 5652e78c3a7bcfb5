"""Validation scores and learned hyperparameters."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import mtm
from mtm.data_prep.planted import build_splits
from mtm.evaluation.hyperparameters import collect_hyperparameters
from mtm.evaluation.perplexity import evaluate_perplexity
from mtm.evaluation.validation import evaluate_cross_validation, evaluate_validation
from mtm.inference.priors import ARD, Horseshoe, Normal


@pytest.fixture(scope="module")
def splits():
    return build_splits(n_train=200, n_validation=60, n_test=40, n_topics=3, wording=2.0)


def read_hyperparameters(splits, prior, selected_settings):
    model = mtm.MTM(3, prior, epochs=3, device="cpu", random_state=0).fit(splits.train)
    scores = collect_hyperparameters(model, selected_settings)["scores"]
    return model, scores.set_index("metric").value


def test_validation_perplexity_is_the_test_score_on_validation_documents(splits):
    model = mtm.FastMTM(3, epochs=10, random_state=0, n_chains=1).fit(splits.train)
    scores = evaluate_validation(model, replace(splits, tests=None))["scores"].set_index("gamma")
    as_test = replace(splits, tests={"copy": splits.validation})
    documents = evaluate_perplexity(model, as_test)["document_likelihood"]
    for gamma, selected in {"none": "none", "own": documents.environment}.items():
        rows = documents[documents.gamma == selected]
        expected = np.exp(-rows.log_likelihood.sum() / rows.tokens.sum())
        assert scores.value[gamma] == pytest.approx(expected)
    assert scores.value["own"] < scores.value["none"]
    assert set(scores.split) == {"validation"}
    assert evaluate_validation(model, replace(splits, validation=splits.train[:0])) == {}


def test_cross_validation_scores_the_held_out_fold(splits):
    rows = np.arange(200)
    model = mtm.SAGEClassifier()
    frames = evaluate_cross_validation(model, replace(splits, folds=[(rows[:150], rows[150:])]))
    predicted = model.fit(splits.train[:150]).predict(splits.train[150:])
    expected = np.mean(predicted == splits.train[150:].environment.iloc[:, 0])
    assert frames["scores"].value.item() == pytest.approx(expected)


def test_ard_reports_final_values(splits):
    model, values = read_hyperparameters(splits, ARD(a=2.92), {})
    a, b = model.prior_.log_shape_rate.exp().tolist()
    assert values[["fitted.prior.a", "fitted.prior.b"]].tolist() == [a, b]
    assert a != pytest.approx(2.92)


def test_scalar_parameter_and_selected_candidate_are_reported(splits):
    prior = Normal()
    prior.offset = torch.nn.Parameter(torch.tensor(0.5))
    model, values = read_hyperparameters(splits, prior, {"prior.scale": 0.4, "procedure": "a"})
    expected = {"prior.scale": 0.4, "prior.offset": 0.5, "smoothing": model.smoothing_}
    assert values.to_dict() == {f"fitted.{name}": value for name, value in expected.items()}


@pytest.mark.parametrize("prior", [None, ARD(steps=0), Horseshoe(fixed_scale=0.4)])
def test_fixed_prior_reports_nothing(splits, prior):
    assert read_hyperparameters(splits, prior, {})[1].index.tolist() == ["fitted.smoothing"]
