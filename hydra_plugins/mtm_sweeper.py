"""mtm's Hydra sweepers, which launch only the cells that have no current results.

Every Hydra application imports this module to discover plugins, so it imports mtm only when used.
"""

from collections.abc import Mapping
from typing import Any

from hydra.core.plugins import Plugins
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class _CellSweeper(Sweeper):
    config: DictConfig
    launcher: Launcher

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        """Create the launcher that runs `task_function` under `hydra_context` and `config`."""
        self.loader = hydra_context.config_loader
        self.config = config
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context=hydra_context, task_function=task_function, config=config
        )


class ResumingSweeper(_CellSweeper):
    """Sweeps a grid, like Hydra's basic sweeper.

    Args:
        max_batch_size: The most jobs to give the launcher at a time, or None for no limit.
        params: Comma-separated values by key. The command line's overrides replace them.
    """

    def __init__(self, max_batch_size: int | None, params: Mapping[str, str] | None) -> None:
        self.max_batch_size = max_batch_size
        self.params = params or {}

    def sweep(self, arguments: list[str]) -> None:
        """Run and gather the grid of the overrides in `arguments`."""
        from mtm.harness.sweep import plan_sweep, run_sweep

        plans = plan_sweep(self.loader, self.config, self.params, arguments)
        run_sweep(plans, self.launcher, self.config, self.max_batch_size)


class SearchSweeper(_CellSweeper):
    """Runs the trials of Hydra's Optuna sweeper as cells. `settings` are that sweeper's."""

    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def sweep(self, arguments: list[str]) -> None:
        """Search the overrides in `arguments`, and gather the trials."""
        from mtm.harness.search import run_search

        run_search(self.loader, self.launcher, self.config, self.settings, arguments)
