_target_: mtm.baselines.clusters.UnsupervisedNaiveBayes
epochs: ${epochs}
random_state: ${seed}
candidates:
  smoothing: [0.01, 0.1]
