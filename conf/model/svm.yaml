_target_: mtm.baselines.linear.SVM
random_state: ${seed}
candidates:
  C: [0.1, 1, 10]
