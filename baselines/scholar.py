"""SCHOLAR (Card, Tan and Smith 2018), written from the paper, with covariates and interactions."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from mtm.errors import check_integer, check_positive
from mtm.inference.documents import Documents
from mtm.inference.priors import compute_normal_kl
from mtm.inference.variational.batches import SparseMatrix
from mtm.serialization.state import Schema, declare_array

from .linear_decoder import compute_entry_log_probabilities, fold_batch_norm
from .neural import Autoencoder, BiasedBatchNorm, NeuralModel, SparseLinear, compute_log_frequency

EMBEDDING_UNITS = 300
ANNEALING_SHARE = 0.75  # of `epochs`


class Network(Autoencoder):
    """logits = background + theta · topics + c · covariates + (c ⊗ theta) · interactions.

    c is a document's environments, centred: c = 0 is then the average environment.
    Without centring, it would be a point that never occurs in training.
    """

    background: Tensor
    centring: Tensor

    def __init__(self, background: Tensor, centring: Tensor, n_topics: int, dropout: float) -> None:
        super().__init__()
        n_words, n_environments = len(background), len(centring)
        self.register_buffer("background", background)
        self.register_buffer("centring", centring)
        self.of_words = SparseLinear(n_words, EMBEDDING_UNITS)
        self.of_covariates = nn.Parameter(torch.zeros(n_environments, EMBEDDING_UNITS))
        self.encoder = nn.Sequential(
            *[nn.Softplus(), nn.Dropout(dropout), nn.Linear(EMBEDDING_UNITS, 2 * n_topics)],
            BiasedBatchNorm(torch.zeros(2 * n_topics)),
        )
        self.dropout = nn.Dropout(dropout)
        # Row (0, k) is topic k, (1 + e, last) environment e, and (1 + e, k) their interaction.
        weights = torch.zeros(1 + n_environments, n_topics + 1, n_words)
        nn.init.xavier_uniform_(weights[0, :-1])
        self.decoder = nn.Parameter(weights)
        self.batch_norm = nn.BatchNorm1d(n_words, affine=False)
        # The Laplace approximation to Dirichlet(1) has this scale, for two or more topics.
        self.prior_scale = math.sqrt(1 - 1 / max(n_topics, 2))

    def get_fast_parameters(self) -> list[nn.Parameter]:
        return [self.decoder, *self.encoder[-1].parameters()]

    def encode_counts(self, counts: SparseMatrix, design: Tensor) -> tuple[Tensor, ...]:
        """Return the posterior's mean and log variance for `counts` and `design`."""
        embedding = self.of_words(counts) + design @ self.centring @ self.of_covariates
        return self.encoder(embedding).chunk(2, dim=1)

    def infer_proportions(self, counts: SparseMatrix, design: Tensor) -> Tensor:
        return self.encode_counts(counts, design)[0].softmax(1)

    def build_features(self, doc_topic: Tensor, design: Tensor) -> Tensor:
        """Return the coefficient of each row of `decoder`, for `doc_topic` and `design`."""
        covariates = nn.functional.pad(design @ self.centring, (1, 0), value=1)
        features = covariates[:, :, None] * nn.functional.pad(doc_topic, (0, 1), value=1)[:, None]
        features[:, 0, -1] = 0  # the background is frozen
        return features.flatten(1)

    def compute_log_probabilities(self, doc_topic: Tensor, design: Tensor) -> Tensor:
        features = self.build_features(doc_topic, design)
        return torch.addmm(self.background, features, self.decoder.flatten(0, 1)).log_softmax(1)

    def compute_loss(self, counts: SparseMatrix, design: Tensor, batch_norm_share: float) -> Tensor:
        """Return the negative ELBO per document of `counts` under `design`.

        The word probabilities mix a batch-normalized softmax, with weight `batch_norm_share`, and
        a plain one.
        """
        mean, log_variance = self.encode_counts(counts, design)
        draw = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        features = self.build_features(self.dropout(draw).softmax(1), design)
        weights = self.decoder.flatten(0, 1)
        words = compute_entry_log_probabilities(counts, features, weights, self.background)
        if batch_norm_share > 0:
            factors = fold_batch_norm(self.batch_norm, features, weights)
            no_bias = torch.zeros_like(self.background)  # batch norm subtracts the background
            normalized = compute_entry_log_probabilities(counts, *factors, no_bias)
            words = (words.exp().lerp(normalized.exp(), batch_norm_share) + 1e-10).log()
        kl = compute_normal_kl(mean, log_variance / 2, self.prior_scale)
        return (kl - counts.rows.values() @ words) / len(design)

    def compute_penalty(self) -> Tensor:
        """Return the standard Normal prior's penalty, which keeps interactions from overfitting."""
        return self.decoder[1:, :-1].square().sum() / 2


