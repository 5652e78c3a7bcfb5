"""Repeat two analyses of stm's: the time on poliblog5k, and the treatment's effect on gadarian."""

import argparse
import time

import pandas as pd

import mtm
from mtm.data_prep import gadarian, poliblog

SEED_COUNT = 10


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    posts = mtm.Corpus.from_frame(
        poliblog.load(), environment="rating", stop_words=[], cluster=False
    )
    time_analysis(posts[:200], "auto")  # compiles or loads the kernels
    for n_chains in ("auto", 1):
        fit_seconds, regression_seconds = time_analysis(posts, n_chains)
        print(
            f"{n_chains=}: fit {fit_seconds:.1f}, regression {regression_seconds:.1f} CPU seconds"
        )

    answers = mtm.Corpus.from_frame(gadarian.load(), stem=True)
    effects = pd.DataFrame([estimate_treatment_effect(answers, seed) for seed in range(SEED_COUNT)])
    print(effects.round(3).to_string())
    print(effects.agg(["mean", "min", "max"]).round(3).to_string())


def time_analysis(posts: mtm.Corpus, n_chains: int | str) -> tuple[float, float]:
    """Return the CPU seconds of a fit to `posts` with `n_chains`, and of its regression."""
    start = time.process_time()
    model = mtm.FastMTM(20, random_state=0, n_chains=n_chains).fit(posts)
    fitted = time.process_time()
    mtm.estimate_prevalence(model, posts, "rating + s(day)")
    return fitted - start, time.process_time() - fitted


def estimate_treatment_effect(answers: mtm.Corpus, seed: int) -> dict[str, float]:
    """Return the effect on the topic of "jobs" in `answers`, under a fit with `seed`."""
    model = mtm.FastMTM(3, random_state=seed).fit(answers)
    topic = model.topic_word()[:, answers.vocabulary.find_columns(["jobs"])[0]].argmax()
    regression = mtm.estimate_prevalence(model, answers, "treatment * pid_rep")
    effect = regression.compare_groups("treatment", 1, 0).set_index("topic").loc[topic]
    shares = pd.Series(model.transform(answers)[:, topic]).groupby(answers.frame.treatment).mean()
    p_values = regression.coefficients.set_index(["topic", "term"]).p
    return {
        **effect[["difference", "low", "high"]].astype(float),
        "uncalibrated": shares[1] - shares[0],
        "interaction_p": p_values[topic, "treatment:pid_rep"],
    }


if __name__ == "__main__":
    main()
