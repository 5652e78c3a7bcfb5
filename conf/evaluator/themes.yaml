# @package _global_
evaluators:
  themes: {_target_: mtm.evaluation.words.list_theme_words}
