# The same likelihood as mtm, with a shift for each environment, fitted by Gibbs sampling.
_target_: mtm.FastMTM
n_topics: ${n_topics}
epochs: ${epochs}
random_state: ${seed}
n_chains: auto
