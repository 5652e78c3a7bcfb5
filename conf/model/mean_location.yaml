_target_: mtm.baselines.geography.MeanLocation
