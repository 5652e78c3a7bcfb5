# A model that was saved, named by model.path. It is used as it is, and not fitted again.
_target_: mtm.load
path: null
