# @package _global_
evaluators:
  recovery: {_target_: mtm.evaluation.recovery.evaluate_recovery, n_draws: 100}

tables:
  accuracy:
    title: Share of documents whose main topic is found, by the strength of the wording
    metrics: {accuracy: 3}
    columns: data.wording
    reference: {true parameters: ideal_accuracy}
    chart: lines
    note: At strength s, each environment raises 15 words of each topic exp(s) times.
  topic_distance:
    title: Hellinger distance from the true global topics, by the strength of the wording
    metrics: {topic_distance: 3}
    columns: data.wording
  planted_words:
    title: Share of gamma's ten top words that were planted, by the strength of the wording
    metrics: {planted_words: 2}
    columns: data.wording
  effect_bias:
    title: Bias of the OLS estimate of a planted effect of 0.2, by the strength of the wording
    metrics: {effect_bias: 3}
    columns: data.wording
    reference: {true parameters: ideal_effect_bias, true proportions: true_effect_bias}
    chart: lines
  effect_coverage:
    title: Share of 95% intervals that cover the planted effect, by the strength of the wording
    metrics: {effect_coverage: 2}
    columns: data.wording
    reference: {true parameters: ideal_effect_coverage, true proportions: true_effect_coverage}
