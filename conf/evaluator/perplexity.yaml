# @package _global_
evaluators:
  perplexity: {_target_: mtm.evaluation.perplexity.evaluate_perplexity}
  scale: {_target_: mtm.evaluation.perplexity.evaluate_unigram_baseline}

tables:
  perplexity:
    title: Completion perplexity of the global topics (lower is better)
    metrics: {perplexity: 0}
    where: {gamma: none}
    reference: {unigram: unigram_perplexity}
  perplexity_by_gamma:
    title: Completion perplexity with each environment's gamma
    metrics: {perplexity: 0}
    rows: [gamma]
  perplexity_whole_document:
    title: Whole-document perplexity, which flatters, beside the paper's
    metrics: {perplexity_whole_document: 0}
    rows: [gamma]
    reference: {unigram: unigram_perplexity_whole_document}
  out_of_vocabulary:
    title: Share of the test tokens that lie outside the vocabulary and are not scored
    metrics: {out_of_vocabulary: 3}
    per_model: false
