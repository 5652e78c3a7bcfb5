# @package _global_
defaults:
  - /evaluator: [non_zeros, topics]

experiment: sage_topics
summary: "SAGE: perplexity and sparsity of 10 to 50 topics, on NIPS and 20 Newsgroups"
findings: [7, 8, 9]
source:
  credits:
    - NIPS papers, prepared by Sam Roweis from Yann LeCun's scans.
    - 20 Newsgroups, collected by Ken Lang, in Jason Rennie's split by date.

sources:
  open: {_target_: mtm.data_prep.sage_studies.build_topic_splits}
data: {corpus: nips}

evaluators:
  perplexity: {_target_: mtm.evaluation.perplexity.evaluate_perplexity}
  variation: {_target_: mtm.evaluation.deviations.evaluate_variation}

tables:
  perplexity:
    title: Completion perplexity (lower is better), by the number of topics
    metrics: {perplexity: 0}
    columns: n_topics
    note: >-
      The slides do not say how they measured perplexity or which stop words they dropped, so only
      the order of the models compares.
  non_zeros:
    columns: n_topics
    note: The slides train on 1,986 NIPS papers, more than these volumes hold.
  variation:
    title: Share of 25 topics' total variation in each tenth of the tokens, from the rarest words
    metrics: {variation: 3}
    columns: decile
    where: {n_topics: "25"}
    chart: lines

hydra:
  sweeper:
    params:
      data.corpus: nips,newsgroups
      n_topics: 10,25,50
      model: sage,fast_mtm,lda
      seed: 0,1,2
