"""ProdLDA (Srivastava and Sutton 2017) in Pyro, with the architecture of Pyro's tutorial."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyro
import torch
from pyro import poutine
from pyro.distributions import Normal
from torch import Tensor, nn
from torch.distributions import kl_divergence

from mtm.errors import check_positive
from mtm.inference.documents import Documents
from mtm.inference.variational.batches import SparseMatrix

from .linear_decoder import compute_entry_log_probabilities, fold_batch_norm
from .neural import Autoencoder, BiasedBatchNorm, NeuralModel, SparseLinear, compute_log_frequency

HIDDEN_UNITS = 100


class Network(Autoencoder):
    """Both batch norms have a bias, as in the authors' code.

    Without them, all words have the same mean logit, and a long document's posterior stays wide.
    """

    def __init__(self, background: Tensor, n_topics: int, dropout: float) -> None:
        super().__init__()
        n_words = len(background)
        self.encoder = nn.Sequential(
            *[SparseLinear(n_words, HIDDEN_UNITS), nn.Softplus()],
            *[nn.Linear(HIDDEN_UNITS, HIDDEN_UNITS), nn.Softplus(), nn.Dropout(dropout)],
            *[nn.Linear(HIDDEN_UNITS, 2 * n_topics), BiasedBatchNorm(torch.zeros(2 * n_topics))],
        )
        self.decoder = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(n_topics, n_words, bias=False),
            BiasedBatchNorm(background),
        )
        self.n_topics = n_topics

    def get_fast_parameters(self) -> list[nn.Parameter]:
        return [*self.decoder.parameters(), *self.encoder[-1].parameters()]

    def model(self, counts: SparseMatrix) -> None:
        zeros = counts.rows.values().new_zeros(len(counts.rows), self.n_topics)
        with pyro.plate("documents", len(counts.rows)):
            logits = pyro.sample("logits", Normal(zeros, zeros + 1).to_event(1))
            pyro.factor("words", self._compute_log_likelihood(counts, logits.softmax(1)))

    def guide(self, counts: SparseMatrix) -> None:
        mean, log_variance = self.encoder(counts).chunk(2, dim=1)
        with pyro.plate("documents", len(counts.rows)):
            pyro.sample("logits", Normal(mean, (log_variance / 2).exp()).to_event(1))

    def compute_loss(self, counts: SparseMatrix) -> Tensor:
        """Return the loss of Pyro's `TraceMeanField_ELBO` on `counts`, without its GPU sync."""
        guide = poutine.trace(self.guide).get_trace(counts)
        model = poutine.trace(poutine.replay(self.model, guide)).get_trace(counts)
        sites: list[Any] = [guide.nodes["logits"], model.nodes["logits"], model.nodes["words"]]
        q, p, words = (site["fn"] for site in sites)
        return kl_divergence(q, p).sum() - words.log_factor.sum()

    def infer_proportions(self, counts: SparseMatrix, design: Tensor) -> Tensor:
        return self.encoder(counts)[:, : self.n_topics].softmax(1)

    def compute_log_probabilities(self, doc_topic: Tensor, design: Tensor | None = None) -> Tensor:
        return self.decoder(doc_topic).log_softmax(1)

    def _compute_log_likelihood(self, counts: SparseMatrix, doc_topic: Tensor) -> Tensor:
        """Return each document's log likelihood under `decoder` in training mode."""
        layers: list[Any] = list(self.decoder)
        dropout, linear, batch_norm = layers
        factors = fold_batch_norm(batch_norm.norm, dropout(doc_topic), linear.weight.T.contiguous())
        return counts.sum_rows(compute_entry_log_probabilities(counts, *factors, batch_norm.bias))


class ProdLDA(NeuralModel):
    """A product of experts, which ignores the environments.

    Args:
        n_topics, device, random_state: As in `MTM`.
        epochs: The exact number of passes. By default it stops early.
        learning_rate, decoder_rate: Adam's rates for the encoder and for the decoder.
        batch_size: The minimum number of documents per step.
        dropout: By default 0.2 for short documents, and otherwise 0.
    """

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        device: str = "auto",
        random_state: Any = None,
        learning_rate: float = 0.002,
        batch_size: int = 200,
        dropout: float | None = None,
        decoder_rate: float = 0.05,
    ) -> None:
        self.n_topics = n_topics
        self.epochs = epochs
        self.device = device
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.dropout = dropout
        self.decoder_rate = decoder_rate

    def check_settings(self) -> None:
        super().check_settings()
        check_positive("decoder_rate", self.decoder_rate)

    def fit(self, X: Any, y: None = None, environment: Any = None, validation: Any = None) -> Self:
        with pyro.validation_enabled(False):
            return super().fit(X, y, environment, validation)

    def _iterate_epochs(self, documents: Documents) -> Iterator[Autoencoder]:
        network = Network(
            compute_log_frequency(documents), self.n_topics, self._select_dropout(documents)
        )
        return self._train_network(
            network, documents, self.decoder_rate, lambda counts, *_: network.compute_loss(counts)
        )

    def _create_empty_network(self) -> Autoencoder:
        return Network(torch.zeros(self.n_features_in_), self.n_topics_, dropout=0)

    @property
    def beta_(self) -> np.ndarray:
        """The logits of a document that consists of one topic."""
        return self.weights_.decoder(torch.eye(self.n_topics_)).numpy(force=True)
