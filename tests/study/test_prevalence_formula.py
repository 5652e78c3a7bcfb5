"""The regression, figures and control for time of experiment=own and of mtm.write_report."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import mtm
from mtm.study.data import load_study
from mtm.study.output import StudyReport

SUBJECTS = [
    ["border", "visa", "wall", "asylum"],
    ["tax", "income", "budget", "deficit"],
    ["school", "teacher", "pupil", "class"],
]
FORMULA = "~ party * bs(`posted on`, df=3) + C(region, reference='south')"
ARGUMENTS = ["data.environment=party", "n_topics=3", "model.n_chains=1", "figure_formats=[]"]


@pytest.fixture(scope="module")
def posts():
    """R's share of the border rises from 0 to 0.8, and D's stays at 0.4.

    R posts later, and late posts on tax say "inflation" in either party.
    """
    rng, row_count = np.random.default_rng(0), 1500
    time = rng.random(row_count)
    party = np.where(rng.random(row_count) < 0.1 + 0.7 * time, "R", "D")
    is_border = rng.random(row_count) < np.where(party == "R", 0.8 * time, 0.4)
    subjects = np.where(is_border, 0, rng.integers(1, 3, row_count))
    texts = [
        " ".join([*rng.choice(SUBJECTS[k], 12), *["inflation"] * int(k == 1 and rng.random() < t)])
        for k, t in zip(subjects, time**2, strict=True)
    ]
    dates = pd.Timestamp("2012-01-01") + pd.to_timedelta((3652 * time).round(), "D")
    region = rng.choice(["north", "south"], row_count)
    return pd.DataFrame({"text": texts, "party": party, "posted on": dates, "region": region})


@pytest.fixture(scope="module")
def fit(posts):
    corpus = mtm.Corpus.from_frame(posts, environment="party")
    model = mtm.FastMTM(3, n_chains=1, random_state=0).fit(corpus)
    border = model.top_words().query("word == 'visa'").set_index("topic").probability.idxmax()
    return SimpleNamespace(corpus=corpus, model=model, border=border)


@pytest.fixture
def run_own(posts, run_in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts.to_csv("posts.csv", index=False)
    return lambda *more: run_in_process("experiment=own", "data.path=posts.csv", *ARGUMENTS, *more)


def list_favoured_words(directory):
    wording = pd.read_csv(directory / "wording.csv")
    return wording.query("q <= 0.05 and deviation > 0 and environment == 'R'").word.tolist()


def read_outputs(directory):
    files = [directory / "report.html", *directory.glob("*.csv"), *directory.glob("tables/*")]
    return {file: file.read_bytes() for file in files}


@pytest.mark.slow
def test_write_report_recovers_the_planted_trend_and_draws_it(fit, tmp_path):
    page = mtm.write_report(fit.model, fit.corpus, tmp_path, prevalence_formula=FORMULA)
    trend = pd.read_csv(tmp_path / "difference_trends.csv", parse_dates=["posted on"])
    trend = trend[trend.topic == fit.border]
    assert set(trend.group + trend.reference) == {"RD"}
    expected = 0.8 * (trend["posted on"] - pd.Timestamp("2012-01-01")).dt.days / 3652 - 0.4
    assert expected.between(trend.low, trend.high).mean() > 0.8
    assert trend.low.iloc[-1] > 0 > trend.high.iloc[5]
    coefficients = mtm.estimate_prevalence(fit.model, fit.corpus, FORMULA).coefficients
    actual = pd.read_csv(tmp_path / "coefficients.csv")
    np.testing.assert_allclose(actual.estimate, coefficients.estimate, atol=1e-6)
    row = coefficients.iloc[1]
    cells = f"party{{[}}T.R] & {100 * row.estimate:.2f} &"
    assert cells in (tmp_path / "tables/coefficients.tex").read_text("utf-8")

    names = {"topics", "prevalence", "differences", "wording", "correlations", "hierarchy"}
    names |= {"predictions", "adjusted_differences", "difference_trends"}
    expected_files = {f"{name}.{suffix}" for name in names for suffix in ("pdf", "png")}
    assert {file.name for file in (tmp_path / "figures").iterdir()} == expected_files
    assert all(b"/FontFile2" in file.read_bytes() for file in tmp_path.glob("figures/*.pdf"))
    assert "Topic shares regressed on ~ party * bs(" in page.read_text("utf-8")


@pytest.mark.slow
def test_formula_changes_without_a_fit_and_gather_evaluates_none(run_own, run_in_process, tmp_path):
    assert not run_own("data.prevalence_formula=party + region")
    [directory] = (tmp_path / "outputs").iterdir()
    first_coefficients = (directory / "coefficients.csv").read_bytes()
    assert list_favoured_words(directory) == ["inflation"]
    fit_times = {file: file.stat().st_mtime_ns for file in directory.glob("cells/*/*.*")}

    assert not run_own(f"data.prevalence_formula={FORMULA}", "topic_names=0: First")
    assert {file: file.stat().st_mtime_ns for file in directory.glob("cells/*/*.*")} == fit_times
    assert "C(region, reference='south')[T.north]" in set(
        pd.read_csv(directory / "coefficients.csv").term
    )
    assert list_favoured_words(directory) == []
    page = (directory / "report.html").read_text("utf-8")
    assert "Wording was controlled for posted on" in page
    assert "We fitted" in page

    # Evaluating this formula would fail, and so would reading the data.
    outputs, plan = read_outputs(directory), json.loads((directory / "run.json").read_text("utf-8"))
    for cell in plan["cells"].values():
        assert cell["data"]["prevalence_formula"] == FORMULA
        cell["data"]["prevalence_formula"] = "no_such_function(party"
    (directory / "run.json").write_text(json.dumps(plan), "utf-8")
    (tmp_path / "posts.csv").rename(tmp_path / "moved.csv")
    for file in outputs:
        file.unlink()
    assert not run_in_process("gather", directory)
    assert read_outputs(directory) == outputs

    (tmp_path / "moved.csv").rename(tmp_path / "posts.csv")
    assert not run_own()
    assert not [*directory.glob("coefficients.*"), *directory.glob("tables/coefficients.*")]
    assert 'id="regression"' not in (directory / "report.html").read_text("utf-8")
    [kept] = directory.glob("formulas/party_region-*/coefficients.csv")
    assert kept.read_bytes() == first_coefficients


def test_column_of_the_formula_changes_its_digest_but_not_the_data_digest(posts, tmp_path):
    studies = []
    for regions in (posts.region[:50], posts.region[:50].to_numpy()[::-1]):
        posts[:50].assign(region=regions).to_csv(tmp_path / "posts.csv")
        studies.append(load_study(path=tmp_path / "posts.csv", prevalence_formula="region"))
    assert len({study.digest() for study in studies}) == 1
    assert len({study.compute_formula_digest() for study in studies}) == 2


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("party * bs(", "Cannot parse the formula"),
        ("party + regoin", "Did you mean 'region'?"),
        ("bs(region, df=3)", "holds labels"),
    ],
)
def test_invalid_formula_is_refused_before_the_fit(run_own, tmp_path, formula, message):
    assert message in run_own(f"data.prevalence_formula={formula}")
    assert [file.name for file in tmp_path.iterdir()] == ["posts.csv"]


@pytest.mark.slow
def test_wording_is_not_controlled_if_the_groups_share_no_time(posts, fit, tmp_path):
    era = np.where(posts["posted on"].dt.year < 2017, "D", "R")
    corpus = mtm.Corpus.from_frame(posts.assign(party=era), environment="party", time="posted on")
    page = mtm.write_report(fit.model, corpus, tmp_path, figure_formats=[])
    assert "Wording was not controlled for posted on" in page.read_text("utf-8")
    assert list_favoured_words(tmp_path) == ["inflation"]
    assert not (tmp_path / "figures").exists()


def test_unknown_figure_format_is_refused():
    with pytest.raises(mtm.InputError, match=r"figure_formats must be among .*'pgf'"):
        StudyReport(figure_formats=["pgf"])
