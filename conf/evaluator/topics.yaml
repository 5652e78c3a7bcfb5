# @package _global_
evaluators:
  coherence: {_target_: mtm.evaluation.coherence.evaluate_coherence}
  top_words: {_target_: mtm.evaluation.words.list_top_words}

tables:
  coherence:
    title: Coherence (NPMI over the training documents; higher is better) and cost
    metrics: {npmi: 3, fit_seconds: 1, epochs: 0}
    columns: metric
