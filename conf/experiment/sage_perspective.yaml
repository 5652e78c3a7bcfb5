# @package _global_
defaults:
  - /evaluator: [accuracy, cost, cross_validation]

experiment: sage_perspective
summary: "SAGE: Israeli and Palestinian perspectives on topics, in the bitterlemons essays"
findings: [10, 11]
n_topics: 10
source:
  credits: ["Essays from bitterlemons.org, collected by Lin, Wilson, Wiebe and Hauptmann (2006)."]

sources:
  open: {_target_: mtm.data_prep.sage_studies.build_perspective_splits}
data:
  authors: editors
  fold: ${seed}

evaluators:
  perspectives: {_target_: mtm.evaluation.words.list_perspectives}

tables:
  accuracy:
    columns: data.authors
    note: >-
      Each seed holds out another fold. The slides quote Lin and others, on the same essays in other
      folds, whose Bayesian naive Bayes reached 0.9909 and 0.8859. The editors are one writer a side.
  cost: {columns: data.authors}

hydra:
  sweeper:
    params:
      data.authors: editors,guests
      model: sage,switching,sage_classifier,naive_bayes,svm
      seed: range(10)
