# The defaults of hydra/launcher=<name>, which replace the plugins' own.
joblib: # joblib limits each worker's threads to its share of the cores
  batch_size: "1"
  pre_dispatch: n_jobs

submitit_slurm: # one job array, with one cell and one device per job
  # submitit unpickles the results that it finds here, so each command gets a new directory.
  submitit_folder: ${hydra.sweep.dir}/slurm/${multirun_id:}/%j
  name: mtm-${experiment}
  cpus_per_task: 2
  mem_gb: 8
  gpus_per_node: ${oc.select:gpus.${device},null}
  timeout_min: 240
  max_num_timeout: 10 # how many times a job that times out is requeued
  stderr_to_stdout: true

submitit_local:
  submitit_folder: ${hydra.sweep.dir}/submitit/${multirun_id:}/%j
