# @package _global_
defaults:
  - /evaluator: [accuracy, non_zeros, cost, cross_validation]

experiment: sage_classify
summary: "SAGE: accuracy and sparsity against training size, on 20 Newsgroups"
findings: [6, 7]
source:
  credits: ["20 Newsgroups, collected by Ken Lang, in Jason Rennie's split by date."]

sources:
  open: {_target_: mtm.data_prep.sage_studies.build_classification_splits}
data:
  n_train: null
  seed: ${seed} # each seed draws a new sample

tables:
  accuracy: {columns: data.n_train, chart: lines}
  non_zeros:
    columns: data.n_train
    chart: lines
    note: The slides' corpus and sizes are the same. They do not say how it was tokenised.
  cost: {columns: data.n_train}

hydra:
  sweeper:
    params:
      data.n_train: 550,1100,2800,11314
      model: sage_classifier,naive_bayes,svm,unsupervised_nb
      seed: 0,1,2,3,4
