"""A table of texts together with its word counts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from mtm.corpus.authors import detect_author_column, encode_authors
from mtm.corpus.collocations import detect_collocations
from mtm.corpus.documents import get_documents, get_texts
from mtm.corpus.language_detection import detect_languages
from mtm.corpus.languages import check_word_spacing, get_stop_words, resolve_language
from mtm.corpus.python_input import add_columns, align_values, is_text_sequence, to_frame
from mtm.corpus.stemming import select_stemmer
from mtm.corpus.term_counts import TermCounts
from mtm.corpus.tokenizer import Document, Tokenizer
from mtm.corpus.vocabulary import Pruning, Vocabulary
from mtm.errors import InputError
from mtm.io.columns import Columns, find_column_index
from mtm.io.frames import list_literal_columns, normalize_frame
from mtm.io.non_document_rows import ExcludedRow, describe_excluded_rows
from mtm.io.readers import has_text_files
from mtm.io.tables import read_table


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents as sparse counts. Row i of `counts` is always row i of `frame`.

    No document is ever dropped: a text that is missing, or has no word of the vocabulary, is a
    row of zeros.

    Attributes:
        counts: Documents x words of `vocabulary`.
        frame: The table, with all of its columns.
        columns: The names of its text, environment, id, cluster and time columns.
        pruning: The limits that selected the vocabulary.
        term_counts: The counts before pruning.
        table_index: The index of the table as it was passed. That of `frame` has row numbers in it.
        excluded_rows: The table's rows that are not documents, such as totals. `from_file` omits
            them from `frame`, and `from_frame` empties them.
        detects_authors: False if the corpus was built with `cluster=False`.
    """

    counts: sparse.csr_array
    vocabulary: Vocabulary
    frame: pd.DataFrame
    columns: Columns
    pruning: Pruning
    term_counts: TermCounts
    table_index: pd.Index
    excluded_rows: tuple[ExcludedRow, ...] = ()
    detects_authors: bool = True

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        text: str = "text",
        environment: Any = None,
        id: Any = None,
        cluster: Any = None,
        *,
        time: Any = None,
        date_order: str | None = None,
        literal_columns: str | Iterable[str] = (),
        keep_all_rows: bool = False,
        language: str = "auto",
        stop_words: str | Iterable[str] | None = "auto",
        extra_stop_words: Iterable[str] = (),
        phrases: Iterable[str] = (),
        stem: bool | str = False,
        tokenizer: Callable[[str], Iterable[str]] | None = None,
        min_df: float = Pruning.min_df,
        max_df: float = Pruning.max_df,
        max_words: int | None = Pruning.max_words,
    ) -> Self:
        """Count the words of a table's texts.

        `environment`, `id`, `cluster` and `time` take a column's name, or one value per document.

        Args:
            frame: A pandas, polars or Arrow table with one row per document, or a Series, list or
                other iterable of texts.
            text: The column of texts, or of lists of tokens.
            environment: The column, or columns, of groups that may differ in wording.
            id: The column that identifies documents.
            cluster: The column that identifies dependent documents, such as the author. `split`
                keeps each cluster in one part. By default, analyses use an evident author column,
                and with False they use none.
            time: The column of dates, or of numbers such as years.
            date_order: `"dmy"`, `"mdy"` or `"ymd"`, for a `time` column whose order is ambiguous.
            literal_columns: Columns to take as they are written: `NA` and its like are not
                missing, a control's numbers are labels, and a time's numbers are not dates.
            keep_all_rows: Whether extra header rows, totals and footer notes count as documents.
            language: A name or ISO code, which selects the stop words, or "auto" to detect it.
            stop_words: A list of words, a language, or None. By default the language's, and
                none for lists of tokens.
            extra_stop_words: More words to drop.
            phrases: Sequences of words that count as one, such as `"bill of rights"`. "auto",
                alone or among them, detects collocations such as "supreme court".
            stem: Whether words with the same Snowball stem count as one, shown as the most
                frequent of them. A language's name selects another stemmer than the texts' own.
            tokenizer: A function from a text to its tokens.
            min_df, max_df: Keep words whose document frequency is within these limits: a
                number of documents (an integer) or a share of them (a float).
            max_words: Keep at most this many of those words, by descending document frequency.
        """
        detects_authors = cluster is not False
        table, names = add_columns(
            to_frame(frame, text), environment=environment, id=id, cluster=cluster, time=time
        )
        columns = Columns.from_names(text, **names)
        frame, excluded_rows = normalize_frame(
            table,
            columns,
            literal_columns=_to_string_tuple(literal_columns),
            date_order=date_order,
            keep_all_rows=keep_all_rows,
        )
        pruning = Pruning(min_df, max_df, max_words)
        pretokenized = columns.has_tokens(frame)
        if tokenizer is not None and not callable(tokenizer):
            raise InputError(f"tokenizer must be a function; got {tokenizer!r:.60}.")
        if tokenizer is not None and pretokenized:
            raise InputError(
                f"tokenizer requires a column of texts; {text!r} contains lists of tokens."
            )
        documents = get_documents(frame, columns)
        if not (tokenizer or pretokenized):
            check_word_spacing(documents)
        entries = _to_string_tuple(phrases)
        full_tokenizer = Tokenizer(
            frozenset(),
            tuple(entry for entry in entries if entry != "auto"),
            tokenizer,
            pretokenized,
            collocations=() if "auto" in entries else None,
        )
        full_tokenizer = _apply_language(full_tokenizer, documents, language, stop_words, stem)
        full_tokenizer = full_tokenizer.with_extra_stop_words(_to_string_tuple(extra_stop_words))
        if full_tokenizer.collocations is not None:
            authors = encode_authors(frame, columns, detects_authors)
            full_tokenizer = detect_collocations(documents, full_tokenizer, authors, min_df)
        term_counts = TermCounts.from_documents(documents, full_tokenizer)
        vocabulary, counts = Vocabulary.from_term_counts(term_counts, full_tokenizer, pruning)
        return cls(
            counts,
            vocabulary,
            frame,
            columns,
            pruning,
            term_counts,
            table.index,
            excluded_rows,
            detects_authors,
        )

    @classmethod
    def from_file(
        cls,
        path: str | PathLike[str],
        text: str = "text",
        environment: str | Sequence[str] | None = None,
        id: str | None = None,
        cluster: str | Literal[False] | None = None,
        *,
        time: str | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        missing: str | Iterable[str] = (),
        date_order: str | None = None,
        literal_columns: str | Iterable[str] = (),
        keep_all_rows: bool = False,
        **options: Any,
    ) -> Self:
        """Read delimited text, a workbook, Parquet, JSON, Stata, SPSS or an R data file.

        A table gives the same corpus in every format. It may be compressed, or split into the
        files of a directory or zip archive. A directory or archive of .txt files gives the
        columns `id`, `text` and `folder`.

        Args:
            path: The file or directory.
            text, environment, id, cluster, time: The names of columns. See `from_frame`.
            date_order, literal_columns, keep_all_rows, options: See `from_frame`.
            sheet: The name or index of a sheet, an R data frame, a JSON array, or a table in a
                directory or archive. By default the visible one that has the named columns.
            encoding: A text file's encoding, if the detected one is wrong.
            missing: More markers of missing values, such as `["refused", "-99"]`, in any column
                but the text and the id. List `NA` where it could be a code, as beside `EU`.
        """
        path = Path(path).expanduser()
        if id is None and has_text_files(path):
            id = "id"
        columns = Columns.from_names(text, environment, id, cluster, time)
        frame, excluded_rows = read_table(
            path,
            columns,
            sheet=sheet,
            encoding=encoding,
            missing=_to_string_tuple(missing),
            literal_columns=_to_string_tuple(literal_columns),
            date_order=date_order,
            keep_all_rows=keep_all_rows,
        )
        columns.check_environments(frame)
        corpus = cls.from_frame(  # read_table has interpreted the rows and cells
            frame, **asdict(columns), literal_columns=columns.names, keep_all_rows=True, **options
        )
        return replace(corpus, excluded_rows=excluded_rows, detects_authors=cluster is not False)

    @classmethod
    def from_counts(cls, counts: sparse.csr_array, words: Sequence[str], environment: Any) -> Self:
        """Build a corpus from a count matrix. A document's text is its tokens in column order.

        Args:
            counts: Documents x words, as integers.
            words: The word of each column.
            environment: One label per document, one label for all, or None.
        """
        tokens = np.repeat(np.array(words, dtype=object)[counts.indices], counts.data)
        texts = map(" ".join, np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1]))
        frame = pd.DataFrame({"text": list(texts), "environment": environment})
        vocabulary = Vocabulary(tuple(words), Tokenizer(frozenset()))
        order = np.argsort(words)
        term_counts = TermCounts(
            counts[:, order].sorted_indices(), np.array(words, dtype=object)[order]
        )
        columns = Columns("text", ("environment",))
        return cls(counts, vocabulary, frame, columns, Pruning(), term_counts, frame.index)

    @classmethod
    def from_vocabulary(cls, texts: Any, vocabulary: Vocabulary) -> Self:
        """Count a sequence of `texts` with the words and tokenizer of `vocabulary`."""
        columns = Columns("text")
        table = to_frame(texts, columns.text)
        frame, _ = normalize_frame(table, columns, keep_all_rows=True)
        term_counts = _count_terms(frame, columns, vocabulary.tokenizer)
        counts = vocabulary.select_counts(term_counts)
        return cls(counts, vocabulary, frame, columns, Pruning(), term_counts, table.index)

    def align(self, values: Any, name: str = "values") -> Any:
        """Put the rows of a Series or DataFrame in the documents' order, by the table's index.

        `values` of another type are returned unchanged. Error messages call them `name`.
        """
        ids = None if self.columns.id is None else self.ids
        return align_values(values, self.frame, self.table_index, name, ids)

    def column(self, name: str) -> pd.Series:
        """Return the table's column `name`. Without an exact match, ignore case and spaces."""
        return self.frame.iloc[:, find_column_index(name, list(self.frame.columns))]

    def detect_author_column(self, groups: pd.DataFrame) -> str | None:
        """Return the name of an evident author column whose labels nest within `groups`.

        The result is None if there is none, or if the corpus has a `cluster` or `cluster=False`.
        """
        if not self.detects_authors:
            return None
        return detect_author_column(self.frame, self.columns, groups)

    @property
    def texts(self) -> list[str]:
        """Each document's text, with any tokens joined by spaces."""
        return get_texts(self.frame, self.columns)

    @property
    def ids(self) -> np.ndarray:
        """The id column, or the row indices if there is none."""
        name = self.columns.id
        return np.asarray(self.frame.index if name is None else self.frame[name])

    @property
    def environment(self) -> pd.DataFrame:
        """The environment columns."""
        return self.frame[list(self.columns.environment)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    def with_vocabulary(self, vocabulary: Vocabulary) -> Self:
        """Return the same documents, counted with the words and tokenizer of `vocabulary`."""
        if vocabulary == self.vocabulary:
            return self
        if vocabulary.tokenizer != self.vocabulary.tokenizer:
            return self._count_documents(self.frame, vocabulary)
        return replace(
            self, counts=vocabulary.select_counts(self.term_counts), vocabulary=vocabulary
        )

    def with_documents(self, frame: Any) -> Self:
        """Count `frame`, texts or a table with the same columns, with this corpus's vocabulary."""
        if is_text_sequence(frame):
            return self.from_vocabulary(frame, self.vocabulary)
        table = to_frame(frame, self.columns.text)
        literal_columns = list_literal_columns(self.frame, self.columns)
        frame, excluded_rows = normalize_frame(table, self.columns, literal_columns=literal_columns)
        corpus = self._count_documents(frame, self.vocabulary)
        return replace(corpus, table_index=table.index, excluded_rows=excluded_rows)

    def with_own_vocabulary(self) -> Self:
        """Return the same documents, with a vocabulary and collocations from them only."""
        tokenizer, term_counts = self.vocabulary.tokenizer, self.term_counts
        if tokenizer.collocations is not None:
            documents = get_documents(self.frame, self.columns)
            authors = encode_authors(self.frame, self.columns, self.detects_authors)
            tokenizer = detect_collocations(documents, tokenizer, authors, self.pruning.min_df)
            term_counts = TermCounts.from_documents(documents, tokenizer)
        vocabulary, counts = Vocabulary.from_term_counts(term_counts, tokenizer, self.pruning)
        return replace(self, counts=counts, vocabulary=vocabulary, term_counts=term_counts)

    def _count_documents(self, frame: pd.DataFrame, vocabulary: Vocabulary) -> Self:
        term_counts = _count_terms(frame, self.columns, vocabulary.tokenizer)
        counts = vocabulary.select_counts(term_counts)
        return replace(
            self, counts=counts, vocabulary=vocabulary, frame=frame, term_counts=term_counts
        )

    def __getitem__(self, rows: Any) -> Self:
        """Select documents by `rows`: an index, a slice, a list of indices or a boolean mask."""
        indices = np.atleast_1d(np.arange(len(self))[rows])
        return replace(
            self,
            counts=self.counts[indices],
            frame=self.frame.iloc[indices],
            term_counts=self.term_counts[indices],
        )

    def __len__(self) -> int:
        return self.counts.shape[0]

    def __repr__(self) -> str:
        size = f"Corpus({len(self):,} documents, {len(self.vocabulary):,} words)"
        return f"{size} {describe_excluded_rows(self.excluded_rows)}".strip()


def _apply_language(
    tokenizer: Tokenizer,
    documents: Sequence[Document],
    language: str,
    stop_words: str | Iterable[str] | None,
    stem: bool | str,
) -> Tokenizer:
    """Set the languages and stemmer of `tokenizer`, and add their stop words or the given ones."""
    is_default = isinstance(stop_words, str) and stop_words == "auto"
    if isinstance(stop_words, str) and not is_default:
        language = stop_words
    if language != "auto":
        tokenizer = replace(tokenizer, languages=(resolve_language(language),))
    elif stem is True or not tokenizer.pretokenized:
        languages = detect_languages(documents, tokenizer, is_required=is_default or stem is True)
        tokenizer = replace(tokenizer, languages=languages)
    tokenizer = replace(tokenizer, stemmer=select_stemmer(stem, tokenizer.languages))
    if stop_words is None or (is_default and tokenizer.pretokenized):
        return tokenizer
    if isinstance(stop_words, str):
        lists = map(get_stop_words, tokenizer.languages)
        return replace(tokenizer, stop_words=frozenset().union(*lists))
    return tokenizer.with_extra_stop_words(map(str, stop_words))


def _count_terms(frame: pd.DataFrame, columns: Columns, tokenizer: Tokenizer) -> TermCounts:
    documents = get_documents(frame, columns)
    has_texts = any(document and isinstance(document, str) for document in documents)
    if tokenizer.pretokenized and has_texts:
        raise InputError(
            "The vocabulary was made from lists of tokens, but these documents are texts. "
            "Pass lists of tokens from the same tokenizer."
        )
    return TermCounts.from_documents(documents, tokenizer)


def _to_string_tuple(words: Iterable[str] | None) -> tuple[str, ...]:
    """Convert to a tuple of strings. A single string becomes one element."""
    if words is None:
        return ()
    return (words,) if isinstance(words, str) else tuple(map(str, words))
