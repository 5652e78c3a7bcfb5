"""Checkpoints, from which an interrupted fit resumes."""

import hashlib
import os
import time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pytorch_lightning as pl
import torch

from mtm.errors import InputError
from mtm.files import write_atomically

CHECKPOINT_SECONDS = 60.0


class Checkpoint(pl.Callback):
    """Saves to `path` between epochs, with the random state. `identity` identifies the fit."""

    def __init__(self, path: str | os.PathLike[str], identity: str) -> None:
        self.file = Path(path).expanduser().absolute()  # Lightning reserves the name "last"
        if self.file.is_dir():
            raise InputError(f"checkpoint must be the path of a file; {self.file} is a directory.")
        self.identity, self.interval = identity, _get_interval()
        self.saved_at, self.is_written = time.monotonic(), False
        self.random_states: dict[str, torch.Tensor] = {}

    def is_resumable(self) -> bool:
        """Return True if the file exists, is intact and belongs to this fit."""
        try:
            with ZipFile(self.file) as archive:  # torch does not check its own checksums
                is_intact = archive.testzip() is None
            saved = torch.load(self.file, map_location="cpu", weights_only=True)
            return is_intact and saved["identity"] == self.identity
        except Exception:  # a corrupt file raises many types
            return False

    def on_train_epoch_end(self, trainer: pl.Trainer, _: pl.LightningModule) -> None:
        is_due = time.monotonic() - self.saved_at >= self.interval
        if is_due or (self.is_written and trainer.current_epoch + 1 == trainer.max_epochs):
            with write_atomically(self.file) as temporary_path:
                # weights_only=False includes the optimizer's state.
                trainer.save_checkpoint(temporary_path, weights_only=False)
            self.saved_at, self.is_written = time.monotonic(), True

    def on_save_checkpoint(
        self, _: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        states = {"cpu": torch.get_rng_state()}
        if module.on_gpu:
            states["cuda"] = torch.cuda.get_rng_state(module.device)
        checkpoint.update(identity=self.identity, random_states=states)

    def on_load_checkpoint(
        self, _: pl.Trainer, module: pl.LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        self.random_states, self.is_written = checkpoint["random_states"], True

    def on_train_start(self, _: pl.Trainer, module: pl.LightningModule) -> None:
        if self.random_states:
            torch.set_rng_state(self.random_states["cpu"])
            if module.on_gpu:
                torch.cuda.set_rng_state(self.random_states["cuda"], module.device)


def compute_digest(settings: Any, *arrays: np.ndarray) -> str:
    """Return a hash of the repr of `settings`, and of `arrays`."""
    hashed = hashlib.sha256(repr([settings, [each.shape for each in arrays]]).encode())
    for each in arrays:
        hashed.update(each.tobytes())
    return hashed.hexdigest()


def _get_interval() -> float:
    seconds = os.environ.get("MTM_CHECKPOINT_SECONDS") or CHECKPOINT_SECONDS
    try:
        return float(seconds)
    except ValueError:
        raise InputError(f"MTM_CHECKPOINT_SECONDS must be a number; got {seconds!r}.") from None
