"""Timing, memory and scoring helpers that the benchmarks share."""

import argparse
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mtm.corpus import Corpus, Splits
from mtm.evaluation.likelihood import tune_smoothing
from mtm.inference.mixture import score_completion, split_document_tokens
from mtm.models.protocols import get_capabilities

RUN_SCRIPT = str(Path(__file__).resolve().parents[1] / "run.py")


@dataclass(frozen=True)
class TimedFit:
    """A fitted topic model of any library.

    Attributes:
        topic_word: Returns topics x words for one of `environments`, or the global ones for None.
        environments: The environments for which the model has topics of their own.
        seconds: The duration of the fit.
    """

    topic_word: Callable[[Any], np.ndarray]
    environments: Sequence[Hashable]
    seconds: float


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the help text `description` and the option --tiny."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--tiny",
        action="store_true",
        help="check that the script works, on small planted data; the results are meaningless",
    )
    return parser


def time_call(function: Callable[..., object], *arguments: Any, **options: Any) -> float:
    """Return the seconds that `function(*arguments, **options)` takes."""
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def fit_estimator(
    model_class: Any, corpus: Corpus, n_topics: int, epochs: int | None, seed: int
) -> TimedFit:
    """Fit one of mtm's `model_class` on `corpus`, with `n_topics`, `epochs` and `seed`."""
    model = model_class(n_topics=n_topics, epochs=epochs, random_state=seed)
    seconds = time_call(model.fit, corpus)
    return TimedFit(model.topic_word, get_capabilities(model).environments, seconds)


def measure_perplexity(fit: TimedFit, splits: Splits) -> float:
    """Return the completion perplexity of `fit` over all test sets of `splits`.

    Each test set is scored with its own environment's topics, if the model has them.
    """
    log_likelihood = n_tokens = 0.0
    for name, test in splits.tests.items():
        topic_word = fit.topic_word(name if name in fit.environments else None)
        validation = splits.validation[splits.validation.frame.environment == name]
        observed, scored = split_document_tokens(test.counts)
        alpha = tune_smoothing(topic_word, validation.counts)
        log_likelihood += score_completion(topic_word, observed, scored, alpha).sum()
        n_tokens += scored.sum()
    return float(np.exp(-log_likelihood / n_tokens))


def read_memory_megabytes(field: str) -> float:
    """Return a `field` of /proc/self/status, such as VmRSS (current) or VmHWM (peak)."""
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def call_in_new_process[T](function: Callable[..., T], *arguments: object) -> T:
    """Return `function(*arguments)` from a new interpreter, which has its own peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_python(*arguments: str, cwd: Path | None = None) -> None:
    """Run Python with `arguments` in the directory `cwd`, and discard its standard output."""
    subprocess.run([sys.executable, *arguments], cwd=cwd, stdout=subprocess.DEVNULL, check=True)
