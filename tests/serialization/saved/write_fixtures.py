"""Write a model file of every estimator in the current format, with the results that it gives.

Run it once for each new format version. An existing version's files are never rewritten.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import mtm
from mtm.baselines.bertopic import BERTopic
from mtm.baselines.clusters import UnsupervisedNaiveBayes
from mtm.baselines.geography import GeoMixture, MeanLocation, TextRegression
from mtm.baselines.lda import LDA
from mtm.baselines.linear import SVM, NaiveBayes
from mtm.baselines.prodlda import ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.baselines.switching import Switching
from mtm.serialization.migrations import CURRENT_VERSION


def write_topic_models(directory):
    subjects = [["bread", "Café", "cheese", "soup", "the"], ["goal", "league", "referee", "team"]]
    new_table = {
        "text": [
            "The CAFÉ's bread &amp; soup",
            "A goal, @team! Referee, cheese and a goal team",
            "",
        ],
        "party": ["left", "right", "left"],
    }
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(subjects[index % 2], 6)) for index in range(60)]
    table = pd.DataFrame({"text": texts, "party": ["left"] * 30 + ["right"] * 30})
    corpus = mtm.Corpus.from_frame(
        table, environment="party", stop_words=["the", "and"], phrases=["goal team"]
    )
    new_corpus = mtm.Corpus.from_frame(pd.DataFrame(new_table), environment="party")
    results = {
        "table": new_table,
        "words": corpus.vocabulary.words,
        "word_counts": corpus.counts.sum(axis=0).tolist(),
    }
    for model in [
        mtm.FastMTM(2, epochs=30),
        mtm.MTM(2, "horseshoe", epochs=100),
        LDA(2, epochs=10),
        ProdLDA(2, epochs=30),
        Scholar(2, epochs=30),
        BERTopic(2),
    ]:
        name = type(model).__name__
        model.set_params(random_state=0).fit(corpus).name_topics(["First", "Zweites Thema"])
        model.save(directory / f"{name}.mtm")
        environments = [None, *model.environments_]
        results[name] = {
            "settings": model.get_params(),
            "topics": [model.topic_word(each).round(7).tolist() for each in environments],
            "shares": model.transform(new_corpus).astype(float).round(7).tolist(),
        }
    (directory / "results.json").write_text(json.dumps(results, ensure_ascii=False) + "\n", "utf-8")


def write_predictors(directory):
    words = [["fog", "bay", "rent", "tram"], ["subway", "bagel", "rent", "snow"]]
    new_table = {
        "text": ["Fog on the BAY", "snow, a bagel and the rent", "tram, fog, bay and subway"]
    }
    rng, side = np.random.default_rng(0), np.arange(60) % 2
    coordinates = np.array([[37.8, -122.4], [40.7, -74.0]])[side] + rng.normal(0, 0.1, (60, 2))
    table = pd.DataFrame(coordinates, columns=["latitude", "longitude"]).assign(
        text=[" ".join(rng.choice(words[each], 6)) for each in side],
        coast=np.array(["west", "east"])[side],
    )
    corpus = mtm.Corpus.from_frame(table, environment="coast")
    new_corpus = mtm.Corpus.from_frame(pd.DataFrame(new_table))
    results = {"table": new_table}
    for model in [
        *(mtm.SAGEClassifier(), NaiveBayes(), SVM(), UnsupervisedNaiveBayes()),
        *(mtm.SAGETopicModel(2, 30), Switching(2, 30)),
        *(mtm.GeoSAGE(2, 2, 30), GeoMixture(2), TextRegression(), MeanLocation()),
    ]:
        name = type(model).__name__
        if "random_state" in model.get_params():
            model.set_params(random_state=0)
        model.fit(corpus).save(directory / f"{name}.mtm")
        results[name] = model.predict(new_corpus).ravel().tolist()
    (directory / "results.json").write_text(json.dumps(results) + "\n", "utf-8")


if __name__ == "__main__":
    version_directory = Path(__file__).parent / str(CURRENT_VERSION)
    version_directory.mkdir()
    write_topic_models(version_directory)
    write_predictors(version_directory / "predictors")
