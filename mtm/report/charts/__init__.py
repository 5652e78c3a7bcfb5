"""The analyses' tables as matplotlib figures. Bars and bands are 95% intervals.

Every chart takes the attributes of `ChartOptions` as keywords: `names`, `topics`, `groups`,
`colors`, `width` and `show_indices`. Its `savefig` writes 300 dpi, and embeds TrueType fonts.
"""

from mtm.report.charts.estimates import differences, effects, prevalence, topic_shares
from mtm.report.charts.lines import over_time, topic_count, trends
from mtm.report.charts.options import ChartOptions
from mtm.report.charts.relations import correlations, hierarchy
from mtm.report.charts.words import wording

__all__ = [
    "ChartOptions",
    "correlations",
    "differences",
    "effects",
    "hierarchy",
    "over_time",
    "prevalence",
    "topic_count",
    "topic_shares",
    "trends",
    "wording",
]
