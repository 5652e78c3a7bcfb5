"""The splits and the vocabulary of Sobhani, Feder and Blei's notebook, for `protocol=original`."""

from collections.abc import Iterable, Mapping

import pandas as pd

from mtm.corpus import Corpus, Splits
from mtm.errors import InputError, check_integer

# The notebook keeps only alphabetic tokens, so it drops "hard-working" and "U.S." whole.
NON_ALPHABETIC_TOKEN = r"\w+(?:[-.]\w+)+|\w*\d\w*"
TEST_SHARE = 0.2


def build_original_splits(
    seen: Mapping[str, pd.DataFrame],
    mixed: pd.DataFrame | None = None,
    n_train: int | None = None,
    n_validation: int = 0,
    n_test: int | None = None,
    min_df: float = 0.0006,
    max_df: float = 0.4,
    extra_stop_words: Iterable[str] = (),
    seed: int = 42,
    note: str = "",
) -> Splits:
    """Split each environment at random, so that copies of a text can be in training and test.

    Sizes are document counts per environment.

    Args:
        seen: Tables with the columns `id` and `text`, by environment name. A column `is_test`
            marks the test documents, which are otherwise a random fifth.
        mixed: The test set "mixed", whose texts are among those of `seen`.
        n_train, n_test: Upper limits on the sizes. By default there are none.
        n_validation: The validation size, taken from the training documents. The authors have none.
        min_df, max_df: Limits on a word's document frequency, as in `Corpus.from_frame`.
        extra_stop_words: Words to drop in addition to the English stop words.
        seed: Seeds the random choices. The default is the notebook's.
        note: Text that is appended to the description under every results table.
    """
    check_integer("data.n_validation", n_validation, minimum=0)
    for name, limit in {"data.n_train": n_train, "data.n_test": n_test}.items():
        if limit is not None:
            check_integer(name, limit)
    train_parts, validation_parts, tests = [], [], {}
    for name, frame in seen.items():
        frame = frame.reset_index(drop=True).assign(environment=name)
        if "is_test" in frame:
            test = frame[frame.is_test]
        else:
            test = frame.sample(frac=TEST_SHARE, random_state=seed)
        rest = frame.drop(test.index).sample(frac=1, random_state=seed)
        if len(rest) <= n_validation:
            raise InputError(f"data.n_validation={n_validation} leaves no {name} to train on.")
        tests[name] = test[:n_test]
        validation_parts.append(rest[:n_validation])
        train_parts.append(rest[n_validation:][:n_train])
    if mixed is not None:
        environments = pd.concat(
            frame[["text"]].assign(environment=name) for name, frame in seen.items()
        )
        tests["mixed"] = mixed.merge(environments.drop_duplicates("text"))[:n_test]

    train = Corpus.from_frame(
        _keep_alphabetic_tokens(pd.concat(train_parts)),
        environment="environment",
        id="id",
        language="english",
        extra_stop_words=extra_stop_words,
        min_df=min_df,
        max_df=max_df,
    )
    validation = _keep_alphabetic_tokens(pd.concat(validation_parts))
    sizes = f"{len(train):,} documents, {len(train.vocabulary):,} words"
    return Splits(
        train,
        train.with_documents(validation) if n_validation else train[:0],
        {name: train.with_documents(_keep_alphabetic_tokens(test)) for name, test in tests.items()},
        f"The original protocol trains on the authors' split, with its copies ({sizes}). "
        f"{note}".strip(),
    )


def _keep_alphabetic_tokens(frame: pd.DataFrame) -> pd.DataFrame:
    texts = frame.text.str.replace(NON_ALPHABETIC_TOKEN, " ", regex=True)
    return frame[["id", "environment"]].assign(text=texts)
