# @package _global_
defaults:
  - /evaluator: [perplexity, topics, gensim_coherence, sparsity, themes, data]

experiment: channels
summary: "Media that lean right and left (the paper's Figure 3 and Tables 1, 2, 12 and 21)"
findings: [1, 2, 3, 4]
original_priors: {a: 3.8, b: 0.13}

data:
  seen: {right: "${source.right}", left: "${source.left}"}
  extra_stop_words: ${source.names_and_places}
  max_df: 0.4

sources:
  open:
    _target_: mtm.data_prep.studies.by_environment
    n_train: 1500
    n_validation: 250
    n_test: 450
    min_df: 0.015 # articles are long: the paper's 0.6% would leave twice the words
    note: News on immigration, by the outlet's lean, stands in for the paper's ads by region.
  authors:
    _target_: mtm.data_prep.studies.by_environment
    n_test: 0.2
    min_df: 0.0006 # as in their code; the paper says 0.6%
    note: These are the authors' own ads, without copies, in a split of ours.
    protocols:
      original: {_target_: mtm.data_prep.original_splits.build_original_splits, n_test: null, note: ""}

evaluators:
  themes:
    keywords: {military: [america, veterans, war, proud, iraq, military, troops]}

tables:
  figure_3:
    title: Completion perplexity, without gamma and with the right-leaning one
    metrics: {perplexity: 0}
    rows: [gamma]
    where: {gamma: [none, right]}
    chart: dots
    note: This is the paper's Figure 3, whose values its text does not give.

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,nmtm_scale_1,vtm,lda,prodlda,scholar,bertopic
      seed: 0,1,2
