# @package _global_
defaults:
  - /evaluator: [perplexity, topics, data]

experiment: ood_ads
summary: "Train on articles and speeches, test on ads (the paper's Table 18)"
findings: [1, 3, 4]
original_priors: {a: 2.92, b: 0.25}
source: {is_papers_data: false} # no source has the paper's articles

data:
  _target_: mtm.data_prep.studies.by_environment

sources:
  open:
    seen: {articles: "${source.articles}", speeches: "${source.speeches}"}
    unseen: {ads: "${source.ads}"}
    extra_stop_words: ${source.names_and_places}
    n_train: 4052
    n_unseen: 2400
    min_df: 0.008
    note: >-
      Other news and House speeches on immigration stand in for the paper's articles and Senate
      speeches, and transcripts of campaign videos for its ads.
  authors:
    seen: ${..open.seen}
    unseen: ${..open.unseen}
    extra_stop_words: ${source.names_and_places}
    n_train: 4052
    min_df: 0.008
    note: >-
      The ads are the authors' own. Other news and House speeches on immigration stand in for the
      paper's articles and Senate speeches.

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar
      seed: 0,1,2
