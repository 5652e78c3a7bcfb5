# A Normal prior about as wide as the paper's ARD prior for the channels: sqrt(b / (a - 1)) = 0.22.
defaults: [/model/nmtm@_here_, _self_]
protocols:
  original:
    prior: {scale: 0.2}
