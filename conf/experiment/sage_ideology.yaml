# @package _global_
defaults:
  - /evaluator: [accuracy, cost, cross_validation]

experiment: sage_ideology
summary: "SAGE: the ideology of political blogs that are held out whole"
findings: [10]
source:
  credits:
    - Eisenstein and Xing's CMU 2008 Political Blog Corpus, as sampled for the R package stm.

sources:
  open: {_target_: mtm.data_prep.sage_studies.build_blog_splits}
data:
  fold: ${seed}

evaluators:
  perspectives: {_target_: mtm.evaluation.words.list_perspectives}

tables:
  accuracy:
    metrics: {balanced_accuracy: 3}
    columns: metric
    note: >-
      Each seed holds out another pair of blogs. The slides have 21,000 posts and one pair, where
      this sample has 5,000 posts of 2,632 stems. They quote 0.69 for Multiview-LDA too (Ahmed and
      Xing 2010). The pairs share six blogs, so intervals over them are too narrow.

hydra:
  sweeper:
    params:
      model: sage,switching,sage_classifier,naive_bayes,svm
      seed: range(9)
