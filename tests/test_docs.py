"""The examples in the docs run, and their links resolve."""

import os
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
import sklearn
from sklearn.utils.validation import check_is_fitted

import mtm

ROOT = Path(__file__).parents[1]
EXTENDING = ROOT / "docs/extending.md"
TUTORIAL = ROOT / "docs/tutorial.md"
VIGNETTE = ROOT / "docs/vignette.md"
EXAMPLES = {
    page.name: code
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page not in (EXTENDING, TUTORIAL, VIGNETTE)
    and (code := re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", EXAMPLES)
@pytest.mark.slow
def test_page_examples_fit_a_model(page):
    namespace = {}
    with sklearn.config_context():
        exec("".join(EXAMPLES[page]), namespace)
    check_is_fitted(namespace["model"])


@pytest.mark.slow
def test_tutorial_reproduces_its_findings(run_mtm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, namespace)
            continue
        process = run_mtm(*shlex.split(code.replace("\\\n", " "))[1:], cwd=tmp_path)
        assert (process.returncode, process.stderr) == (0, "")
    favoured = namespace["favoured"].groupby("environment").word.agg(set)
    assert "mails" in favoured["Android"]
    assert {"crookedhillary", "email"} <= favoured["iPhone"]
    tweets = pd.read_csv("campaign.csv")
    assert (tweets.phone[tweets.text.str.contains("e-mails")] == "Android").mean() > 0.75
    assert namespace["effect"].low > 0
    labelled = pd.read_parquet("later/documents.parquet")
    assert labelled.main_topic_name.eq("Clinton").any()
    assert len(labelled) == len(pd.read_csv("later.csv"))


@pytest.mark.slow
@pytest.mark.skipif("MTM_MIRROR" not in os.environ, reason="needs the corpora: set MTM_MIRROR")
def test_vignette_agrees_with_the_calendar_and_with_stm():
    namespace = {}
    exec("".join(re.findall(r"```python\n(.*?)```", VIGNETTE.read_text("utf-8"), re.S)), namespace)
    palin, torture = map(namespace["model"].topic_number, ["Palin", "Torture"])
    peak_day = namespace["trends"].set_index(["topic", "day"]).share[palin].idxmax()
    assert 242 <= peak_day <= 309  # from her selection to the election
    assert namespace["differences"].set_index("topic").low[torture] > 0
    assert 0 < namespace["effect"].low < 0.25 < namespace["effect"].high  # stm's estimate
    p_values = namespace["experiment"].coefficients.set_index(["topic", "term"]).p
    assert p_values[namespace["jobs"], "treatment:pid_rep"] > 0.05


@pytest.mark.slow
def test_custom_prior_model_and_corpus_run_in_a_sweep(run_mtm, tmp_path):
    page = EXTENDING.read_text("utf-8")
    for content in re.findall(r"```(?:python|yaml)\n(.*?)```", page, re.DOTALL):
        name = re.search(r"# (mine/\S+)", content)[1]
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, "utf-8")
    arguments = re.search(r"^mtm (.*)", page, re.MULTILINE)[1].split()
    process = run_mtm(*arguments, "epochs=30", "n_topics=4", "data.n_train=300", cwd=tmp_path)
    assert process.returncode == 0, process.stderr
    results = pd.read_csv(tmp_path / "outputs/eras-mine/results.csv")
    scores = results.pivot_table("value", ["metric", "split", "gamma"], "model")
    unigram = scores.loc[("unigram_perplexity", "1800s", "none")]
    assert (scores.loc[("perplexity", "1800s", "none")] < unigram).tolist() == [True] * 3
    own, other = (scores.laplace["perplexity", "1800s", gamma] for gamma in ("1800s", "1900s"))
    assert own < other


def test_every_link_resolves_to_a_file_and_heading():
    def list_anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]

    links = [
        (page.parent / file if file else page, anchor)
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for file, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 50
    for file, anchor in links:
        assert file.exists()
        assert not anchor or anchor in list_anchors(file), file


def test_api_reference_lists_every_public_name():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in mtm.__all__ if f"`{name}`" not in page] == []
