"""All that depends on the internals of hydra-optuna-sweeper 1.3. Check it against a new release."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, OmegaConf

from mtm.errors import InputError

type TrialRunner = Callable[[Sequence[Sequence[str]]], list[float]]

SWEEPER_DEFAULTS = {"_target_": "hydra_plugins.mtm_sweeper.SearchSweeper", "direction": None}
INSTALL_MESSAGE = (
    "hydra/sweeper=optuna requires the extra optuna. In mtm's checkout: pip install -e '.[optuna]'"
)


def override_sweeper_defaults() -> None:
    """Route hydra/sweeper=optuna through mtm's sweeper, and seed its samplers.

    Call it after Hydra has registered its plugins' configs.
    """
    if not find_spec("hydra_plugins.hydra_optuna_sweeper"):
        return
    store = ConfigStore.instance()
    node = OmegaConf.merge(store.load("hydra/sweeper/optuna.yaml").node, SWEEPER_DEFAULTS)
    store.store("optuna", node, group="hydra/sweeper")
    for name in store.list("hydra/sweeper/sampler"):
        sampler = store.load(f"hydra/sweeper/sampler/{name}").node
        if "seed" in sampler:
            store.store(name, OmegaConf.merge(sampler, {"seed": 0}), group="hydra/sweeper/sampler")


def run_optuna_sweeper(
    settings: dict[str, Any], config: DictConfig, overrides: list[str], run_trials: TrialRunner
) -> None:
    """Let the plugin's sweeper, with `settings` and the master `config`, sample `overrides`.

    `run_trials` replaces its launcher, which would run one job per trial and stop at a failure.
    """
    import optuna
    from hydra_plugins.hydra_optuna_sweeper.optuna_sweeper import OptunaSweeper

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    launcher = _TrialLauncher(run_trials, Path(config.hydra.sweep.dir))
    settings = settings | {"params": None}
    sweeper: Any = OptunaSweeper(**settings).sweeper
    # In place of `setup`, which would create a launcher. `sweep` only asserts on the context.
    sweeper.config, sweeper.launcher, sweeper.hydra_context = config, launcher, object()
    try:
        sweeper.sweep(overrides)
    except ValueError as error:
        if launcher.has_started:
            raise
        raise InputError(f"Optuna cannot sample these settings: {error}") from error


class _TrialLauncher:
    def __init__(self, run_trials: TrialRunner, sweep_directory: Path) -> None:
        self._run_trials, self._sweep_directory = run_trials, sweep_directory
        self.has_started = False

    def launch(self, batch: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        self.has_started = True
        objectives = self._run_trials(batch)
        self._sweep_directory.mkdir(parents=True, exist_ok=True)  # for optimization_results.yaml
        return [JobReturn(status=JobStatus.COMPLETED, _return_value=each) for each in objectives]
