# The script's VTM, with only the notebook's batch norm.
defaults: [/model/vtm@_here_, _self_]
batch_norm_by_environment: true
