# The other keys go to wandb.init.
_target_: mtm.harness.tracking.WandB
project: mtm
entity: null
mode: null # null uses WANDB_MODE, whose default is online
timeout: 20 # seconds to wait for W&B to open a run, and again to upload its data
