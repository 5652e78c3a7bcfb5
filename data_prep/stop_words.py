"""Sobhani, Feder and Blei's stop words: names, place names and filler words (their appendix C)."""

from .download import fetch_file

PATH = (
    "dsobhani8/Multi-environment-Topic-Models/raw/3fe61d3ab17d72ac1d79a7bd8ff5504ee5d390f8/data/"
    "political_stopwords.txt"
)
SHA256 = "da066d68dea0a0fb206410ba7dd9c96d3189262547679265966ac0ee9b5dcf4d"


def load() -> list[str]:
    """Return the stop words."""
    return [line.strip() for line in fetch_file(PATH, SHA256).read_text("utf-8").splitlines()]
