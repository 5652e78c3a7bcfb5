_target_: mtm.baselines.lda.LDA
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
