_target_: mtm.baselines.scholar.Scholar
n_topics: ${n_topics}
epochs: ${epochs}
device: ${device}
random_state: ${seed}
