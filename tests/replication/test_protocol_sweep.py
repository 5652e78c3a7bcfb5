"""A sweep over both protocols, and the table that compares them."""

import pandas as pd
import pytest
from omegaconf import OmegaConf

pytestmark = pytest.mark.slow


def test_sweep_puts_paper_and_both_protocols_side_by_side(run_in_process, tmp_path):
    sizes = ["data.n_train=100", "data.n_validation=20", "data.n_test=40", "data.n_unseen=40"]
    settings = ["protocol=original,corrected", "model=mtm,fast_mtm", "model.n_chains=1", "seed=0"]
    settings += ["epochs=2", "n_topics=3", f"output_dir={tmp_path}"]
    assert not run_in_process("experiment=ood_tweets", *settings, *sizes)

    results = pd.read_csv(tmp_path / "results.csv").query("split == 'tweets' and gamma == 'none'")
    results = results[results.model == "mtm"].set_index(["protocol", "metric"])
    table = pd.read_csv(tmp_path / "tables/protocols.csv").set_index("split")
    assert set(table.model) == {"mtm"}
    row = table.loc["tweets"]
    assert row["published (paper)"] == "1,690"
    assert row["original mean"] == pytest.approx(results.value["original", "perplexity_encoder"])
    assert row["corrected, completion mean"] == pytest.approx(
        results.value["corrected", "perplexity"]
    )
    original, corrected = (
        OmegaConf.load(tmp_path / "cells" / results.cell[protocol, "perplexity"] / "config.yaml")
        for protocol in ("original", "corrected")
    )
    assert (original.model.prior.a, original.model.prior.b) == (2.92, 0.25)
    assert original.model.procedure == "original"
    assert not {"procedure", "protocols"} & set(corrected.model)
