"""Saving and loading: round trips, users' classes, and invalid files."""

import copy
import datetime as dt
import io
import json
import os
import subprocess
import sys
import tracemalloc
import zipfile
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mtm
from mtm.baselines.lda import LDA
from mtm.baselines.prodlda import ProdLDA
from mtm.baselines.scholar import Scholar
from mtm.corpus.tokenizer import Tokenizer
from mtm.corpus.vocabulary import Vocabulary
from mtm.inference.priors import ARD, Prior, compute_normal_kl
from mtm.models.base import TopicModel
from mtm.serialization.registry import CLASS_ADDRESSES

SAVED = Path(__file__).parent / "saved"
deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=60)

rng = np.random.default_rng(0)
WORDS = ["tax", "wage", "job", "trade", "école", "nurse", "clinic", "граница", "visa", "asylum"]
TABLE = pd.DataFrame(
    {
        "text": [" ".join(rng.choice(WORDS, 12)) for _ in range(40)],
        "party": ["left", "right"] * 20,
        "year": [2020] * 25 + [2024] * 15,
    }
)
CORPUS = mtm.Corpus.from_frame(TABLE, environment=["party", "year"])
NEWER = mtm.Corpus.from_frame(TABLE.assign(year=2028), environment=["party", "year"])


class Frequencies(TopicModel):
    """A user's own model, which is fast to fit."""

    def __init__(self, n_topics=2, random_state=None):
        self.n_topics = n_topics
        self.random_state = random_state

    def _fit(self, documents):
        parts = [documents.counts[topic :: self.n_topics] for topic in range(self.n_topics)]
        self.beta_ = np.log([part.sum(axis=0) + 1 for part in parts])
        self.shift_ += np.random.default_rng(0).normal(size=self.shift_.shape)

    def _fit_proportion_prior(self, documents):
        self.smoothing_ = 0.5


class Learned(Prior):
    def __init__(self, start=0.5):
        super().__init__()
        self.start = start

    def build(self, n_environments, n_topics, n_words):
        self.weight = torch.nn.Parameter(torch.tensor(self.start))

    def kl(self, mean, log_scale):
        return compute_normal_kl(mean, log_scale, 1.0) + self.weight.square()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("saving") / "model.mtm"


@pytest.fixture(scope="module")
def fitted():
    return mtm.FastMTM(3, 5, 0).fit(CORPUS)


@pytest.fixture(scope="module")
def content(fitted, file):
    fitted.save(file)
    return file.read_bytes()


def save_and_load(model, file):
    model.save(file)
    return mtm.load(file)


def assert_same_model(model, loaded, X, environment=None):
    assert type(loaded) is type(model)
    assert repr(loaded.get_params()) == repr(model.get_params())
    assert repr(loaded.environments_) == repr(model.environments_)
    assert_array_equal(loaded.transform(X, environment), model.transform(X, environment))
    assert loaded.score(X, environment=environment) == model.score(X, environment=environment)
    for each in [None, *model.environments_]:
        assert_array_equal(loaded.topic_word(each), model.topic_word(each))
    assert loaded.top_words().equals(model.top_words())


def rewrite_archive(file, edit=lambda manifest: None, without=None):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    edit(manifest)
    members["model.json"] = json.dumps(manifest)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in members.keys() - {without}:
            archive.writestr(name, members[name])


@pytest.mark.parametrize(
    "model",
    [
        mtm.FastMTM(np.int64(3), np.int16(5), np.uint8(0)),
        *[mtm.MTM(3, prior, 2) for prior in ["ard", "horseshoe", "normal", None]],
        mtm.MTM(3, ARD(a=2.0), 2, learning_rate=np.float32(0.02)),
        mtm.MTM(3, Learned(), 2),
        LDA(3, 2),
        ProdLDA(3, 2, dropout=0.3),
        Scholar(3, 2),
        Frequencies(3),
    ],
    ids=lambda model: f"{type(model).__name__}-{getattr(model, 'prior', '')}",
)
def test_loaded_model_gives_identical_results(model, file):
    model.fit(CORPUS)
    model.topic_names_ = ["Économie", "Health", "移民"]
    loaded = save_and_load(model, file)
    assert_same_model(model, loaded, CORPUS)
    assert loaded.topic_names_ == model.topic_names_
    first = file.read_bytes()
    loaded.save(file)
    assert file.read_bytes() == first
    if "device" in model.get_params():
        assert_same_model(model.set_params(device="cuda"), save_and_load(model, file), CORPUS)
    if not isinstance(model, ProdLDA | Scholar):
        adapted = model.adapt(NEWER)
        assert_same_model(adapted, save_and_load(model, file).adapt(NEWER), NEWER)
        assert_same_model(adapted, save_and_load(adapted, file), NEWER)


