"""Telling submitit when a Slurm job has ended.

submitit asks `sacct`, and waits for ever for a job that was pre-empted and not requeued, or that
was killed where Slurm keeps no accounts. It also takes a suspended job for a finished one.
"""

import time

from submitit.slurm.slurm import SlurmInfoWatcher

from mtm.harness.launchers.slurm_queue import FINAL_STATES, PURGED_STATE, read_job_states

MAX_POLL_SECONDS = 30


class QueueWatcher(SlurmInfoWatcher):
    """Replaces submitit's `SlurmJob.watcher`, which tells a waiting command that a job ended."""

    def __init__(self) -> None:
        super().__init__(delay_s=MAX_POLL_SECONDS)

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        """Return True if `job_id` will not run again. `mode` says when to refresh the states."""
        return self.get_state(job_id, mode) in FINAL_STATES

    def update(self) -> None:
        """Refresh the states of the registered jobs. If Slurm does not answer, keep them."""
        states = read_job_states("--me")
        self._last_status_check = time.time()
        if states is None:
            return
        for job_id in self._registered - self._finished:
            state = states.get(job_id, PURGED_STATE)
            self._info_dict[job_id] = {"State": state}
            if state in FINAL_STATES:
                self._finished.add(job_id)
