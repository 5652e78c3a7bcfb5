"""Files of every format version open, and the current format's keys do not change unnoticed."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mtm
from mtm.serialization.migrations import CURRENT_VERSION
from mtm.serialization.registry import CLASS_ADDRESSES, resolve_class
from mtm.serialization.state import get_schema, get_state_keys

SAVED = Path(__file__).parent / "saved"
for_each_version = pytest.mark.parametrize("version", range(1, CURRENT_VERSION + 1))
TOPIC_MODELS = ["FastMTM", "MTM", "LDA", "ProdLDA", "Scholar", "BERTopic"]
PREDICTORS = [file.stem for file in sorted(SAVED.glob("1/predictors/*.mtm"))]

# Changing any of these requires a new format version and a migration.
ESTIMATOR = "n_features_in_ feature_names_in_ vocabulary_ word_counts_ sklearn_output_config"
TOPICS = f"{ESTIMATOR} n_topics_ environment_encoder_ shift_ gamma_ token_coverage_ topic_names_"
TOPICS += " hidden_topics_"
MIXTURE = f"{TOPICS} beta_ fitted_topics_ unmerged_model_"
FOLD_IN = f"{MIXTURE} smoothing_"
GIBBS = f"{MIXTURE} alpha_ global_alpha_ group_alpha_ epochs_ history_"
GIBBS += " n_chains_ replicates_"
NEURAL = f"{TOPICS} epochs_ history_ weights_ rescales_ device_"
CLASSIFIER = f"{ESTIMATOR} classes_ class_count_ label_column_"
GEOLOCATOR = f"{ESTIMATOR} coordinate_columns_"
PRIOR = "parameters buffers"
KEYS = {
    "TopicModel": FOLD_IN,
    "FastMTM": GIBBS,
    "MTM": f"{FOLD_IN} prior_ epochs_ history_ device_ encoder_weights_",
    "SAGEClassifier": f"{CLASSIFIER} background_ eta_",
    "SAGETopicModel": f"{GIBBS} class_count_ background_ eta_ label_eta_ interaction_eta_",
    "GeoSAGE": f"{GEOLOCATOR} regions_ word_model_ word_weight_",
    "Regions": "shares centres variances",
    "NaiveBayes": f"{CLASSIFIER} weights_",
    "SVM": f"{CLASSIFIER} idf_ weights_ bias_",
    "UnsupervisedNaiveBayes": f"{CLASSIFIER} weights_ bias_ cluster_classes_ epochs_",
    "Switching": f"{FOLD_IN} class_count_ routes_ prevalence_ epochs_",
    "GeoMixture": f"{GEOLOCATOR} regions_ word_model_ word_weight_",
    "MeanLocation": f"{GEOLOCATOR} location_",
    "TextRegression": f"{GEOLOCATOR} idf_ weights_ bias_",
    "LDA": f"{FOLD_IN} weights_ epochs_ history_",
    "ProdLDA": NEURAL,
    "Scholar": f"{NEURAL} beta_",
    "BERTopic": f"{TOPICS} word_weights_ idf_ device_",
    "Prior": PRIOR,
    "ARD": f"{PRIOR} steps learning_rate",
    "Horseshoe": f"{PRIOR} fixed_scale",
    "Normal": f"{PRIOR} scale",
    "FrozenARD": f"{PRIOR} a b",
    "FrozenHorseshoe": f"{PRIOR} scale",
    "AbsentPrior": f"{PRIOR} name",
    "Environments": "columns levels",
    "Tokenizer": "stop_words phrases split pretokenized stop_phrases languages stemmer "
    "collocations",
    "Vocabulary": "words tokenizer",
}


@pytest.mark.parametrize("name", CLASS_ADDRESSES)
def test_state_keys_are_pinned(name):
    cls = resolve_class(name)
    assert set(get_schema(cls) or get_state_keys(cls)) == set(KEYS[name].split())


@for_each_version
@pytest.mark.parametrize("name", TOPIC_MODELS)
def test_saved_topic_model_gives_stored_results(version, name):
    stored = json.loads((SAVED / f"{version}/results.json").read_text("utf-8"))
    corpus = mtm.Corpus.from_frame(pd.DataFrame(stored["table"]), environment="party")
    model, results = mtm.load(SAVED / f"{version}/{name}.mtm"), stored[name]
    assert type(model).__name__ == name
    assert vars(model).keys() <= get_state_keys(type(model))
    assert model.words_.tolist() == stored["words"]
    assert model.topic_names_ == ["First", "Zweites Thema"]
    assert model.word_counts_.tolist() == stored["word_counts"]
    assert results["settings"].items() <= model.get_params().items()
    environments = [None, *model.environments_]
    for environment, topic_word in zip(environments, results["topics"], strict=True):
        assert_allclose(model.topic_word(environment), topic_word, atol=1e-5)
    assert_allclose(model.transform(corpus), results["shares"], atol=1e-4)


@for_each_version
@pytest.mark.parametrize("name", PREDICTORS)
def test_saved_predictor_gives_stored_results(version, name):
    directory = SAVED / f"{version}/predictors"
    stored = json.loads((directory / "results.json").read_text("utf-8"))
    model = mtm.load(directory / f"{name}.mtm")
    assert vars(model).keys() <= get_state_keys(type(model))
    predicted = model.predict(mtm.Corpus.from_frame(pd.DataFrame(stored["table"])))
    assert predicted.ravel().tolist() == pytest.approx(stored[name], abs=1e-3)


def test_version_1_file_with_checksums_opens_whole_and_is_saved_without_them(tmp_path):
    """The file is an adapted model with two columns, pandas output and a user's attribute."""
    stored = json.loads((SAVED / "1/adapted/results.json").read_text("utf-8"))
    corpus = mtm.Corpus.from_frame(pd.DataFrame(stored["table"]), environment=["party", "medium"])
    assert "_checksums" in np.load(SAVED / "1/adapted/FastMTM.mtm")
    mtm.load(SAVED / "1/adapted/FastMTM.mtm").save(tmp_path / "model.mtm")
    with zipfile.ZipFile(tmp_path / "model.mtm") as archive:
        assert b"checksums" not in archive.read("model.json")
    model = mtm.load(tmp_path / "model.mtm")
    assert model.note == "first wave"
    assert model.transform(corpus).columns.tolist() == ["fastmtm0", "fastmtm1"]
    assert_allclose(model.transform(corpus), stored["shares"], atol=1e-4)
