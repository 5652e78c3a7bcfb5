"""Score tables, and the files, charts and page that show them."""

import re

import numpy as np
import pandas as pd
import pytest

from mtm.replication.published import load_published_values
from mtm.report import svg_charts
from mtm.report.page import write_sweep_report
from mtm.report.results import Results, Table
from mtm.report.tables import score_table


def build_results(rows, metric, **options):
    """Return results with the score `rows`, and a missing cell of the model "c"."""
    scores = pd.DataFrame(rows, columns=["model", "seed", "split", "value", "reason"])
    cells = scores[["model", "seed"]].drop_duplicates().assign(state="done")
    cells.loc[len(scores)] = ["c", 0, "missing"]
    return Results({"scores": scores.assign(metric=metric, gamma="none")}, cells, **options)


def test_table_shows_means_sds_undefined_scores_and_missing_cells():
    rows = [
        ("a", 0, "x", 1000, None),
        ("a", 1, "x", 1004, None),
        ("b", 0, "x", np.nan, "no tokens"),
        ("d", 0, "x", 7, None),
        ("d", 1, "x", np.nan, "no tokens"),
    ]
    table = score_table(build_results(rows, "perplexity"), title="", metrics={"perplexity": 1})
    assert dict(table.text.to_numpy()) == {
        "a": "1,002.0 ± 2.8",
        "b": "–",
        "d": "7.0 (1 of 2 seeds)",
        "c": "–",
    }
    assert table.data["x sd"][0] == np.sqrt(8)
    assert "no tokens" in table.note
    assert "Missing cells: c seed 0" in table.note


def test_published_value_appears_with_substitute_environment():
    rows = [
        (model, 0, split, 1, None) for model in ("lda", "hmtm") for split in ("spoken", "tweets")
    ]
    published = load_published_values("ood_tweets", {"speeches": "spoken"}, is_same_data=False)
    results = build_results(rows, "perplexity_whole_document", published=published)
    table = score_table(results, title="", metrics={"perplexity_whole_document": 0}, rows=["gamma"])
    assert list(table.text)[2:] == ["spoken", "spoken (paper)", "tweets", "tweets (paper)"]
    assert table.text.iloc[:2, 2:].to_numpy().tolist() == [
        ["1", "", "1", ""],
        ["1", "1,451", "1", "1,625"],
    ]
    assert "Table 17 of Sobhani, Feder and Blei, measured on other data" in table.note


def test_text_is_escaped_in_every_format(tmp_path):
    frame = pd.DataFrame({"@x": ["=1+1", "a|<b>\n_c_ & 5% \\d", "-3"]})
    tables = {"t": Table("t", "", "", frame, frame, n_label_columns=1)}
    write_sweep_report(tmp_path, "<i>", "", tables, settings="<u>", credits=["<s>"])
    assert r"| a\|\<b\> \_c\_ \& 5% \\d |" in (tmp_path / "tables/t.md").read_text()
    latex = r"a\textbar{}\textless{}b\textgreater{} \_c\_ \& 5\% \textbackslash{}d \\"
    assert latex in (tmp_path / "tables/t.tex").read_text()
    assert pd.read_csv(tmp_path / "tables/t.csv")["'@x"][[0, 2]].tolist() == ["'=1+1", "-3"]
    page = (tmp_path / "report.html").read_text()
    assert re.findall("&lt;(.)&gt;", page) == list("iibus")


@pytest.mark.parametrize("chart", ["dots", "lines"])
def test_chart_is_embedded_in_page_and_deleted_with_its_table(tmp_path, chart):
    invalid_mathtext = r"$\bad{$"
    rows = [(invalid_mathtext, seed, split, seed, None) for seed in (0, 1) for split in "xy"]
    table = score_table(build_results(rows, "npmi"), title="", metrics={"npmi": 1}, chart=chart)
    write_sweep_report(tmp_path, "", "", {"t": table})
    assert {file.suffix for file in (tmp_path / "figures").iterdir()} == {".png", ".pdf", ".svg"}
    url_prefixes = re.findall(r'(?:src|href)="(.{5})', (tmp_path / "report.html").read_text())
    assert [prefix for prefix in url_prefixes if not prefix.startswith("#")] == ["data:"] * 2
    write_sweep_report(tmp_path, "", "", {"t": None})  # a later sweep without this table
    assert not list(tmp_path.glob("*/t.*"))


def test_svg_wording_chart_positions_values_on_its_axis():
    words = pd.DataFrame({"environment": "a", "word": ["x", "y"], "significant": [True, False]})
    words = words.assign(deviation=np.log([4, 2]), low=np.log([2, 0.01]), high=np.log([8, 99]))
    chart = svg_charts.build_wording_chart(words, ["a"])
    positions = {ratio: position for position, ratio in chart["ticks"]}
    assert [row[3:] for row in chart["panels"]["a"]] == [
        (positions[4], positions[2], positions[8]),
        (positions[2], 0, 100),
    ]


def test_svg_time_chart_positions_values_on_its_axes():
    shares = pd.DataFrame({"topic": 0, "year": [2000, 2001, 2002, 2004], "share": 0.2})
    shares = shares.assign(low=[0.1, 0.1, np.nan, 0.0], high=0.4, documents=9)
    chart = svg_charts.build_time_chart(shares, 0, [])
    end_ticks = [(position, round(share, 9)) for position, share in chart["shares"][::4]]
    assert end_ticks == [(100, 0), (0, 0.4)]
    first, second = chart["lines"][""]  # the line breaks at the share without an interval
    np.testing.assert_allclose(first, [[0, 50, 75, 0], [25, 50, 75, 0]], atol=0.1)
    np.testing.assert_allclose(second, [[100, 50, 100, 0]], atol=0.1)