class Scholar(NeuralModel):
    """In an environment that it has not seen, it uses no covariates.

    Args:
        n_topics, device, random_state, learning_rate, batch_size, dropout: As in `ProdLDA`.
        epochs: The exact number of passes, over three quarters of which the decoder's batch norm
            is annealed away. By default that takes `fading_steps`, and the fit then stops early.
        decoder_rate: Adam's rate for the decoder. By default it depends on the documents' length.
    """

    state_schema: ClassVar[Schema] = {"beta_": declare_array("topics", "words")}

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        device: str = "auto",
        random_state: Any = None,
        learning_rate: float = 0.002,
        batch_size: int = 200,
        dropout: float | None = None,
        decoder_rate: float | None = None,
        fading_steps: int = 500,
    ) -> None:
        self.n_topics = n_topics
        self.epochs = epochs
        self.device = device
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.dropout = dropout
        self.decoder_rate = decoder_rate
        self.fading_steps = fading_steps

    def check_settings(self) -> None:
        super().check_settings()
        check_integer("fading_steps", self.fading_steps)
        if self.decoder_rate is not None:
            check_positive("decoder_rate", self.decoder_rate)

    @property
    def uses_environments(self) -> bool:
        return True

    def _count_warm_up_epochs(self, documents: Documents) -> int:
        if self.epochs:
            return math.ceil(ANNEALING_SHARE * self.epochs)
        return math.ceil(self.fading_steps / self._count_batches(documents))

    def _iterate_epochs(self, documents: Documents) -> Iterator[Autoencoder]:
        background, centring = compute_log_frequency(documents), self._build_centring(documents)
        network = Network(background, centring, self.n_topics, self._select_dropout(documents))
        n_annealing_epochs = self._count_warm_up_epochs(documents)

        def compute_loss(counts: SparseMatrix, design: Tensor, epoch: int) -> Tensor:
            prior = network.compute_penalty() / len(documents)
            batch_norm_share = 1 - epoch / n_annealing_epochs
            return network.compute_loss(counts, design, batch_norm_share) + prior

        # The decoder's weights must grow large, but with few tokens per batch, noise would inflate
        # those of rare words.
        rate = 0.05 if documents.lengths.mean() < 100 else 0.1
        return self._train_network(network, documents, self.decoder_rate or rate, compute_loss)

    def _create_empty_network(self) -> Autoencoder:
        background, centring = torch.zeros(self.n_features_in_), torch.eye(len(self.environments_))
        return Network(background, centring, self.n_topics_, dropout=0)

    def _build_centring(self, documents: Documents) -> Tensor:
        """Row e is environment e's indicator, less the shares of its column's environments."""
        shares = documents.design[documents.group].mean(axis=0)
        column = self.environment_encoder_.column_indices
        centring = np.eye(len(shares)) - (column[:, None] == column) * shares
        return torch.tensor(centring, dtype=torch.float32)

    def _calibrate_inference(self, validation: Documents) -> None:
        super()._calibrate_inference(validation)
        network = self.weights_
        deviations = torch.tensordot(network.centring, network.decoder[1:], dims=1).numpy()
        self.beta_ = (network.background + network.decoder[0, :-1]).numpy()
        # Proportions sum to 1, so what an environment's interactions share belongs to its shift.
        shared = deviations[:, :-1].mean(axis=1)
        self.shift_, self.gamma_ = deviations[:, -1] + shared, deviations[:, :-1] - shared[:, None]
