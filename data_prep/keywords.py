"""Patterns that select texts about immigration."""

import re

IMMIGRATION_STEM = re.compile("immigra", re.IGNORECASE)
IMMIGRATION_KEYWORDS = re.compile(
    r"immigra|migrant|\bdaca\b|dreamer|asylum|deport|undocumented|illegal alien"
    r"|border (?:security|patrol|wall)|southern border",
    re.IGNORECASE,
)
