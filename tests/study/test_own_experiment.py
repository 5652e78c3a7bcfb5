"""The files of experiment=own, and of mtm.write_report."""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import mtm
from mtm.data_prep.planted import plant_corpus

SUBJECTS = [
    ["border", "visa", "wall", "asylum", "frontière", "граница"],
    ["tax", "income", "budget", "deficit", "revenue", "audit"],
]
MARKUP_LABEL = '=HYPERLINK("x") <img src=x onerror="document.title=1"> $a_b$ & | \\input'
STUDY_ARGUMENTS = [
    "data.text=Text (é)",
    "data.environment=source",
    "data.id=ad",
    "data.cluster=sponsor",
]
STUDY_ARGUMENTS += ["data.time=day", "data.outcome=votes", "data.controls=age,region", "n_topics=2"]
write_report = partial(mtm.write_report, figure_formats=[])  # figures take most of a small run


@pytest.fixture(scope="module")
def ads():
    """Rows 3 and 4 cannot be used, 5 has no group, and 6 a group of its own."""
    rng, row_count = np.random.default_rng(0), 400
    subject, group = (
        rng.integers(2, size=row_count),
        np.array(["None", MARKUP_LABEL], object)[np.arange(row_count) % 2],
    )
    texts = [
        " ".join(
            [*rng.choice(SUBJECTS[k], 10), *["aliens"] * int(k == 0 and each == "None"), "<b>"]
        )
        for k, each in zip(subject, group, strict=True)
    ]
    texts[3:5], group[5:7] = [None, "the of"], [None, "alone"]
    columns = {
        "ad": [f"{row:06}" for row in rng.permutation(row_count)],
        "Text (é)": texts,
        "source": group,
    }
    return pd.DataFrame(columns).assign(
        sponsor=np.arange(row_count) % 40,
        day=pd.date_range("2020-01-01", periods=row_count),
        age=rng.integers(20, 80, row_count),
        region=rng.choice(["north", "south"], row_count),
        votes=(3.0 * (subject == 1) + rng.normal(size=row_count)).round(3),
    )


@pytest.fixture(scope="module")
def run_own(run_in_process):
    def run(file, *arguments):
        return run_in_process(
            "experiment=own", f"data.path={file}", "figure_formats=[]", *arguments
        )

    return run


@pytest.fixture(scope="module")
def study(ads, run_own, tmp_path_factory):
    """The input file and the output directory of one run."""
    directory = tmp_path_factory.mktemp("own")
    file = directory / "My Données, =(1).csv"
    ads.to_csv(file, index=False)
    assert not run_own(file, *STUDY_ARGUMENTS, f"output_dir={directory}/out")
    return SimpleNamespace(file=file, directory=directory / "out")


def test_every_row_has_proportions_or_reason(ads, study):
    file, directory = study.file, study.directory
    documents = pd.read_parquet(directory / "documents.parquet")
    assert documents.ad.tolist() == ads.ad.tolist()
    assert documents.source.fillna("").tolist() == ads.source.fillna("").tolist()
    assert documents.reason.dropna().to_dict() == {3: "no text", 4: "no word of the vocabulary"}
    corpus = mtm.Corpus.from_file(file, "Text (é)", "source")
    expected = mtm.load(directory / "model.mtm").transform(corpus)
    expected[3:5] = np.nan
    np.testing.assert_array_equal(documents[["topic_0", "topic_1"]], expected)
    text = pd.read_csv(directory / "documents.csv", dtype={"ad": str})
    assert text.ad.tolist() == ads.ad.tolist()
    np.testing.assert_allclose(text.topic_0, expected[:, 0], atol=1e-6)


def test_tables_recover_planted_effect_and_wording(study):
    tables = {
        file.stem: pd.read_csv(file, keep_default_na=False)
        for file in study.directory.glob("*.csv")
    }
    tax_topic = (
        tables["topics"]
        .probable.str.contains("^(?:tax|income|budget|deficit|revenue|audit)")
        .idxmax()
    )
    effect = tables["effects"].iloc[tax_topic]
    assert effect.q >= effect.p
    assert effect.low < 3 < effect.high < 3.5
    favoured = tables["wording"].query("significant and deviation > 1")
    assert favoured[["topic", "environment", "word"]].to_numpy().tolist() == [
        [1 - tax_topic, "None", "aliens"]
    ]
    assert set(tables["prevalence"].environment) == {"None", f"'{MARKUP_LABEL}", "alone"}
    assert {"perplexity", "npmi", "exclusivity"} < set(tables["results"].metric)


