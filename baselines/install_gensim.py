"""Build gensim from its source release, and install it in this Python. Needs a C++ compiler.

gensim 4.4 has no wheel for Python 3.14 or later, and pip cannot build it either: the release
holds C files that an old Cython generated (https://github.com/piskvorky/gensim/issues/3634).
Without them, gensim's own build regenerates them.
"""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

RELEASE = "gensim==4.4.0"


def install_gensim(directory: Path) -> None:
    """Download, build and install the release, working in the empty `directory`."""
    _run_pip("download", "--no-deps", "--no-binary", "gensim", "--dest", directory, RELEASE)
    [archive] = directory.iterdir()
    shutil.unpack_archive(archive, directory)
    source = archive.with_name(archive.name.removesuffix(".tar.gz"))
    for generated in [*source.glob("gensim/**/*.c"), *source.glob("gensim/**/*.cpp")]:
        generated.unlink()
    # The release lacks this one source: gensim's edit distance, which no topic model uses.
    (source / "gensim/similarities/fastss.pyx").write_text("FastSS = editdist = None\n")
    _run_pip("install", source)


def _run_pip(*arguments: str | Path) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit("Error: gensim was not installed. It needs a C++ compiler and Python's headers.")


if __name__ == "__main__" and not find_spec("gensim"):
    print(f"Building {RELEASE}, which takes a minute or two.", flush=True)
    with TemporaryDirectory() as directory:
        install_gensim(Path(directory))
