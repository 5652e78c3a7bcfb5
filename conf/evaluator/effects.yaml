# @package _global_
evaluators:
  effects: {_target_: mtm.evaluation.effects.evaluate_keyword_effects, n_documents: 700, n_draws: 1000}

tables:
  effects:
    title: The OLS coefficient of a topic on an outcome that its keywords raise by 0.2
    metrics: {effect: 3, effect_se: 3, effect_significant: 2, treated_documents: 0}
    columns: metric
    rows: [split]
    stars: {effect: effect_p}
    note: >-
      Means over ${evaluators.effects.n_draws} draws of the outcome, where the paper has one.
      effect_significant is the share of draws with p < 0.05. Stars are for the median p:
      *** under 0.001, ** under 0.01, * under 0.05.
  keyword_documents:
    title: Documents in the sample that have two keywords
    metrics: {keyword_documents: 0}
    per_model: false
