# The a and b that the authors' script falls back on, which halve the prior's scale.
defaults: [/model/mtm@_here_, _self_]
protocols:
  original:
    prior: {a: 4.7, b: 0.05}
