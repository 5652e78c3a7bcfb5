"""The topic-model baselines, against planted truths and their own libraries."""

from importlib.util import find_spec
from itertools import count

import numpy as np
import pandas as pd
import pytest
import torch
from pyro.infer import TraceMeanField_ELBO
from scipy import sparse

import mtm
from mtm.baselines.bertopic import BERTopic
from mtm.baselines.lda import LDA
from mtm.baselines.prodlda import Network, ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.baselines.shuffling import ShuffledBatches
from mtm.data_prep.planted import plant_corpus
from mtm.evaluation.coherence import compute_windowed_npmi
from mtm.evaluation.likelihood import estimate_unigram
from mtm.evaluation.recovery import match_topics, measure_recovery
from mtm.inference.documents import Documents
from mtm.inference.mixture import score_completion, split_document_tokens
from mtm.inference.variational.batches import SparseMatrix


@pytest.mark.parametrize("baseline", [LDA, ProdLDA, Scholar])
@pytest.mark.slow
def test_baseline_converges_on_planted_topics(planted, baseline):
    train, validation = planted.counts[:1200], planted.counts[1200:]
    model = baseline(5, random_state=0).fit(train, validation=validation)
    scored = split_document_tokens(validation)[1]
    assert (
        model.score(validation)
        > (scored @ np.log(estimate_unigram(train))).sum() / scored.sum() + 0.2
    )
    longer = baseline(5, 2 * model.epochs_, random_state=0).fit(train, validation=validation)
    assert longer.epochs_ == 2 * model.epochs_
    assert longer.score(validation) < model.score(validation) + 0.015
    partners, _ = match_topics(planted.topic_word(), model.topic_word())
    main = model.transform(planted.counts)[:, partners].argmax(1)
    assert (main == planted.doc_topic.argmax(1)).mean() > 0.6


@pytest.mark.parametrize("baseline", [ProdLDA, Scholar])
def test_network_approaches_true_topics_on_long_documents(baseline):
    truth = plant_corpus(1200, length=400, n_words=300, n_topics=8, wording=0, style=0, seed=3)
    train, validation = truth.counts[:1000], truth.counts[1000:]
    observed, scored = split_document_tokens(validation)
    ideal = score_completion(truth.topic_word(), observed, scored, 0.2).sum() / scored.sum()
    model = baseline(8, random_state=0).fit(train, validation=validation)
    assert model.score(validation) > ideal - 0.06


def test_early_stopping_survives_plateau_and_keeps_best_weights(planted):
    class Scripted(ProdLDA):
        """Its weights are its epoch. Its score rises until 100, and again from 125 to 150."""

        def _iterate_epochs(self, documents):
            return count(1)

        def _calibrate_inference(self, validation):
            pass

        def _score_documents(self, validation):
            return np.interp(self.weights_, [0, 100, 125, 150, 1000], [0, 1, 1, 2, 1])

    model = Scripted(5).fit(planted.counts)
    assert (model.weights_, model.epochs_) == (150, 195)  # 9 checks are a quarter of 39
    assert model.history_["epoch"] == list(range(5, 200, 5))
    assert model.history_["validation_score"][28:30] == pytest.approx([1.8, 2])


@pytest.mark.parametrize(
    ("model_class", "curve"), [(LDA, "validation_score"), (mtm.FastMTM, "log_probability")]
)
def test_history_records_convergence_checks(planted, tmp_path, model_class, curve):
    model = model_class(3, random_state=0).fit(planted.counts[:100])
    model.save(tmp_path / "model.mtm")
    history = mtm.load(tmp_path / "model.mtm").history_
    assert len(history["epoch"]) == len(history[curve]) > 3
    assert 0 < history["epoch"][0] < history["epoch"][-1] <= model.epochs_
    assert {type(each) for each in history[curve]} == {float}
    assert model.set_params(epochs=3).fit(planted.counts[:100]).history_ == {"epoch": [], curve: []}


def test_shuffled_batches_contain_each_document_once():
    counts = np.random.default_rng(0).poisson(0.5, (11, 6))
    counts[4] = counts[:, 5] = 0
    documents = Documents(sparse.csr_array(counts), np.arange(11), np.eye(11, dtype=bool))
    seen = []
    for batch, design in ShuffledBatches(documents, 3, torch.device("cpu")):
        rows = design.argmax(1).tolist()
        np.testing.assert_array_equal(batch.rows.to_dense(), counts[rows])
        np.testing.assert_array_equal(batch.columns.to_dense(), counts[rows].T)
        seen += rows
    assert sorted(seen) == list(range(11))


def test_prodlda_loss_matches_pyro_elbo(planted):
    network = Network(torch.zeros(300), n_topics=4, dropout=0.2)
    counts = SparseMatrix.from_scipy(planted.counts[:20], torch.float32, "cpu")
    torch.manual_seed(0)
    expected = TraceMeanField_ELBO().loss(network.model, network.guide, counts)
    torch.manual_seed(0)
    assert network.compute_loss(counts).item() == pytest.approx(expected)


@pytest.mark.parametrize("baseline", [LDA, ProdLDA, Scholar])
def test_seed_reproduces_baseline(planted, baseline):
    first, again = (baseline(5, 2, random_state=3).fit(planted.counts[:201]) for _ in range(2))
    np.testing.assert_array_equal(first.topic_word(), again.topic_word())


