"""A study's table of scores, which recommends a number of topics if the sweep has several."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from mtm.evaluation.topic_count import RULE, describe_recommendation, recommend_topic_count
from mtm.report.results import DASH, Results, Table, join_sentences
from mtm.report.tables import score_table

TITLE = "Held-out perplexity (lower is better), coherence and exclusivity (higher is better)"
METRICS = {"perplexity": 0, "npmi": 3, "exclusivity": 2}  # with their decimals
SELECTION_METRICS = {"stability": 2, "unigram_perplexity": 0}
SIZE_KEYS = ("n_topics", "model.n_topics")


def build_quality_table(results: Results) -> tuple[Table | None, list[str]]:
    """Return the table of the scores in `results`, and sentences on the recommended sizes."""
    has_sizes = any(key in SIZE_KEYS for key in results.keys)
    metrics = METRICS | SELECTION_METRICS if has_sizes else METRICS
    table = score_table(results, title=TITLE, metrics=metrics, columns="metric")
    if table is None or not has_sizes:
        return table, []
    text = table.text.drop(columns="unigram_perplexity")
    data, sentences = table.data.assign(score=float("nan"), recommended=False), []
    for settings, sizes in iterate_recommendations(table):
        data.update(sizes.set_index("row")[["score", "recommended"]])
        sentences.append(
            join_sentences(settings and f"{settings}:", *describe_recommendation(sizes))
        )
    text["score"] = data.score.map("{:.3f}".format).mask(data.score.isna(), DASH)
    text["recommended"] = data.recommended.map({True: "yes", False: ""})
    note = join_sentences(*sentences, RULE, table.note)
    return replace(table, text=text, data=data, note=note), sentences


def iterate_recommendations(table: Table) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield `recommend_topic_count` for each set of the quality `table`'s rows that differ in size.

    Each comes with the settings that distinguish it from the others, and has its `row` in `table`.
    """
    labels = table.data.iloc[:, : table.n_label_columns]
    if (size_key := next((key for key in labels if key in SIZE_KEYS), None)) is None:
        return
    keys = [key for key in labels if key != size_key and labels[key].nunique() > 1]
    settings = [", ".join(f"{key}={row[key]}" for key in keys) for _, row in labels.iterrows()]
    scores = table.data.filter(like=" mean").rename(columns=lambda name: name.split()[0])
    scores = scores.assign(
        n_topics=pd.to_numeric(labels[size_key], errors="coerce"), row=labels.index
    )
    scores = scores.dropna(subset=["n_topics", "perplexity", "unigram_perplexity"])
    for name, sizes in scores.astype({"n_topics": int}).groupby(pd.Series(settings), sort=False):
        if len(sizes) > 1:
            yield name, recommend_topic_count(sizes)