@pytest.mark.slow
def test_author_column_is_detected_unless_cluster_is_false(run_own, study, tmp_path, capfd):
    arguments = [argument for argument in STUDY_ARGUMENTS if "cluster" not in argument]
    for name, extra, expected in [
        ("detected", [], "40 clusters (sponsor, detected as the author column)"),
        ("held_out", ["data.held_out=0.5"], "40 clusters (sponsor, detected as the author column)"),
        ("none", ["data.cluster=false"], "Documents are treated as independent"),
    ]:
        assert not run_own(study.file, *arguments, *extra, f"output_dir={tmp_path / name}")
        assert expected in " ".join(capfd.readouterr().out.split())
        for file in ("report.html", "effects.csv", "tables/topics.md"):
            assert expected in (tmp_path / name / file).read_text("utf-8"), file
    for file in ("wording.csv", "differences.csv"):
        actual, expected = (
            pd.read_csv(each / file).drop(columns="reason")
            for each in (tmp_path / "detected", study.directory)
        )
        pd.testing.assert_frame_equal(actual, expected)


def test_single_fit_reports_stability(study):
    assert pd.read_csv(study.directory / "topics.csv").stability.between(0.9, 1).all()
    assert "consensus of several" in (study.directory / "report.html").read_text("utf-8")


def test_results_do_not_depend_on_file_name_or_format(ads, run_own, study, tmp_path):
    ads.to_parquet(tmp_path / "other.parquet")
    assert not run_own(tmp_path / "other.parquet", *STUDY_ARGUMENTS, f"output_dir={tmp_path}/out")
    for file in set(study.directory.glob("[!.]*.*")) - {study.directory / "run.json"}:
        first, second = (each.read_bytes() for each in (file, tmp_path / "out" / file.name))
        if file.name == "results.csv":
            first, second = (
                [x for x in each.splitlines() if b"seconds" not in x] for each in (first, second)
            )
        assert first == second, file.name


def test_report_renders_offline_and_escapes_markup(study):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("requires Chromium")
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto((study.directory / "report.html").as_uri())
        assert (requests, errors, page.title()) == ([page.url], [], "Topics")
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 2
        count_dots = "[...document.querySelectorAll('#topic-0 .panels circle')].length"
        assert page.evaluate(count_dots) > 5
        assert page.locator("svg.time").count() == 2
        text = page.inner_text("body")
        for expected in [
            MARKUP_LABEL,
            "<b>",
            "граница",
            "Favours aliens.",
            "1 row with no text",
            "40 clusters",
        ]:
            assert expected in text
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


