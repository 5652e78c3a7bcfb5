"""The settings that steer the topics of experiment=own and of mtm.write_report."""

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.errors import InputError

SUBJECTS = [
    ["border", "visa", "wall", "asylum"],
    ["tax", "income", "budget", "deficit"],
    ["farm", "corn", "dairy", "crop"],
    ["gun", "rifle", "firearm", "pistol"],
]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(SUBJECTS[index], 8)) for index in rng.integers(4, size=300)]
    return pd.DataFrame({"text": texts, "party": ["R", "D"] * 150, "votes": rng.normal(size=300)})


@pytest.mark.slow
def test_command_line_merges_and_hides_without_fitting_again(
    table, run_in_process, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table.to_csv("ads.csv", index=False)
    arguments = ["experiment=own", "data.path=ads.csv", "data.environment=party", "n_topics=4"]
    arguments += ["data.outcome=votes", "model.n_chains=1", "figure_formats=[]"]
    assert not run_in_process(*arguments, "topic_names=3: Last")
    [directory] = (tmp_path / "outputs").iterdir()
    shares = pd.read_csv(directory / "topics.csv").share
    cell_files = {file: file.stat().st_mtime_ns for file in directory.glob("cells/*/*.*")}
    assert cell_files

    edits = ["merge_topics=0+2", "hide_topics=1"]
    assert not run_in_process(*arguments, *edits, "topic_names=2: Merged")
    assert not run_in_process(*arguments, *edits)
    assert {file: file.stat().st_mtime_ns for file in directory.glob("cells/*/*.*")} == cell_files
    topics = pd.read_csv(directory / "topics.csv")
    assert topics[["topic", "name", "fitted_topics"]].to_numpy().tolist() == [
        [0, "Merged", "0+2"],
        [2, "Last", "3"],
    ]
    np.testing.assert_allclose(topics.share, [shares[0] + shares[2], shares[3]], atol=0.01)
    for name in ("wording", "prevalence", "differences", "effects"):
        assert set(pd.read_csv(directory / f"{name}.csv").topic) == {0, 2}
    page = (directory / "report.html").read_text("utf-8")
    assert 'id="topic-2"' in page
    assert 'id="topic-1"' not in page
    assert "We fitted" in page
    assert "topics 0+2" in page
    assert mtm.load(directory / "model.mtm").labels().name.tolist() == ["Merged", "Last"]
    (directory / "report.html").unlink()
    assert not run_in_process("gather", directory)
    assert (directory / "report.html").read_text("utf-8") == page

    assert not run_in_process(*arguments)
    pd.testing.assert_series_equal(pd.read_csv(directory / "topics.csv").share, shares)


@pytest.mark.slow
def test_write_report_gives_the_same_tables_for_settings_and_for_an_edited_model(table, tmp_path):
    corpus = mtm.Corpus.from_frame(table, environment="party")
    model = mtm.FastMTM(4, random_state=0, n_chains=1).fit(corpus)
    mtm.write_report(
        model.hide_topics([3]).merge_topics([0, 2]), corpus, tmp_path / "model", figure_formats=[]
    )
    mtm.write_report(
        model,
        corpus,
        tmp_path / "settings",
        merge_topics=[0, 2],
        hide_topics=[3],
        figure_formats=[],
    )
    for name in ("topics.csv", "documents.csv", "wording.csv", "prevalence.csv"):
        assert (tmp_path / "model" / name).read_bytes() == (
            tmp_path / "settings" / name
        ).read_bytes()
    with pytest.raises(InputError, match="all or none of the merged topics"):
        mtm.write_report(model, corpus, tmp_path / "settings", merge_topics="0+2", hide_topics=2)


@pytest.mark.slow
def test_command_line_seeds_topics(table, run_in_process, tmp_path, capfd):
    table.to_csv(tmp_path / "ads.csv", index=False)
    arguments = ["experiment=own", f"data.path={tmp_path}/ads.csv", f"output_dir={tmp_path}/out"]
    arguments.append("figure_formats=[]")
    arguments.append("seed_words=Armes à feu: Gun, musket; Farms: corn")
    assert not run_in_process(*arguments, "n_topics=4", "model.n_chains=1", "hide_topics=Farms")
    topics = pd.read_csv(tmp_path / "out/topics.csv")
    assert topics.topic.tolist() == [0, 2, 3]
    assert topics.name[0] == "Armes à feu"
    assert set(topics.probable[0].split(", ")[:4]) == set(SUBJECTS[3])
    assert "".join(capfd.readouterr()).count("'musket'") == 1
    saved = ["model=saved", f"model.path={tmp_path}/out/model.mtm"]
    assert "seed_words is a setting of the fit" in run_in_process(*arguments, *saved)
