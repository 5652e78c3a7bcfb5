# @package _global_
evaluators:
  sparsity: {_target_: mtm.evaluation.deviations.evaluate_sparsity}

tables:
  sparsity:
    title: The size of gamma, and how many of its top words belong to the other side
    metrics: {sparsity: 3, gamma_mean: 4, gamma_sd: 3, count_opposite: 1}
    columns: metric
    rows: [gamma]
    note: >-
      sparsity is the share of entries within 0.01 of 0. count_opposite is the median, over topics,
      of how many of gamma's ten top words are more frequent in the other environment's test
      documents on that topic.
