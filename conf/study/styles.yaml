# @package _global_
# The paper's style dataset: three ways of writing.
original_priors: {a: 3.7, b: 0.34}

data:
  _target_: mtm.data_prep.studies.by_environment

sources:
  bundled:
    seen: {spoken: "${source.spoken}", written: "${source.written}", tweets: "${source.tweets}"}
    n_train: 1500
    min_df: 0.002
    note: >-
      Written and spoken State of the Union paragraphs stand in for the paper's articles and
      speeches, and Donald Trump's tweets for its senators'.
  open:
    seen:
      articles: ${source.articles}
      speeches: ${source.speeches}
      tweets: ${source.immigration_tweets}
    extra_stop_words: ${source.names_and_places}
    n_train: 2700 # there are too few tweets for the paper's 4,052
    min_df: 0.006
    note: >-
      Other news, House speeches and later senators' tweets, all on immigration, stand in for the
      paper's articles, Senate speeches and tweets.
