"""The trials that a search has recorded in its plan: their objectives, and their ranking."""

import math
from statistics import fmean

import pandas as pd

from mtm.evaluation.evaluators import VALIDATION_SPLIT
from mtm.harness.plan import Plan
from mtm.harness.status import read_status
from mtm.harness.targets import Settings
from mtm.report.results import Summary, Table

TABLE_NAME = "trials"
MAX_LISTED_FAILURES = 5


def compute_trial_objective(plan: Plan, trial: Settings) -> float:
    """Return the mean objective of the cells of `trial` in `plan`, or NaN if one has none."""
    names = trial["cells"]
    if not (names and all(map(plan.is_finished, names))):
        return math.nan
    return fmean(plan.get_store(name).compute_objective(plan.config["objective"]) for name in names)


def describe_trial_failure(plan: Plan, trial: Settings) -> str:
    """Return why `trial` of `plan` has no objective."""
    for name in trial["cells"]:
        if not plan.is_finished(name):
            return plan.unavailable_reasons.get(name) or read_status(plan.layout, name).message
    return trial["error"] or f"Its {describe_objective(plan.config['objective'])} is undefined."


def describe_objective(labels: Settings) -> str:
    """Return a name for the objective with `labels`, such as "validation perplexity"."""
    labels = {key: value for key, value in labels.items() if value is not None}
    name = " ".join(str(labels.pop(key)) for key in ("split", "metric") if key in labels)
    details = ", ".join(f"{key}={value}" for key, value in labels.items() if value != "none")
    return f"{name} ({details})" if details else name


def format_trial_settings(trial: Settings) -> str:
    """Return the sampled settings of `trial`, as a command line takes them."""
    return " ".join(f"{key}={value}" for key, value in trial["settings"].items())


def summarize_search(plan: Plan, context: str) -> Summary:
    """Return the table of the trials of `plan` from best to worst, and sentences on the best.

    `context` starts the table's caption.
    """
    trials = dict(enumerate(plan.trials, start=1))
    objective, is_minimized = plan.config["objective"], plan.config["direction"] == "minimize"
    name = describe_objective(objective)
    values = pd.Series({n: compute_trial_objective(plan, each) for n, each in trials.items()})
    values = values.sort_values(ascending=is_minimized, kind="stable")
    labels = pd.DataFrame([{"trial": n} | trials[n]["settings"] for n in values.index]).fillna("")
    entries = ["no result" if math.isnan(value) else f"{value:,.6g}" for value in values]
    cells = [" ".join(trials[n]["cells"]) for n in values.index]
    seed_count = len({cell.seed for cell in plan.cells.values()})
    note = f"Mean over {seed_count} seeds." if seed_count > 1 else "One seed."
    if objective.get("split") not in (VALIDATION_SPLIT, "train"):
        note += " The objective can read test documents, so their best score is optimistic."
    table = Table(
        f"Trials by {name} ({'lower' if is_minimized else 'higher'} is better)",
        context,
        note,
        labels.astype(str).assign(**{name: entries}),
        labels.assign(objective=values.to_numpy(), cells=cells),
        n_label_columns=len(labels.columns),
    )
    failed = sorted(values.index[values.isna()])
    failures = [f"Trial {n}: {describe_trial_failure(plan, trials[n])}" for n in failed]
    heading = f"Trials without a result: {len(failed)} of {len(trials)}"
    sections = {heading: failures[:MAX_LISTED_FAILURES]}
    if len(failed) < len(trials):
        best = trials[values.index[0]]
        sections[f"Best trial: {values.index[0]}, with {name} {entries[0]}"] = [
            format_trial_settings(best),
            f"In cells/: {cells[0]}",
        ]
    return Summary({TABLE_NAME: table}, sections)
