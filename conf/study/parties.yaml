# @package _global_
# The paper's ideological dataset: one kind of text, from two parties.
original_priors: {a: 4.0, b: 0.11, horseshoe_scale: 0.5}

sources:
  bundled:
    _target_: mtm.data_prep.studies.by_environment
    seen: {republican: "${source.republican}", democrat: "${source.democrat}"}
    mixed: true
    n_train: 3000
    min_df: 0.002
    max_df: 0.4
    note: State of the Union paragraphs, by the president's party, stand in for the paper's ads.
  open:
    _target_: mtm.data_prep.studies.by_environment
    seen: {republican: "${source.republican}", democrat: "${source.democrat}"}
    mixed: true
    extra_stop_words: ${source.names_and_places}
    n_train: 12941
    n_validation: 1000
    n_test: 3000
    min_df: 0.001 # tweets are short: the paper's 0.6% would leave a few hundred words
    max_df: 0.4
    note: Senators' tweets, by party, stand in for the paper's ads.
  authors:
    _target_: mtm.data_prep.studies.by_environment
    seen: {republican: "${source.republican}", democrat: "${source.democrat}"}
    mixed: true
    extra_stop_words: ${source.names_and_places}
    n_validation: 1000
    n_test: 3000 # from their test file
    min_df: 0.0006 # as in their code; the paper says 0.6%
    max_df: 0.4
    note: These are the authors' own ads, without copies, and the test ads are from their test set.
    protocols:
      original:
        _target_: mtm.data_prep.original_splits.build_original_splits
        mixed: {_target_: mtm.data_prep.authors.load_ideology_ads, part: test, party: balanced}
        n_validation: 0
        n_test: null
        note: ""
