# The paper's model: an ARD prior on gamma, fitted by empirical Bayes.
defaults: [vtm, _self_]
prior: {_target_: mtm.inference.priors.ARD}
protocols:
  original:
    prior:
      _target_: mtm.inference.frozen_priors.FrozenARD
      a: ${original_priors.a}
      b: ${original_priors.b}
