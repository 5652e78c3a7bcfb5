# gensim's default priors and a short fit, to compare two scores of one model. It is no baseline.
_target_: mtm.baselines.lda.LDA
n_topics: ${n_topics}
epochs: 5
random_state: ${seed}
alpha: symmetric
eta: symmetric
