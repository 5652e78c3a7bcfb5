"""Drawing word and document intrusion tasks (Chang et al. 2009). docs/validation.md has the rules.

Tasks are a table with one row per option, whose columns `tabulate_tasks` describes.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd

from mtm.analysis.labels import find_top_columns

WORDS_PER_TASK = 5  # besides the intruder
INTRUDER_RANK_LIMIT = 10  # a word intruder is among this many top words of another topic
WORDS_PER_TOPIC_OPTION = 8
MAX_TOPICS_PER_TASK = 3  # besides the intruder
MIN_SHOWN_PROPORTION = 0.1  # of a document's topics after its main one
MAX_INTRUDER_RATIO = 0.2  # of the intruder's probability to that of the least probable other option
OPTION_LETTERS = ascii_uppercase[: WORDS_PER_TASK + 1]
SET_ID_LENGTH = 8
TASK_COLUMNS = (
    *("task", "kind", "topic", "option", "text", "is_intruder"),
    *("option_topic", "probability", "id", "document"),
)


@dataclass(frozen=True)
class Task:
    """One question about `topic`. Each sequence has an element per option, the intruder's last.

    Attributes:
        kind: "word" or "document".
        option_topics: The topic that each option comes from.
        probabilities: Each word's in `topic`, or each topic's in the document.
        id, document: The id and the text of the document, if the task has one.
    """

    kind: str
    topic: int
    texts: Sequence[str]
    option_topics: Sequence[int]
    probabilities: np.ndarray
    id: str = ""
    document: str = ""


def draw_word_tasks(
    topic_word: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    task_count: int,
    rng: np.random.Generator,
) -> Iterator[Task]:
    """Yield up to `task_count` tasks for each of `topics`, from successive groups of its top words.

    Groups share no word, as a coder would otherwise find the intruder by comparing two tasks.

    Args:
        topic_word: Topics x words: probabilities.
        words: The word of each column, as it is shown.
        topics: The indices of the topics to test, and to take intruders from.
        task_count: The number of tasks per topic.
        rng: Selects the intruders.
    """
    group_count = min(task_count, len(words) // WORDS_PER_TASK)
    ranked = find_top_columns(topic_word, max(group_count * WORDS_PER_TASK, INTRUDER_RANK_LIMIT))
    is_probable = topic_word > 1 / len(words)
    for topic in topics:
        others = topics[topics != topic]
        sources = np.repeat(others, min(INTRUDER_RANK_LIMIT, len(words)))
        candidates = ranked[others, :INTRUDER_RANK_LIMIT].ravel()
        shown = ranked[topic, : group_count * WORDS_PER_TASK]
        is_available = is_probable[sources, candidates] & ~np.isin(candidates, shown)
        for members in shown.reshape(-1, WORDS_PER_TASK):
            reference = np.minimum(topic_word[topic, members[-1]], topic_word[sources, candidates])
            is_improbable = topic_word[topic, candidates] <= MAX_INTRUDER_RATIO * reference
            eligible = np.flatnonzero(is_available & is_improbable)
            if not (is_probable[topic, members].all() and len(eligible)):
                break
            index = _draw_from_lower_half(eligible, topic_word[topic, candidates], rng)
            is_available &= candidates != candidates[index]
            columns = [*members, candidates[index]]
            option_topics = [*[topic] * WORDS_PER_TASK, sources[index]]
            yield Task("word", topic, [*words[columns]], option_topics, topic_word[topic, columns])


def draw_document_tasks(
    doc_topic: np.ndarray,
    documents: pd.DataFrame,
    descriptions: Sequence[str],
    topics: np.ndarray,
    task_count: int,
    rng: np.random.Generator,
) -> Iterator[Task]:
    """Yield up to `task_count` tasks for each of `topics`, on documents whose main topic it is.

    A short document has fewer than three topics. Any further one would be as foreign to it as the
    intruder, so it is not an option.

    Args:
        doc_topic: Documents x topics: proportions. The documents are in random order.
        documents: Their `id` and `text`.
        descriptions: What is shown of each topic.
        topics: The indices of the topics that may be options.
        task_count: The number of tasks per topic.
        rng: Selects the intruders.
    """
    main_topic = doc_topic.argmax(axis=1)
    for topic in topics:
        remaining_count = task_count
        for row in np.flatnonzero(main_topic == topic):
            if not remaining_count:
                break
            proportions = doc_topic[row]
            top = topics[find_top_columns(proportions[topics], MAX_TOPICS_PER_TASK)]
            members = top[(top == topic) | (proportions[top] >= MIN_SHOWN_PROPORTION)]
            eligible = topics[proportions[topics] <= MAX_INTRUDER_RATIO * proportions[members[-1]]]
            if len(eligible):
                options = [*members, _draw_from_lower_half(eligible, proportions, rng)]
                texts = [descriptions[option] for option in options]
                yield Task(
                    "document", topic, texts, options, proportions[options], *documents.iloc[row]
                )
                remaining_count -= 1


def tabulate_tasks(tasks: Sequence[Task], rng: np.random.Generator) -> pd.DataFrame:
    """Return a row for each option of `tasks`, with the tasks and their options shuffled by `rng`.

    Returns:
        `task`, an id that ends with a hash of the whole set; the task's `kind` and `topic`; the
        `option`'s letter, `text`, `is_intruder`, `option_topic` and `probability`; and the
        document's `id` and its text, `document`. Word tasks come first.
    """
    shuffled = [tasks[index] for index in rng.permutation(len(tasks))]
    rows = []
    for number, task in enumerate(sorted(shuffled, key=lambda task: task.kind != "word"), 1):
        for letter, index in zip(OPTION_LETTERS, rng.permutation(len(task.texts)), strict=False):
            option = letter, task.texts[index], index == len(task.texts) - 1
            source = task.option_topics[index], task.probabilities[index], task.id, task.document
            rows.append((f"T{number:03}", task.kind, task.topic, *option, *source))
    table = pd.DataFrame(rows, columns=TASK_COLUMNS).astype({"task": "str", "probability": float})
    content = table.drop(columns="probability").to_json().encode()
    set_id = hashlib.sha256(content).hexdigest()[:SET_ID_LENGTH]
    return table.assign(task=table.task + f"-{set_id}")


def get_set_id(task_id: str) -> str:
    """Return the hash that `task_id` shares with the other tasks of its set."""
    return task_id[-SET_ID_LENGTH:]


def _draw_from_lower_half(
    indices: np.ndarray, probabilities: np.ndarray, rng: np.random.Generator
) -> int:
    """Draw one of the `indices` whose element of `probabilities` is at most their median."""
    values = probabilities[indices]
    return int(rng.choice(indices[values <= np.median(values)]))
