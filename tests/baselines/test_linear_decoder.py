import copy

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.testing import assert_close

from mtm.baselines.linear_decoder import compute_entry_log_probabilities, fold_batch_norm
from mtm.inference.variational.batches import SparseMatrix


def test_folded_decoder_matches_torch_layers():
    torch.manual_seed(0)
    dense_counts = np.random.default_rng(0).poisson(0.3, (7, 11))
    dense_counts[2] = 0
    counts = SparseMatrix.from_scipy(sparse.csr_array(dense_counts), torch.float64, "cpu")
    inputs = [torch.randn(shape).double().requires_grad_() for shape in [(7, 3), (3, 11), (11,)]]
    features, weights, bias = inputs
    norm = nn.BatchNorm1d(11, affine=False).double()
    expected_norm = copy.deepcopy(norm)
    expected = (expected_norm(features @ weights) + bias).log_softmax(1)[dense_counts > 0]

    factors = fold_batch_norm(norm, features, weights)
    actual = compute_entry_log_probabilities(counts, *factors, bias)

    assert_close(actual, expected)
    assert_close(norm.running_mean, expected_norm.running_mean)
    assert_close(norm.running_var, expected_norm.running_var)
    gradient = torch.randn_like(expected)
    assert_close(*(torch.autograd.grad(each, inputs, gradient) for each in (actual, expected)))
