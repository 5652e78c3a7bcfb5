_target_: mtm.baselines.prodlda.ProdLDA
n_topics: ${n_topics}
epochs: ${epochs}
device: ${device}
random_state: ${seed}
