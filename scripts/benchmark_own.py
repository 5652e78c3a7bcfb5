"""Time the command line from a CSV file of tweets to its report."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from mtm.data_prep import senator_tweets

RUN_SCRIPT = Path(__file__).parents[1] / "run.py"
COLUMNS = ["data.environment=party", "data.id=id", "data.cluster=senator", "data.time=date"]
WARM_UP_ROW_COUNT = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 20_000, 200_000], help="rows")
    parser.add_argument("--runs", type=int, default=3, help="for each size")
    parser.add_argument(
        "--file",
        type=Path,
        help="a CSV file with text, party, id, senator and date. By default, senators' tweets",
    )
    options = parser.parse_args()
    tweets = pd.read_csv(options.file) if options.file else senator_tweets.english()
    time_study(tweets.head(WARM_UP_ROW_COUNT))  # compiles the kernels
    for size in options.sizes:
        sample = tweets.sample(size, random_state=0)
        times = ", ".join(f"{time_study(sample):.1f}" for _ in range(options.runs))
        peak_gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
        print(f"{size:,} tweets: {times} s, in at most {peak_gigabytes:.1f} GB", flush=True)


def time_study(tweets: pd.DataFrame) -> float:
    """Return the seconds that `experiment=own` takes on `tweets`, once they are in a file."""
    command = [sys.executable, str(RUN_SCRIPT), "experiment=own", "data.path=tweets.csv", *COLUMNS]
    with tempfile.TemporaryDirectory() as directory:
        tweets.to_csv(Path(directory, "tweets.csv"), index=False)
        start = time.perf_counter()
        subprocess.run(command, cwd=directory, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


if __name__ == "__main__":
    main()
