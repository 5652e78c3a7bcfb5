"""W&B's documented rules for the names of metrics."""

import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from mtm.harness.metric_names import rename_metrics


@settings(deadline=None)
@given(st.sets(st.text("aA5_/ .-=é中\n", min_size=1, max_size=3)))
@example({"npmi/R", "npmi/r", "npmi/a b", "npmi/a_b", "5/x"})
def test_names_are_valid_and_distinct(labels):
    renamed = rename_metrics({label: label for label in labels})
    assert set(renamed.values()) == labels
    assert len({name.lower() for name in renamed}) == len(labels)
    assert all(re.fullmatch("[_a-zA-Z][_a-zA-Z0-9]*", name) for name in renamed)


def test_names_are_readable_and_differ_between_runs_with_other_labels():
    assert rename_metrics({"perplexity/tweets/gamma=0.5": 1}) == {"perplexity_tweets_gamma_0_5": 1}
    assert rename_metrics({"perplexity/中": 1}) != rename_metrics({"perplexity/文": 1})