@pytest.mark.parametrize("baseline", [ProdLDA, Scholar])
def test_network_likelihood_is_normalized(planted, baseline):
    model = baseline(5, 2, random_state=0).fit(planted.counts, environment=planted.environment)
    observed = planted.counts[[0] * 300]
    each_word = type(observed)(np.eye(300))
    for environment in [None, *model.environments_]:
        each = model.log_likelihood(observed, each_word, 0.5, environment)
        assert np.exp(each).sum() == pytest.approx(1, 1e-4)


@pytest.fixture(scope="module")
def scholar_fit():
    truth = plant_corpus(2000, length=60, n_words=300, n_topics=4, wording=2.5, style=2.0, seed=2)
    return truth, Scholar(4, random_state=0).fit(truth.counts, environment=truth.environment)


def test_scholar_recovers_planted_covariate_and_interaction_words(scholar_fit):
    truth, model = scholar_fit
    top = np.argsort(-model.shift_, axis=1)[:, :10]
    # A shift also holds the mean of its environment's interactions.
    assert (np.take_along_axis(truth.shift + truth.gamma.mean(axis=1), top, axis=1) > 0).all()
    assert (np.take_along_axis(truth.shift, top, axis=1) > 0).mean() > 0.6  # by chance, 0.05
    found = measure_recovery(model, truth, model.transform(truth.counts, truth.environment))
    assert found["planted_words"] > 0.6  # by chance, 0.05


def test_scholar_topics_match_decoder_output(scholar_fit):
    _, model = scholar_fit
    for environment, design in [(None, [0.0, 0.0]), (1, [0.0, 1.0])]:
        decoded = model.weights_.compute_log_probabilities(
            torch.eye(4), torch.tensor([design] * 4)
        ).exp()
        np.testing.assert_allclose(model.topic_word(environment), decoded, rtol=1e-3)


def test_scholar_uses_no_covariates_in_unseen_environment(scholar_fit):
    truth, model = scholar_fit
    counts = truth.counts[truth.environment == 1]
    with pytest.warns(UserWarning, match="does not know"):
        unseen = model.score(counts, environment=[7] * counts.shape[0])
    assert unseen == model.score(counts)
    assert unseen < model.score(counts, environment=[1] * counts.shape[0]) - 0.05


def test_lda_accepts_asymmetric_only_for_alpha(planted):
    assert np.isfinite(LDA(5, epochs=1, alpha="asymmetric").fit(planted.counts[:50]).beta_).all()
    with pytest.raises(mtm.InputError, match="eta must be"):
        LDA(eta="asymmetric").check_settings()


def test_windowed_npmi_uses_requested_word_count():
    words, topic = [f"w{number}" for number in range(25)], np.arange(25.0, 0, -1)[None]
    texts = [words[:20], *([word] for word in words[20:])]
    assert compute_windowed_npmi(topic, words, texts, 25) < compute_windowed_npmi(
        topic, words, texts, 20
    )


@pytest.mark.skipif(not find_spec("bertopic"), reason="needs the extra bertopic, and its encoder")
@pytest.mark.slow
def test_bertopic_recovers_planted_subjects(tmp_path, monkeypatch):
    monkeypatch.setenv("MTM_CACHE", str(tmp_path))
    subjects = [
        "café crème pâté bread cheese soup salad butter dinner kitchen",
        "football goal referee stadium coach league striker match team penalty",
        "planet orbit telescope galaxy comet rocket asteroid star moon gravity",
    ]
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(subjects[number % 3].split(), 8)) for number in range(150)]
    corpus = mtm.Corpus.from_frame(pd.DataFrame({"text": [*texts, ""]}))

    class RecordingBERTopic(BERTopic):
        def _store_weights(self, fit):
            super()._store_weights(fit)
            self.package = fit

    model, again = (each(3, random_state=0).fit(corpus) for each in (BERTopic, RecordingBERTopic))
    found = model.top_words().groupby("topic").word.agg(set).tolist()
    assert sorted(map(sorted, found)) == sorted(sorted(each.split()) for each in subjects)
    doc_topic = model.transform(corpus)
    assert [set(texts[0].split()) <= each for each in found] == list(doc_topic[0] > 0.9)
    assert doc_topic[-1] == pytest.approx(np.full(3, 1 / 3))
    np.testing.assert_array_equal(model.topic_word(), again.topic_word())
    assert len(list(tmp_path.glob("embeddings/*"))) == 1

    numbers = [rng.integers(30, size=length) for length in [1, 3, 4, 5, 40]] + [[2, 2, 9]]
    mixed = pd.DataFrame({"text": [" ".join(model.words_[each]) for each in numbers]})
    mixed = corpus.with_documents(mixed)
    as_numbers = [" ".join(map(str, each)) for each in numbers]
    expected = again.package.approximate_distribution(as_numbers, min_similarity=0)[0]
    np.testing.assert_allclose(model.transform(mixed), expected, atol=1e-12)

    model.save(tmp_path / "model.mtm")
    loaded = mtm.load(tmp_path / "model.mtm")
    np.testing.assert_array_equal(loaded.transform(mixed), model.transform(mixed))
    np.testing.assert_array_equal(loaded.topic_word(), model.topic_word())
