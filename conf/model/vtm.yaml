# The vanilla topic model: MTM without deviations.
_target_: mtm.MTM
n_topics: ${n_topics}
epochs: ${epochs}
device: ${device}
random_state: ${seed}
prior: null
protocols:
  original: # the authors' script
    procedure: original
    sample_beta: false
    hidden_layers: 1
    theta_scale: 1
    beta_scale: 1
