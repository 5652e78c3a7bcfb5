"""Users' text as chart labels: in a font that has its characters, and wrapped to fit."""

import functools
import textwrap
import unicodedata
from contextlib import suppress
from typing import NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

FONT_SIZE = 8  # points
LINE_HEIGHT = 0.135  # inches
MAX_LABEL_LENGTH = 300  # characters that are measured
PLACEHOLDER_FONT = "Last Resort"  # matplotlib's, which has a box for every character


class Label(NamedTuple):
    """`text` with its line breaks, and its size in inches."""

    text: str
    font: FontProperties
    width: float
    height: float


def fit_label(value: object, max_width: float, max_lines: int = 1) -> Label:
    """Wrap `value` into `max_lines` of `max_width` inches. An ellipsis replaces the rest."""
    words = "".join(
        " " if unicodedata.category(character) in ("Cc", "Cs") else character
        for character in str(value)[:MAX_LABEL_LENGTH]
    ).split()
    text = " ".join(words)
    font, lines, line_length = select_font(text), [text], len(text)
    while (width := max(_measure_width(line, font) for line in lines)) > max_width:
        line_length = min(line_length - 1, int(max(map(len, lines)) * max_width / width))
        if line_length < 2:
            break
        lines = textwrap.wrap(text, line_length)
        if len(lines) > max_lines:
            rest = text[text.index(lines[max_lines - 1], len("".join(lines[: max_lines - 1]))) :]
            lines[max_lines - 1 :] = [rest[: line_length - 1].rstrip() + "…"]
    return Label("\n".join(lines), font, width, LINE_HEIGHT * len(lines))


def select_font(text: str) -> FontProperties:
    """Return the configured font, followed by installed ones for the characters that it lacks."""
    families = list(matplotlib.rcParams["font.family"])
    if not text.isascii():
        primary = font_manager.get_font(font_manager.findfont(FontProperties(family=families)))
        missing = [each for each in text if not primary.get_char_index(ord(each))]
        families += dict.fromkeys(filter(None, map(_find_family, missing)))
    return FontProperties(family=families, size=FONT_SIZE)


def _find_family(character: str) -> str | None:
    fonts = _load_installed_fonts().items()
    return next((name for name, font in fonts if font.get_char_index(ord(character))), None)


@functools.cache
def _load_installed_fonts() -> dict[str, FT2Font]:
    """Return one upright font of each family, those with the most glyphs first."""
    fonts: dict[str, FT2Font] = {}
    for entry in font_manager.fontManager.ttflist:
        is_regular = entry.style == "normal" and entry.weight in (400, "normal", "regular")
        if is_regular and entry.name not in fonts and PLACEHOLDER_FONT not in entry.name:
            with suppress(OSError, RuntimeError):  # it was removed, or FreeType cannot read it
                fonts[entry.name] = FT2Font(entry.fname)
    return dict(sorted(fonts.items(), key=lambda item: (-item[1].num_glyphs, item[0])))


def _measure_width(line: str, font: FontProperties) -> float:
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 72
