"""The base of ProdLDA and SCHOLAR, which are not mixtures, and infer and score with a network."""

import copy
import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mtm.errors import InputError, check_integer, check_positive
from mtm.inference.documents import Documents
from mtm.inference.variational.batches import SparseMatrix
from mtm.inference.variational.devices import describe_device, seed_torch, select_device
from mtm.models.topic_estimator import compute_completion_score
from mtm.serialization.state import VALUE, Schema

from .convergence import EarlyStoppingModel
from .shuffling import ShuffledBatches

DOCUMENTS_PER_CHUNK = 512  # bounds the size of the dense log probabilities
SHORT_DOCUMENT_LENGTH = 50  # tokens
AVERAGE_DECAY = 0.75  # per epoch


class SparseLinear(nn.Module):
    """`nn.Linear` for a sparse input."""

    def __init__(self, n_words: int, n_units: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(n_words)
        self.weight = nn.Parameter(torch.empty(n_words, n_units).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(n_units).uniform_(-bound, bound))

    def forward(self, counts: SparseMatrix) -> Tensor:
        return counts @ self.weight + self.bias


class BiasedBatchNorm(nn.Module):
    """Batch norm with a learned bias, and no learned scale."""

    def __init__(self, bias: Tensor) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(len(bias), affine=False)
        self.bias = nn.Parameter(bias)

    def forward(self, values: Tensor) -> Tensor:
        return self.norm(values) + self.bias


class Autoencoder(nn.Module):
    """`design` is a documents x environments indicator matrix."""

    def get_fast_parameters(self) -> list[nn.Parameter]:
        """Return the parameters with a higher learning rate: the decoder and posterior bias."""
        raise NotImplementedError

    def infer_proportions(self, counts: SparseMatrix, design: Tensor) -> Tensor:
        """Return the documents x topics proportions of `counts` under `design`."""
        raise NotImplementedError

    def compute_log_probabilities(self, doc_topic: Tensor, design: Tensor) -> Tensor:
        """Return the documents x words log probabilities for `doc_topic` and `design`."""
        raise NotImplementedError

    def copy_frozen(self) -> Self:
        """Return a copy on the CPU, in evaluation mode and without gradients."""
        return copy.deepcopy(self).cpu().eval().requires_grad_(False)


class NeuralModel(EarlyStoppingModel):
    """A subclass defines `_iterate_epochs` and `_create_empty_network`.

    Attributes:
        rescales_: Whether observed counts are scaled to a whole document's before encoding.
    """

    weights_: Any  # an `Autoencoder`
    device: str
    learning_rate: float
    batch_size: int
    dropout: float | None

    epochs_per_check = 5
    state_schema: ClassVar[Schema] = {
        "weights_": VALUE,
        "rescales_": VALUE,
        "device_": VALUE.make_optional(),
    }

    def check_settings(self) -> None:
        super().check_settings()
        select_device(self.device)
        check_positive("learning_rate", self.learning_rate)
        check_integer("batch_size", self.batch_size, minimum=2)
        if self.dropout and not (isinstance(self.dropout, int | float) and 0 <= self.dropout < 1):
            raise InputError(f"dropout must be at least 0 and less than 1; got {self.dropout!r}.")

    def fit(self, X: Any, y: None = None, environment: Any = None, validation: Any = None) -> Self:
        with seed_torch(self.random_state, select_device(self.device)):
            return super().fit(X, y, environment, validation)

    def transform(self, X: Any, environment: Any = None) -> np.ndarray:
        """Return the encoder's documents x topics proportions for `X` and its `environment`."""
        documents = self._read_documents(X, environment)
        doc_topic = np.empty((len(documents), self.n_topics_))
        for active, rows in documents.split_by_group():
            doc_topic[rows] = self._encode_counts(documents.counts[rows], active)
        return doc_topic

    def score(self, X: Any, y: None = None, environment: Any = None) -> float:
        """Return the completion log probability per token of `X` in `environment`, ignoring `y`."""
        return self._score_documents(self._read_documents(X, environment))

    def log_likelihood(
        self,
        observed: sparse.csr_array,
        scored: sparse.csr_array,
        observed_share: float,
        environment: Any = None,
    ) -> np.ndarray:
        """Return each document's log likelihood of `scored` in `environment`.

        Its proportions are inferred from `observed`, which has `observed_share` of its tokens.
        """
        active = self.environment_encoder_.encode_environment(environment)
        return self._score_completion(observed, scored, active, observed_share)

    def get_state(self) -> dict[str, Any]:
        weights = {name: each.numpy() for name, each in self.weights_.state_dict().items()}
        return super().get_state() | {"weights_": weights}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        weights = {name: torch.tensor(array) for name, array in self.weights_.items()}
        with torch.device("meta"):  # allocates nothing and draws no random numbers
            network = self._create_empty_network()
        network.load_state_dict(weights, assign=True)  # checks the shapes
        self.weights_ = network.copy_frozen()

    def _create_empty_network(self) -> Autoencoder:
        """Return a network with the fitted one's shapes, to load its weights into."""
        raise NotImplementedError

    def _train_network(
        self,
        network: Autoencoder,
        documents: Documents,
        decoder_rate: float,
        compute_loss: Callable[[SparseMatrix, Tensor, int], Tensor],
    ) -> Iterator[Autoencoder]:
        """Yield a moving average of the weights, whose noise would otherwise look like a plateau.

        `compute_loss` takes a batch's counts and design, and the epoch's number.
        """
        device = select_device(self.device)
        self.device_ = describe_device(device)
        batches = ShuffledBatches(documents, self._count_batches(documents), device)
        fast = network.to(device).get_fast_parameters()
        slow = [each for each in network.parameters() if each not in set(fast)]
        groups: list[dict[str, Any]] = [
            {"params": slow},
            {"params": fast, "lr": decoder_rate},
        ]
        optimizer = torch.optim.Adam(groups, self.learning_rate, fused=True)
        update_average = get_ema_multi_avg_fn(AVERAGE_DECAY)
        average: Any = AveragedModel(network, multi_avg_fn=update_average, use_buffers=True)
        for epoch in count(1):
            for counts, design in batches:
                optimizer.zero_grad()
                compute_loss(counts, design, epoch).backward()
                optimizer.step()
            average.update_parameters(network)
            yield average.module.copy_frozen()

    def _get_window_size(self, n_checks: int) -> int:
        """The longer a network has trained, the longer its plateaus are."""
        return max(4, n_checks // 4)

    def _select_dropout(self, documents: Documents) -> float:
        """Short documents are overfitted without dropout, and long ones underfitted with it."""
        if self.dropout is not None:
            return self.dropout
        return 0.2 if documents.lengths.mean() < SHORT_DOCUMENT_LENGTH else 0.0

    def _count_batches(self, documents: Documents) -> int:
        return max(1, len(documents) // self.batch_size)  # batch norm cannot take a batch of one

    def _calibrate_inference(self, validation: Documents) -> None:
        def score_setting(rescales: bool) -> float:
            self.rescales_ = rescales
            return self._score_documents(validation)

        self.rescales_ = max([False, True], key=score_setting)

    def _score_documents(self, documents: Documents) -> float:
        return compute_completion_score(documents, self._score_completion)

    def _encode_counts(self, counts: sparse.csr_array, active: np.ndarray) -> np.ndarray:
        return torch.cat(
            [self.weights_.infer_proportions(*each) for each in _iterate_chunks(counts, active)]
        ).numpy()

    def _score_completion(
        self,
        observed: sparse.csr_array,
        scored: sparse.csr_array,
        active: np.ndarray,
        observed_share: float = 0.5,
    ) -> np.ndarray:
        inputs = observed / observed_share if self.rescales_ else observed
        doc_topic = torch.from_numpy(self._encode_counts(inputs, active)).split(DOCUMENTS_PER_CHUNK)
        log_likelihoods = [
            _sum_log_probabilities(
                counts, self.weights_.compute_log_probabilities(proportions, design)
            )
            for proportions, (counts, design) in zip(
                doc_topic, _iterate_chunks(scored, active), strict=True
            )
        ]
        return torch.cat(log_likelihoods).double().numpy()


def _sum_log_probabilities(counts: SparseMatrix, log_probabilities: Tensor) -> Tensor:
    """Return each document's log likelihood of `counts`, from dense `log_probabilities`."""
    return counts.sum_rows(counts.gather_entries(log_probabilities))


def compute_log_frequency(documents: Documents) -> Tensor:
    """Return the log of each word's count in `documents`, plus one."""
    return torch.tensor(documents.counts.sum(axis=0) + 1, dtype=torch.float32).log()


def _iterate_chunks(
    counts: sparse.csr_array, active: np.ndarray
) -> Iterator[tuple[SparseMatrix, Tensor]]:
    for start in range(0, max(1, counts.shape[0]), DOCUMENTS_PER_CHUNK):
        chunk = counts[start : start + DOCUMENTS_PER_CHUNK]
        design = torch.tensor(active, dtype=torch.float32).expand(chunk.shape[0], -1)
        yield SparseMatrix.from_scipy(chunk, torch.float32, "cpu"), design
