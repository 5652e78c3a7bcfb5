# MTM with the prior N(0, 1) on gamma.
defaults: [nmtm, _self_]
prior: {scale: 1}
candidates: null
