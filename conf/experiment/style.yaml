# @package _global_
defaults:
  - /study: styles
  - /evaluator: [perplexity, topics, themes, data]

experiment: style
summary: "Three styles, with the right and the wrong gamma (the paper's Tables 8, 13 and 14)"
findings: [1, 2, 3, 4]

evaluators:
  themes:
    keywords:
      immigration: [country, law, status, policy, illegal, immigrants, immigration, border, citizenship]
      energy: [energy, oil, water, jobs, air]
      banks: [card, credit, banks, financial, bank]

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar
      seed: 0,1,2
