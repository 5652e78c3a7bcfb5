"""The sparse ELBO against a dense one, and each prior's KL against Monte Carlo."""

import numpy as np
import pytest
import torch
from scipy import sparse
from torch.distributions import Gamma, HalfCauchy, LogNormal, kl_divergence
from torch.distributions import Normal as Gaussian

from mtm import MTM
from mtm.inference.documents import Documents
from mtm.inference.priors import ARD, Horseshoe, Normal
from mtm.inference.variational.batches import Batch


def compute_dense_elbo(module, counts, x):
    """Section 3 of the paper as written, with a softmax over documents x topics x words."""
    encoder = module.encoder
    hidden = counts.log1p() @ encoder.embedding + encoder.bias
    mean, log_scale = encoder.layers(hidden).chunk(2, dim=1)
    q_theta = Gaussian(mean, log_scale.exp())
    q_beta = Gaussian(module.beta.mean, module.beta.log_scale.exp())
    theta, beta = q_theta.rsample(), q_beta.rsample()
    logits = (module.background + beta).T.expand(len(counts), -1, -1)
    global_kl = kl_divergence(q_beta, Gaussian(0, module.beta_scale)).sum()
    if module.prior is not None:
        gamma = Gaussian(module.gamma.mean, module.gamma.log_scale.exp()).rsample()
        logits = logits + torch.einsum("de,evk->dkv", x, gamma)
        global_kl += module.prior.kl(module.gamma.mean.mT, module.gamma.log_scale.mT)
    probability = torch.einsum("dk,dkv->dv", theta.softmax(1), logits.softmax(2))
    local_kl = kl_divergence(q_theta, Gaussian(0, module.theta_scale)).sum()
    local = (counts * probability.log()).sum() - local_kl
    return local * module.n_documents / len(counts) - global_kl


@pytest.mark.parametrize("prior", ["ard", "horseshoe", "normal", None])
def test_sparse_elbo_and_gradients_match_dense_version(prior):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.4, (30, 17))
    counts[3] = 0
    design = np.array([[1, 0, 0], [0, 1, 0], [0, 1, 1], [0, 0, 0]], dtype=bool)
    documents = Documents(sparse.csr_array(counts), rng.integers(4, size=30), design)
    torch.manual_seed(0)
    module = MTM(4, prior, hidden_units=6)._build_module(documents).double()
    for parameter in module.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    batch = documents[:12]

    def compute_gradients(elbo):
        torch.manual_seed(1)
        value = elbo()
        return value, torch.autograd.grad(value, list(module.parameters()), materialize_grads=True)

    x = torch.tensor(design[batch.group]).double()
    torch.testing.assert_close(
        compute_gradients(
            lambda: module.estimate_elbo(Batch.from_documents(batch, torch.float64))[0]
        ),
        compute_gradients(
            lambda: compute_dense_elbo(module, torch.tensor(counts[:12]).double(), x)
        ),
    )


N_DRAWS = 200_000


@pytest.fixture
def q():
    torch.manual_seed(0)
    return Gaussian(0.5 * torch.randn(2, 2, 3), (0.3 * torch.randn(2, 2, 3) - 1).exp())


def assert_kl(prior, q, log_ratios):
    error = log_ratios.std().item() / N_DRAWS**0.5
    assert error < 0.05
    assert prior.kl(q.loc, q.scale.log()).item() == pytest.approx(
        log_ratios.mean().item(), abs=4 * error
    )


def sum_per_draw(log_probability):
    return log_probability.reshape(N_DRAWS, -1).sum(1)


@pytest.mark.parametrize(("prior", "scale"), [(Normal(0.7), 0.7), (Horseshoe(0.8), 0.64)])
def test_normal_kl_matches_monte_carlo(q, prior, scale):
    gamma = q.sample([N_DRAWS])
    assert_kl(prior, q, sum_per_draw(q.log_prob(gamma) - Gaussian(0, scale).log_prob(gamma)))


def test_ard_kl_matches_monte_carlo(q):
    a, b = 2.0, 0.4
    q_precision = Gamma(a + 0.5, b + (q.loc**2 + q.scale**2) / 2)
    gamma, precision = q.sample([N_DRAWS]), q_precision.sample([N_DRAWS])
    log_q = q.log_prob(gamma) + q_precision.log_prob(precision)
    log_p = Gaussian(0, precision**-0.5).log_prob(gamma) + Gamma(a, b).log_prob(precision)
    assert_kl(ARD(a, b), q, sum_per_draw(log_q - log_p))


def test_horseshoe_kl_matches_monte_carlo(q):
    prior = Horseshoe()
    prior.build(2, 2, 3)
    prior.location.data = 0.3 * torch.randn(5)
    prior.log_spread.data = 0.2 * torch.randn(5) - 1.2
    q_scales = LogNormal(prior.location.data, prior.log_spread.data.exp())
    gamma, scales = q.sample([N_DRAWS]), q_scales.sample([N_DRAWS])
    p_gamma = Gaussian(0, (scales[:, :1] * scales[:, 1:]).reshape(-1, 2, 2, 1))
    scale_log_ratios = q_scales.log_prob(scales) - HalfCauchy(1.0).log_prob(scales)
    assert_kl(
        prior,
        q,
        sum_per_draw(q.log_prob(gamma) - p_gamma.log_prob(gamma)) + sum_per_draw(scale_log_ratios),
    )


def test_empirical_bayes_follows_elbo_gradient(q):
    prior = ARD(2.0, 0.4, steps=1, learning_rate=0.1)
    start = prior.log_shape_rate.clone().requires_grad_()
    reference = ARD()
    reference.log_shape_rate = start
    (gradient,) = torch.autograd.grad(reference.kl(q.loc, q.scale.log()) / q.loc.numel(), start)
    prior.empirical_bayes(q.loc, q.scale.log())
    torch.testing.assert_close(prior.log_shape_rate, start - 0.1 * gradient, atol=1e-6, rtol=0)
