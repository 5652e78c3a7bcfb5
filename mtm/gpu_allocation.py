"""Keeping a Slurm job off the GPUs that it was not given.

Unless `ConstrainDevices` is on, which is not the default, a job can use every GPU of its node.
"""

import os

# Slurm sets these with an allocation. Where it does not manage GPUs, a user can set the last.
GPU_VARIABLES = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES")


def is_slurm_job_without_gpu() -> bool:
    """Return True if this process is part of a Slurm job that has no GPU allocation."""
    return "SLURM_JOB_ID" in os.environ and not any(map(os.environ.get, GPU_VARIABLES))


def hide_unallocated_gpus() -> None:
    """Hide the GPUs from all code in a Slurm job that has none. Call it before CUDA starts."""
    if is_slurm_job_without_gpu():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
