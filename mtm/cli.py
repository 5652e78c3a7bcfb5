"""The command line: `python run.py ...` in a checkout, and `mtm ...` once installed."""

import argparse
import atexit
import gc
import os
import sys
import warnings
from typing import Any

from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

import mtm
from mtm.errors import InputError
from mtm.harness.arguments import convert_arguments
from mtm.harness.experiments import list_packaged_experiments, read_experiment
from mtm.harness.hydra_compat import describe_hydra_error
from mtm.harness.multirun import run_multirun
from mtm.layout import expand_home

INTERRUPTED_EXIT_STATUS = 130


def main() -> None:
    """Run the command in `sys.argv`, and exit with a one-line message if its input is invalid."""
    gc.set_threshold(100_000)  # imports and file readers create many objects and few cycles
    atexit.register(_skip_final_collection)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            # joblib restarts a worker whose memory has grown, as with torch. No job is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
            _run_command(sys.argv[1:])
    except (InputError, HydraException, OmegaConfBaseException, OSError) as error:
        sys.stdout.flush()
        sys.exit(f"Error: {_describe_error(error)}")
    except KeyboardInterrupt:
        print("Interrupted. The same command runs the cells that are missing.", file=sys.stderr)
        sys.exit(INTERRUPTED_EXIT_STATUS)
    sys.exit()


def _run_command(arguments: list[str]) -> None:
    match arguments:
        case []:
            print(_format_usage())
        case ["--version"]:
            print(f"mtm {mtm.__version__}")
        case ["gather"]:
            raise InputError("Name an output directory, as in: mtm gather outputs/ood_tweets-open")
        case ["gather", *directories]:
            from mtm.harness.aggregation import gather_directories  # deferred: it imports pandas

            gather_directories([expand_home(directory) for directory in directories])
        case ["compare", *options]:
            _run_comparison(options)
        case ["score", *options]:
            _run_scoring(options)
        case _:
            _run_sweep(arguments)


def _run_comparison(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mtm compare",
        description="Paired differences, with 95% intervals, between models on the same data.",
    )
    add = parser.add_argument
    add("directories", nargs="+", type=expand_home, metavar="DIRECTORY", help="a sweep's output")
    pairs = parser.add_mutually_exclusive_group()
    pairs.add_argument("--reference", metavar="MODEL", help="compare this model with all others")
    pairs.add_argument("--all-pairs", action="store_true", help="compare every two models")
    add("--output", type=expand_home, metavar="FILE", help="also write them to this new CSV file")
    options = parser.parse_intermixed_args(arguments)
    from mtm.harness.comparison import compare_directories  # deferred: it imports pandas

    compare_directories(options.directories, options.reference, options.all_pairs, options.output)


def _run_scoring(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mtm score", description="How often coders found the intruders in intrusion tasks."
    )
    add = parser.add_argument
    add("files", nargs="+", type=expand_home, metavar="FILE", help="one coder's answers")
    add("--key", type=expand_home, help="the answer key or its directory, if not beside a FILE")
    add("--output", type=expand_home, metavar="CSV", help="also write the scores to this new file")
    options = parser.parse_intermixed_args(arguments)
    from mtm.intrusion.scoring import report_scores  # deferred: it imports pandas

    report_scores(options.files, options.key, options.output)


def _run_sweep(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="mtm", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", type=expand_home)
    parser.add_argument("--cfg", "-c")  # otherwise -c would be read as short for -cd
    options, arguments = parser.parse_known_args(arguments)
    # A `_target_` may be beside the user's own configs, or in the working directory.
    sys.path += [os.path.abspath(options.config_dir or "."), os.getcwd()]
    arguments = convert_arguments(arguments, options.config_dir)
    if options.config_dir:
        arguments.append(f"--config-dir={options.config_dir}")
    if options.cfg:
        arguments.append(f"--cfg={options.cfg}")
    run_multirun(arguments)


def _skip_final_collection() -> None:
    """It takes half a second at exit. torch's extensions would report leaks without it."""
    if "torch" not in sys.modules:
        gc.freeze()


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _format_usage() -> str:
    lines = ["Usage: mtm experiment=NAME [source=open] [model=mtm] [seed=0] [n_topics=10,20]", ""]
    for name in list_packaged_experiments():
        lines.append(f"  experiment={name:<17} {read_experiment(name)['summary']}")
    lines += ["", "mtm compare DIRECTORY... gives paired differences between models or sweeps."]
    lines += ["mtm score FILE... scores coders' answers to intrusion tasks."]
    lines += ["mtm gather DIRECTORY rebuilds a sweep's tables. --help lists every setting."]
    return "\n".join(lines)


def _describe_error(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, HydraException | OmegaConfBaseException):
        return describe_hydra_error(error)
    from mtm.harness.status import describe_failure  # deferred: it is slow to import

    return describe_failure(error)