@pytest.mark.slow
def test_default_directory_depends_on_settings_but_not_topic_names(
    ads, run_own, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    ads.to_csv("ads.csv", index=False)
    for arguments in [["topic_names=1: 50% of a_b"], [], ["data.extra_stop_words=tax,visa"]]:
        assert not run_own("ads.csv", "data.text=text (É)", "n_topics=2", *arguments)
    models = {len(m.words_): m for m in map(mtm.load, Path("outputs").glob("ads-*/model.mtm"))}
    assert sorted(models) == [11, 13]
    assert models[13].topic_names_ == ["", "50% of a_b"]
    assert any(r"50\% of a\_b" in file.read_text() for file in Path().rglob("topics.tex"))


@pytest.mark.slow
def test_sweep_compares_topic_counts_and_seeds(run_own, study, tmp_path):
    arguments = [*STUDY_ARGUMENTS[:2], "n_topics=2,4", "seed=0,1", f"output_dir={tmp_path}"]
    assert not run_own(study.file, *arguments)
    assert pd.read_csv(tmp_path / "tables/quality.csv").n_topics.tolist() == [2, 4]
    assert pd.read_csv(tmp_path / "topics.csv").stability.min() > 0.95
    assert len(pd.read_csv(tmp_path / "fits/n_topics=4/topics.csv")) == 4
    assert "A chart of the table above" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_sweep_recommends_same_size_as_python(run_own, tmp_path, capsys):
    truth = plant_corpus(400, length=40, n_words=160, n_topics=4, seed=50)
    words = [f"word{index}" for index in range(160)]
    file = tmp_path / "planted.csv"
    mtm.Corpus.from_counts(truth.counts, words, truth.environment).frame.to_csv(file, index=False)
    arguments = ["data.environment=environment", "n_topics=8,2,4", "model.n_chains=8"]
    assert not run_own(file, *arguments, f"output_dir={tmp_path}/out")
    assert "Number of topics\n4 topics are recommended." in capsys.readouterr().out
    assert "4 topics are recommended." in (tmp_path / "out/report.html").read_text("utf-8")

    corpus = mtm.Corpus.from_file(file, environment="environment")
    expected = mtm.select_topic_count(corpus, [2, 4, 8], mtm.FastMTM(random_state=0, n_chains=8))
    table = pd.read_csv(tmp_path / "out/tables/quality.csv").sort_values("n_topics")
    assert table.recommended.tolist() == expected.recommended.tolist() == [False, True, False]
    assert table.score.tolist() == pytest.approx(list(expected.attrs["score"].values()))


@pytest.mark.filterwarnings("ignore:Left out as not documents")
def test_report_and_terminal_name_the_rows_left_out(ads, run_own, tmp_path, capsys):
    table = (
        ads[["Text (é)", "age"]]
        .assign(region=["EU", "NA"] * 200)
        .set_axis(["text", "age", "region"], axis="columns")
    )
    table.loc[400] = ["Total", table.age.sum(), None]
    table.to_csv(tmp_path / "ads.csv", index=False)
    arguments = ["data.environment=region", "data.literal_columns=region", "n_topics=2"]
    assert not run_own(tmp_path / "ads.csv", *arguments, f"output_dir={tmp_path}/out")
    sentence = "Left out as not documents: row 401 (a row of totals or statistics)."
    assert sentence in (tmp_path / "out/report.html").read_text("utf-8")
    assert sentence in " ".join("".join(capsys.readouterr()).split())
    assert pd.read_parquet(tmp_path / "out/documents.parquet").region.tolist() == ["EU", "NA"] * 200


def test_saved_model_labels_file_of_one_row(run_own, study, tmp_path):
    (tmp_path / "new.csv").write_text("words;who\nAudit the budget, and tax income;none\n")
    arguments = [
        "model=saved",
        f"model.path={study.directory}/model.mtm",
        f"output_dir={tmp_path}/out",
    ]
    assert not run_own(tmp_path / "new.csv", "data.text=words", "data.environment=who", *arguments)
    actual = pd.read_parquet(tmp_path / "out/documents.parquet")[["topic_0", "topic_1"]]
    new = mtm.Corpus.from_frame(pd.DataFrame({"text": ["audit budget tax income"]}))
    expected = mtm.load(study.directory / "model.mtm").transform(new, environment=["None"])
    np.testing.assert_array_equal(actual, expected)


def test_tiny_file_with_reserved_column_names_is_accepted(ads, run_own, tmp_path):
    ads[:8].assign(main_topic_name=ads.source, reason=ads.ad).to_csv(tmp_path / "a.csv")
    names = ["data.environment=main_topic_name", "data.id=reason", f"output_dir={tmp_path}/out"]
    assert not run_own(tmp_path / "a.csv", STUDY_ARGUMENTS[0], *names)
    documents = pd.read_parquet(tmp_path / "out/documents.parquet")
    assert documents.your_reason.tolist() == ads.ad[:8].tolist()
    assert "6 documents are too few for 20" in (tmp_path / "out/report.html").read_text("utf-8")


def test_column_names_and_home_directory_reach_the_study(
    ads, run_own, run_in_process, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    names = {"Text (é)": "Why ${e://Field/party}?", "source": "${seed}", "ad": "???"}
    names |= {"votes": "a\\${", "age": "2 (years, rounded)"}
    ads[:60].rename(columns=names).to_csv(tmp_path / "${a.csv", index=False)
    keys = ["text", "environment", "id", "outcome", "controls"]
    arguments = [f"data.{key}={name}" for key, name in zip(keys, names.values(), strict=True)]
    assert not run_own("~/${a.csv", *arguments, "n_topics=2", "output_dir=~/out")
    (tmp_path / "out/documents.csv").unlink()
    assert not run_in_process("gather", "~/out")
    assert list(pd.read_csv(tmp_path / "out/documents.csv"))[:2] == ["???", "${seed}"]
    assert set(pd.read_csv(tmp_path / "out/effects.csv").outcome) == {"a\\${"}


def test_effects_use_held_out_documents(run_own, study, tmp_path):
    assert not run_own(study.file, *STUDY_ARGUMENTS, "data.held_out=0.5", f"output_dir={tmp_path}")
    assert 180 <= pd.read_csv(tmp_path / "effects.csv").documents[0] <= 200
    assert pd.read_parquet(tmp_path / "documents.parquet").main_topic.count() == 398


def test_held_out_copies_of_fitted_texts_are_counted(ads, run_own, tmp_path):
    texts = ads[STUDY_ARGUMENTS[0].partition("=")[2]][10:40].tolist() * 2
    table = pd.DataFrame({"text": texts, "author": ["a"] * 30 + ["b"] * 30})
    table.loc[[0, 30], "text"] = ["tax", "visa"]
    table.to_csv(tmp_path / "a.csv")
    settings = [
        "data.cluster=author",
        "data.held_out=0.5",
        "n_topics=2",
        f"output_dir={tmp_path}/o",
    ]
    assert not run_own(tmp_path / "a.csv", *settings)
    assert "29 documents held out, with the text" in (tmp_path / "o/report.html").read_text("utf-8")


@pytest.mark.parametrize(("model", "has_wording"), [("nmtm", True), ("prodlda", False)])
def test_other_models_run(run_own, study, tmp_path, model, has_wording):
    assert not run_own(
        study.file, *STUDY_ARGUMENTS, f"model={model}", "epochs=2", f"output_dir={tmp_path}"
    )
    assert (tmp_path / "wording.csv").exists() == has_wording
    assert len(pd.read_csv(tmp_path / "documents.csv")) == 400


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("data.environment=party", "no column 'party'. Its columns: 'ad', "),
        ("data.environment=ad", "is this a column of ids?"),
        ("data.outcome=region", "Column 'region', row 1: "),
        ("data.controls=age", "controls requires an outcome"),
        ("data.language=klingon", "The languages: "),
        ("data.enviroment=source", "no setting 'data.enviroment'"),
        ("model=saved model.path=a.mtm data.min_df=1", "data.min_df is a setting of the fit"),
        ("data.min_df=300", "Pruning (min_df=300, "),
        ("data.max_words=1", "Lower data.min_df"),
        ("model=saved", "model.path=ads.mtm"),
        ("model=saved model.path=a.mtm n_topics=7", "n_topics is a setting of the fit"),
    ],
)
def test_invalid_setting_gives_message_and_writes_nothing(
    run_own, study, tmp_path, argument, message
):
    assert message in run_own(
        study.file, STUDY_ARGUMENTS[0], *argument.split(), f"output_dir={tmp_path}/out"
    )
    assert not list(tmp_path.iterdir())


