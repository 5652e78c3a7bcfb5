# @package _global_
defaults:
  - ood_tweets
  - override /protocol: original
  - _self_

experiment: ablation_unseen
summary: "What batch norm by environment, the encoder's score and gensim's bound do to Table 3"
findings: []

evaluators:
  gensim_bound: {_target_: mtm.baselines.gensim_bound.evaluate_gensim_bound}

tables:
  ablation:
    title: Perplexity without gamma, by the way of scoring
    metrics:
      perplexity_encoder: 0
      perplexity_gensim: 0
      perplexity_whole_document: 0
      perplexity: 0
    columns: metric
    rows: [split]
    where: {gamma: none}
    note: The last two perplexities fit proportions by EM.

hydra:
  sweeper:
    params:
      model: mtm,vtm,ablation/vtm_batch_norm,ablation/vtm_notebook,ablation/lda_gensim
