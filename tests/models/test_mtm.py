"""MTM on planted truths, and its checkpoints."""

import _thread
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy import sparse

from mtm import MTM, InputError
from mtm.evaluation.recovery import match_topics
from mtm.inference.priors import ARD, Normal, Prior, compute_normal_kl
from mtm.inference.variational import checkpoints


@pytest.fixture(scope="module")
def fits(planted):
    return {
        prior: MTM(5, prior, random_state=0).fit(planted.counts, environment=planted.environment)
        for prior in ["ard", "horseshoe", "normal"]
    }


@pytest.mark.parametrize("prior", ["ard", "horseshoe", "normal"])
def test_planted_topics_are_recovered_and_distinct(fits, planted, prior):
    model = fits[prior]
    partners, distance = match_topics(planted.topic_word(0), model.topic_word(0))
    assert distance.max() < 0.2
    roots = np.sqrt(model.topic_word())
    assert np.sqrt(1 - (roots @ roots.T)[np.triu_indices(5, 1)]).min() > 0.4
    doc_topic = model.transform(planted.counts, environment=planted.environment)[:, partners]
    assert (doc_topic.argmax(1) == planted.doc_topic.argmax(1)).mean() > 0.85


def test_ard_is_sparser_than_normal_and_recovers_wording(fits, planted):
    def measure_sparsity(gamma):  # independent of the prior's scale
        return np.sqrt((gamma**2).mean()) / np.abs(gamma).mean()

    ard, normal = fits["ard"].gamma_, fits["normal"].gamma_
    assert measure_sparsity(ard) > 1.1 * measure_sparsity(normal)
    assert (np.abs(ard) < 0.1).mean() > (np.abs(normal) < 0.1).mean()
    partners, _ = match_topics(planted.topic_word(), fits["ard"].topic_word())
    top = np.argsort(ard[1] - ard[0], axis=1)[partners, :10]
    assert np.take_along_axis(planted.gamma[0] > 0, top, axis=1).mean() > 0.8


def test_matching_environment_scores_best(fits, planted):
    right, none, wrong = (
        fits["ard"].score(planted.counts, environment=labels)
        for labels in [planted.environment, None, 1 - planted.environment]
    )
    assert right > none > wrong


def test_empirical_bayes_updates_copy_of_prior(planted):
    prior = ARD(3.0, 0.3)
    model = MTM(5, prior, epochs=10).fit(planted.counts, environment=planted.environment)
    assert prior.log_shape_rate.exp().tolist() == pytest.approx([3.0, 0.3])
    assert model.prior_.log_shape_rate.exp().tolist() != pytest.approx([3.0, 0.3])


def test_seed_reproduces_fit_and_preserves_torch_state(planted):
    state = torch.get_rng_state()
    first, again, other = (
        MTM(5, epochs=3, random_state=seed).fit(planted.counts, environment=planted.environment)
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first.topic_word(1), again.topic_word(1))
    assert not np.allclose(first.topic_word(), other.topic_word())
    assert torch.equal(state, torch.get_rng_state())


def test_user_prior_constrains_gamma(planted):
    class Tight(Prior):
        def kl(self, mean, log_scale):
            assert mean.shape == (2, 5, 300)
            return compute_normal_kl(mean, log_scale, 0.01)

    tight, loose = (
        MTM(5, prior, 40, random_state=0).fit(planted.counts, environment=planted.environment)
        for prior in (Tight(), Normal(1.0))
    )
    assert np.abs(tight.gamma_).max() < np.abs(loose.gamma_).max() / 10


def test_fit_allocates_no_dense_batch():
    counts = sparse.random_array((2000, 5000), density=0.002, rng=0, format="csr").ceil()
    with torch.profiler.profile(profile_memory=True) as profile:
        MTM(5, epochs=2).fit(counts, environment=np.arange(2000) % 2)
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0 < largest < 1000 * 5000  # a quarter of one batch in float32


def test_ctrl_c_interrupts_fit_and_restores_handler(planted):
    class Interrupting(Normal):
        def kl(self, mean, log_scale):
            _thread.interrupt_main()
            return super().kl(mean, log_scale)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        MTM(5, Interrupting(), epochs=3).fit(planted.counts, environment=planted.environment)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


class CountingPrior(ARD):
    """Counts the steps that have a gamma, and raises KeyboardInterrupt at step `interrupt_at`."""

    n_steps, interrupt_at = 0, None

    def kl(self, mean, log_scale):
        CountingPrior.n_steps += 1
        if CountingPrior.n_steps == CountingPrior.interrupt_at:
            raise KeyboardInterrupt
        return super().kl(mean, log_scale)


ALL_STEPS = 21  # of 10 epochs of 3 batches, after the first 30%


@pytest.fixture
def fit_model(planted, tmp_path, monkeypatch):
    """A function that fits with a checkpoint per epoch, and returns the model and step count."""
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 0)

    def fit_model(interrupt_at=None, file=tmp_path / "fit.ckpt", rows=slice(90), **settings):
        CountingPrior.n_steps, CountingPrior.interrupt_at = 0, interrupt_at
        model = MTM(3, CountingPrior(), 10, "cpu", 0, batch_size=30).set_params(**settings)
        model.fit(planted.counts[rows], environment=planted.environment[rows], checkpoint=file)
        return model, CountingPrior.n_steps

    return fit_model


