"""Reading files and tables of texts into sparse word counts."""

from mtm.corpus.corpus import Corpus
from mtm.corpus.languages import ENGLISH_STOP_WORDS
from mtm.corpus.splits import Splits, split
from mtm.corpus.tokenizer import Tokenizer
from mtm.corpus.vocabulary import Vocabulary
from mtm.io.columns import MAX_ENVIRONMENTS

__all__ = [
    "ENGLISH_STOP_WORDS",
    "MAX_ENVIRONMENTS",
    "Corpus",
    "Splits",
    "Tokenizer",
    "Vocabulary",
    "split",
]
