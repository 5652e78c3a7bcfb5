"""A sweep from the command line: its outputs, and its errors."""

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

pytestmark = pytest.mark.slow

TINY_SWEEP = ["experiment=ood_tweets", "epochs=2", "data.n_train=150", "data.n_test=50"]
TINY_SWEEP += ["data.n_validation=50", "data.n_unseen=550"]
MODELS = ["fast_mtm", "mtm", "hmtm", "nmtm", "vtm", "lda", "prodlda", "scholar"]


@pytest.fixture(scope="module")
def sweep(run_mtm, tmp_path_factory):
    directory = tmp_path_factory.mktemp("sweep")
    process = run_mtm(*TINY_SWEEP, "n_topics=4", "seed=0,1", f"output_dir={directory}")
    assert (process.returncode, process.stderr) == (0, "")
    return directory, process.stdout, pd.read_csv(directory / "results.csv")


def test_sweep_writes_rows_and_tables_for_every_model(sweep):
    directory, stdout, results = sweep
    keys = "experiment source cell model seed epochs data.n_train data.n_test data.n_validation "
    keys += "data.n_unseen n_topics split gamma adapt_documents"
    assert list(results) == [*keys.split(), "metric", "value"]
    assert results.model.unique().tolist() == MODELS
    assert np.isfinite(results.value).all()
    assert not results.duplicated(["cell", "split", "gamma", "adapt_documents", "metric"]).any()
    assert {path.name for path in (directory / "cells").iterdir()} == set(results.cell)
    perplexity = results.query("metric == 'perplexity' and split != 'validation'")
    assert perplexity.groupby("model", sort=False).size().tolist() == [18, 18, 18, 18, 6, 6, 6, 18]
    values = perplexity.query("model == 'lda' and split == 'tweets'").value
    entry = f"{values.mean():,.0f} ± {values.std():,.0f}"
    assert entry in stdout
    last_screen = stdout.partition("[16/16]")[2].splitlines()
    assert len(last_screen) < 42
    assert sum("than VTM on unseen tweets; 95% interval" in line for line in last_screen) >= 1
    assert entry in (directory / "tables/perplexity.md").read_text()
    assert entry.replace("±", r"$\pm$") in (directory / "tables/perplexity.tex").read_text()
    assert pd.read_csv(directory / "tables/perplexity.csv").model.tolist() == [*MODELS, "unigram"]


def test_only_mixtures_are_adapted(sweep):
    directory, _, results = sweep
    adapted = results.pivot_table("value", "model", "adapt_documents")
    assert set(adapted.index) == set(MODELS) - {"prodlda", "scholar"}
    assert (adapted[500] < adapted[0]).all()
    table = (directory / "tables/adaptation.md").read_text()
    assert "| model | split | 0 | 100 | 500 |" in table
    assert "not a mixture" in table


def test_cell_stores_the_inputs_of_its_scores(sweep):
    directory, _, results = sweep
    row = results.query("model == 'nmtm' and metric == 'perplexity'").iloc[0]
    cell = directory / "cells" / row.cell
    documents = pd.read_parquet(cell / "document_likelihood.parquet")
    documents = documents[(documents.split == row.split) & (documents.gamma == row.gamma)]
    assert np.exp(-documents.log_likelihood.sum() / documents.tokens.sum()) == pytest.approx(
        row.value
    )
    config = OmegaConf.load(cell / "config.yaml")
    assert config.model.prior.scale in config.candidates["prior.scale"]
    assert np.load(cell / "topics.npz")["topic_word"].sum(2) == pytest.approx(np.ones((3, 4)), 1e-4)


