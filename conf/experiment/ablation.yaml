# @package _global_
defaults:
  - channels
  - override /protocol: original
  - _self_

experiment: ablation
summary: "What the prior's width, the encoder's score and shared copies do to Table 21"
findings: []

tables:
  ablation:
    title: Perplexity without gamma, by the way of scoring
    metrics:
      perplexity_encoder: 0
      perplexity_encoder_copies: 0
      perplexity_encoder_new: 0
      perplexity_whole_document: 0
      perplexity: 0
      copy_share: 2
    columns: metric
    rows: [split]
    where: {gamma: none}
    note: >-
      The encoder scores all test documents, the copies of training documents, and the new ones.
      The other two perplexities fit proportions by EM.

hydra:
  sweeper:
    params:
      model: mtm,ablation/mtm_narrow,nmtm,ablation/nmtm_narrow,vtm
