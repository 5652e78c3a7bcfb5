# @package _global_
defaults:
  - /evaluator: [recovery, data]

experiment: planted
summary: "Known topics, wording and effect, with confounding by environment"
n_topics: 10
source: {name: planted, credits: []}
output_dir: outputs/planted

data:
  _target_: mtm.data_prep.planted.build_splits
  n_topics: ${n_topics}
  wording: 2
  seed: ${seed} # each seed samples a new corpus

hydra:
  sweeper:
    params:
      data.wording: 0,2,4
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar
      seed: 0,1,2