def test_model_setting_is_swept_and_seed_reproduces_scores(run_mtm, sweep, tmp_path):
    arguments = [*TINY_SWEEP, "n_topics=4", "seed=1", "model=mtm,lda", f"output_dir={tmp_path}"]
    process = run_mtm(*arguments, "model.hidden_layers=1,2", "logger=wandb")
    assert process.returncode == 0
    results = pd.read_csv(tmp_path / "results.csv").query("metric == 'perplexity'")
    cells = results.drop_duplicates("cell")
    assert cells["model.hidden_layers"].fillna(0).tolist() == [1, 2, 0]
    expected = sweep[2].query("metric == 'perplexity' and seed == 1 and model in ['mtm', 'lda']")
    assert results[results["model.hidden_layers"] != 1].value.tolist() == expected.value.tolist()
    assert len(list(tmp_path.glob("wandb/offline-run-*"))) == 4  # one is the summary


def test_failing_cell_is_reported_and_others_finish(run_mtm, tmp_path):
    process = run_mtm(
        *TINY_SWEEP, "model=lda", "seed=0", "data.n_train=100,99999", f"output_dir={tmp_path}"
    )
    assert process.returncode == 1
    assert "distinct documents of spoken" in process.stderr
    assert pd.read_csv(tmp_path / "results.csv")["data.n_train"].unique().tolist() == [100]


def test_model_with_missing_library_is_marked_not_run(run_mtm, tmp_path):
    hide_libraries = "import sys; sys.modules['bertopic'] = sys.modules['gensim'] = None"
    (tmp_path / "sitecustomize.py").write_text(hide_libraries)
    arguments = ["experiment=ideology", "data.n_train=150", "model=bertopic,lda,fast_mtm", "seed=0"]
    process = run_mtm(*arguments, f"output_dir={tmp_path}/out", PYTHONPATH=str(tmp_path))
    assert process.returncode == 0
    announced = process.stdout.partition("Reading the data")[0]
    assert "pip install -e '.[bertopic]'" in announced
    assert "python -m mtm.baselines.install_gensim" in announced
    table = (tmp_path / "out/tables/coherence.md").read_text()
    for expected_text in ["| bertopic | not run |", "| lda | not run |", "gensim is not installed"]:
        assert expected_text in table
    assert pd.read_csv(tmp_path / "out/results.csv").model.unique().tolist() == ["fast_mtm"]


def test_experiment_file_without_package_header_is_rejected(run_mtm, tmp_path):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text("experiment: mine")
    process = run_mtm("--config-dir", tmp_path, "experiment=mine")
    assert process.returncode == 1
    assert "must begin with the line: # @package _global_" in process.stderr


def test_no_arguments_list_the_experiments(run_mtm):
    process = run_mtm()
    assert process.returncode == 0
    assert "experiment=ood_tweets" in process.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("experiment=ood_tweet", "no experiment 'ood_tweet'. Choose from: "),
        ("experiment=ood_tweets,ood_tweets", "Name one experiment"),
        ("model=mtm", "Name one experiment"),
        ("experiment=ood_tweets model=mtm,ldaa", "no model 'ldaa'"),
        ("experiment=ood_tweets n_topic=5,10", "no setting 'n_topic'"),
        ("experiment=ood_tweets data.n_trian=5", "no setting 'data.n_trian'"),
        ("experiment=ood_tweets model=lda model.layers=1", "the setting 'model.layers'"),
        ("experiment=ood_tweets model=lda n_topics=5,0", "n_topics must be an integer"),
        ("experiment=channels", "experiment=channels requires source=open or"),
        ("experiment=planted model=lda data.wording=-1", "data.wording must be a positive"),
        ("experiment=planted model.alpha=interval(0,1)", "requires a sweeper that samples"),
        ("experiment=ood_tweets model=lda source=open", "Could not download"),
    ],
)
def test_invalid_argument_gives_one_line_and_writes_nothing(run_mtm, tmp_path, arguments, message):
    process = run_mtm(*arguments.split(), f"output_dir={tmp_path}/out", MTM_MIRROR=str(tmp_path))
    assert process.returncode == 1
    assert message in process.stderr
    assert len(process.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())
