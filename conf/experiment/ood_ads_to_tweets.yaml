# @package _global_
defaults:
  - /evaluator: [perplexity, topics, data]

experiment: ood_ads_to_tweets
summary: "Train on ads and articles, test on tweets (the paper's Table 4)"
findings: [1, 2, 3, 4]
original_priors: {a: 2.87, b: 0.25}
source: {is_papers_data: false} # no source has the paper's articles

data:
  _target_: mtm.data_prep.studies.by_environment

sources:
  open:
    seen: {articles: "${source.articles}", ads: "${source.ads}"}
    unseen: {tweets: "${source.immigration_tweets}"}
    extra_stop_words: ${source.names_and_places}
    n_train: 1700 # there are too few ads for the paper's 4,052
    n_validation: 250
    n_test: 450
    min_df: 0.006 # the paper's 0.2% would leave twice the words
    note: >-
      Other news and later senators' tweets on immigration stand in for the paper's articles and
      tweets, and transcripts of campaign videos for its ads.
  authors:
    seen: ${..open.seen}
    unseen: ${..open.unseen}
    extra_stop_words: ${source.names_and_places}
    n_train: 4052
    min_df: 0.004 # these articles are long: the paper's 0.2% would leave far more words
    note: >-
      The ads are the authors' own. Other news and later senators' tweets on immigration stand in
      for the paper's articles and tweets.

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar
      seed: 0,1,2
