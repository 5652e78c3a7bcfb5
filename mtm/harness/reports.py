"""An experiment's custom report, which replaces the page of tables."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from hydra.utils import get_object

from mtm.errors import InputError
from mtm.harness.experiments import list_packaged_experiments, read_experiment
from mtm.harness.plan import Plan
from mtm.harness.targets import Settings
from mtm.layout import OutputLayout
from mtm.report.results import Fit, Results, Summary, Table


class Report(Protocol):
    """The class that an experiment's `report` names."""

    @property
    def output_names(self) -> Sequence[str]:
        """A class attribute: the files and directories that it writes, besides the layout's."""

    def write(
        self,
        layout: OutputLayout,
        fits: list[Fit],
        results: Results,
        tables: Mapping[str, Table | None],
    ) -> Summary:
        """Write the files into `layout`, and return what the terminal shows.

        `fits` and `results` are from the finished cells, and `tables` are the experiment's.
        """


def list_report_outputs(settings: Settings | None) -> Sequence[str]:
    """Return the `output_names` of the report that the trusted `settings` name."""
    return getattr(get_object(settings["_target_"]), "output_names", ()) if settings else ()


def build_untrusted_report(plan: Plan) -> Report | None:
    """Build the report of a `plan` that was read from a directory that anyone may have written.

    Its class must be that of a packaged experiment, and its arguments stay plain data.
    """
    if not plan.config["report"]:
        return None
    arguments = dict(plan.config["report"])
    target = arguments.pop("_target_", None)
    packaged = [read_experiment(name).get("report") for name in list_packaged_experiments()]
    if target not in [report["_target_"] for report in packaged if report]:
        raise InputError(
            f"{plan.layout.plan_file} names the report {target!r}, which is not part of mtm, and "
            "`mtm gather` runs no code that a directory names. If the sweep is yours, rerun its "
            "command: that gathers it, and refits nothing."
        )
    try:
        return get_object(target)(**arguments)
    except TypeError as error:
        raise InputError(f"{plan.layout.plan_file} has an invalid report: {error}") from error
