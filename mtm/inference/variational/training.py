"""Running Lightning inside a user's program, without its output, files or signal handlers."""

import logging
import os
import signal
import warnings
from typing import Any

import pytorch_lightning as pl
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment

from mtm.inference.variational.batches import Batches
from mtm.inference.variational.checkpoints import Checkpoint
from mtm.progress import create_progress_bar, suppress_logging


def train_module(
    module: pl.LightningModule,
    batches: Batches,
    epochs: int,
    device: torch.device,
    checkpoint: Checkpoint | None = None,
) -> None:
    """Train `module` on `batches` for `epochs` on `device`, resuming from a valid `checkpoint`."""
    with (
        suppress_logging(logging.INFO),
        warnings.catch_warnings(),
        create_progress_bar("MTM", epochs, "epoch") as bar,
    ):
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        progress_callback = pl.callbacks.LambdaCallback(
            on_train_epoch_end=lambda trainer, _: bar.update(trainer.current_epoch + 1 - bar.n)
        )
        trainer = pl.Trainer(
            accelerator=device.type,
            # The batches are on torch's current GPU, whereas devices=1 selects the first.
            devices=[torch.cuda.current_device()] if device.type == "cuda" else 1,
            max_epochs=epochs,  # with max_steps, it would resume in mid-epoch
            callbacks=[progress_callback, checkpoint] if checkpoint else [progress_callback],
            plugins=[LightningEnvironment()],  # one process and no requeue, even under Slurm
            default_root_dir=os.devnull,  # under Slurm, it would resume any hpc_ckpt_* there
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
        )
        # Its handler would turn SIGTERM into a successful exit, and no setting turns that off.
        trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
        resume_path = checkpoint.file if checkpoint and checkpoint.is_resumable() else None
        _fit_interruptibly(trainer, module, batches, ckpt_path=resume_path, weights_only=True)


def _fit_interruptibly(trainer: pl.Trainer, *arguments: Any, **options: Any) -> None:
    """On Ctrl-C, Lightning would exit the interpreter and leave the signal ignored."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        trainer.fit(*arguments, **options)
    except SystemExit as error:
        if not isinstance(error.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, handler)
        raise KeyboardInterrupt from None
