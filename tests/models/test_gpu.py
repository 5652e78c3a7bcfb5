"""The torch models on a GPU. Without one, only the error for `cuda` and seeding are tested."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch

from mtm import MTM, InputError
from mtm.baselines.bertopic import BERTopic
from mtm.baselines.prodlda import ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.inference.priors import ARD, PRIORS
from mtm.inference.variational.devices import seed_torch, select_device

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU that torch finds")
for_each_model = pytest.mark.parametrize("model_class", [MTM, ProdLDA, Scholar])


def fit_planted(model, planted, **options):
    return model.fit(planted.counts, environment=planted.environment, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("model_class", [MTM, ProdLDA, Scholar, BERTopic])
def test_cuda_without_gpu_is_rejected(planted, model_class):
    with pytest.raises(InputError, match="device=cuda needs a GPU"):
        fit_planted(model_class(device="cuda"), planted)


def test_slurm_job_uses_gpu_only_with_allocation(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)  # the node has a GPU
    for name in [name for name in os.environ if name.startswith(("SLURM_", "CUDA_VISIBLE"))]:
        monkeypatch.delenv(name)
    assert select_device("auto").type == "cuda"
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert select_device("auto").type == "cpu"
    with pytest.raises(InputError, match="Slurm job was allocated none"):
        select_device("cuda")
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    assert select_device("auto").type == select_device("cuda").type == "cuda"


def test_seeding_cpu_does_not_seed_gpus(monkeypatch):
    seeds = []
    for name in ("manual_seed", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, seeds.append)
    with seed_torch(0, torch.device("cpu")):
        assert torch.initial_seed() == np.random.RandomState(0).randint(2**31)
    assert not seeds


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
@for_each_model
def test_fit_uses_current_gpu(planted, model_class):
    with torch.cuda.device(1):
        fit_planted(model_class(5, epochs=2, device="cuda"), planted)
        assert torch.cuda.current_device() == 1


@needs_gpu
@for_each_model
def test_gpu_scores_match_cpu_scores(planted, model_class):
    def score_fit(device, seed):
        model = fit_planted(model_class(5, epochs=60, device=device, random_state=seed), planted)
        assert model.device_.startswith(device)
        return model.score(planted.counts, environment=planted.environment)

    cpu, gpu = ([score_fit(device, seed) for seed in range(4)] for device in ("cpu", "cuda"))
    assert np.mean(gpu) == pytest.approx(np.mean(cpu), abs=max(np.ptp(cpu), 0.01))


@needs_gpu
@for_each_model
def test_training_step_does_not_synchronize(planted, model_class):
    def count_synchronizations(epochs, batch_size):
        with warnings.catch_warnings(record=True, action="always") as caught:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                fit_planted(
                    model_class(5, epochs=epochs, device="cuda", batch_size=batch_size), planted
                )
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(each.message) for each in caught)

    count_synchronizations(4, 750)  # initialises torch
    in_few_steps, in_many = (
        count_synchronizations(8, size) - count_synchronizations(4, size) for size in (750, 100)
    )
    assert 0 < in_few_steps == in_many  # only the end of an epoch synchronizes


@needs_gpu
@pytest.mark.filterwarnings("error:The CUDA Graph is empty")
@pytest.mark.parametrize("name", PRIORS)
def test_cuda_graphs_match_eager_steps(planted, name):
    class UserPrior(PRIORS[name]):
        """A user's prior is never replayed."""

    replayed, plain = (
        fit_planted(MTM(5, prior, 20, "cuda", 0, batch_size=500, cuda_graphs=True), planted)
        for prior in (name, UserPrior())
    )
    assert_models_close(replayed, plain)


@needs_gpu
def test_gpu_fit_resumes_from_checkpoint(planted, tmp_path, monkeypatch):
    class Interrupting(ARD):
        steps_left = 25

        def kl(self, mean, log_scale):
            Interrupting.steps_left -= 1
            if not Interrupting.steps_left:
                raise KeyboardInterrupt
            return super().kl(mean, log_scale)

    monkeypatch.setenv("MTM_CHECKPOINT_SECONDS", "0")
    model, file = MTM(5, Interrupting(), 20, "cuda", 0, batch_size=500), tmp_path / "fit.ckpt"
    with pytest.raises(KeyboardInterrupt):
        fit_planted(model, planted, checkpoint=file)
    fit_planted(model, planted, checkpoint=file)
    assert Interrupting.steps_left == -18  # six epochs of three steps were left
    assert_models_close(model, fit_planted(MTM(5, "ard", 20, "cuda", 0, batch_size=500), planted))


@needs_gpu
def test_gpu_model_loads_without_gpu(planted, tmp_path):
    for model_class in (MTM, ProdLDA, Scholar):
        model = fit_planted(model_class(5, epochs=3), planted)
        assert model.device_ == f"cuda ({torch.cuda.get_device_name()})"
        model.save(tmp_path / f"{model_class.__name__}.mtm")
        np.save(tmp_path / f"{model_class.__name__}.npy", model.transform(np.eye(300)))
    script = """if True:
        import sys, mtm, numpy as np, torch
        assert not torch.cuda.is_available()
        for name in ("MTM", "ProdLDA", "Scholar"):
            model = mtm.load(f"{sys.argv[1]}/{name}.mtm")
            assert np.allclose(model.transform(np.eye(300)), np.load(f"{sys.argv[1]}/{name}.npy"))
    """
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", script, tmp_path], env=hidden, check=True)


def assert_models_close(model, other):
    """The order of a GPU's additions varies."""
    np.testing.assert_allclose(model.history_["elbo"], other.history_["elbo"], rtol=1e-4)
    np.testing.assert_allclose(model.beta_, other.beta_, atol=0.02)
    np.testing.assert_allclose(model.gamma_, other.gamma_, atol=0.02)
