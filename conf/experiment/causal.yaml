# @package _global_
defaults:
  - /study: parties
  - /evaluator: [effects, themes, topics, data]

experiment: causal
summary: "A topic's effect on an outcome made from keywords (the paper's Tables 5 to 7, 19 and 20)"
findings: [5]
n_topics: 30

sources: # n_spare adds documents, as too few training documents have two keywords
  bundled: {n_spare: 10000}
  open: {n_spare: 40000}

evaluators:
  effects:
    keywords:
      energy: [energy, oil, gas, clean]
      seniors: [health, social, security, insurance, seniors, healthcare, pension, retirement]
  themes: {keywords: "${..effects.keywords}", min_keywords: 1}

tables:
  data: {note: The regressions' documents are drawn from all of these; spare ones serve only that.}

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,vtm,lda,prodlda,bertopic
      seed: 0,1,2
