_target_: mtm.baselines.geography.GeoMixture
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
candidates:
  smoothing: [0.003, 0.015, 0.08]
