_target_: mtm.GeoSAGE
random_state: ${seed}
