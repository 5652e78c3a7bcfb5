# @package _global_
evaluators:
  accuracy: {_target_: mtm.evaluation.prediction.evaluate_accuracy}
  keywords: {_target_: mtm.evaluation.words.list_keywords}

tables:
  accuracy:
    title: Share of the test documents whose label is predicted
    metrics: {accuracy: 3}
