defaults:
  - _self_
  - source: bundled
  - model: mtm
  - protocol: corrected
  - logger: none
  - experiment: null
  - override hydra/sweeper: resuming
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

seed: 0
n_topics: 20
epochs: null # null lets each model choose; a number runs exactly so many
device: auto # auto, cpu or cuda
output_dir: outputs/${experiment}-${source.name}
dry_run: false # true lists the cells, and runs none
# A job returns the mean of the scores with these labels to its sweeper. null matches any label.
objective: {metric: perplexity, split: validation, gamma: none}
search: # for hydra/sweeper=optuna
  directions: {perplexity: minimize, cross_validation_score: maximize, npmi: maximize} # by metric
  evaluators: {} # more evaluators, which only trials run

# A source fills these in, beside its corpora.
source:
  credits: []
  stand_ins: {} # the names here of the paper's environments, where they differ
  is_papers_data: false

# An experiment fills these in.
experiment: null
summary: ""
data: {}
sources: {} # for each source that can serve it, more of `data`
original_priors: {a: 4.7, b: 0.05, horseshoe_scale: 0.4} # for protocol=original; these are its code's
evaluators: {}
tables: {}
findings: [] # the numbers of the published findings that it tests
inputs: [] # the settings that name a user's files. No run then overwrites them or their results
report: null # the _target_ of a mtm.harness.reports.Report, which replaces the page of tables
name_output_dir: null # a _target_ that maps the command line's settings to the default output_dir
# For each command-line key, or from a _target_ that returns such a mapping:
#   syntax: how its value is read.
#     hydra (the default): by Hydra's grammar, in which a comma sweeps
#     text: literally
#     template: literally, except for interpolations
#     text_or_index: literally, unless it is an integer
#     text_or_false: literally, unless it is false
#     list: as literal entries, separated by commas
#     hydra_or_list: as a list if it has a comma or a bracket
#   requires_fit: true if it is an error beside a saved model
#   affects_cells: false if changing it refits nothing, as the report applies it
setting_traits: {}

model_loaders: {mtm.load: path} # targets that return a fitted model, and the setting with its file
gpus: {cuda: 1} # what a Slurm job asks for, by device
model_settings: {} # where model.<key>=... goes, to reach each model that takes the key

hydra:
  mode: MULTIRUN
  output_subdir: null
  sweep:
    dir: ${expand_home:${output_dir}}/logs
    subdir: ""
  callbacks:
    multirun:
      _target_: mtm.harness.multirun.MultirunCallback
  help:
    app_name: mtm
    template: |
      mtm experiment=NAME [key=value ...]     Commas sweep a key: n_topics=10,20,50

      $APP_CONFIG_GROUPS
      seed: 0, 1, ...
      n_topics: 20 by default
      epochs: by default each model chooses; a number runs exactly so many
      device: auto, cpu, cuda
      output_dir: outputs/<experiment>-<source> by default
      dry_run: true lists the cells, and runs none
      hydra/launcher: joblib on a workstation, submitit_slurm on a cluster
      hydra/sweeper=optuna: tunes on validation data, as in "model.learning_rate=interval(0.001,0.1)"
      model.<key>: a setting of the models that take it, such as model.hidden_layers=1,2
      data.<key>: a setting of the experiment's data, such as data.n_train=500

      On a file of your own: experiment=own data.path=ads.csv data.text=text data.environment=party
      data.id, data.cluster, data.time, data.outcome: more of its columns
      data.cluster: an evident author column by default; false for none
      data.controls, data.extra_stop_words, data.phrases: lists, such as age,income
      data.prevalence_formula: such as "party * bs(date, df=5)". Changing it refits nothing
      data.language: detected by default
      data.stem=true, data.phrases=auto: merge inflections, and detect phrases such as supreme court
      topic_names: such as "0: Economy, 3: Health care"
      seed_words: such as "Guns: gun, firearm; Health: medicare"
      merge_topics, hide_topics: such as "3+7, 1+4" and 5,12. They refit nothing
      figure_formats: pdf,png by default; also svg and tiff
      model=saved model.path=FILE: labels the file with a saved model

      Every model on such a file: experiment=compare_models data.path=news.csv data.environment=outlet
      data.unseen: environments to hold out, such as reuters,ap

      mtm compare DIRECTORY... gives paired differences, and mtm gather DIRECTORY rebuilds the tables.
      mtm score FILE... scores coders' answers to intrusion tasks.
      --cfg job prints an experiment's settings, and --hydra-help Hydra's own flags.
