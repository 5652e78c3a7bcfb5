"""Run every experiment on the source closest to the published data, then gather the verdicts.

Stop it with Ctrl-C at any time: the same command resumes with the cells that are missing.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from hydra import compose, initialize_config_module

from mtm.harness.arguments import quote_override_value
from mtm.harness.experiments import list_packaged_experiments
from mtm.layout import OutputLayout
from mtm.replication.tables import build_claim_tables
from mtm.report import terminal
from mtm.report.page import write_sweep_report
from mtm.report.results import Summary

RUN_SCRIPT = str(Path(__file__).parents[1] / "run.py")
SOURCES = ["authors", "open", "bundled"]  # from the closest to the published data
# The other columns of claims.csv, including the swept settings, are text.
CLAIM_COLUMN_TYPES: dict[str, type] = dict.fromkeys(["estimate", "low", "high", "margin"], float)
CLAIM_COLUMN_TYPES |= {"finding": int, "is_at_most": bool}
# On one core, with the default settings: measured for `open`, and estimated for `bundled`.
# The authors' corpora are about as large as the open ones.
EXPERIMENT_MINUTES = {
    "open": {"ideology": 32, "channels": 32, "style": 25, "ood_tweets": 25, "ood_ads": 23}
    | {"ood_ads_to_tweets": 27, "causal": 45, "planted": 26, "leave_one_out": 25}
    | {"sage_classify": 15, "sage_topics": 35, "sage_perspective": 11, "sage_ideology": 17}
    | {"sage_geo": 24},
    "bundled": {"ideology": 15, "style": 10, "ood_tweets": 10, "causal": 10, "planted": 26}
    | {"leave_one_out": 10},
}
DEFAULT_MINUTES = 20
STARTUP_MINUTES = 0.5
POLL_SECONDS = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="for every sweep, such as seed=0 epochs=5")
    parser.add_argument("--source", default="closest", choices=["closest", *SOURCES])
    parser.add_argument("--experiments", nargs="+", help="by default, all that the source supports")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4), help="at a time")
    parser.add_argument("--output", type=Path, help="outputs/paper-<source> by default")
    parser.add_argument("--dry-run", action="store_true", help="only estimate the duration")
    options = parser.parse_intermixed_args()
    source = options.source
    output_directory = (options.output or Path(f"outputs/paper-{source}")).expanduser()
    supported = select_sources(SOURCES if source == "closest" else [source])
    if unsupported := [name for name in options.experiments or [] if name not in supported]:
        parser.error(f"source={source} supports {', '.join(supported)}; got {unsupported[0]}.")
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1; got {options.jobs}.")

    minutes = {
        name: estimate_remaining_minutes(name, supported[name], output_directory)
        for name in options.experiments or supported
    }
    job_count = min(options.jobs, len(minutes))
    total = max(sum(minutes.values()) / job_count, *minutes.values())
    print(describe_sources({name: supported[name] for name in minutes}))
    print(f"At the default settings this takes about {total:.0f} minutes, {job_count} at a time.")
    if not find_spec("bertopic"):
        print("BERTopic will be marked as not run. To include it: pip install -e '.[bertopic]'")
    if options.dry_run:
        return
    longest_first = sorted(minutes, key=minutes.__getitem__, reverse=True)
    sweeps = {name: [f"source={supported[name]}", *options.settings] for name in longest_first}
    failed = run_sweeps(sweeps, output_directory, job_count)
    write_verdicts(supported, failed, output_directory)
    if failed:
        sys.exit(f"Error: {', '.join(failed)} did not finish. See sweep.log in each directory.")


def select_sources(sources: list[str]) -> dict[str, str]:
    """Return the first of `sources` for each experiment that runs on one, without a user's file."""
    with initialize_config_module("mtm.conf", version_base="1.3"):
        configs = {
            name: compose("config", [f"experiment={name}"]) for name in list_packaged_experiments()
        }
    return {
        name: usable[0]
        for name, config in configs.items()
        if not config.inputs
        and (usable := [each for each in sources if not config.sources or each in config.sources])
    }


def describe_sources(sources: dict[str, str]) -> str:
    """Return a sentence for each source, with the experiments that `sources` maps to it."""
    experiments = pd.Series(list(sources)).groupby(list(sources.values())).agg(", ".join)
    return " ".join(f"With source={source}: {names}." for source, names in experiments.items())