def assert_same_model(model, other):
    np.testing.assert_array_equal(model.beta_, other.beta_)
    np.testing.assert_array_equal(model.gamma_, other.gamma_)
    torch.testing.assert_close(model.prior_.state_dict(), other.prior_.state_dict(), rtol=0, atol=0)
    assert model.history_ == other.history_


def test_fit_resumes_from_checkpoint(fit_model, monkeypatch):
    uninterrupted, _ = fit_model(file=None)
    for step in (2, 14):  # before gamma's first checkpoint, and during empirical Bayes
        with pytest.raises(KeyboardInterrupt):
            fit_model(step)
    monkeypatch.setattr(checkpoints, "CHECKPOINT_SECONDS", 1e9)  # leaves only the final save
    for n_expected in (ALL_STEPS - 12, 0):
        model, n_steps = fit_model()
        assert n_steps == n_expected
        assert_same_model(model, uninterrupted)


@pytest.mark.slow
def test_fit_killed_by_sigterm_resumes_in_another_process(tmp_path, monkeypatch):
    script = """if True:
        import signal, numpy as np, mtm
        from mtm.inference.priors import Horseshoe
        kl, steps = Horseshoe.kl, iter(range(5))
        def compute_kl_until_killed(*arguments):
            if next(steps, None) is None:
                signal.raise_signal(signal.SIGTERM)
            return kl(*arguments)
        Horseshoe.kl = compute_kl_until_killed
        mtm.MTM(3, "horseshoe", 20, "cpu", 0).fit(np.eye(8), None, list("ab") * 4, "last")
    """
    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as slurm:
        slurm.setenv("MTM_CHECKPOINT_SECONDS", "0")
        slurm.setenv("SLURM_NTASKS", "1")
        (tmp_path / "hpc_ckpt_1.ckpt").write_text("another program's")
        assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGTERM
    assert torch.load("last")["global_step"] == 11
    resumed, uninterrupted = (
        MTM(3, "horseshoe", 20, "cpu", 0).fit(np.eye(8), None, list("ab") * 4, file)
        for file in ("last", None)
    )
    # A fit that restarted would be too short to write a checkpoint.
    assert torch.load("last")["global_step"] == 20
    assert_same_model(resumed, uninterrupted)


def test_unseeded_fit_resumes(fit_model):
    assert [fit_model(random_state=None)[1] for _ in range(2)] == [ALL_STEPS, 0]


@pytest.mark.parametrize(
    "change",
    [
        {"random_state": 1},
        {"beta_scale": 1},
        {"prior": CountingPrior(3.001)},
        {"rows": slice(1, 91)},
    ],
)
def test_checkpoint_of_another_fit_is_ignored(fit_model, change):
    fit_model()
    assert fit_model(**change)[1] == ALL_STEPS


def test_corrupt_checkpoint_is_ignored(fit_model, tmp_path):
    uninterrupted, _ = fit_model()
    file = tmp_path / "fit.ckpt"
    content = file.read_bytes()
    weights = torch.load(file)["state_dict"]["beta.mean"].numpy().tobytes()
    for damaged in (b"", content[:-100], content.replace(weights, bytes(len(weights)))):
        file.write_bytes(damaged)
        model, n_steps = fit_model()
        assert n_steps == ALL_STEPS
        assert_same_model(model, uninterrupted)


def test_short_fit_writes_no_checkpoint(fit_model, tmp_path, monkeypatch):
    monkeypatch.setenv("MTM_CHECKPOINT_SECONDS", "1e9")
    fit_model()
    assert not list(tmp_path.iterdir())


def test_invalid_checkpoint_setting_is_rejected(fit_model, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="is a directory"):
        fit_model(file=tmp_path)
    monkeypatch.setenv("MTM_CHECKPOINT_SECONDS", "soon")
    with pytest.raises(InputError, match="MTM_CHECKPOINT_SECONDS must be a number"):
        fit_model()


def test_history_is_increasing_bound_on_log_likelihood(planted):
    model = MTM(5, None, 30, "cpu", 0).fit(planted.counts)
    assert (model.device_, model.history_["epoch"]) == ("cpu", list(range(1, 31)))
    first, *_, last = model.history_["elbo"]
    fitted = model.score(planted.counts) * planted.counts.sum(axis=1).mean()
    assert first < last < fitted < last / 1.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior": "laplace"}, "prior must be 'ard'"),
        ({"n_topics": 0}, "n_topics must be an integer from 1"),
        ({"epochs": 2.5}, "epochs must be an integer"),
        ({"device": "gpu"}, "device must be"),
        ({"learning_rate": -1}, "learning_rate must be a positive number"),
    ],
)
def test_invalid_settings_are_rejected(planted, settings, message):
    with pytest.raises(InputError, match=message):
        MTM(**settings).fit(planted.counts)
