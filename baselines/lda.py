"""Latent Dirichlet allocation (Blei, Ng and Jordan 2003), by gensim."""

import logging
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from mtm.errors import MissingDependencyError, check_positive
from mtm.inference.documents import Documents
from mtm.models.base import TopicModel
from mtm.progress import suppress_logging
from mtm.serialization.state import VALUE, Schema, declare_array

from .convergence import EarlyStoppingModel
from .lda_inference import infer_documents


class LDA(EarlyStoppingModel, TopicModel):
    """Batch variational Bayes.

    Args:
        n_topics, random_state: As in `FastMTM`.
        epochs: The exact number of passes. By default it stops early.
        alpha, eta: The Dirichlet priors: a number, or one of gensim's names.
    """

    epochs_per_check = 1
    libraries = ("gensim",)
    state_schema: ClassVar[Schema] = {
        "weights_": declare_array("topics", "words"),
        "beta_": VALUE.make_optional(),  # a property here
    }

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        random_state: Any = None,
        alpha: float | str = "auto",
        eta: float | str = 0.5,
    ) -> None:
        self.n_topics = n_topics
        self.epochs = epochs
        self.random_state = random_state
        self.alpha = alpha
        self.eta = eta

    def check_settings(self) -> None:
        super().check_settings()
        for name, extra_names in {"alpha": ["asymmetric"], "eta": []}.items():
            if getattr(self, name) not in ("auto", "symmetric", *extra_names):
                check_positive(name, getattr(self, name))
        if not find_spec("gensim"):
            raise MissingDependencyError("LDA needs gensim: python -m mtm.baselines.install_gensim")

    def _iterate_epochs(self, documents: Documents) -> Iterator[np.ndarray]:
        from gensim.models import LdaModel

        corpus = range(len(documents))  # only `inference` reads the documents
        model = LdaModel(
            id2word={column: column for column in range(self.n_features_in_)},
            num_topics=self.n_topics,
            alpha=self.alpha,
            eta=self.eta,
            chunksize=len(corpus),
            decay=0,  # each pass replaces the topics
            eval_every=None,
            random_state=self.random_state,
        )
        model.inference = partial(infer_documents, model, documents.counts)
        while True:
            model.state.numdocs = 0  # otherwise gensim counts each pass's documents as new ones
            with suppress_logging(logging.WARNING):  # it would warn that one pass is too few
                model.update(corpus)
            yield model.state.get_lambda().astype(np.float64)

    def _calibrate_inference(self, validation: Documents) -> None:
        self._fit_proportion_prior(validation)

    @property
    def beta_(self) -> np.ndarray:
        return np.log(self.weights_)

    @beta_.setter
    def beta_(self, beta: np.ndarray) -> None:
        self.weights_ = np.exp(beta)
