# @package _global_
evaluators:
  gensim_coherence: {_target_: mtm.evaluation.coherence.evaluate_gensim_coherence}

tables:
  coherence:
    metrics: {c_npmi: 3}
    note: npmi counts whole documents. c_npmi is gensim's, over windows of ten tokens.
