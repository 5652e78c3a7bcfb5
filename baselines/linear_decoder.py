"""A linear decoder's training step, with one documents x words tensor in place of a dozen."""

from typing import Any

import torch
from torch import Tensor

from mtm.inference.variational.batches import SparseMatrix


def compute_entry_log_probabilities(
    counts: SparseMatrix, features: Tensor, weights: Tensor, bias: Tensor
) -> Tensor:
    """Return `log_softmax(features @ weights + bias)` at the stored entries of `counts`."""
    return _EntryLogProbabilities.apply(features, weights, bias, counts)


def fold_batch_norm(norm: Any, features: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return features and weights whose product is `norm(features @ weights)` in training mode.

    Column v of the product has the variance w_v' C w_v, where C is the covariance of `features`.
    `norm` is a `BatchNorm1d`, whose running statistics are updated as its forward pass would.
    """
    row_count = len(features)
    mean = features.mean(0)
    centred = features - mean
    covariance = centred.T @ centred / row_count
    variance = (covariance @ weights * weights).sum(0).clamp_min(0)
    with torch.no_grad():
        norm.running_mean.lerp_(mean @ weights, norm.momentum)
        norm.running_var.lerp_(variance * row_count / (row_count - 1), norm.momentum)
    return centred, weights * (variance + norm.eps).rsqrt()


class _EntryLogProbabilities(torch.autograd.Function):
    """For entry gradients G with row sums s, the gradient of the logits is G - s * softmax."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weights: Tensor, bias: Tensor, counts: SparseMatrix
    ) -> Tensor:
        logits = torch.addmm(bias, features, weights)
        logits -= logits.amax(1, keepdim=True)
        entries = counts.gather_entries(logits)
        exponentials = logits.exp_()
        totals = exponentials.sum(1)
        ctx.counts = counts
        ctx.save_for_backward(features, weights, exponentials, totals)
        return entries - totals.log()[counts.row_indices]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        features, weights, exponentials, totals = ctx.saved_tensors
        rows, columns = ctx.counts.row_indices.long(), ctx.counts.rows.col_indices()
        row_sums = torch.zeros_like(totals).index_add_(0, rows, gradient)
        of_logits = exponentials.mul_((-row_sums / totals)[:, None])
        of_logits.view(-1).index_add_(0, rows * of_logits.shape[1] + columns, gradient)
        return of_logits @ weights.T, features.T @ of_logits, of_logits.sum(0), None
