# @package _global_
defaults:
  - override /model: fast_mtm

experiment: own
summary: "Your own file of texts: topics, each group's wording, effects and a report"
source: {name: own, credits: []}
output_dir: outputs/own
name_output_dir: {_target_: mtm.study.command_line.name_output_directory}
inputs: [data.path, model.path]
setting_traits: {_target_: mtm.study.command_line.describe_settings}
topic_names: [] # such as ["0: Economy", "3: Health care"]
merge_topics: [] # such as ["3+7", "1+4"]
hide_topics: [] # such as [5, 12]
figure_formats: [pdf, png] # also svg and tiff
seed_words: {} # or text, such as "Guns: gun, firearm; Health: medicare"
model_settings:
  seed_words: ${seed_words} # {} sets nothing, so any model can run without seeds

data: # its settings are the fields of mtm.study.config.StudyConfig
  _target_: mtm.study.data.load_study

evaluators:
  quality: {_target_: mtm.study.quality.evaluate_quality}
  findings: {_target_: mtm.study.findings.compute_findings}

report:
  _target_: mtm.study.output.StudyReport
  topic_names: ${topic_names}
  merge_topics: ${merge_topics}
  hide_topics: ${hide_topics}
  figure_formats: ${figure_formats}
