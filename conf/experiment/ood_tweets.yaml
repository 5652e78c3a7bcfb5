# @package _global_
defaults:
  - /evaluator: [perplexity, adaptation, topics, data]

experiment: ood_tweets
summary: "Train on two formal styles, test on tweets (the paper's Tables 3 and 17)"
findings: [1, 2, 3, 4]
original_priors: {a: 2.92, b: 0.25}

data:
  _target_: mtm.data_prep.studies.by_environment

sources:
  bundled:
    seen: {spoken: "${source.spoken}", written: "${source.written}"}
    unseen: {tweets: "${source.tweets}"}
    n_train: 1500
    min_df: 0.003 # paragraphs are short: the paper's 0.8% would leave a thousand words
    note: >-
      Written and spoken State of the Union paragraphs stand in for the paper's articles and
      speeches, and Donald Trump's tweets for its senators'.
  open:
    seen: {articles: "${source.articles}", speeches: "${source.speeches}"}
    unseen: {tweets: "${source.immigration_tweets}"}
    extra_stop_words: ${source.names_and_places}
    n_train: 4052
    min_df: 0.008
    note: >-
      Other news, House speeches and later senators' tweets, all on immigration, stand in for the
      paper's articles, Senate speeches and tweets.

hydra:
  sweeper:
    params:
      model: fast_mtm,mtm,hmtm,nmtm,vtm,lda,prodlda,scholar
      seed: 0,1,2
