_target_: mtm.baselines.linear.NaiveBayes
candidates:
  smoothing: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
