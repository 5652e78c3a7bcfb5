"""The network that maps a document's counts to q(theta)."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from mtm.errors import InputError
from mtm.inference.variational.batches import SparseMatrix


class Encoder(nn.Module):
    """Maps features of `n_words` to q(theta) over `n_topics`, through `n_layers` of `units`."""

    def __init__(self, n_words: int, n_topics: int, units: int, n_layers: int) -> None:
        super().__init__()
        bound = 1 / math.sqrt(n_words)
        self.embedding = nn.Parameter(torch.empty(n_words, units).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(units))
        self.layers = nn.Sequential()
        for width in [units] * (n_layers - 1) + [2 * n_topics]:
            self.layers.extend([nn.ReLU(), nn.BatchNorm1d(units), nn.Linear(units, width)])

    def forward(self, features: SparseMatrix, group: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return the mean and log scale of q(theta) for each row of `features`.

        If `group` has an index for each row, batch norm sees each group's rows separately.
        """
        hidden = features @ self.embedding + self.bias
        output = self.layers(hidden) if group is None else self._apply_by_group(hidden, group)
        mean, log_scale = output.chunk(2, dim=1)
        return mean, log_scale.clamp_max(3)

    def _apply_by_group(self, hidden: Tensor, group: Tensor) -> Tensor:
        sizes = group.bincount().tolist()
        if min(sizes) < 2:
            raise InputError(
                "batch_norm_by_environment requires at least 2 documents of each environment that "
                "is in a batch; got 1. Raise batch_size, or merge the smallest environments."
            )
        order = group.argsort(stable=True)
        outputs = [self.layers(part) for part in hidden[order].split(sizes)]
        return torch.cat(outputs)[order.argsort()]

    def get_weights(self) -> dict[str, np.ndarray]:
        """Return the parameters and batch norm's running statistics, by name."""
        return {name: tensor.numpy(force=True) for name, tensor in self.state_dict().items()}


@torch.no_grad()
def encode_documents(
    weights: Mapping[str, np.ndarray], features: sparse.csr_array, n_topics: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and scale of q(theta) over `n_topics` for each row of `features`.

    `weights` are from `Encoder.get_weights`. Batch norm uses its running statistics.
    """
    n_words, units = weights["embedding"].shape
    n_layers = sum(name.endswith("running_mean") for name in weights)
    with torch.device("meta"):  # allocates nothing and draws no random numbers
        encoder = Encoder(n_words, n_topics, units, n_layers)
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    encoder.load_state_dict(tensors, assign=True)
    mean, log_scale = encoder.eval()(SparseMatrix.from_scipy(features, torch.float32, "cpu"))
    return mean.numpy(), log_scale.exp().numpy()
