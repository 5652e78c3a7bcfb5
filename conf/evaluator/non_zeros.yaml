# @package _global_
evaluators:
  non_zeros: {_target_: mtm.evaluation.deviations.evaluate_non_zeros}

tables:
  non_zeros:
    title: Share of the deviations that are not 0
    metrics: {non_zero: 3}
