"""FastMTM on planted truths."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import mtm
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.recovery import match_topics, measure_recovery

SCRIPT = """
import hashlib, sys, mtm
from mtm.data_prep.planted import plant_corpus
p = plant_corpus(2000, n_words=600, n_topics=5, n_environments=3)
model = mtm.FastMTM(5, random_state=0).fit(p.counts, environment=p.environment)
"""


@pytest.mark.parametrize("imbalance", [0.0, 0.7])
def test_planted_topics_wording_and_prevalence_are_recovered(imbalance):
    truth = plant_corpus(6000, imbalance=imbalance, seed=7)
    model = mtm.FastMTM(10, random_state=0).fit(truth.counts, environment=truth.environment)
    scores = measure_recovery(model, truth, model.transform(truth.counts, truth.environment))
    assert scores["accuracy"] > scores["ideal_accuracy"] - 0.03 > 0.6
    assert scores["planted_words"] > 0.8
    assert scores["prevalence_slope"] == pytest.approx(1, abs=0.15) or not imbalance


@pytest.mark.slow
def test_seeded_fit_is_independent_of_thread_count_and_imports_no_torch():
    print_digest = """
parts = model.topic_word(1), model.transform(p.counts, p.environment)
print(hashlib.sha256(b"".join(map(bytes, parts))).hexdigest(), "torch" in sys.modules)
"""
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT + print_digest],
            env=os.environ | {"NUMBA_NUM_THREADS": threads, "OMP_NUM_THREADS": threads},
        )
        for threads in "15"
    }
    assert [text.split()[1] for text in outputs] == [b"False"]


@pytest.mark.slow
def test_ctrl_c_interrupts_fit():
    run_forever = "print(flush=True); model.set_params(epochs=10**9).fit(p.counts)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    restore_handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen(
        [sys.executable, "-c", restore_handler + SCRIPT + run_forever], **pipes
    ) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_deviations_of_two_columns_add():
    """The second column's label triples some words, regardless of the topic and the first label."""
    truth = plant_corpus(6000, n_words=400, n_topics=4, seed=2)
    is_loud = np.arange(6000) % 3 == 0
    keep = np.where(is_loud[:, None] & (np.arange(400) < 20), 0.9, 0.3)
    counts = np.random.default_rng(0).binomial(truth.counts.toarray(), keep)
    labels = pd.DataFrame({"party": truth.environment, "tone": np.where(is_loud, "loud", "calm")})
    model = mtm.FastMTM(4, random_state=0).fit(counts, environment=labels)
    assert model.environments_ == [0, 1, "calm", "loud"]
    loud, calm = (model.topic_word(tone)[:, :20].mean(axis=0).sum() for tone in ("loud", "calm"))
    assert loud / (1 - loud) / (calm / (1 - calm)) == pytest.approx(3, rel=0.15)
    party, true = (np.log(each.topic_word(1) / each.topic_word(0)) for each in (model, truth))
    assert np.corrcoef(party.mean(axis=0), true.mean(axis=0))[0, 1] > 0.9
    both, first, second, neither = map(model.topic_word, [(1, "loud"), 1, "loud", None])
    assert np.ptp(np.log(both * neither / first / second), axis=1) == pytest.approx(0, abs=1e-4)


def test_nested_columns_do_not_double_count_prevalence():
    truth = plant_corpus(
        12_000, length=12, n_words=400, n_topics=4, style=0.0, imbalance=0.7, seed=5
    )
    labels = pd.DataFrame({"party": truth.environment, "caucus": truth.environment + 2})
    model = mtm.FastMTM(4, random_state=0).fit(truth.counts, environment=labels)
    one = mtm.FastMTM(4, random_state=0).fit(truth.counts, environment=labels.party)
    gaps = [
        pd.DataFrame(doc_topic).groupby(labels.party).mean().diff().abs().sum().sum()
        for doc_topic in (
            model.transform(truth.counts, labels),
            one.transform(truth.counts, labels.party),
        )
    ]
    assert gaps[0] == pytest.approx(gaps[1], rel=0.08)


def test_adapt_does_not_attribute_party_prevalence_to_new_medium():
    truth = plant_corpus(n_words=400, n_topics=4, imbalance=0.7, seed=5)
    labels = pd.DataFrame({"party": truth.environment, "medium": "speech"})
    model = mtm.FastMTM(4, random_state=0).fit(truth.counts, environment=labels)
    rows = truth.environment == 0
    adapted = model.adapt(truth.counts[rows], labels[rows].assign(medium="tweet"))
    assert adapted.alpha_[0] != pytest.approx(adapted.alpha_[2], rel=0.3)
    assert adapted.alpha_[3] == pytest.approx(adapted.alpha_[2], rel=0.15)


def test_count_beyond_float32_precision_is_rejected():
    with pytest.raises(mtm.InputError, match="limit of 16,777,216"):
        mtm.FastMTM().fit(np.full((2, 1), 10**7))


def test_tiny_outlying_environment_does_not_move_global_topics(planted):
    odd = sparse.vstack([planted.counts, 40 * sparse.eye_array(1, 300, dtype=int)])
    plain = mtm.FastMTM(5, random_state=0).fit(planted.counts, environment=planted.environment)
    model = mtm.FastMTM(5, random_state=0).fit(odd, environment=[*planted.environment, 2])
    assert match_topics(plain.topic_word(), model.topic_word())[1].max() < 0.1


@pytest.mark.slow
def test_fifty_unequal_environments_improve_score():
    truth = plant_corpus(8000, n_words=500, n_topics=5, n_environments=50, wording=1.0, seed=3)
    is_train = np.random.default_rng(0).random(8000) < np.linspace(0.03, 0.9, 50)[truth.environment]
    train, test = (
        (truth.counts[rows], None, truth.environment[rows]) for rows in (is_train, ~is_train)
    )
    model = mtm.FastMTM(5, random_state=0).fit(*train)
    assert model.score(*test) > mtm.FastMTM(5, random_state=0).fit(train[0]).score(test[0]) + 0.1
    assert match_topics(truth.topic_word(), model.topic_word())[1].max() < 0.2


@pytest.mark.parametrize("epochs", [1, 2, 7, 50])
def test_epochs_setting_is_exact(planted, epochs):
    model = mtm.FastMTM(5, epochs=epochs).fit(planted.counts)
    assert (model.epochs_, model.topic_word().shape) == (epochs, (5, 300))


def test_consensus_learns_as_large_an_alpha_as_one_chain_on_short_documents():
    truth = plant_corpus(4000, length=7, n_words=1000, n_topics=10)
    models = (mtm.FastMTM(10, random_state=0, n_chains=n_chains) for n_chains in (8, 1))
    consensus, single = (model.fit(truth.counts, environment=truth.environment) for model in models)
    assert consensus.global_alpha_.sum() > 0.65 * single.global_alpha_.sum()
