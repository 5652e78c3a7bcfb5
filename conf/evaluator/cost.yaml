# @package _global_
tables:
  cost:
    title: Seconds to fit, with any choice of settings by cross-validation
    metrics: {fit_seconds: 1}
    columns: metric
