"""Removing HTML from texts, without losing plain text that contains "<" or "&"."""

import html
import re
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.compute as pc

# An inline element can be inside a word. Any other element separates words.
_INLINE_NAMES = """
    a abbr b bdi bdo big cite code del dfn em font i ins kbd mark q s samp small span strike
    strong sub sup time tt u var wbr
"""
_BLOCK_NAMES = """
    address article aside audio blockquote body br button caption center col colgroup dd details
    div dl dt embed figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html iframe
    img input label li link main meta nav noscript object ol option p picture pre section select
    source summary svg table tbody td textarea tfoot th thead title tr ul video
"""
INLINE_ELEMENTS = frozenset(_INLINE_NAMES.split())
HIDDEN_ELEMENTS = frozenset({"script", "style"})
_ELEMENT = "|".join(sorted({*INLINE_ELEMENTS, *HIDDEN_ELEMENTS, *_BLOCK_NAMES.split()}))
# A comment, or an element's tag with only name=value attributes. "if a <b and c> d" has neither.
_HTML_SIGNATURE = rf"(?i)<!--|</?({_ELEMENT})(\s*/?>|\s+[\w:-]+\s*=)"
# Feeds and APIs often escape a page's markup once more.
_ESCAPED_TAG = rf"(?i)&lt;(/?(?:{_ELEMENT})(?:\s*/?|\s+[\w:-]+\s*=[^<>]*?))&gt;"
# html.unescape also decodes the start of "&regulations", so it gets only complete references.
_CHARACTER_REFERENCE = re.compile(r"&(?:amp;)*#?\w+;|&(?:amp|nbsp|quot|lt|gt|#\d+)\b")


def remove_html_tags(texts: pa.Array) -> pa.Array:
    """Return `texts` without tags, comments, scripts and styles. Character references remain."""
    has_html = pc.match_substring_regex(texts, f"{_HTML_SIGNATURE}|{_ESCAPED_TAG}")
    if not has_html.true_count:
        return texts
    pages = pc.replace_substring_regex(texts.filter(has_html), _ESCAPED_TAG, r"<\1>")
    extracted = [_extract_text(page) for page in pages.to_pylist()]
    return pc.replace_with_mask(texts, has_html, pa.array(extracted, texts.type))


def decode_character_references(text: str) -> str:
    """Return `text` with references such as `&eacute;` decoded, also if they were escaped again."""
    return _CHARACTER_REFERENCE.sub(
        lambda match: html.unescape(re.sub("^&(amp;)+(?=.)", "&", match[0])).replace("\n", " "),
        text,
    )


def _extract_text(document: str) -> str:
    parser = _TextExtractor()
    parser.feed(document.replace("&", "&amp;"))  # so that the parser decodes no reference
    parser.close()
    return "".join(parser.parts)


class _TextExtractor(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._last_start_tag, self._content_start = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._last_start_tag, self._content_start = tag, len(self.parts)
        if tag not in INLINE_ELEMENTS:
            self.parts.append("\n\n")

    def handle_endtag(self, tag: str) -> None:
        # Only an end tag removes content, as plain text may mention "<script>".
        if tag in HIDDEN_ELEMENTS and tag == self._last_start_tag:
            del self.parts[self._content_start :]
        self._last_start_tag = ""
        if tag not in INLINE_ELEMENTS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
