"""Time a sweep with one worker and with two, or time planning and gathering many cells."""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from mtm.harness.plan import Plan

RUN_SCRIPT = Path(__file__).parents[1] / "run.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["workers", "gathering"])
    parser.add_argument("settings", nargs="*", help="for the sweep, such as seed=0,1")
    parser.add_argument("--cells", type=int, default=1000, help="how many to list and gather")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as directory:
        if options.benchmark == "workers":
            time_workers(options.settings, Path(directory))
        else:
            time_gathering(options.settings, options.cells, Path(directory))


def time_workers(settings: list[str], directory: Path) -> None:
    """Time the sweep with `settings` on one core and on two, writing under `directory`."""
    sweep, cores = ["experiment=ood_tweets", *settings], sorted(os.sched_getaffinity(0))
    two_workers = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    try:
        os.sched_setaffinity(0, cores[:1])
        serial = time_command(*sweep, f"output_dir={directory}/serial")
        os.sched_setaffinity(0, cores[:2])
        parallel = time_command(*sweep, *two_workers, f"output_dir={directory}/parallel")
    finally:
        os.sched_setaffinity(0, cores)
    print(
        f"One worker on one core {serial:.0f} s, two workers {parallel:.0f} s: "
        f"{serial / parallel:.2f} times"
    )


def time_gathering(settings: list[str], cell_count: int, directory: Path) -> None:
    """Time listing and gathering at least `cell_count` cells with `settings` in `directory`.

    One real cell per model is copied under other seeds, as fitting a thousand would take hours.
    """
    sweep = ["experiment=ood_tweets", "model=fast_mtm,mtm,vtm,hmtm", "epochs=1", *settings]
    sweep.append(f"output_dir={directory}")
    time_command(*sweep, "seed=0")
    plan = Plan.load(directory)
    seed_count = math.ceil(cell_count / len(plan.cells))
    seconds = time_command(*sweep, f"seed=range({seed_count})", "dry_run=true")
    print(f"Listing {seed_count * len(plan.cells):,} cells: {seconds:.1f} s")
    for name, cell in list(plan.cells.items()):
        for copy in (replace(cell, seed=seed) for seed in range(1, seed_count)):
            source, destination = map(plan.layout.get_cell_directory, (name, copy.name))
            shutil.copytree(source, destination, copy_function=os.link)
            plan.cells[copy.name] = copy
            plan.job_settings[copy.name] = plan.job_settings[name]
            plan.expected_provenance[copy.name] = plan.expected_provenance[name]
    plan.save()
    print(f"Gathering them: {time_command('gather', str(directory)):.1f} s")


def time_command(*arguments: str) -> float:
    """Return the seconds that `mtm` takes with `arguments`."""
    start = time.perf_counter()
    subprocess.run([sys.executable, RUN_SCRIPT, *arguments], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
