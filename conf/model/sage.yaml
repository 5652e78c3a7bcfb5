# Sparse topics, with a label facet and interactions where the data has environments.
_target_: mtm.SAGETopicModel
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
n_chains: auto
