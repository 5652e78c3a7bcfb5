_target_: mtm.baselines.switching.Switching
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
candidates:
  smoothing: [0.01, 0.05, 0.25]
