# @package _global_
evaluators:
  data: {_target_: mtm.evaluation.data_summary.summarize_data}

tables:
  data:
    title: The data
    metrics: {train_documents: 0, test_documents: 0, mean_tokens: 1}
    columns: metric
    rows: [split]
    per_model: false
