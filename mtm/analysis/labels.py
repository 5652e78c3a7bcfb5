"""Descriptions of topics: their top words, their names and their typical documents."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from mtm.analysis.context import AnalysisContext
from mtm.analysis.hidden_topics import drop_hidden_topics
from mtm.errors import InputError, check_integer

EXCLUSIVITY_PRIOR_TOKENS = 10  # without smoothing, every rare word would appear exclusive
MIN_KEYWORD_DEVIATION = 1e-5


def compute_frex(
    topic_word: np.ndarray, word_counts: np.ndarray | None = None, weight: float = 0.5
) -> np.ndarray:
    """Compute FREX (Bischof and Airoldi 2012) for each topic and word.

    FREX = 1 / (weight / e + (1 - weight) / f), where e and f are the word's quantiles within the
    topic by exclusivity, p(word | topic) / Σ_k p(word | k), and by probability.

    Args:
        topic_word: Topics x words: probabilities.
        word_counts: Each word's token count. If given, the exclusivity of a rare word is shrunk
            towards 1 / the number of topics.
        weight: The weight of exclusivity, from 0 to 1.
    """
    exclusivity = topic_word / topic_word.sum(axis=0)
    if word_counts is not None:
        prior_per_topic = EXCLUSIVITY_PRIOR_TOKENS / len(topic_word)
        smoothed_counts = word_counts * exclusivity + prior_per_topic
        exclusivity = smoothed_counts / (word_counts + EXCLUSIVITY_PRIOR_TOKENS)
    quantiles = rankdata([exclusivity, topic_word], axis=2) / topic_word.shape[1]
    return 1 / (weight / quantiles[0] + (1 - weight) / quantiles[1])


def compute_exclusivity(topic_word: np.ndarray, n_words: int = 10) -> np.ndarray:
    """Sum FREX at weight 0.7 over the top `n_words` of each row of `topic_word`, as stm does."""
    top_columns = find_top_columns(topic_word, n_words)
    return np.take_along_axis(compute_frex(topic_word, weight=0.7), top_columns, axis=1).sum(axis=1)


def find_top_columns(scores: np.ndarray, n_words: int) -> np.ndarray:
    """Return the indices of the `n_words` largest `scores` of each row, in descending order."""
    return np.argsort(-scores, axis=-1, kind="stable")[..., :n_words]


def rank_words(topic_word: np.ndarray, words: np.ndarray, n_words: int) -> pd.DataFrame:
    """List the top `n_words` of each row of `topic_word`, whose columns are named by `words`.

    Returns:
        topic, rank (from 1), word and probability.
    """
    check_integer("n_words", n_words)
    top_columns = find_top_columns(topic_word, n_words)
    topic, rank = np.indices(top_columns.shape).reshape(2, -1)
    column = top_columns.ravel()
    return pd.DataFrame(
        {
            "topic": topic,
            "rank": rank + 1,
            "word": words[column],
            "probability": topic_word[topic, column],
        }
    )


def rank_keywords(
    eta: np.ndarray, words: np.ndarray, n_words: int, **key_columns: np.ndarray
) -> pd.DataFrame:
    """List each row's words by their deviation: log(exp(eta) / the other rows' mean exp(eta)).

    Args:
        eta: Rows (such as classes or regions) x words: log deviations from a background.
        words: The vocabulary.
        n_words: The maximum number of words per row. Only positive deviations are listed.
        key_columns: The columns that identify a row in the result, with one value per row.
    """
    factors = np.exp(eta, dtype=float)
    other_means = (1 - np.eye(len(eta))) @ factors / (len(eta) - 1) if len(eta) > 1 else 1
    ranked = rank_words(np.log(factors / other_means), words, n_words)
    row = ranked.pop("topic").to_numpy()
    table = pd.DataFrame({name: values[row] for name, values in key_columns.items()})
    table = table.join(ranked.rename(columns={"probability": "deviation"}))
    return table[table.deviation > MIN_KEYWORD_DEVIATION].reset_index(drop=True)


def build_label_table(
    topic_word: np.ndarray, words: np.ndarray, word_counts: np.ndarray, n_words: int
) -> pd.DataFrame:
    """Build the columns topic, `probable` and `frex`; the last two are comma-separated words.

    Args:
        topic_word: Topics x words: probabilities.
        words: The vocabulary.
        word_counts: Each word's token count.
        n_words: The number of words per topic in each column.
    """
    scores_by_column = {"probable": topic_word, "frex": compute_frex(topic_word, word_counts)}
    columns = {
        name: [", ".join(map(str, row)) for row in words[find_top_columns(scores, n_words)]]
        for name, scores in scores_by_column.items()
    }
    return pd.DataFrame(columns).rename_axis("topic").reset_index()


def fill_topic_names(names: Sequence[str] | str, frex_words: pd.Series) -> pd.Series:
    """Replace each "" in `names` with the first three of the topic's `frex_words`.

    `names` has one name per topic, or is "" if no topic has one.
    """
    given = pd.Series(names, frex_words.index)
    return given.where(given != "", frex_words.str.split(", ").str[:3].str.join(", "))


def update_topic_names(
    current_names: list[str], names: Mapping[int, str] | Sequence[str]
) -> list[str]:
    """Return `current_names` ("" for an unnamed topic) updated with `names`.

    `names` maps topic indices to names, or lists names in order from topic 0.
    """
    if not pd.api.types.is_list_like(names):
        raise InputError(
            f"names must be a list, or a mapping from topic indices to names; got {names!r}."
        )
    updated = list(current_names)
    items = names.items() if isinstance(names, Mapping | pd.Series) else enumerate(names)
    for topic, name in items:
        check_integer("A topic index in names", topic, minimum=0, maximum=len(updated) - 1)
        updated[topic] = str(name)
    if duplicates := [name for name in updated if name and updated.count(name) > 1]:
        raise InputError(f"Two topics cannot both be named {duplicates[0]!r}.")
    return updated


def find_typical_documents(context: AnalysisContext, n_documents: int) -> pd.DataFrame:
    """Find the `n_documents` of `context` with the largest proportion, by topic and environment.

    Of the documents that have the same environment and counts, only the first is considered.

    Returns:
        topic, environment, proportion, the `row` in the input, and a corpus's id and text.
    """
    counts, rows = context.documents.counts, np.flatnonzero(context.has_words)
    table = pd.DataFrame({"environment": _join_labels(context.environment), "row": rows})
    count_hashes = counts @ np.random.default_rng(0).integers(2**30, size=counts.shape[1])
    distinct = table[~table[["environment"]].assign(count_hash=count_hashes).duplicated()]
    selections = [
        _select_top_documents(documents, context.doc_topic[documents.index].T, n_documents)
        for _, documents in distinct.groupby("environment", dropna=False, observed=True)
    ]
    table = pd.concat(selections).sort_values("topic", kind="stable", ignore_index=True)
    table = table[["topic", "environment", "proportion", "row"]]
    table = drop_hidden_topics(table, context.hidden_topics)
    if context.corpus is None:
        return table
    selected = context.corpus[table.row.to_numpy()]
    return table.assign(id=selected.ids, text=selected.texts)


def _select_top_documents(
    documents: pd.DataFrame, proportions: np.ndarray, n_documents: int
) -> pd.DataFrame:
    """Select each topic's top rows of `documents`, by `proportions` (topics x documents)."""
    n_selected = min(n_documents, len(documents))
    index = np.argpartition(-proportions, n_selected - 1, axis=1)[:, :n_selected].ravel()
    topic = np.repeat(np.arange(len(proportions)), n_selected)
    selected = documents.iloc[index].assign(topic=topic, proportion=proportions[topic, index])
    return selected.sort_values("proportion", ascending=False, kind="stable")


def _join_labels(environment: pd.DataFrame) -> pd.Series:
    """Return one label per document: the comma-separated labels of all the columns."""
    columns = [labels for _, labels in environment.items()]
    if not columns:
        return pd.Series(None, environment.index, "str")
    if len(columns) == 1:
        return columns[0]
    first, *others = (labels.astype(str) for labels in columns)
    return first.str.cat(others, ", ", na_rep="")