@pytest.mark.parametrize("X", [CORPUS.counts, pd.DataFrame(CORPUS.counts.toarray(), columns=WORDS)])
@pytest.mark.parametrize("environment", [None, TABLE.year])
def test_model_of_count_matrix_round_trips(X, environment, file):
    model = mtm.FastMTM(3, 5).fit(X, environment=environment)
    assert_same_model(model, save_and_load(model, file), X, environment)


@pytest.mark.slow
def test_new_process_needs_no_torch_and_writes_same_bytes(fitted, content, tmp_path):
    (tmp_path / "first.mtm").write_bytes(content)
    TABLE.to_json(tmp_path / "table.json")
    script = """
import sys, mtm, numpy, pandas
model = mtm.load("first.mtm")
corpus = mtm.Corpus.from_frame(pandas.read_json("table.json"), environment=["party", "year"])
numpy.save("shares.npy", model.transform(corpus))
model.save("second.mtm")
assert not {"torch", "mtm.baselines"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert_array_equal(np.load(tmp_path / "shares.npy"), fitted.transform(CORPUS))
    assert (tmp_path / "second.mtm").read_bytes() == content


DATETIMES = st.datetimes(dt.datetime(1700, 1, 1), dt.datetime(2200, 1, 1))
ZONES = st.sampled_from([None, "UTC", "Europe/Paris", dt.timezone(dt.timedelta(hours=-3.5))])
TEXTS = st.text(st.characters(codec="utf-8"), max_size=6)
LABELS = [
    TEXTS | st.sampled_from(["NA", "nan", "1", "true"]),
    st.integers(),
    st.floats(allow_nan=False),
    st.booleans(),
    st.integers(0, 9) | TEXTS,
    st.builds(
        lambda at, zone: pd.Timestamp(at, tz="UTC").tz_convert(zone), DATETIMES, st.shared(ZONES)
    ),
    st.dates(),
    DATETIMES.map(lambda timestamp: pd.Period(timestamp, "Q")),
    st.integers(0, 9).map(lambda low: pd.Interval(low, low + 1)),
]


@deterministic
@given(
    labels=st.one_of([st.lists(each, min_size=2, max_size=2, unique=True) for each in LABELS]),
    column=TEXTS | st.integers(0, 9),
)
def test_labels_round_trip(labels, column, file):
    environment = pd.DataFrame({column: labels * 20})
    model = Frequencies().fit(CORPUS.counts, environment=environment)
    assert len(model.environments_) == 2
    assert_same_model(model, save_and_load(model, file), CORPUS.counts, environment)


UNUSUAL_TEXTS = st.text(st.characters() | st.sampled_from('\0"\\\n\ud83d\ude00'), max_size=4)


@deterministic
@given(st.lists(UNUSUAL_TEXTS, min_size=10, max_size=10, unique=True), st.frozensets(UNUSUAL_TEXTS))
def test_any_words_round_trip(file, words, stop_words):
    vocabulary = Vocabulary(tuple(words), Tokenizer(stop_words, phrases=("health care",)))
    model = Frequencies().fit(replace(CORPUS, vocabulary=vocabulary))
    assert save_and_load(model, file).vocabulary_ == vocabulary


@pytest.mark.parametrize(
    "value",
    [
        {(1, "a"): [None, -0.0, float("nan")], "array": {2, 3}},
        np.array([["a", None], [(1, 2), 2.5]], dtype=object),
        [np.True_, np.float32(0.1), np.float64(0.1), np.datetime64("2020-01")],
        [Decimal("1.10"), b"\0\xff", dt.time(9, 30), dt.datetime(2020, 1, 2, 3, tzinfo=dt.UTC)],
        [
            pd.Timedelta(1, "ns"),
            dt.timedelta(-1, 2, 3),
            pd.Timestamp("2020-01-01 00:00:00.000000001"),
        ],
    ],
)
def test_user_attributes_round_trip(value, file):
    model = Frequencies().fit(CORPUS)
    model.extra_ = value
    assert repr(save_and_load(model, file).extra_) == repr(value)


@pytest.mark.parametrize("seed", [3, np.random.PCG64(3)])
def test_random_state_round_trips(seed, file):
    model = mtm.FastMTM(2, 2, np.random.RandomState(seed)).fit(CORPUS)
    loaded = save_and_load(model, file)
    assert_array_equal(loaded.fit(CORPUS).topic_word(), model.fit(CORPUS).topic_word())


def test_loading_network_preserves_torch_generator():
    before = torch.get_rng_state()
    mtm.load(SAVED / "1/ProdLDA.mtm")
    assert torch.get_rng_state().equal(before)


def test_pipeline_configuration_can_be_saved(file):
    with sklearn.config_context(enable_metadata_routing=True):
        model = Frequencies().set_fit_request(environment="party").set_output(transform="pandas")
    assert save_and_load(model.fit(CORPUS), file).transform(CORPUS).equals(model.transform(CORPUS))


def test_user_tokenizer_is_required_again(file):
    def split_text(text):
        return text.split()[:4]

    corpus = mtm.Corpus.from_frame(TABLE, tokenizer=split_text, phrases=["tax wage"], min_df=1)
    model = Frequencies().fit(corpus)
    without = save_and_load(model, file)
    assert without.top_words().equals(model.top_words())
    with pytest.raises(mtm.InputError, match="tokenizer=function"):
        without.transform(CORPUS)
    without.save(file)
    assert_same_model(model, mtm.load(file, tokenizer=split_text), CORPUS)
    Frequencies().fit(CORPUS).save(file)
    with pytest.raises(mtm.InputError, match="without a tokenizer"):
        mtm.load(file, tokenizer=split_text)


def test_pretokenized_model_round_trips(file):
    tokens = mtm.Corpus.from_frame(TABLE.assign(text=TABLE.text.str.upper().str.split()))
    model = Frequencies().fit(tokens)
    assert_same_model(model, save_and_load(model, file), tokens)


def test_user_prior_round_trips_or_is_replaced(file):
    model = mtm.MTM(2, Learned(), 2, random_state=0).fit(CORPUS)
    loaded = save_and_load(model, file)
    assert loaded.prior_.weight == model.prior_.weight != 0.5
    assert_array_equal(loaded.fit(CORPUS).gamma_, model.gamma_)

    rewrite_archive(
        file, lambda each: each["model"]["state"]["prior"].update(subclass=["mine", "Other"])
    )
    not_imported = mtm.load(file)
    model.prior.link = lambda scale: scale
    for loaded, name in [(not_imported, "Other"), (save_and_load(model, file), "Learned")]:
        assert_array_equal(loaded.transform(CORPUS), model.transform(CORPUS))
        with pytest.raises(mtm.InputError, match=f"without its prior, {name}"):
            loaded.fit(CORPUS)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"class": "colorsys:rgb_to_hls"}, "has no class 'colorsys:rgb_to_hls'"),
        ({"subclass": ["not_imported", "Model"]}, "'Model' of 'not_imported'. Import"),
        ({"subclass": ["zipfile", "ZipFile"]}, "'ZipFile' of 'zipfile'. Import"),
    ],
)
def test_file_cannot_name_arbitrary_class(record, message, content, tmp_path, monkeypatch):
    (tmp_path / "not_imported.py").write_text("class Model: pass")
    monkeypatch.syspath_prepend(tmp_path)
    (file := tmp_path / "model.mtm").write_bytes(content)
    rewrite_archive(file, lambda manifest: manifest["model"].update(record))
    with pytest.raises(mtm.InputError, match=message):
        mtm.load(file)
    assert "not_imported" not in sys.modules


def test_missing_setting_takes_its_default(content, file):
    file.write_bytes(content)
    rewrite_archive(file, lambda manifest: manifest["model"]["state"].pop("random_state"))
    expected = {"n_topics": 3, "epochs": 5, "random_state": None, "n_chains": "auto"}
    assert mtm.load(file).get_params() == expected | {"seed_words": None}


def test_every_public_estimator_is_registered():
    public = [getattr(mtm, name) for name in mtm.__all__]
    estimators = {each for each in public if isinstance(each, type) and hasattr(each, "get_params")}
    assert {mtm.FastMTM} <= estimators <= set(map(resolve_name, CLASS_ADDRESSES.values()))


def test_failed_save_names_cause_and_keeps_existing_file(fitted, content, tmp_path):
    (file := tmp_path / "model.mtm").write_bytes(content)
    unsavable = Frequencies().fit(CORPUS)
    unsavable.link_ = lambda value: value
    for model, path, message in [
        (mtm.FastMTM(), file, "not fitted"),
        (unsavable, file, "link_ is a function"),
        (fitted, tmp_path, "is a directory"),
        (fitted, file / "model.mtm", "Could not write"),
    ]:
        with pytest.raises(mtm.InputError, match=message):
            model.save(path)
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == content


def test_file_opens_in_numpy_and_contains_no_text(fitted, tmp_path):
    fitted.save(os.fspath(file := tmp_path / "new/model.mtm"))
    (tmp_path / "plain").touch()
    assert file.stat().st_mode == (tmp_path / "plain").stat().st_mode
    with np.load(file) as arrays:
        assert_array_equal(arrays["gamma_"], fitted.gamma_)
    assert not any(text.encode() in file.read_bytes() for text in TABLE.text)


@pytest.mark.parametrize(
    ("corrupt_file", "message"),
    [
        (Path.unlink, "No such file"),
        (lambda file: file.write_bytes(b""), "is empty"),
        (TABLE.to_csv, "not a saved mtm model"),
        (lambda file: rewrite_archive(file, without="model.json"), "not a saved mtm model"),
        (lambda file: rewrite_archive(file, lambda each: each.update(model=[])), "not a saved"),
        (lambda file: rewrite_archive(file, lambda each: each.update(version=0)), "not a saved"),
        (lambda file: rewrite_archive(file, dict.clear), "not a saved mtm model"),
        (lambda file: rewrite_archive(file, without="gamma_.npy"), "gamma_.npy is missing"),
        (
            lambda file: rewrite_archive(file, lambda each: each.update(version=99)),
            "version 99, is newer",
        ),
    ],
)
def test_invalid_file_error_names_cause(corrupt_file, message, content, file):
    file.write_bytes(content)
    corrupt_file(file)
    with pytest.raises(mtm.InputError, match=f"(?=.*model.mtm).*{message}"):
        mtm.load(file)


@settings(deterministic, max_examples=300)
@given(index=st.integers(-2000, 2000) | st.integers(), bits=st.integers(1, 255))
@example(index=-66, bits=64)  # the comment's length becomes 0
@example(index=10, bits=1)  # a member's time, which the zip's own CRCs do not cover
def test_any_changed_byte_or_truncation_is_detected(index, bits, content, file):
    changed = bytearray(content)
    changed[index % len(content)] ^= bits
    for damaged in [changed, content[: index % len(content)]]:
        file.write_bytes(damaged)
        with pytest.raises(mtm.InputError, match=r"damaged|not a saved mtm model|is empty"):
            mtm.load(file)


def replace_member(file, name, content, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file) as archive:
        members = {each: archive.read(each) for each in archive.namelist()} | {name: content}
    with zipfile.ZipFile(file, "w", compression) as archive:
        for each, data in members.items():
            archive.writestr(each, data)


def encode_array(array, shape=None):
    """Return `array` as a .npy file whose header claims `shape`."""
    header = np.lib.format.header_data_from_array_1_0(array) | {"shape": shape or array.shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    return buffer.getvalue() + array.tobytes()


@pytest.mark.parametrize(
    ("name", "encode_member", "message"),
    [
        ("gamma_.npy", lambda: encode_array(np.zeros((4, 3, 10**5))), r"expected \(4, 3, 10\)"),
        ("gamma_.npy", lambda: encode_array(np.zeros((4, 30))), "gamma_ has shape"),
        (
            "gamma_.npy",
            lambda: encode_array(np.zeros((4, 3, 10), "U1")),
            "gamma_ of FastMTM is not",
        ),
        (
            "gamma_.npy",
            lambda: encode_array(np.zeros(1), (10**6, 10**3)),
            "does not match its size",
        ),
        ("gamma_.npy", lambda: encode_array(np.zeros(10**7)), "expand to 80 MB"),
        ("alpha_.npy", lambda: encode_array(np.zeros((3, 3))), "alpha_ has shape"),
        ("global_alpha_.npy", lambda: encode_array(np.zeros(4)), "global_alpha_ has shape"),
        ("model.json", lambda: b"[" + b"[]," * 10**6 + b"[]]", "expand to"),
    ],
)
def test_wrong_size_or_shape_is_rejected_before_allocation(
    name, encode_member, message, content, file
):
    file.write_bytes(content)
    replace_member(file, name, encode_member())
    tracemalloc.start()
    try:
        with pytest.raises(mtm.InputError, match=message):
            mtm.load(file)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


def test_compression_without_bounded_output_is_rejected(content, file):
    file.write_bytes(content)
    replace_member(file, "extra", b"", zipfile.ZIP_BZIP2)
    with pytest.raises(mtm.InputError, match="other than deflate"):
        mtm.load(file)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_topics_": 900}, r"gamma_ has shape \(4, 3, 10\); expected \(4, 900, 10\)"),
        ({"topic_names_": ["one"]}, "topic_names_ has shape"),
        ({"beta_": [[0.0]]}, "beta_ of FastMTM is not an array"),
        ({"copies": [{"array": "gamma_.npy"}] * 2}, "referenced twice"),
    ],
)
def test_inconsistent_manifest_is_rejected(changes, message, content, file):
    file.write_bytes(content)
    rewrite_archive(file, lambda manifest: manifest["model"]["state"].update(changes))
    with pytest.raises(mtm.InputError, match=message):
        mtm.load(file)


def test_network_weights_of_wrong_shape_are_rejected(file):
    file.write_bytes((SAVED / "1/ProdLDA.mtm").read_bytes())
    replace_member(file, "weights_.0.1.npy", encode_array(np.zeros((3, 100), np.float32)))
    with pytest.raises(mtm.InputError, match="size mismatch"):
        mtm.load(file)


def test_private_attribute_is_saved_only_for_user_class(fitted, file):
    built_in, user_model = copy.copy(fitted), Frequencies().fit(CORPUS)
    built_in._cache = user_model._cache = 1
    assert not hasattr(save_and_load(built_in, file), "_cache")
    assert save_and_load(user_model, file)._cache == 1


def test_file_size_is_independent_of_document_count(file):
    sizes = set()
    for n_documents in (50, 5000):
        counts = np.random.default_rng(0).poisson(2, (n_documents, 20))
        mtm.FastMTM(2, 3, 0).fit(counts).save(file)
        sizes.add(file.stat().st_size)
    assert len(sizes) == 1


def test_empty_array_with_many_rows_is_not_unpacked(content, file):
    file.write_bytes(content)
    replace_member(file, "empty.npy", encode_array(np.zeros((10**6, 0))))
    history = {"tuple": {"array": "empty.npy"}}
    rewrite_archive(file, lambda manifest: manifest["model"]["state"].update(history_=history))
    with pytest.raises(mtm.InputError, match="damaged"):
        mtm.load(file)


def test_version_1_user_subclass_keeps_its_own_names_and_shapes(file):
    model = Frequencies().fit(CORPUS)
    model._parameters = model._columns = model.output_config = [1]
    model.gamma_ = model.gamma_[:, :1] + 0.5  # broadcast over the topics
    model.save(file)

    def convert_to_version_1(manifest):
        state = manifest["model"]["state"]
        manifest["version"], state["_environments"] = 1, state.pop("environment_encoder_")

    rewrite_archive(file, convert_to_version_1)
    loaded = mtm.load(file)
    assert loaded._parameters == loaded._columns == loaded.output_config == [1]
    assert_same_model(model, loaded, CORPUS)
