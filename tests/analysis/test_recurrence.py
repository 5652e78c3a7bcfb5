"""Wording under replicates whose dependence on the seed is planted."""

from dataclasses import replace

import numpy as np

from mtm.analysis.wording import compare_wording


def compare_with_replicates(context, replicates):
    parameters = replace(context.parameters, replicates=replicates)
    table = compare_wording(replace(context, parameters=parameters))[0]
    return table.query("q <= 0.05 and not marks_subject")


def test_words_of_topics_that_depend_on_the_seed_are_not_significant(planted_fit):
    _, context, _ = planted_fit
    topic_word = context.parameters.compute_topic_word()
    swapped = topic_word[[1, 0, *range(2, 10)]]
    table = compare_with_replicates(context, np.array([topic_word, swapped, swapped, swapped]))
    assert table.significant[table.topic < 2].mean() < 0.1
    assert table.significant[table.topic >= 2].mean() > 0.95


def test_model_without_replicates_has_no_recurrence(planted_fit):
    table = compare_with_replicates(planted_fit[1], None)
    assert table.recurrence.isna().all()
    assert table.significant.all()