def estimate_remaining_minutes(experiment: str, source: str, output_directory: Path) -> float:
    """Estimate the time of `experiment` on `source`, given its cells under `output_directory`."""
    layout = OutputLayout(output_directory / experiment)
    finished_count = len(layout.list_cell_directories())
    missing_count = len(layout.list_status_files())
    missing_share = missing_count / (missing_count + finished_count) if finished_count else 1
    minutes = EXPERIMENT_MINUTES.get(source, EXPERIMENT_MINUTES["open"])
    return STARTUP_MINUTES + missing_share * minutes.get(experiment, DEFAULT_MINUTES)


def run_sweeps(sweeps: dict[str, list[str]], output_directory: Path, job_count: int) -> list[str]:
    """Run the experiments of `sweeps`, `job_count` at a time, and return those that failed.

    Each gets its settings from `sweeps`, and a subdirectory of `output_directory`.
    """
    thread_count = str(max(1, (os.cpu_count() or 1) // job_count))
    environment = dict.fromkeys(["OMP_NUM_THREADS", "NUMBA_NUM_THREADS"], thread_count) | os.environ
    waiting, failed = list(sweeps), []
    running: dict[str, tuple[subprocess.Popen, float]] = {}
    try:
        while waiting or running:
            if waiting and len(running) < job_count:
                name = waiting.pop(0)
                process = _start_sweep(name, sweeps[name], output_directory / name, environment)
                running[name] = process, time.monotonic()
            time.sleep(POLL_SECONDS)
            for name, (process, start_time) in list(running.items()):
                if process.poll() is None:
                    continue
                del running[name]
                if process.returncode:
                    failed.append(name)
                outcome = "failed" if process.returncode else "finished"
                minutes = (time.monotonic() - start_time) / 60
                print(f"{name} {outcome} in {minutes:.1f} minutes", flush=True)
    finally:
        for process, _ in running.values():
            process.send_signal(signal.SIGINT)
        for process, _ in running.values():
            process.wait()
    return failed


def write_verdicts(sources: dict[str, str], failed: list[str], output_directory: Path) -> None:
    """Write one page on all experiments under `output_directory`, including earlier commands'.

    The page names their `sources`, and the experiments that are incomplete or have `failed`.
    """
    layouts = {name: OutputLayout(output_directory / name) for name in sources}
    gathered = {name: layout for name, layout in layouts.items() if layout.page_file.exists()}
    incomplete = [
        name
        for name, layout in layouts.items()
        if name in failed or name not in gathered or layout.list_status_files()
    ]
    context = describe_sources(sources)
    if incomplete:
        context += f" Missing in whole or in part: {', '.join(incomplete)}."
    tables = build_claim_tables(_read_comparisons(gathered), context)
    summary = "The published findings, over all experiments. Each has a page of its own."
    links = {name: f"{name}/{layout.page_file.name}" for name, layout in gathered.items()}
    title = "Multi-environment Topic Models"
    write_sweep_report(output_directory, title, summary, tables, links=links)
    terminal.print_summary(
        Summary({name: table for name in ["verdicts"] if (table := tables[name])})
    )
    print(f"Results are in {output_directory}: start with report.html")


def _start_sweep(
    experiment: str, settings: list[str], directory: Path, environment: dict[str, str]
) -> subprocess.Popen:
    directory.mkdir(parents=True, exist_ok=True)
    log_file = directory / "sweep.log"
    print(f"{experiment} started: its progress is in {log_file}", flush=True)
    output_dir = f"output_dir={quote_override_value(str(directory))}"
    command = [sys.executable, "-u", RUN_SCRIPT, f"experiment={experiment}", *settings, output_dir]
    with log_file.open("w") as log:
        # In a new session, so that Ctrl-C reaches it only once, through `run_sweeps`.
        return subprocess.Popen(
            command, stdout=log, stderr=log, env=environment, start_new_session=True
        )


def _read_comparisons(layouts: dict[str, OutputLayout]) -> pd.DataFrame:
    column_types = defaultdict(lambda: str, CLAIM_COLUMN_TYPES)
    files = {name: layout.tables_directory / "claims.csv" for name, layout in layouts.items()}
    claims = {
        name: pd.read_csv(file, dtype=column_types).fillna({"unit": ""})
        for name, file in files.items()
        if file.exists()
    }
    if not claims:
        return pd.DataFrame()
    comparisons = pd.concat(claims, names=["experiment"]).reset_index("experiment")
    return comparisons.sort_values("finding", kind="stable", ignore_index=True)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        print("Interrupted. The same command resumes from here.", file=sys.stderr)
        sys.exit(130)
