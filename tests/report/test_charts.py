"""The public functions of `mtm.charts`."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import mtm
from mtm import charts
from mtm.report.charts.text import fit_label, select_font

WORDING = pd.DataFrame(
    {
        "topic": [0, 0, 0, 1],
        "environment": "a",
        "word": ["oil", "gas", "tax", "war"],
        "deviation": [1.0, 0.5, -1.5, 2.0],
    }
).assign(low=lambda rows: rows.deviation - 0.2, high=3.0, significant=True, uses=10)
SHARES = pd.DataFrame({"topic": 0, "party": list("abcdefg"), "share": np.arange(1, 8) / 10}).assign(
    low=0.0, high=0.9, documents=[9, 9, 1, 9, 9, 9, 9]
)
DIFFERENCES = pd.DataFrame({"topic": [0, 2, 5], "difference": [-0.1, 0.2, 0.01]}).assign(
    low=-0.3, high=0.3, q=[0.01, 0.05, 0.06]
)
PREDICTIONS = pd.DataFrame(
    {"topic": np.repeat([0, 2, 5], 4), "year": [2021, 2020] * 6, "party": list("RRDD") * 3}
).assign(share=np.arange(12) / 100, low=0.0, high=0.2)
CORRELATIONS = pd.DataFrame(
    {"topic": [0, 0, 2], "other_topic": [2, 5, 5], "correlation": [-0.1, 0.4, 0.0]}
).assign(low=[-0.2, 0.3, -0.1], high=[-0.05, 0.5, 0.1])
HIERARCHY = pd.DataFrame({"node": [6, 7], "left": [0, 2], "right": [5, 6], "distance": [0.5, 0.9]})
TOPIC_CHARTS = {
    "topic_shares": DIFFERENCES[["topic"]].assign(share=[0.2, 0.5, 0.3]),
    "prevalence": PREDICTIONS[PREDICTIONS.year == 2020].drop(columns="year"),
    "differences": DIFFERENCES,
    "effects": DIFFERENCES.assign(estimate=0.1, outcome="$votes$"),
    "trends": PREDICTIONS,
    "over_time": PREDICTIONS[["topic", "party", "year", "share", "low", "high"]],
    "wording": pd.concat([WORDING[:3].assign(topic=topic) for topic in (0, 2, 5)]),
    "correlations": CORRELATIONS,
    "hierarchy": HIERARCHY,
}


def list_texts(figure):
    return [text.get_text() for axes in figure.axes for text in axes.texts]


def list_points(axes):
    """Return the x, the edge color and the face color of each point, from the top row down."""
    points = [
        (y, x, to_hex(edge), to_hex(face))
        for each in axes.collections
        if hasattr(each, "get_sizes")
        for (x, y), edge, face in zip(
            each.get_offsets(), each.get_edgecolors(), each.get_facecolors(), strict=True
        )
    ]
    return [point[1:] for point in sorted(points)]


@pytest.mark.parametrize("name", TOPIC_CHARTS)
def test_every_chart_takes_names_subset_order_and_colors(name):
    names = pd.DataFrame({"topic": [5, 0], "name": [r"$\bad{$", "Energy"]})
    figure = getattr(charts, name)(
        TOPIC_CHARTS[name], names=names, topics=[5, "Energy"], colors="#123456", width=4
    )
    labels = [text for text in list_texts(figure) if re.match(r"\d |Topic", text)]
    # The correlations' one row is the second topic, and their one column the first.
    assert labels[:: -1 if name == "correlations" else 1] == [r"5 $\bad{$", "0 Energy"]
    content = io.StringIO()
    figure.savefig(content, format="svg")
    assert set(re.findall("#(123456|0072b2|d55e00)", content.getvalue())) == {"123456"}
    assert figure.get_figwidth() == 4


def test_contrast_is_two_sided_in_the_colors_of_other_charts():
    rng, party = np.random.default_rng(0), np.tile(["D", "I", "R"], 60)
    own_words = {"D": "dreamers", "I": "migrants", "R": "amnesty"}
    subjects = rng.choice([["border", "visa", "wall"], ["tax", "income", "budget"]], len(party))
    texts = [
        " ".join([*rng.choice(words, 12), own_words[name]])
        for words, name in zip(subjects, party, strict=True)
    ]
    corpus = mtm.Corpus.from_frame(pd.DataFrame({"text": texts, "party": party}), "text", "party")
    model = mtm.FastMTM(2, n_chains=1, random_state=0).fit(corpus)
    legend = charts.prevalence(model.prevalence(corpus)).legends[0]
    colors = dict(zip("DIR", (line.get_color() for line in legend.get_lines()), strict=True))

    (axes,) = charts.wording(model.style(corpus, contrast=("R", "D")), n_words=1).axes
    assert list_texts(axes.figure) == ["amnesty", "dreamers", "R →", "← D"]
    assert [(np.sign(x), edge) for x, edge, _ in list_points(axes)] == [
        (1, colors["R"]),
        (-1, colors["D"]),
    ]
    regression = mtm.estimate_prevalence(model, corpus, "party")
    for figure in [
        charts.differences(model.prevalence(corpus, contrast=("R", "D"))),
        charts.differences(regression.compare_groups("party", "r", "d")),
        charts.wording(model.wording(corpus, contrast=("R", "D")), topic=0),
    ]:
        headings = {text.get_text(): text.get_color() for text in figure.axes[0].texts[-2:]}
        assert headings == {"R →": colors["R"], "← D": colors["D"]}
    legend = charts.prevalence(regression.predict(party=["R", "D"])).legends[0]
    assert [line.get_color() for line in legend.get_lines()] == [colors["R"], colors["D"]]


def test_wording_mirrors_avoided_words_and_labels_subjects():
    (axes,) = charts.wording(WORDING.assign(marks_subject=WORDING.word == "gas"), topic=0).axes
    assert list_texts(axes.figure)[:3] == ["oil", "subject: gas", "tax"]
    assert [x for x, *_ in list_points(axes)] == [1.0, 0.5, -1.5]
    assert "← the others" in list_texts(axes.figure)


def test_two_of_three_groups_do_not_share_an_axis():
    table = pd.concat([WORDING.assign(environment=group) for group in "abc"])
    first, second = charts.wording(table, 0, ["c", "a"]).axes
    assert [text.get_text() for text in second.texts] == ["oil", "gas", "a"]
    assert first.texts[-1].get_text() == "c"


def test_prevalence_draws_six_largest_groups_with_distinct_markers():
    figure = charts.prevalence(SHARES, ["Energy"], show_indices=False)
    assert [text.get_text() for text in figure.legends[0].texts] == list("abdefg")
    assert len({line.get_marker() for line in figure.legends[0].get_lines()}) == 6
    assert list_texts(figure) == ["Energy"]


def test_differences_are_sorted_and_hollow_unless_significant():
    (axes,) = charts.differences(DIFFERENCES, colors="black").axes
    assert list_texts(axes.figure) == ["Topic 2", "Topic 5", "Topic 0"]
    faces = [(x, face) for x, _, face in list_points(axes)]
    assert faces == [(0.2, "#000000"), (0.01, "#ffffff"), (-0.1, "#000000")]


def test_trends_find_the_axis_and_sort_along_it():
    (axes,) = charts.trends(PREDICTIONS, topics=2, groups=["D"], colors={"D": "red"}).axes
    (line,) = axes.lines
    assert (line.get_xydata().tolist(), line.get_color()) == ([[2020, 0.07], [2021, 0.06]], "red")
    assert axes.get_xlabel() == "year"


def test_correlation_is_the_area_of_its_mark():
    (axes,) = charts.correlations(CORRELATIONS, topics=[0, 2, 5]).axes
    marks = {
        tuple(each.get_offsets()[0]): (each.get_sizes()[0], each.get_alpha())
        for each in axes.collections[2:]
    }
    square, disc = marks[0.5, 0.5][0], marks[0.5, 1.5][0] * np.pi / 4
    assert disc / square == pytest.approx(4)
    assert marks[1.5, 1.5][1] < marks[0.5, 0.5][1]


def test_hierarchy_joins_rows_at_their_distance():
    (axes,) = charts.hierarchy(HIERARCHY).axes
    rows = {text.get_text(): text.get_position()[1] for text in axes.texts}
    assert list(rows) == ["Topic 0", "Topic 5", "Topic 2"]
    first, second = (segment[1:3] for segment in axes.collections[-1].get_segments())
    np.testing.assert_allclose(first, [[0.5, rows["Topic 0"]], [0.5, rows["Topic 5"]]])
    np.testing.assert_allclose(second, [[0.9, rows["Topic 2"]], [0.9, first[:, 1].mean()]])


def test_topic_count_marks_the_recommendation_and_skips_missing_scores():
    table = pd.DataFrame({"n_topics": [20, 10], "perplexity": [90, 100], "stability": np.nan})
    (axes,) = charts.topic_count(table.assign(recommended=[True, False])).axes
    scores, mark = axes.lines
    assert (scores.get_xydata().tolist(), mark.get_xdata()[0]) == ([[10, 100], [20, 90]], 20)


def test_long_names_stay_inside_the_figure_and_pdf_has_truetype_fonts():
    names = ["Immigration and the border " * 9, "", "Ш" * 200, "", "", "a\0b\nc"]
    figure = charts.differences(DIFFERENCES, names, width=3.3)
    content = io.BytesIO()
    figure.savefig(content, format="pdf")
    assert b"/FontFile2" in content.getvalue()
    assert b"/Type3" not in content.getvalue()
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)
    assert fit_label(names[5], 9).text == "a b c"


def test_missing_characters_get_a_fallback_font():
    character = "\N{MATHEMATICAL BOLD SCRIPT CAPITAL A}"  # matplotlib has it, in another font
    assert select_font("граница").get_family() == ["sans-serif"]
    assert len(select_font(character).get_family()) == 2


@pytest.mark.parametrize(
    ("chart", "arguments", "options", "message"),
    [
        ("wording", (WORDING, 5), {}, r"topic must be .* \[0, 1\]; got 5"),
        ("wording", (WORDING[:0], 0), {}, "at least one word"),
        ("prevalence", (WORDING,), {}, "topic shares by 0 or 1 columns"),
        ("prevalence", (SHARES,), {"groups": ["z"]}, "groups must be among .* got 'z'"),
        ("prevalence", (SHARES,), {"colors": {"a": "rouge"}}, "colors; got 'rouge'"),
        ("prevalence", (SHARES,), {"width": 1}, "width must be at least 3"),
        ("prevalence", (SHARES, "Energy"), {}, "names must be a list"),
        ("over_time", (SHARES.drop(columns="party"), 0), {}, "topic shares by 1 or 2 columns"),
        ("effects", ([],), {}, "at least one effect"),
        ("differences", (SHARES,), {}, "with the column 'difference'"),
        ("topic_shares", (SHARES,), {}, "one share per topic"),
        ("trends", (DIFFERENCES,), {}, "x must be a column"),
        ("correlations", (CORRELATIONS.assign(correlation=np.nan),), {}, "no correlation"),
    ],
)
def test_invalid_input_is_rejected(chart, arguments, options, message):
    with pytest.raises(mtm.InputError, match=message):
        getattr(charts, chart)(*arguments, **options)
