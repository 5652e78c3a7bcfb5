"""Each kind of model's capabilities, including those of users' own models."""

import numpy as np
import pytest

import mtm
from mtm.baselines.prodlda import ProdLDA
from mtm.models.base import TopicModel
from mtm.models.protocols import get_capabilities


class DuckTyped:
    def topic_word(self, environment=None): ...

    def transform(self, corpus): ...


class DuckTypedWithLikelihood(DuckTyped):
    def log_likelihood(self, observed, scored, observed_share, environment): ...


class DuckTypedWithoutLikelihood(DuckTyped):
    log_likelihood = None


class SubclassWithLikelihood(TopicModel):
    def __init__(self, n_topics, topics):
        self.n_topics, self.topics = n_topics, topics

    def _fit(self, documents):
        self.beta_ = np.log(self.topics)

    def log_likelihood(self, observed, scored, observed_share, environment): ...


@pytest.mark.parametrize(
    ("model", "is_mixture", "has_likelihood", "supports_analyses"),
    [
        (mtm.FastMTM(), True, True, True),
        (ProdLDA(), False, True, False),
        (DuckTyped(), True, True, False),
        (DuckTypedWithLikelihood(), False, True, False),
        (DuckTypedWithoutLikelihood(), False, False, False),
        (mtm.SAGEClassifier(), False, False, False),
    ],
)
def test_capabilities_follow_documented_rules(model, is_mixture, has_likelihood, supports_analyses):
    capabilities = get_capabilities(model)
    assert capabilities.is_mixture == is_mixture
    assert capabilities.has_likelihood == has_likelihood
    assert capabilities.supports_analyses == capabilities.supports_adaptation == supports_analyses


def test_log_likelihood_method_does_not_disable_analyses(planted):
    model = SubclassWithLikelihood(5, planted.topic_word())
    model.fit(planted.counts, environment=planted.environment)
    assert get_capabilities(model).log_likelihood == model.log_likelihood
    assert get_capabilities(model).supports_analyses
    assert model.wording(planted.counts, planted.environment).significant.any()
