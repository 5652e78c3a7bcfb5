# The notebook's VTM: its batch norm, and a sampled beta.
defaults: [/model/vtm@_here_, _self_]
batch_norm_by_environment: true
protocols:
  original: {sample_beta: true}
