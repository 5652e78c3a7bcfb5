# @package _global_
evaluators:
  adaptation: {_target_: mtm.evaluation.perplexity.evaluate_adaptation, sizes: [0, 100, 500]}

tables:
  adaptation:
    title: Completion perplexity in the unseen environment, after adapting on so many other documents
    metrics: {adapted_perplexity: 0}
    columns: adapt_documents
    rows: [split]
