"""The tasks for a fitted model and a corpus: what is shown of its words and documents."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import regex

from mtm.analysis.hidden_topics import get_hidden_topics
from mtm.analysis.labels import find_top_columns
from mtm.corpus import Corpus
from mtm.corpus.documents import get_documents
from mtm.corpus.tokenizer import Document, to_text
from mtm.inference.documents import find_nonempty_rows
from mtm.intrusion.tasks import (
    WORDS_PER_TOPIC_OPTION,
    draw_document_tasks,
    draw_word_tasks,
    tabulate_tasks,
)
from mtm.models.topic_estimator import TopicEstimator

WORD_TASK_COUNT, DOCUMENT_TASK_COUNT = 2, 3  # per topic. Two word tasks cover its ten top words.
SAMPLE_SIZE_PER_TASK, MAX_SAMPLE_SIZE = 50, 20_000  # the documents from which tasks are drawn
MAX_EXCERPT_CHARACTERS, MAX_EXCERPT_TOKENS = 1500, 200
_UNPRINTABLE = regex.compile(r"[\s\p{Cc}\p{Cs}\ufffe\uffff]+")  # XML cannot hold most of these


def supports_tasks(model: Any) -> bool:
    """Return True if `model` is a fitted topic model that has words and can read texts."""
    return isinstance(model, TopicEstimator) and getattr(model, "vocabulary_", None) is not None


def draw_tasks(
    model: Any,
    corpus: Corpus,
    n_word_tasks: int = WORD_TASK_COUNT,
    n_document_tasks: int = DOCUMENT_TASK_COUNT,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the table of `tabulate_tasks`. `write_intrusion_tasks` documents the parameters."""
    rng, topic_word = np.random.default_rng(seed), model.topic_word()
    topics = np.setdiff1d(np.arange(len(topic_word)), get_hidden_topics(model))
    words = np.array([_clean_text(word.replace("_", " ")) for word in model.words_], dtype=object)
    tasks = [*draw_word_tasks(topic_word, words, topics, n_word_tasks, rng)]
    sample_size = min(SAMPLE_SIZE_PER_TASK * n_document_tasks * len(topic_word), MAX_SAMPLE_SIZE)
    nonempty_rows = np.flatnonzero(find_nonempty_rows(corpus.term_counts.counts))
    if len(rows := rng.permutation(nonempty_rows)[:sample_size]):
        doc_topic, documents = _label_excerpts(model, corpus[rows])
        top_words = words[find_top_columns(topic_word, WORDS_PER_TOPIC_OPTION)]
        tasks += draw_document_tasks(
            doc_topic, documents, list(map(", ".join, top_words)), topics, n_document_tasks, rng
        )
    return tabulate_tasks(tasks, rng)


def _label_excerpts(model: Any, corpus: Corpus) -> tuple[np.ndarray, pd.DataFrame]:
    """Return the proportions, and the id and text, of the distinct readable excerpts of `corpus`.

    A coder sees only the start of a long document, so the proportions are those of that part.
    """
    excerpts = list(map(_cut_excerpt, get_documents(corpus.frame, corpus.columns)))
    environment = corpus.environment.reset_index(drop=True) if corpus.columns.environment else None
    labels = model.label_documents(Corpus.from_vocabulary(excerpts, model.vocabulary_), environment)
    texts = [_clean_text(to_text(excerpt)) for excerpt in excerpts]
    documents = pd.DataFrame({"id": list(map(str, corpus.ids)), "text": texts})
    is_used = labels.reason.isna() & ~documents.text.duplicated()
    return labels.filter(regex=r"^topic_\d+$")[is_used].to_numpy(float), documents[is_used]


def _cut_excerpt(document: Document) -> str | Sequence[str]:
    if not isinstance(document, str):
        return document[:MAX_EXCERPT_TOKENS]
    if len(document) <= MAX_EXCERPT_CHARACTERS:
        return document
    return regex.sub(r"\s\S{0,40}$", "", document[:MAX_EXCERPT_CHARACTERS]) + " …"


def _clean_text(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()
