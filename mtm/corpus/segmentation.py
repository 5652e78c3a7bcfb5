"""Splitting texts into normalized tokens.

Words follow Unicode's word boundaries (UAX #29) and its caseless matching, with three tailorings:
apostrophes, underscores and most full stops end a word; a run of Han, kana or Thai is one word;
and an abbreviation such as R&D is one word.
"""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from mtm.corpus.languages import ENGLISH_STOP_WORDS
from mtm.corpus.markup import decode_character_references, remove_html_tags
from mtm.corpus.token_stream import TokenStream

PUNCTUATION = frozenset(".,;:!?")  # these are tokens, so that no phrase spans them
# Symbols are removed before NFKC, which would turn ™ or ² into part of the preceding word.
_SEPARATOR = regex.compile(r"(?V1)[\s--\n]|[\p{So}\p{No}\p{Me}\p{Extended_Pictographic}\u200b]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_IGNORED_TEXT = (  # for RE2, whose time is linear in the length of the text
    r"https?://\S+|\bwww\.\S+|\bpic\.twitter\.com/\S+"  # links
    r"|[\pL\pM\pN_.+-]+@[\pL\pM\pN_.-]+|@[\pL\pM\pN_]+"  # e-mail addresses and handles
    r"|[a-z]+n['’]t\b"  # otherwise "won't" would count as "won"
)
# With `with_breaks`, whatever separates words by more than a space, hyphen or apostrophe becomes
# this token. A line that starts in lower case continues a wrapped sentence.
_BREAK = " ; "
_LINE_BREAK = r"\n\s*\n|\n\s*([^\p{Ll}\s])"
_PICTOGRAPH = regex.compile(r"(?V1)[\p{So}\p{Extended_Pictographic}]")
_BREAKING_MARK = (  # the code points are Unicode's hyphen and its punctuation within words
    r"[^\pL\pM\pN\s.,;:!?'’&_\x{2010}\x{B7}\x{55F}\x{5F4}\x{2027}-]|--|^[-&]+$"
)
_TOKEN = regex.compile(
    r"""(?xV1)
    \n | [.,;:!?]
    | \p{LC} (?: \. \p{LC} )+ (?! [\p{L}\p{N}] ) \.?
    | \p{LC}{1,2} & \p{LC}{1,2} (?! [\p{L}\p{N}] )
    | [\p{L}\p{N}] [\p{L}\p{N}\p{WB=Extend}]*+ (?: [\p{WB=MidLetter}--:] [\p{L}\p{WB=Extend}]++ )*+
    """
)
# In any other chunk, `_TOKEN` finds only the runs of letters and digits, and punctuation.
_NEEDS_RULES = r"[^[:ascii:]]|&|(^|[^a-z0-9])[a-z]\.[a-z]"
_NOT_ALPHANUMERIC = "[^a-z0-9]|^$"
_SPACE_TABLE = bytes(byte if chr(byte).isalnum() else ord(" ") for byte in range(256))


def split_texts(
    texts: pa.Array, is_turkish: bool, with_punctuation: bool, with_breaks: bool
) -> TokenStream:
    """Return the tokens of `texts`, without markup, links, e-mail addresses and @handles.

    Args:
        texts: Arrow strings, none of them null.
        is_turkish: Whether the lower case of I is the dotless i.
        with_punctuation: Whether the tokens must include `PUNCTUATION`, as phrases require.
            Otherwise some may be empty strings, which is faster.
        with_breaks: Whether line breaks, brackets, quotation marks, dashes, symbols and removed
            text also give a token of `PUNCTUATION`, as detected phrases require.
    """
    texts = remove_html_tags(texts)
    if with_breaks:
        texts = pc.replace_substring_regex(texts, _LINE_BREAK, rf"{_BREAK}\1")
    # Most whitespace-separated chunks are repeats, so only the distinct ones are segmented.
    stream = TokenStream.from_lists(pc.ascii_split_whitespace(texts))
    chunks = pc.replace_substring(stream.strings, "I", "ı") if is_turkish else stream.strings
    chunks = _normalize_chunks(chunks, with_breaks)
    chunks = pc.replace_substring_regex(chunks, _IGNORED_TEXT, _BREAK if with_breaks else " ")
    if with_breaks:
        chunks = pc.replace_substring_regex(chunks, _BREAKING_MARK, _BREAK)
    pattern = _NOT_ALPHANUMERIC if with_punctuation else _NEEDS_RULES
    needs_rules = pc.match_substring_regex(chunks, pattern).to_numpy(zero_copy_only=False)
    lists = pa.concat_arrays(
        [_split_ascii(chunks.filter(~needs_rules)), _segment_chunks(chunks.filter(needs_rules))]
    )
    chunk_order = np.argsort(np.argsort(needs_rules, kind="stable"), kind="stable")
    return stream.expand_tokens(TokenStream.from_lists(lists.take(chunk_order)))


def normalize_case(text: str) -> str:
    """Return `text` in NFKC form and lower case, without invisible characters."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("İ", "i").lower()


def _split_ascii(chunks: pa.Array) -> pa.Array:
    """Return each chunk's runs of letters and digits. An empty token may be at either end."""
    validity, offsets, data = chunks.buffers()
    buffers = [validity, offsets, pa.py_buffer(data.to_pybytes().translate(_SPACE_TABLE))]
    lists = pc.ascii_split_whitespace(pa.Array.from_buffers(chunks.type, len(chunks), buffers))
    return lists.cast(pa.large_list(chunks.type))


def _segment_chunks(chunks: pa.Array) -> pa.Array:
    """Return each chunk's list of tokens. The pattern runs once, on the chunks as lines."""
    tokens = pa.array(_TOKEN.findall("\n".join([*chunks.to_pylist(), ""])), chunks.type)
    is_line_end = pc.equal(tokens, "\n").to_numpy(zero_copy_only=False)
    offsets = np.append(0, np.flatnonzero(is_line_end) - np.arange(len(chunks)))
    return pa.LargeListArray.from_arrays(offsets, _normalize_acronyms(tokens.filter(~is_line_end)))


def _normalize_chunks(chunks: pa.Array, with_breaks: bool) -> pa.Array:
    """Decode references, replace symbols by spaces or breaks, and normalize the case."""
    # R on Windows writes é as <U+00E9>.
    chunks = pc.replace_substring_regex(chunks, r"<U\+([0-9A-F]{4,8})>", r"&#x\1;")
    needs_unicode = pc.or_(pc.invert(pc.string_is_ascii(chunks)), pc.match_substring(chunks, "&"))
    text = decode_character_references("\n".join([*chunks.filter(needs_unicode).to_pylist(), ""]))
    if with_breaks:
        text = _PICTOGRAPH.sub(_BREAK, text)
    lines = normalize_case(_SEPARATOR.sub(" ", text)).split("\n")[:-1]
    return pc.replace_with_mask(pc.ascii_lower(chunks), needs_unicode, pa.array(lines, chunks.type))


def _normalize_acronyms(tokens: pa.Array) -> pa.Array:
    """Write "u.k." as "uk". "u.s." keeps its full stops, which distinguish it from "us"."""
    is_acronym = pc.greater(pc.find_substring(tokens, "."), 0)
    spellings = []
    for acronym in tokens.filter(is_acronym).to_pylist():
        letters = acronym.replace(".", "")
        spellings.append(".".join(letters) + "." if letters in ENGLISH_STOP_WORDS else letters)
    return pc.replace_with_mask(tokens, is_acronym, pa.array(spellings, tokens.type))
