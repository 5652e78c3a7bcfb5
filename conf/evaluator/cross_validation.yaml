# @package _global_
# For data with folds in place of validation documents. Only a search pays for the extra fits.
objective: {metric: cross_validation_score}
search:
  evaluators:
    cross_validation: {_target_: mtm.evaluation.validation.evaluate_cross_validation}
