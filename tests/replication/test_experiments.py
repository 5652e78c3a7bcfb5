"""Every experiment config, at a tiny size. Those on a user's file have separate tests."""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hydra import compose, initialize_config_module

from mtm import cli
from mtm.harness.experiments import read_experiment
from mtm.replication.published import load_published_values

pytestmark = pytest.mark.slow

EXPERIMENT_FILES = sorted((Path(__file__).parents[2] / "conf/experiment").glob("*.yaml"))
TINY_SETTINGS = {"epochs": 1, "seed": 0, "n_topics": 3, "data.n_train": 100}
HELD_OUT_SIZES = {"data.n_validation": 20, "data.n_test": 40}
# The slides' experiments use their corpora's own test sets, and finding 7 compares two sizes.
SLIDE_SETTINGS = {
    "sage_classify": {"data.n_train": "50,100"},
    "sage_topics": {"data.corpus": "nips", "n_topics": "3,25"},
    "sage_perspective": {},
    "sage_ideology": {},
    "sage_geo": {},
}


@pytest.fixture(scope="module")
def cache_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize(
    "name", [file.stem for file in EXPERIMENT_FILES if not read_experiment(file.stem).get("inputs")]
)
def test_experiment_writes_tables_and_report(name, tmp_path, cache_directory, monkeypatch):
    with initialize_config_module("mtm.conf", version_base="1.3"):
        config = compose("config", [f"experiment={name}"], return_hydra_config=True)
    source = "bundled" if "bundled" in config.sources or not config.sources else "open"
    if source == "open" and "MTM_MIRROR" not in os.environ:
        pytest.skip("needs the downloaded corpora: set MTM_MIRROR")
    settings = {"experiment": name, "source": source, "output_dir": tmp_path}
    settings |= TINY_SETTINGS | SLIDE_SETTINGS.get(name, HELD_OUT_SIZES)
    arguments = [f"{key}={value}" for key, value in settings.items()]
    monkeypatch.setenv("MTM_CACHE", str(cache_directory))
    monkeypatch.setattr(sys, "argv", ["mtm", *arguments])
    with pytest.raises(SystemExit) as exit:  # in this process, which has the libraries loaded
        cli.main()
    assert not exit.value.code

    results = pd.read_csv(tmp_path / "results.csv")
    models = config.hydra.sweeper.params.model.split(",")
    assert results.model.unique().tolist() == [
        model for model in models if model != "bertopic" or find_spec("bertopic")
    ]
    assert np.isfinite(results.value).all()
    assert not results.drop(columns="value").duplicated().any()
    page = (tmp_path / "report.html").read_text("utf-8")
    published = load_published_values(name, {}, is_same_data=False).rows.query("metric != 'words'")
    # Values for a particular n_train or n_topics do not apply to these sizes.
    published = published[~published.setting.str.contains("n_train|n_topics")]
    for value in published.value[published.model.isin([*results.model, ""])]:
        assert re.search(rf'paper">(\S+; )?{re.escape(value)}[<;]', page)
    for table in config.tables:
        assert f'id="{table}"' in page
        markdown = (tmp_path / f"tables/{table}.md").read_text("utf-8")
        assert f"source={results.source[0]}." in markdown
        assert (tmp_path / f"figures/{table}.png").exists() == ("chart" in config.tables[table])
    if config.findings:
        assert pd.read_csv(tmp_path / "tables/verdicts.csv").finding.tolist() == config.findings
