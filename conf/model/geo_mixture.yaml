_target_: mtm.baselines.geography.GeoMixture
random_state: ${seed}
candidates:
  smoothing: [0.03, 0.1, 0.3, 1]
