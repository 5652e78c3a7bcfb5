_target_: mtm.baselines.geography.TextRegression
candidates:
  penalty: [0.1, 0.3, 1, 3, 10]
