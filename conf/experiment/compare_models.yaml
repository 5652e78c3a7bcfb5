# @package _global_
defaults:
  - /evaluator: [perplexity, topics, data]

experiment: compare_models
summary: "Every topic model on your own file, with data.unseen naming held-out environments"
source: {name: own, credits: []}
output_dir: outputs/compare_models
name_output_dir: {_target_: mtm.study.command_line.name_output_directory}
inputs: [data.path]
setting_traits: {_target_: mtm.study.command_line.describe_comparison_settings}

data: # its settings are the fields of mtm.study.config.ComparisonConfig, up to the split
  _target_: mtm.study.environment_splits.load_environment_splits

tables:
  perplexity_whole_document: {title: "Whole-document perplexity, which flatters"}

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar,sage,switching,bertopic
      seed: 0,1,2