def test_constant_time_gives_no_time_chart(ads, run_own, tmp_path):
    ads.assign(year=2016).to_csv(tmp_path / "a.csv")
    settings = ["data.time=year", "n_topics=2", f"output_dir={tmp_path}/out"]
    assert not run_own(tmp_path / "a.csv", STUDY_ARGUMENTS[0], *settings)
    assert "Over time" not in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def corpus(study):
    return mtm.Corpus.from_file(study.file, "Text (é)", "source", "ad", "sponsor", time="day")


@pytest.fixture(scope="module")
def model(corpus):
    return mtm.FastMTM(2, random_state=0).fit(corpus)


def test_write_report_writes_same_files_as_command(study, model, corpus, tmp_path):
    page = write_report(model, corpus, tmp_path, outcome="votes", controls=["age", "region"])
    assert page == tmp_path / "report.html"
    files = [*study.directory.glob("[!.]*.*"), *study.directory.glob("tables/*")]
    names = {file.relative_to(study.directory) for file in files} - {Path("run.json")}
    assert len(names) > 15
    for name in names - {Path("results.csv")}:
        # The command labels the model with its config's name, and Python with its class's.
        actual, expected = (
            re.sub(rb"FastMTM|fast\\?_mtm", b"", (each / name).read_bytes())
            for each in (tmp_path, study.directory)
        )
        assert actual == expected, name
    actual, expected = (pd.read_csv(each / "results.csv") for each in (tmp_path, study.directory))
    assert list(actual) == [key for key in expected if key in actual]  # without the settings
    assert actual.value.tolist() == expected.value[: len(actual)].tolist()
    assert expected.metric[len(actual) :].tolist() == ["fit_seconds", "epochs"]


