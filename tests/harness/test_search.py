"""Real searches with Hydra's Optuna sweeper, and the settings and scores in their results.csv."""

from importlib.util import find_spec

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

SEARCH = ["experiment=planted", "hydra/sweeper=optuna", "n_topics=3", "epochs=3", "output_dir=out"]
SEARCH += ["data.n_train=150", "data.n_validation=40", "data.n_test=40"]
SEARCH += ["evaluators.recovery.n_draws=2", "tables.accuracy.chart=null"]
SEARCH += ["tables.effect_bias.chart=null"]
NOISY_MODEL = """
import numpy as np
from mtm import FastMTM

class NoisyModel(FastMTM):
    def __init__(self, n_topics=20, epochs=None, random_state=None, n_chains=1, noise=0.0):
        super().__init__(n_topics, epochs, random_state, n_chains=1)
        self.noise = noise

    def fit(self, X):
        with open("fits", "a") as log:
            print(self.noise, file=log)
        if self.noise > 7:
            raise RuntimeError("diverged")
        super().fit(X)
        self.beta_ += self.noise * np.random.default_rng(0).normal(size=self.beta_.shape)
        return self
"""

requires_optuna = pytest.mark.skipif(not find_spec("optuna"), reason="requires the extra optuna")


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_validation_perplexities():
    results = pd.read_csv("out/results.csv")
    return results.query("metric == 'perplexity' and split == 'validation' and gamma == 'none'")


@requires_optuna
def test_search_survives_failure_resumes_and_extends(run_in_process, tmp_path, capsys):
    (tmp_path / "noisy.py").write_text(NOISY_MODEL)
    arguments = [*SEARCH, "model=fast_mtm", "model._target_=noisy.NoisyModel"]
    arguments += ["model.noise=interval(0,10)", "hydra.sweeper.sampler.n_startup_trials=2"]

    def run_search(trial_count):
        assert not run_in_process(*arguments, f"hydra.sweeper.n_trials={trial_count}")
        return list(map(float, (tmp_path / "fits").read_text().split()))

    first_fits = run_search(5)
    assert len(first_fits) == 5
    assert max(first_fits) > 7
    assert run_search(5) == first_fits
    capsys.readouterr()
    fits = run_search(7)
    assert (fits[:5], len(set(fits))) == (first_fits, 7)

    rows = read_validation_perplexities()
    assert rows["model.noise"].tolist() == [noise for noise in fits if noise <= 7]
    best = rows.loc[rows.value.idxmin()]
    assert best["model.noise"] == min(fits)
    output = capsys.readouterr().out
    assert "RuntimeError('diverged')" in output
    assert f"model.noise={min(fits)}\nIn cells/: {best.cell}" in output.partition("Best trial")[2]
    trials = pd.read_csv("out/tables/trials.csv")
    assert trials.objective.dropna().tolist() == pytest.approx(sorted(rows.value))
    assert "diverged" in run_in_process("gather", "out")
    assert best.cell in capsys.readouterr().out.partition("Best trial")[2]


@requires_optuna
def test_search_averages_seeds_and_reports_settings(run_in_process, tmp_path):
    """The experiment's list of models is ignored, and the model rejects one sampled value."""
    arguments = [*SEARCH, "seed=0,1", "model.learning_rate=-1,0.05", "model.prior.a=2.92"]
    assert not run_in_process(*arguments, "hydra/sweeper/sampler=grid")
    rows = read_validation_perplexities()
    columns = ["model", "seed", "model.learning_rate", "model.prior.a", "data.n_train"]
    assert rows[columns].to_numpy().tolist() == [["mtm", seed, 0.05, 2.92, 150] for seed in (0, 1)]
    trials = pd.read_csv("out/tables/trials.csv")
    assert trials["model.learning_rate"].tolist() == [0.05, -1]
    assert trials.objective[0] == pytest.approx(rows.value.mean())
    fitted = pd.read_csv("out/results.csv").query("metric == 'fitted.prior.a'").value
    caption = f"model.prior.a=2.92 is an initial value (fitted: a={fitted.min():.3g}"
    assert caption in (tmp_path / "out/tables/accuracy.md").read_text()


@requires_optuna
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("seed=0,1", "requires a setting to search"),
        ("model.lerning_rate=interval(0,1)", "the setting 'model.lerning_rate'"),
        ("data.wording=interval(0,1)", "Cannot search data.wording by perplexity"),
        ("model.learning_rate=interval(1,0)", "Optuna cannot sample"),
        ("model.learning_rate=0.1,0.2 objective.metric=accuracy", "direction must be"),
        ("model.learning_rate=0.1,0.2 model.hidden_units=0", "hidden_units must be"),
    ],
)
def test_invalid_search_writes_nothing(run_in_process, tmp_path, arguments, message):
    assert message in run_in_process(*SEARCH, *arguments.split())
    assert not list(tmp_path.iterdir())


def test_missing_extra_is_named(run_mtm, tmp_path):
    hide_plugin = """
import pkgutil, sys
sys.modules["hydra_plugins.hydra_optuna_sweeper"] = None
iter_modules = pkgutil.iter_modules
pkgutil.iter_modules = lambda *args: (m for m in iter_modules(*args) if "optuna" not in m.name)
"""
    (tmp_path / "sitecustomize.py").write_text(hide_plugin)
    process = run_mtm(*SEARCH, PYTHONPATH=str(tmp_path))
    assert process.returncode == 1
    assert process.stderr.rstrip().endswith("pip install -e '.[optuna]'")
