"""FastMTM against other libraries: 20 topics, in one process, with the same threads and scoring.

Each model is fitted with its default number of iterations and with others, and its perplexity is
plotted against time. Needs the extra `benchmark`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import peers
from corpora import CORPORA, select_corpora
from matplotlib.figure import Figure
from measurement import TimedFit, create_parser, fit_estimator, measure_perplexity

import mtm
from mtm.analysis.diagnostics import compute_npmi
from mtm.corpus import Splits

N_TOPICS = 20
SINGLE_CHAIN = partial(mtm.FastMTM, n_chains=1)


@dataclass(frozen=True)
class ModelSpec:
    """A function of (corpus, n_topics, epochs, seed), and the values of `epochs` to measure."""

    fit: Callable[..., TimedFit]
    default_epochs: int | None
    other_epochs: Sequence[int] = ()


# FastMTM, MTM and STM stop when they converge.
MODELS = {
    "FastMTM": ModelSpec(partial(fit_estimator, mtm.FastMTM), None),
    "one chain": ModelSpec(partial(fit_estimator, SINGLE_CHAIN), None, [15, 30, 60, 240]),
    "tomotopy": ModelSpec(peers.fit_tomotopy, 200, [25, 70, 400]),
    "gensim": ModelSpec(peers.fit_gensim, 10, [1, 3]),
    "scikit-learn": ModelSpec(peers.fit_scikit_learn, 10, [3, 20]),
    "topica STM": ModelSpec(peers.fit_topica_stm, 500, [3]),
    "topica SAGE": ModelSpec(peers.fit_topica_sage, 1000, [250]),
    "MTM": ModelSpec(partial(fit_estimator, mtm.MTM), None),
}
# These alternate over several seeds, so that a change in the machine's load affects both.
REPEATED_MODELS = ("FastMTM", "one chain", "tomotopy")


def measure_models(splits: Splits, models: dict[str, ModelSpec], n_seeds: int) -> pd.DataFrame:
    """Return a row for each fit of `models` on `splits`. `REPEATED_MODELS` get `n_seeds` seeds."""
    warm_up = mtm.FastMTM(N_TOPICS, epochs=12).fit(splits.train)  # compiles the kernels
    warm_up.adapt(splits.train[:9], ["new"] * 9)
    runs = [
        (name, models[name].default_epochs, seed)
        for seed in range(1, n_seeds)
        for name in REPEATED_MODELS
    ]
    for name, spec in models.items():
        runs += [(name, epochs, 0) for epochs in [spec.default_epochs, *spec.other_epochs]]
    rows = []
    for name, epochs, seed in runs:
        spec = models[name]
        settings = {"epochs": epochs, "is_default": epochs == spec.default_epochs, "seed": seed}
        fit = spec.fit(splits.train, N_TOPICS, epochs, seed)
        for label, variant in _iterate_variants(name, fit, splits):
            rows.append({"model": label} | settings | _score_fit(variant, splits))
    return pd.DataFrame(rows)


def _iterate_variants(name: str, fit: TimedFit, splits: Splits) -> Iterator[tuple[str, TimedFit]]:
    """Yield the fit, and for tomotopy also the fit with deviations learned afterwards."""
    yield name, fit
    if name == "tomotopy":
        yield "tomotopy, adapted", peers.adapt_fit(fit, splits.train, with_gamma=True)
        yield "tomotopy + shift", peers.adapt_fit(fit, splits.train, with_gamma=False)


def _score_fit(fit: TimedFit, splits: Splits) -> dict[str, Any]:
    return {
        "seconds": fit.seconds,
        "perplexity": measure_perplexity(fit, splits),
        "npmi": compute_npmi(fit.topic_word(None), splits.train.counts).mean(),
    }


def summarize_results(results: pd.DataFrame) -> pd.DataFrame:
    """Aggregate the `results` with default iterations over seeds, and compare with tomotopy."""
    statistics = {"seconds": "median", "perplexity": "mean", "npmi": "mean"}
    table = results[results.is_default].groupby("model", sort=False).agg(statistics)
    relative = (table / table.loc["tomotopy"])[["seconds", "perplexity"]]
    return table.join(relative.add_suffix(" / tomotopy's")).round(3)


def plot_results(results: pd.DataFrame, file: Path) -> None:
    """Plot perplexity against time, with a panel per corpus in `results`, and save it to `file`."""
    corpora = results.groupby("corpus", sort=False)
    figure = Figure((4 * len(corpora), 4.2), layout="constrained")
    panels = figure.subplots(1, len(corpora), squeeze=False)[0]
    for axes, (corpus, rows) in zip(panels, corpora, strict=True):
        for name, runs in rows.groupby("model"):
            points = runs.groupby(["epochs", "is_default"], dropna=False)[["seconds", "perplexity"]]
            curve = points.median().sort_values("seconds")
            (line,) = axes.plot(curve.seconds, curve.perplexity, ".-", label=name)
            axes.plot(*curve.query("is_default").to_numpy().T, "o", color=line.get_color())
        axes.set(title=corpus, xscale="log", xlabel="seconds (large dot: default iterations)")
    figure.supylabel("completion perplexity")
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(file)


def main() -> None:
    parser = create_parser(__doc__)
    default_corpora = [name for name in CORPORA if name != "posts"]
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=default_corpora)
    parser.add_argument("--peers", nargs="*", choices=MODELS, default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--output", type=Path, default=Path("outputs/benchmark"))
    options = parser.parse_args()
    models = {name: MODELS[name] for name in [*REPEATED_MODELS, *options.peers]}
    if options.tiny:
        models = {
            name: replace(spec, default_epochs=2, other_epochs=()) for name, spec in models.items()
        }
    options.output.mkdir(parents=True, exist_ok=True)
    results = []
    for name, load_splits in select_corpora(options.corpora, options.tiny).items():
        splits = load_splits()
        print(f"\n{name}: {splits.train}, {splits.train.counts.sum():,} tokens")
        results.append(measure_models(splits, models, options.seeds).assign(corpus=name))
        print(summarize_results(results[-1]).to_string(), flush=True)
        pd.concat(results).to_csv(options.output / "results.csv", index=False)
        plot_results(pd.concat(results), options.output / "perplexity_against_time.png")


if __name__ == "__main__":
    main()
