# Checks every cell before any runs, and launches only those without current results.
_target_: hydra_plugins.mtm_sweeper.ResumingSweeper
max_batch_size: 1000 # the longest job array that Slurm accepts by default
params: null # an experiment's lists, such as seed: 0,1,2
