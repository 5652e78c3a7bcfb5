# @package _global_
defaults:
  - /study: styles
  - /evaluator: [adaptation, topics, data]

experiment: leave_one_out
summary: "Each of three styles held out in turn, before and after adapting to it"

data: {fold: 0}

hydra:
  sweeper:
    params:
      data.fold: 0,1,2
      model: fast_mtm,mtm,vtm,lda
      seed: 0,1,2
