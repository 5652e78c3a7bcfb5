"""The states of Slurm jobs, from `squeue`."""

import os
import subprocess

SQUEUE_TIMEOUT_SECONDS = 30
PURGED_STATE = "PURGED"  # not a state of Slurm's: it forgets a job MinJobAge after its end
# A job that is being requeued goes from COMPLETING to PENDING, and shows none of these.
FINAL_STATES = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT", PURGED_STATE),
}


def has_queued_jobs(job_name: str) -> bool:
    """Return False only if Slurm confirms that every job named `job_name` has ended."""
    states = read_job_states(f"--name={job_name}")
    return states is None or not FINAL_STATES.issuperset(states.values())


def read_job_states(selection: str) -> dict[str, str] | None:
    """Return the states by job id for the `squeue` option `selection`, or None on failure."""
    options = ["--noheader", "--all", "--array", "--states=all", "--format=%i %T", selection]
    # A user's SQUEUE_PARTITION or SQUEUE_ACCOUNT would hide jobs.
    variables = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        output = subprocess.check_output(
            ["squeue", *options],
            env=variables,
            stderr=subprocess.DEVNULL,
            text=True,
            timeout=SQUEUE_TIMEOUT_SECONDS,
        )
    except OSError, ValueError, subprocess.SubprocessError:
        return None
    rows = [line.split() for line in output.splitlines()]
    return {row[0]: row[1] for row in rows if len(row) == 2 and row[0][0].isdigit()}
