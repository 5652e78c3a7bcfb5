"""The table of the published perplexities, the original protocol's and the corrected one's."""

from dataclasses import replace

import pandas as pd

from mtm.report.results import Results, Table
from mtm.report.tables import score_table

PUBLISHED_METRIC = "perplexity_whole_document"  # under which published.csv lists perplexities
ORIGINAL = "original"
HEADINGS = {  # by protocol and metric
    ("original", "perplexity_encoder"): ORIGINAL,
    ("corrected", "perplexity_whole_document"): "corrected, whole document",
    ("corrected", "perplexity"): "corrected, completion",
}
NOTE = (
    "The original protocol scores whole documents under one sample from the encoder. The "
    "corrected one fits proportions by EM, to the whole document or to the half that is not "
    "scored. Their test documents and vocabularies can differ, so compare models within a column. "
    "Models other than MTM's variants have no original protocol, and are left out."
)


def build_protocol_table(results: Results) -> Table | None:
    """Return a column for each protocol in `results`, or None if the original one is not there.

    It has the rows without gamma, and those with a gamma for which the paper has a value.
    """
    scores = results.frames["scores"]
    if "protocol" not in scores:
        return None
    headings = [HEADINGS.get(key) for key in zip(scores.protocol, scores.metric, strict=True)]
    scores = scores.assign(metric=headings).dropna(subset="metric")
    scores = scores[scores.model.isin(scores.model[scores.metric == ORIGINAL])]
    published = results.published.rows
    published = published[published.metric == PUBLISHED_METRIC].assign(metric=ORIGINAL)
    row_keys = ["model", "split", "gamma"]
    is_published = pd.MultiIndex.from_frame(scores[row_keys]).isin(
        pd.MultiIndex.from_frame(published[row_keys])
    )
    scores = scores[is_published | (scores.gamma == "none")]
    table = score_table(
        replace(
            results,
            frames={"scores": scores},
            keys=[key for key in results.keys if key != "protocol"],
            published=replace(results.published, rows=published),
        ),
        title="Perplexity in the paper, and under each protocol",
        metrics={name: 0 for name in HEADINGS.values() if name in set(scores.metric)},
        columns="metric",
        rows=["split", "gamma"],
        note=NOTE,
    )
    if table is None:
        return None
    text, data = (
        _move_paper_column(each, table.n_label_columns) for each in (table.text, table.data)
    )
    return replace(table, text=text, data=data)


def _move_paper_column(frame: pd.DataFrame, index: int) -> pd.DataFrame:
    """Return `frame` with any published values at `index`, under a heading without a protocol."""
    frame, heading = frame.copy(), f"{ORIGINAL} (paper)"
    if heading in frame:
        frame.insert(index, "published (paper)", frame.pop(heading))
    return frame
