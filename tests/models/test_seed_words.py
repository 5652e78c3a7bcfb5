"""`FastMTM(seed_words=...)`."""

import numpy as np
import pytest
from sklearn.base import clone

import mtm
from mtm.data_prep.planted import plant_corpus
from mtm.errors import InputError
from mtm.models.seed_words import SeedWordWarning, parse_seed_words

SUBJECTS = {
    "tax": ["tax", "income", "budget", "deficit", "tax", "audit"],
    "court": ["supreme court", "judge", "ruling", "nominee"],
    "guns": ["guns", "guns", "gun", "rifle", "pistol"],
}


@pytest.fixture(scope="module")
def texts():
    rng = np.random.default_rng(0)
    subjects = rng.choice(list(SUBJECTS), 200, p=[0.6, 0.25, 0.15])
    return [", ".join(rng.choice(SUBJECTS[subject], 8)) for subject in subjects]


@pytest.mark.parametrize("n_chains", [1, pytest.param(6, marks=pytest.mark.slow)])
def test_two_seeds_recover_rare_topics_that_an_unseeded_fit_loses(n_chains):
    concentration = np.array([0.015, 0.015, *[0.3] * 4])
    truth = plant_corpus(3000, 40, 500, 6, wording=0, concentration=concentration, seed=100)
    is_own_word = truth.beta > np.median(truth.beta, axis=0)
    seed_words = {name: np.argsort(-truth.beta[k])[:2] for k, name in enumerate(["b", "a"])}

    def compute_precision(seed_words):
        """Return planted x fitted topics: the share of the top words that are the topic's own."""
        model = mtm.FastMTM(6, random_state=0, n_chains=n_chains, seed_words=seed_words)
        topic_word = model.fit(truth.counts, environment=truth.environment).topic_word()
        return is_own_word[:, np.argsort(-topic_word)[:, :15]].mean(axis=2)

    seeded, unseeded = compute_precision(seed_words), compute_precision(None)
    assert seeded.diagonal()[:2].min() >= 0.8
    assert seeded[2:].max(axis=1).min() >= 0.8
    assert unseeded[:2].max(axis=1).min() < 0.5


@pytest.mark.parametrize("settings", [{}, {"n_chains": 1}, {"n_chains": 2, "epochs": 20}])
def test_seeded_topics_come_first_and_gather_their_other_words(texts, settings, tmp_path):
    corpus = mtm.Corpus.from_frame(texts, stem=True, phrases=["supreme court"])
    seed_words = {"Guns": ["GUN"], "Courts": ["Supreme Court"]}
    model = clone(mtm.FastMTM(3, random_state=0, seed_words=seed_words, **settings)).fit(corpus)
    model.save(tmp_path / "model.mtm")
    model = mtm.load(tmp_path / "model.mtm")
    assert model.seed_words == seed_words
    assert model.topic_names_ == ["Guns", "Courts", ""]
    probabilities = model.top_words(n_words=5).query("probability > 0.1")
    assert probabilities.groupby("topic").word.agg(set).tolist() == [
        {"guns", "rifle", "pistol"},
        {"supreme_court", "judge", "ruling", "nominee"},
        {"tax", "income", "budget", "deficit", "audit"},
    ]


@pytest.mark.parametrize("n_chains", [1, 4])
def test_every_topic_may_be_seeded_and_none_is_merged_away(texts, n_chains):
    seed_words = {"Guns": "rifle", "Also guns": "rifle", "Tax": "tax"}
    model = mtm.FastMTM(3, random_state=0, n_chains=n_chains, seed_words=seed_words).fit(texts)
    assert model.labels().name.tolist() == list(seed_words)
    assert model.top_words(n_words=1).word[2] == "tax"


def test_empty_seed_words_give_the_unseeded_fit(texts):
    unseeded, empty = (
        mtm.FastMTM(3, random_state=0, n_chains=3, seed_words=each).fit(texts)
        for each in (None, {})
    )
    np.testing.assert_array_equal(empty.beta_, unseeded.beta_)


def test_words_outside_the_vocabulary_are_named(texts):
    model = mtm.FastMTM(3, n_chains=1, seed_words={"Guns": ["gun", "musket", "the"]})
    with pytest.warns(SeedWordWarning, match=r"'musket', 'the' \(topic 'Guns'\)") as records:
        model.fit(texts)
    assert records[0].filename == __file__
    with pytest.raises(InputError, match=r"'nasa'.*The topic 'Space' has no seed left"):
        model.set_params(seed_words={"Space": ["nasa"]}).fit(texts)
    assert model.topic_names_[0] == "Guns"


@pytest.mark.parametrize(
    ("seed_words", "message"),
    [
        (["gun"], "must be a mapping"),
        ("gun, rifle", "must be a mapping"),
        ({0: ["gun"]}, "name of its own; got 0"),
        ("Guns: gun; Guns: rifle", "name of its own; got 'Guns'"),
        ({"Guns": []}, "one or more words for 'Guns'"),
        ({"Guns": None}, "one or more words for 'Guns'"),
        ("a: x, b: y, c: z", "at least the 3 topics of seed_words; got 2"),
    ],
)
def test_invalid_seed_words_are_rejected(seed_words, message):
    with pytest.raises(InputError, match=message):
        mtm.FastMTM(2, seed_words=seed_words).check_settings()


@pytest.mark.parametrize(
    "text",
    [
        "Guns: gun, assault weapon; Health care: medicare",
        "Guns:gun,assault weapon,Health care:medicare,",
        '{"Guns": ["gun", "assault weapon"], "Health care": [medicare]}',
    ],
)
def test_text_is_parsed_as_a_mapping(text):
    expected = {"Guns": ["gun", "assault weapon"], "Health care": ["medicare"]}
    assert parse_seed_words(text) == expected
