"""Selecting and seeding torch's device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from sklearn.utils import check_random_state

from mtm.errors import InputError
from mtm.gpu_allocation import is_slurm_job_without_gpu


def select_device(name: str) -> torch.device:
    """Return the device for `name`: "cpu", "cuda", or "auto" for a GPU if one may be used."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f'device must be "auto", "cpu" or "cuda"; got {name!r}.')
    if is_slurm_job_without_gpu():
        if name == "cuda":
            raise InputError(
                "device=cuda needs a GPU, and this Slurm job was allocated none. Request one, with "
                "hydra.launcher.gpus_per_node=1 or sbatch --gpus=1, or use device=cpu. If Slurm "
                "does not manage the GPUs, set CUDA_VISIBLE_DEVICES."
            )
        return torch.device("cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device=cuda needs a GPU, and torch finds none. Use device=cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def describe_device(device: torch.device) -> str:
    """Return the type of `device`, and for a GPU its model."""
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"


@contextmanager
def seed_torch(random_state: Any, device: torch.device) -> Iterator[None]:
    """Seed the generators of the CPU and `device` from `random_state`, and restore them on exit."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        seed = int(check_random_state(random_state).randint(2**31))
        torch.default_generator.manual_seed(seed)  # `torch.manual_seed` would seed every GPU too
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        yield
