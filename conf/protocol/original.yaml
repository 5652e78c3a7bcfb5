# @package _global_
# The authors' training, split and score. Models and data have their parts under `protocols`.
protocol: original

evaluators:
  encoder_perplexity: {_target_: mtm.evaluation.encoder_perplexity.evaluate_encoder_perplexity}
