"""The published claims and values, and verdicts on whether a sweep reproduces them."""
