"""Tables of words. They show only the first seed, because topics differ between seeds."""

import pandas as pd

from mtm.report.results import DASH, Results, Table, join_sentences


def build_word_tables(results: Results) -> dict[str, Table | None]:
    """Return each word table by name, or None for one whose frame is not in `results`."""
    return {
        "themes": _build_theme_table(results),
        "regions": _build_frame_table(results, "regions", "Regions and their words", chart="map"),
        "keywords": _build_frame_table(results, "keywords", "The words that set each label apart"),
        "perspectives": _build_frame_table(
            results, "perspectives", "Topics, and each label's words in them"
        ),
        "top_words": _build_top_words_table(results),
    }


def _build_top_words_table(results: Results) -> Table | None:
    if "top_words" not in results.frames:
        return None
    words = _select_first_seed(results.frames["top_words"])
    words = words.assign(order=pd.factorize(words.cell)[0])
    words = words.sort_values(["order", "topic"], kind="stable")
    joined = words.groupby([*results.keys, "topic", "gamma"], sort=False).word.agg(" ".join)
    data = joined.rename("words").reset_index()
    title = f"Top words (seed {words.seed.iloc[0]})"
    return Table(title, results.context, "", data.astype(str), data, len(data.columns))


def _build_theme_table(results: Results) -> Table | None:
    """Show the topics that match the paper's themes, next to the paper's topics."""
    if "themes" not in results.frames:
        return None
    themes = _select_first_seed(results.frames["themes"])
    themes = themes.assign(split=themes.theme, metric="words", order=pd.factorize(themes.theme)[0])
    themes = themes.sort_values("order", kind="stable")
    text = themes[["theme", *results.keys, "topic", "gamma", "words"]].fillna(DASH)
    published = results.published.select_matches(themes)
    if not published.rows.empty:
        text["words (paper)"] = published.look_up_values(themes)
    note = join_sentences(
        "These are the topics with the most of a theme's keywords among their ten top words.",
        "Where gamma is none, the words are the global topic's; elsewhere, those of largest gamma.",
        f"{DASH}: no topic has enough keywords." if themes.words.isna().any() else "",
        published.citation,
    )
    title = f"Topics on the paper's themes (seed {themes.seed.iloc[0]})"
    return Table(title, results.context, note, text, text, len(text.columns))


def _build_frame_table(
    results: Results, frame_name: str, title: str, chart: str | None = None
) -> Table | None:
    """Show a frame's own columns, after the labels that distinguish its cells."""
    if frame_name not in results.frames:
        return None
    rows = _select_first_seed(results.frames[frame_name])
    data = rows[[*results.keys, *(key for key in rows if key not in results.cells)]]
    data = data.reset_index(drop=True)
    text = data.round(2).astype(str).fillna(DASH)
    title = f"{title} (seed {rows.seed.iloc[0]})"
    return Table(title, results.context, "", text, data, len(text.columns), chart)


def _select_first_seed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame[frame.seed == frame.seed.iloc[0]]
