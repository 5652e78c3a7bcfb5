"""Training, validation and test splits of corpora with several environments."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from mtm.corpus import ENGLISH_STOP_WORDS, Corpus, Splits, Tokenizer
from mtm.corpus.splits import group_duplicates
from mtm.errors import InputError, check_integer

AUTHOR_COLUMNS = ("author", "senator", "speaker", "president", "outlet")


def by_environment(
    seen: Mapping[str, pd.DataFrame],
    unseen: Mapping[str, pd.DataFrame] | None = None,
    n_train: int | None = None,
    n_validation: int = 400,
    n_test: float = 800,
    n_unseen: int = 3000,
    min_df: float = 0.006,
    max_df: float = 0.5,
    extra_stop_words: Iterable[str] = (),
    seed: int = 0,
    fold: int | None = None,
    mixed: bool = False,
    n_spare: int = 0,
    note: str = "",
) -> Splits:
    """Train on equal samples of the `seen` environments; test on those and on the `unseen`.

    Sizes are document counts per environment. Documents with the same words are deduplicated.

    Args:
        seen, unseen: Tables with the columns `id` and `text`, by environment name. The first
            of `AUTHOR_COLUMNS` that a table has is its cluster. Rows where a column `is_test` is
            true are held out before any others.
        n_train: The training size. By default, the rest of the smallest seen environment.
        n_validation: The validation size.
        n_test: The test size of a seen environment, or a share of the smallest one.
        n_unseen: The test size of an unseen environment.
        min_df, max_df: Limits on a word's document frequency, as in `Corpus.from_frame`.
        extra_stop_words: Words to drop in addition to the English stop words.
        seed: Seeds the shuffle of the documents.
        fold: The index of an environment in `seen` to move to `unseen`.
        mixed: Adds the test set "mixed", with equally many test documents per seen environment.
        n_spare: Adds the test set "spare", with up to this many unused documents.
        note: Text that is appended to the description under every results table.
    """
    seen, unseen = dict(seen), dict(unseen or {})
    if fold is not None:
        check_integer("data.fold", fold, minimum=0, maximum=len(seen) - 1)
        name = list(seen)[fold]
        unseen[name] = seen.pop(name)
    stop_words = ENGLISH_STOP_WORDS.union(extra_stop_words)
    documents = _shuffle_and_deduplicate(
        {**seen, **unseen}, Tokenizer().with_extra_stop_words(stop_words), seed
    )
    min_document_count = min(len(documents[name]) for name in seen)
    if isinstance(n_test, float) and 0 < n_test < 1:
        n_test = round(n_test * min_document_count)
    for part, size in {"validation": n_validation, "test": n_test, "unseen": n_unseen}.items():
        check_integer(f"data.n_{part}", size)
    n_test = int(n_test)
    n_held_out = n_test + n_validation
    if n_train is None:
        n_train = max(1, min_document_count - n_held_out)
    check_integer("data.n_train", n_train)
    check_integer("data.n_spare", n_spare, minimum=0)
    required_counts = dict.fromkeys(seen, n_held_out + n_train) | dict.fromkeys(unseen, n_unseen)
    for name, size in required_counts.items():
        if len(documents[name]) < size:
            raise InputError(
                f"The settings need {size:,} distinct documents of {name}, and there are "
                f"{len(documents[name]):,}. Lower data.n_train, n_validation, n_test or n_unseen."
            )

    def select_documents(names: Iterable[str], start: int, size: int) -> pd.DataFrame:
        return pd.concat(documents[name].iloc[start : start + size] for name in names)

    # Held-out documents come first, so that they are the same for every training size.
    train = Corpus.from_frame(
        select_documents(seen, n_held_out, n_train),
        environment="environment",
        id="id",
        cluster="cluster",
        stop_words=stop_words,
        min_df=min_df,
        max_df=max_df,
    )
    if not train.vocabulary:
        raise InputError(
            f"No word has a document frequency between data.min_df={min_df} and "
            f"data.max_df={max_df}."
        )
    tests = {name: select_documents([name], 0, n_test) for name in seen}
    tests |= {name: select_documents([name], 0, n_unseen) for name in unseen}
    if mixed:
        tests["mixed"] = select_documents(seen, 0, max(1, n_test // len(seen)))
    if n_spare:
        tests["spare"] = select_documents(seen, n_held_out + n_train, n_spare)
    sizes = f"{n_train:,} documents each, {len(train.vocabulary):,} words"
    unseen_clause = f"; {_join_names(unseen)} unseen" if unseen else ""
    return Splits(
        train,
        validation=train.with_documents(select_documents(seen, n_test, n_validation)),
        tests={name: train.with_documents(frame) for name, frame in tests.items()},
        description=f"Trained on {_join_names(seen)} ({sizes}){unseen_clause}. {note}".strip(),
    )


def _shuffle_and_deduplicate(
    environments: Mapping[str, pd.DataFrame], tokenizer: Tokenizer, seed: int
) -> dict[str, pd.DataFrame]:
    """Shuffle all documents, and keep the first of those with the same words in any environment."""
    for name, frame in environments.items():
        if not {"id", "text"} <= set(frame):
            raise InputError(
                f"The table of environment {name!r} must have the columns id and text; "
                f"got {list(frame)}."
            )
    documents = pd.concat(
        frame[["text"]].assign(
            id=frame["id"].astype("str"),  # tables may differ in their type of id
            environment=name,
            cluster=_get_authors(frame),
            is_test=frame.get("is_test", False),
        )
        for name, frame in environments.items()
    ).sample(frac=1, random_state=seed, ignore_index=True)
    documents = documents.sort_values("is_test", ascending=False, kind="stable", ignore_index=True)
    texts = documents.text.astype("string").fillna("").tolist()
    documents = documents[~pd.Series(group_duplicates(texts, tokenizer)).duplicated()]
    return {name: documents[documents.environment == name] for name in environments}


def _get_authors(frame: pd.DataFrame) -> np.ndarray:
    """Return each document's author, or its id where the author is unknown."""
    column = next((name for name in AUTHOR_COLUMNS if name in frame), "id")
    return np.where(frame[column].isna(), frame.id.astype(str), frame[column].astype(str))


def _join_names(names: Iterable[str]) -> str:
    *others, last = map(str, names)
    return f"{', '.join(others)} and {last}" if others else last
