# @package _global_
defaults:
  - /evaluator: [cost, cross_validation]

experiment: sage_geo
summary: "SAGE: regions and their words, and where an author lives, on GeoText"
findings: [12, 13]
n_topics: 10
source:
  credits: ["GeoText, from Eisenstein, O'Connor, Smith and Xing (EMNLP 2010)."]

sources:
  open: {_target_: mtm.data_prep.sage_studies.build_geolocation_splits}

evaluators:
  distance: {_target_: mtm.evaluation.prediction.evaluate_distance}
  regions: {_target_: mtm.evaluation.words.list_regions}

tables:
  distance:
    title: Error of the predicted place, in km
    metrics: {mean_km: 0, median_km: 0}
    columns: metric
    note: >-
      The slides train on three times as many users. With 22,000 words in place of 5,000, their SAGE
      reaches 791 and 461.

hydra:
  sweeper:
    params:
      model: geo_sage_topics,geo_sage,geo_mixture_topics,geo_mixture,text_regression,mean_location
      seed: 0,1,2
