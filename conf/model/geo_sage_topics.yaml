_target_: mtm.GeoSAGE
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
