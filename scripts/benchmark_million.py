"""A million short documents: FastMTM's fit and the whole command, against tomotopy's fit.

The corpus is planted, with 20,000 words, 50 topics, 10 environments and 20 tokens per document.
Each step runs in its own process. Needs the extra `benchmark`, and Linux.
"""

import operator
import resource
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from corpora import convert_to_table
from measurement import (
    RUN_SCRIPT,
    call_in_new_process,
    create_parser,
    fit_estimator,
    measure_perplexity,
    read_memory_megabytes,
    run_python,
    time_call,
)
from peers import fit_tomotopy

import mtm
from mtm.corpus import Corpus, Splits
from mtm.data_prep.planted import plant_corpus

TRAIN_FILE, HELD_OUT_FILE = "texts.csv", "held_out.csv"
TOMOTOPY_EPOCHS = 200


@dataclass(frozen=True)
class Sizes:
    n_documents: int = 1_000_000
    n_words: int = 20_000
    n_topics: int = 50
    n_environments: int = 10
    n_held_out: int = 5000  # validation documents, and as many test documents


TINY_SIZES = Sizes(n_documents=200, n_words=100, n_topics=3, n_environments=2, n_held_out=50)


def write_corpus(directory: Path, sizes: Sizes) -> None:
    """Write the training and held-out documents of a corpus of `sizes` into `directory`."""
    planted = plant_corpus(
        sizes.n_documents + 2 * sizes.n_held_out,
        length=20,
        n_words=sizes.n_words,
        n_topics=sizes.n_topics,
        n_environments=sizes.n_environments,
        concentration=0.05,
        seed=1,
    )
    table = convert_to_table(planted)
    table[: sizes.n_documents].to_csv(directory / TRAIN_FILE, index=False)
    table[sizes.n_documents :].to_csv(directory / HELD_OUT_FILE, index=False)


def measure_fit(directory: Path, sizes: Sizes, model_name: str) -> str:
    """Fit `model_name` on the corpus of `sizes` in `directory`, and describe the cost and score."""
    train = Corpus.from_file(directory / TRAIN_FILE, environment="environment")
    held_out = train.with_documents(pd.read_csv(directory / HELD_OUT_FILE))
    validation, test = held_out[: sizes.n_held_out], held_out[sizes.n_held_out :]
    tests = {name: test[rows] for name, rows in test.frame.groupby("environment").indices.items()}
    if model_name == "tomotopy":
        fit = fit_tomotopy(train, sizes.n_topics, TOMOTOPY_EPOCHS, seed=0)
    else:
        fit = fit_estimator(mtm.FastMTM, train, sizes.n_topics, epochs=None, seed=0)
    perplexity = measure_perplexity(fit, Splits(train, validation, tests))
    peak_gigabytes = read_memory_megabytes("VmHWM") / 1024
    return f"{fit.seconds:.1f} s, perplexity {perplexity:,.0f}, {peak_gigabytes:.1f} GB"


def measure_command(directory: Path, file_name: str, n_topics: int) -> str:
    """Run `experiment=own` on `file_name` in `directory` with `n_topics`, and describe the cost."""
    settings = [f"data.path={file_name}", "data.environment=environment", f"n_topics={n_topics}"]
    seconds = time_call(run_python, RUN_SCRIPT, "experiment=own", *settings, cwd=directory)
    peak_gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    return f"{seconds:.1f} s, {peak_gigabytes:.1f} GB"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--documents", type=int, default=Sizes.n_documents)
    options = parser.parse_args()
    sizes = TINY_SIZES if options.tiny else Sizes(n_documents=options.documents)
    # Starting a process takes seconds, so a tiny run stays in this one.
    call = operator.call if options.tiny else call_in_new_process
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        call(write_corpus, directory, sizes)
        if not options.tiny:
            call(measure_command, directory, HELD_OUT_FILE, sizes.n_topics)  # compiles the kernels
        print(f"FastMTM: {call(measure_fit, directory, sizes, 'FastMTM')}", flush=True)
        command_cost = call(measure_command, directory, TRAIN_FILE, sizes.n_topics)
        print(f"From the file to the report: {command_cost}", flush=True)
        print(f"tomotopy: {call(measure_fit, directory, sizes, 'tomotopy')}")


if __name__ == "__main__":
    main()
