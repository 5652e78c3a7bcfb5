"""Error rates of wording and prevalence on real text with random labels."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.wording import compare_wording
from mtm.data_prep import state_of_the_union


@pytest.mark.parametrize("cluster", [False, "president"])
@pytest.mark.slow
def test_shuffled_labels_give_few_discoveries(cluster):
    table = state_of_the_union.load().sample(3000, random_state=0)
    unit = pd.factorize(table[cluster or "id"])[0]

    def analyze_labels(labels):
        """Return the number of significant words, and the p-values of prevalence."""
        corpus = mtm.Corpus.from_frame(
            table.assign(side=labels), environment="side", cluster=cluster
        )
        context = mtm.FastMTM(10, random_state=0).fit(corpus).build_analysis_context(corpus)
        n_significant = compare_wording(context)[0].significant.sum()
        return n_significant, compute_prevalence(context, contrast=True).p

    def draw_labels(seed):
        return np.random.default_rng(seed).permutation(unit.max() + 1)[unit] % 2 == 0

    assert analyze_labels(table.year > 1900)[0] > 20
    runs = [analyze_labels(draw_labels(seed)) for seed in range(10)]
    assert sum(n_significant == 0 for n_significant, _ in runs) >= 8
    assert (pd.concat(p for _, p in runs) < 0.05).mean() < 0.12


def test_many_small_groups_keep_nominal_error_rates():
    table = state_of_the_union.load().sample(1500, random_state=0)
    corpus = mtm.Corpus.from_frame(table.assign(group=np.arange(1500) % 50), environment="group")
    context = mtm.FastMTM(8, random_state=0).fit(corpus).build_analysis_context(corpus)
    assert compare_wording(context)[0].significant.sum() <= 1
    shares = compute_prevalence(context, np.arange(1500) // 10)
    expected = context.doc_topic.mean(axis=0)[shares.topic]
    assert ((shares.low <= expected) & (expected <= shares.high)).mean() > 0.94