@pytest.mark.slow
def test_write_report_adds_names_but_overwrites_no_other_results(study, model, corpus, tmp_path):
    directory = tmp_path / "report"
    write_report(model, corpus, directory, topic_names={1: "Second"})
    write_report(model, corpus, directory, topic_names=["First"])
    assert mtm.load(directory / "model.mtm").topic_names_ == ["First", "Second"]
    assert model.labels().name.tolist() != ["First", "Second"]
    (tmp_path / "documents.csv").write_text("mine")
    other_model = mtm.FastMTM(3, random_state=0).fit(corpus)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    for arguments, settings, message in [
        ((other_model, corpus, directory), {}, "another model"),
        ((model, corpus[:100], directory), {}, "another model"),
        ((model, corpus, directory), {"outcome": "votes"}, "another model"),
        ((model, corpus, tmp_path), {}, "holds documents.csv"),
        ((model, corpus, study.directory), {}, "holds a sweep"),
        ((model, corpus, tmp_path / "new"), {"min_df": 3}, "no setting 'min_df'"),
        ((model, corpus, tmp_path / "new"), {"outcome": "region"}, "region"),
        ((model, corpus, tmp_path / "new"), {"topic_names": {7: "Eighth"}}, "7"),
        ((model, corpus.counts, tmp_path / "new"), {}, "must be an mtm.Corpus"),
        ((mtm.FastMTM, corpus, tmp_path / "new"), {}, "must be a fitted topic model"),
        ((model, corpus, tmp_path / "documents.csv"), {}, "is a file"),
    ]:
        with pytest.raises(mtm.InputError, match=message):
            write_report(*arguments, **settings)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


def test_command_does_not_overwrite_written_report(run_own, study, model, corpus, tmp_path):
    write_report(model, corpus, tmp_path)
    assert "would be lost" in run_own(study.file, *STUDY_ARGUMENTS, f"output_dir={tmp_path}")


def test_write_report_describes_subset_with_custom_tokenizer(ads, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    corpus = mtm.Corpus.from_frame(ads, "Text (é)", "region", tokenizer=str.split)
    model = mtm.FastMTM(2, random_state=0).fit(corpus)
    page = write_report(model, corpus[100:200], "~/out", topic_names=["First"])
    assert "It had been fitted earlier" in page.read_text("utf-8")
    documents = pd.read_parquet(tmp_path / "out/documents.parquet")
    assert documents.region.tolist() == ads.region[100:200].tolist()
    np.testing.assert_array_equal(
        documents[["topic_0", "topic_1"]], model.transform(corpus[100:200])
    )


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        (None, "40 clusters (sponsor, detected"),
        (False, "treated as independent"),
        ("age", "clusters (age)"),
        (np.arange(400) % 25, "25 clusters"),
    ],
)
def test_write_report_takes_a_cluster(ads, model, tmp_path, cluster, expected):
    corpus = mtm.Corpus.from_frame(ads, "Text (é)", "source")
    assert expected in write_report(model, corpus, tmp_path, cluster=cluster).read_text("utf-8")


def test_write_report_aligns_series(ads, model, corpus, tmp_path):
    shuffled = ads.sample(frac=1, random_state=0)
    outcome, controls = (2 * shuffled.votes).rename(None), shuffled[["age", "region"]]
    write_report(model, corpus, tmp_path, outcome=outcome, controls=controls)
    expected = 2 * mtm.estimate_effect(model, corpus, "votes", 0, ["age", "region"]).estimate
    assert pd.read_csv(tmp_path / "effects.csv").estimate[0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.slow
def test_write_report_imports_no_hydra():
    code = "import sys, mtm.study.page; mtm.write_report; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"hydra", "omegaconf", "mtm.harness"}.isdisjoint(modules)


def test_clusters_with_identical_texts_give_no_perplexity(tmp_path):
    table = pd.DataFrame({"text": ["border visa wall", "tax income budget"] * 20})
    corpus = mtm.Corpus.from_frame(table.assign(author=table.index // 4), cluster="author")
    write_report(mtm.FastMTM(2, random_state=0).fit(corpus), corpus, tmp_path)
    assert "is a copy of a training document" in (tmp_path / "tables/quality.md").read_text("utf-8")
