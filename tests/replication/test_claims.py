"""The paper's findings, on synthetic results whose true differences are known."""

import numpy as np
import pandas as pd
import pytest

from mtm.evaluation.effects import regress_outcomes
from mtm.replication.bootstrap import estimate_interval
from mtm.replication.evidence import Effects, Perplexities
from mtm.replication.summary import describe_findings
from mtm.replication.tables import build_claim_tables
from mtm.replication.verdicts import compare_claims
from mtm.report.results import Results

PERPLEXITIES = {  # (model, gamma): the perplexity on the test sets a, b and new
    ("mtm", "none"): (100, 110, 150),
    ("mtm", "a"): (90, 121, 999),
    ("mtm", "b"): (110, 99, 999),
    ("lda", "none"): (120, 132, 120),
    ("nmtm", "none"): (101, 111.1, 151.5),
    ("scholar", "none"): (500, 500, 300),
    ("scholar", "a"): (81, 500, 500),
    ("scholar", "b"): (500, 89.1, 500),
}


def simulate_likelihoods(perplexities, n_seeds=3, document_sd=0.01, seed_sd=0.0, rng=None):
    """Return the frame `document_likelihood`, with 50 documents of 10 tokens per test set."""
    rng = rng or np.random.default_rng(0)
    frames = []
    for (model, gamma), values in perplexities.items():
        for split, perplexity in zip(["a", "b", "new"], values, strict=False):
            for seed in range(n_seeds):
                mean = np.log(perplexity) + rng.normal(0, seed_sd)
                frame = pd.DataFrame({"log_likelihood": -10 * rng.normal(mean, document_sd, 50)})
                labels = {"model": model, "seed": seed, "split": split, "gamma": gamma}
                frames.append(frame.assign(tokens=10, environment=split, **labels))
    return pd.concat(frames)


def compare_paper_claims(frame, keys=("model",)):
    cells = frame.drop_duplicates([*keys, "seed"])
    return compare_claims(Results({"document_likelihood": frame}, cells, keys), [1, 2, 3, 4, 5])


def test_comparisons_recover_simulated_differences_and_verdicts():
    comparisons = compare_paper_claims(simulate_likelihoods(PERPLEXITIES))
    expected = [
        (1, "highest over lowest perplexity, global topics", 50, "does not hold"),
        (1, "highest over lowest perplexity, own gamma", 66.7, "does not hold"),
        (2, "wrong gamma over none", 10, "holds"),
        (3, "lda over mtm, seen", 20, "holds"),
        (3, "lda over mtm, unseen", -20, "does not hold"),
        (3, "scholar over mtm, seen, own gamma", -10, "does not hold"),
        (3, "scholar over mtm, unseen", 100, "holds"),
        (4, "nmtm over mtm", 1, "unclear"),
    ]
    assert comparisons[["finding", "comparison", "estimate", "verdict"]].to_numpy().tolist() == [
        [finding, name, pytest.approx(estimate, abs=0.5), verdict]
        for finding, name, estimate, verdict in expected
    ]
    summary = build_claim_tables(comparisons, "")["verdicts"].data
    assert summary.verdict.tolist() == ["does not hold", "holds", "does not hold", "unclear"]


def test_findings_are_described_by_their_deciding_comparison():
    lines = describe_findings(
        compare_paper_claims(simulate_likelihoods(PERPLEXITIES, document_sd=0))
    )
    assert lines[2:6] == [
        "Holds: Another environment's gamma makes it worse.",
        "  The wrong gamma is 10.000% worse than no gamma; 95% interval 10.000% to 10.000%. "
        "The claim needs 2.0% worse.",
        "Does not hold: MTM beats the baselines, in and out of distribution "
        "(2 of 4 comparisons hold).",
        "  MTM is 20.000% worse than LDA on unseen new; 95% interval 20.000% to 20.000%. "
        "The claim needs 1.0% better.",
    ]


def test_verdicts_are_unclear_with_one_seed():
    comparisons = compare_paper_claims(simulate_likelihoods(PERPLEXITIES, n_seeds=1))
    assert set(comparisons.verdict) == {"unclear"}


def test_swept_settings_are_compared_separately():
    frame = pd.concat(
        [
            simulate_likelihoods({("mtm", "a"): [1], ("mtm", "none"): [100]}).assign(layers="1"),
            simulate_likelihoods({("mtm", "a"): [1], ("mtm", "none"): [200]}).assign(layers="2"),
            simulate_likelihoods({("lda", "none"): [150]}).assign(layers=""),
        ]
    )
    comparisons = compare_paper_claims(frame, keys=["model", "layers"]).query("finding == 3")
    verdicts = comparisons.set_index("layers").verdict
    assert verdicts.to_dict() == {"1": "holds", "2": "does not hold"}


@pytest.mark.parametrize(("document_sd", "seed_sd"), [(0.3, 0.0), (0.01, 0.05)])
def test_interval_coverage_with_document_or_seed_variance(document_sd, seed_sd):
    rng, is_covered = np.random.default_rng(1), []
    for _ in range(200):
        frame = simulate_likelihoods(
            {("mtm", "none"): [100]}, document_sd=0, seed_sd=seed_sd, rng=rng
        )
        # The three seeds share their documents, and so the documents' noise.
        frame["log_likelihood"] += np.tile(rng.normal(0, 10 * document_sd, 50), 3)
        _, low, high = estimate_interval(Perplexities(frame).compute_log_perplexity("mtm", "a"))
        is_covered.append(low < np.log(100) < high)
    assert 0.9 < np.mean(is_covered) < 0.99


@pytest.mark.parametrize("n_authors", [5, 25])
def test_interval_covers_when_documents_share_authors(n_authors):
    rng, is_covered = np.random.default_rng(1), []
    frame = simulate_likelihoods({("mtm", "none"): [100]}, document_sd=0, seed_sd=0)
    cluster = np.tile(np.arange(50) % n_authors, 3)
    for _ in range(200):
        noisy = frame.log_likelihood + rng.normal(0, 3, n_authors)[cluster]
        evidence = Perplexities(frame.assign(log_likelihood=noisy, cluster=cluster))
        _, low, high = estimate_interval(evidence.compute_log_perplexity("mtm", "a"))
        is_covered.append(low < np.log(100) < high)
    assert 0.91 < np.mean(is_covered) < 0.99


def test_effect_error_matches_ols():
    rng = np.random.default_rng(0)
    environment, treated = rng.integers(3, size=300), rng.random(300) < 0.3
    outcome = 0.5 + 0.2 * (treated ^ (rng.random(300) < 0.1)) + environment
    frame = pd.DataFrame(
        {"environment": environment, "treated": treated, "expected_outcome": outcome}
    )
    frame = frame.assign(model="mtm", seed=0, split="energy", effect=0.2)
    expected = 0.2 - regress_outcomes(outcome[None], treated, environment).estimate[0]
    assert Effects(frame).compute_error("mtm", "energy").iloc[0, 0] == pytest.approx(expected)
    assert Effects(frame.assign(treated=False)).compute_error("mtm", "energy").iloc[0, 0] == 0.2
