# MTM with a Normal prior on gamma, its scale chosen on validation documents.
defaults: [vtm, _self_]
prior: {_target_: mtm.inference.priors.Normal}
candidates:
  prior.scale: [0.2, 0.4, 0.8]
protocols:
  original: # the authors' notebook, with N(0, 1) in place of its horseshoe
    sample_beta: true
    batch_norm_by_environment: true
    prior: {_target_: mtm.inference.priors.Normal, scale: 1}
    candidates: {}
