# MTM with a horseshoe prior on gamma.
defaults: [vtm, _self_]
prior: {_target_: mtm.inference.priors.Horseshoe}
protocols:
  original: # the authors' notebook
    sample_beta: true
    batch_norm_by_environment: true
    prior:
      _target_: mtm.inference.frozen_priors.FrozenHorseshoe
      scale: ${original_priors.horseshoe_scale}
