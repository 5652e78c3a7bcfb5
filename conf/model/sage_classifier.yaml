_target_: mtm.SAGEClassifier
