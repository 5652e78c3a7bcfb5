# @package _global_
defaults:
  - /study: parties
  - /evaluator: [perplexity, topics, gensim_coherence, sparsity, themes, data]

experiment: ideology
summary: "Two parties' texts (the paper's Figure 2 and Tables 2, 9, 15 and 16)"
findings: [1, 2, 3, 4]

evaluators:
  themes:
    keywords: {health: [health, seniors, insurance, medicare, costs, drug, affordable, healthcare]}

tables:
  figure_2:
    title: Completion perplexity, without gamma and with the Republican one
    metrics: {perplexity: 0}
    rows: [gamma]
    where: {gamma: [none, republican]}
    chart: dots
    note: This is the paper's Figure 2, whose values its text does not give.

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar,bertopic
      seed: 0,1,2
