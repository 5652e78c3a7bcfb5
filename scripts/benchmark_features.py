"""Time every feature as users call it, on a few and on all posts of 20 Newsgroups, with its peer.

The environment is the first part of a group's name. Needs the extra `benchmark`.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd
import topica
from corpora import build_tiny_table, load_newsgroup_posts
from measurement import RUN_SCRIPT, create_parser, run_python, time_call
from peers import N_THREADS, convert_to_tokens, create_tomotopy_model

import mtm
from mtm.baselines.lda import LDA
from mtm.baselines.prodlda import ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.inference.documents import find_nonempty_rows

N_TOPICS = 20
POSTS_FILE = "posts.csv"


@dataclass(frozen=True)
class Feature:
    """A call to time, and the equivalent call of another library if there is one."""

    name: str
    call: Callable[[], object]
    peer: str = ""
    peer_call: Callable[[], object] | None = None


def list_startup_features() -> list[Feature]:
    """List the commands that only start Python and import."""
    import_torch = partial(run_python, "-c", "import torch")
    return [
        *(
            Feature(statement, partial(run_python, "-c", statement), "import torch", import_torch)
            for statement in ("import mtm", "from mtm import FastMTM")
        ),
        Feature("listing the experiments", partial(run_python, RUN_SCRIPT)),
        Feature("--help", partial(run_python, RUN_SCRIPT, "--help")),
    ]


def iterate_features(posts: pd.DataFrame) -> Iterator[Feature]:
    """Yield the features on `posts`, using files in the working directory.

    Call each feature before taking the next, which may depend on its result.
    """
    posts.to_csv(POSTS_FILE, index=False)
    corpus = mtm.Corpus.from_file(POSTS_FILE, environment="environment")
    yield from _iterate_fast_mtm_features(corpus)
    yield from _iterate_other_model_features(corpus)


def list_command_features() -> list[Feature]:
    """List the commands on `POSTS_FILE`, which `iterate_features` writes."""
    settings = [f"data.path={POSTS_FILE}", "data.environment=environment", "output_dir=out"]
    run_mtm = partial(run_python, RUN_SCRIPT)
    return [
        Feature("experiment=own", partial(run_mtm, "experiment=own", *settings)),
        Feature("mtm gather, with the report", partial(run_mtm, "gather", "out")),
    ]


def _iterate_fast_mtm_features(corpus: mtm.Corpus) -> Iterator[Feature]:
    model = mtm.FastMTM(N_TOPICS, random_state=0)
    counts = corpus.counts[find_nonempty_rows(corpus.counts)]
    lda = create_tomotopy_model(counts, N_TOPICS, seed=0)
    train_lda = partial(lda.train, 200, N_THREADS)
    yield Feature("FastMTM.fit", partial(model.fit, corpus), "tomotopy", train_lda)
    lda_documents = [lda.make_doc(tokens) for tokens in convert_to_tokens(counts)]
    infer = partial(lda.infer, lda_documents, workers=N_THREADS)
    yield Feature("transform", partial(model.transform, corpus), "tomotopy", infer)
    yield Feature("score", partial(model.score, corpus))
    yield Feature("wording", partial(model.wording, corpus))
    design = pd.get_dummies(corpus.frame.environment, drop_first=True).to_numpy(float)
    regress = partial(topica.estimate_effect, model.transform(corpus), design)
    peer = "topica, given proportions"
    yield Feature("prevalence", partial(model.prevalence, corpus), peer, regress)
    yield Feature("estimate_effect", partial(mtm.estimate_effect, model, corpus, "lines", 0))
    yield Feature("adapt, on 200", partial(model.adapt, corpus[:200], ["new"] * 200))
    save_lda = partial(lda.save, "lda", full=False)
    yield Feature("save", partial(model.save, "model.mtm"), "tomotopy", save_lda)
    yield Feature("load", partial(mtm.load, "model.mtm"), "tomotopy", partial(lda.load, "lda"))


def _iterate_other_model_features(corpus: mtm.Corpus) -> Iterator[Feature]:
    model: Any
    for model in (mtm.SAGETopicModel(N_TOPICS, random_state=0), mtm.SAGEClassifier()):
        name = type(model).__name__
        yield Feature(f"{name}.fit", partial(model.fit, corpus))
        yield Feature(f"{name}.predict", partial(model.predict, corpus))
    for model_class in (mtm.MTM, LDA, ProdLDA, Scholar):
        name, model = model_class.__name__, model_class(N_TOPICS, epochs=1)
        yield Feature(f"{name}.fit, one epoch", partial(model.fit, corpus))
        yield Feature(f"{name}.transform", partial(model.transform, corpus))


def time_features(features: Iterable[Feature]) -> pd.DataFrame:
    """Call `features` in a temporary working directory, and return a row of seconds for each."""
    rows: dict[str, dict[str, Any]] = {}
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for feature in features:
            rows[feature.name] = {
                "seconds": round(time_call(feature.call), 2),
                "peer": feature.peer,
                "its seconds": round(time_call(feature.peer_call), 2) if feature.peer_call else "",
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "sizes", nargs="*", type=int, default=[500, 18_846], help="numbers of posts"
    )
    options = parser.parse_args()
    if options.tiny:  # omits the features that start a process, which takes seconds
        posts = build_tiny_table()
        print(time_features(iterate_features(posts.assign(lines=posts.text.str.len()))).to_string())
        return
    posts = load_newsgroup_posts().sample(frac=1, random_state=0)
    posts = posts.assign(lines=posts.text.str.count("\n"))  # the outcome for estimate_effect
    commands = list_command_features()
    time_features(chain(iterate_features(posts.tail(200)), commands))  # compiles the kernels
    print(time_features(list_startup_features()).to_string())
    for size in options.sizes:
        times = time_features(chain(iterate_features(posts.head(size)), commands))
        print(f"\n{size:,} posts\n{times.to_string()}")


if __name__ == "__main__":
    main()
