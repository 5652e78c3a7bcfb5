"""The objective and the priors of the authors' code, against dense versions."""

import numpy as np
import pytest
import torch
from scipy import sparse, stats
from torch.distributions import Normal as Gaussian
from torch.distributions import kl_divergence

from mtm import MTM
from mtm.inference.documents import Documents
from mtm.inference.frozen_priors import FrozenARD, FrozenHorseshoe
from mtm.inference.variational.batches import Batch
from mtm.inference.variational.procedures import PROCEDURES


def compute_dense_objective(module, counts, group, is_notebook):
    """The script's or the notebook's objective, with tensors of environments x words x topics."""
    hidden = counts @ module.encoder.embedding + module.encoder.bias
    output = torch.zeros(len(counts), 8, dtype=hidden.dtype)
    for rows in [group == 0, group == 1] if is_notebook else [group >= 0]:
        output[rows] = module.encoder.layers(hidden[rows])
    q_theta = Gaussian(output[:, :4], output[:, 4:].exp())
    q_beta = Gaussian(module.beta.mean, module.beta.log_scale.exp())
    p_gamma = Gaussian(0, module.prior.prior_log_scale.mT.exp())
    gamma_scale = module.gamma.log_scale.exp() if is_notebook else p_gamma.scale
    q_gamma = Gaussian(module.gamma.mean, gamma_scale)
    theta = q_theta.rsample()
    beta = q_beta.rsample() if is_notebook else q_beta.mean
    word_topic = (beta + q_gamma.rsample()[group]).softmax(1)
    likelihood = (counts * torch.einsum("dk,dvk->dv", theta.softmax(1), word_topic).log()).sum()
    pairs = [(q_theta, Gaussian(0, 1)), (q_beta, Gaussian(0, 1)), (q_gamma, p_gamma)]
    kl = sum(kl_divergence(*pair).sum() for pair in pairs)
    return likelihood * module.n_documents / len(counts) - kl


@pytest.mark.parametrize("is_notebook", [False, True])
def test_objective_and_gradients_match_dense_version(is_notebook):
    rng = np.random.default_rng(0)
    counts, group = rng.poisson(0.6, (30, 17)), rng.integers(2, size=30)
    documents = Documents(sparse.csr_array(counts), group, np.eye(2, dtype=bool))
    model = MTM(4, FrozenHorseshoe() if is_notebook else FrozenARD(), procedure="original")
    model.set_params(theta_scale=1, beta_scale=1, hidden_layers=1, hidden_units=6)
    model.set_params(sample_beta=is_notebook, batch_norm_by_environment=is_notebook)
    torch.manual_seed(0)
    module = model._build_module(documents).double()
    for parameter in module.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    batch = Batch.from_documents(documents[:12], torch.float64, uses_log_counts=False)
    dense_batch = torch.tensor(counts[:12]).double(), torch.tensor(group[:12])

    def compute_gradients(compute_objective):
        torch.manual_seed(1)
        value = compute_objective()
        return value, torch.autograd.grad(value, list(module.parameters()), materialize_grads=True)

    torch.testing.assert_close(
        compute_gradients(lambda: module.estimate_elbo(batch)[1]),
        compute_gradients(lambda: compute_dense_objective(module, *dense_batch, is_notebook)),
    )


def test_frozen_precisions_follow_gamma_with_rate_b():
    torch.manual_seed(0)
    prior = FrozenARD(3.8, 0.13)
    prior.build(2, 5, 300)
    precision = (-2 * prior.prior_log_scale).exp().flatten()
    assert stats.kstest(precision, stats.gamma(3.8, scale=1 / 0.13).cdf).pvalue > 0.01


def test_original_procedure_has_constant_kl_weight_and_learning_rate():
    procedure = PROCEDURES["original"]
    for progress in (0.0, 0.01, 0.7, 1.0):
        assert procedure.compute_kl_weight(progress) == procedure.compute_rate_factor(progress) == 1
