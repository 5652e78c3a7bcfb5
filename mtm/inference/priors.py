"""Priors on gamma, the environments' deviations from the global topics."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from mtm.errors import InputError, check_positive
from mtm.serialization.state import VALUE, Schema, Stateful


def compute_normal_kl(mean: Tensor, log_scale: Tensor, prior_scale: float) -> Tensor:
    """Return the sum of KL(N(`mean`, exp(`log_scale`)²) || N(0, `prior_scale`²))."""
    energy = _compute_second_moment(mean, log_scale).sum() / (2 * prior_scale**2)
    return energy - log_scale.sum() + mean.numel() * (math.log(prior_scale) - 0.5)


def _compute_second_moment(mean: Tensor, log_scale: Tensor) -> Tensor:
    return torch.addcmul((2 * log_scale).exp(), mean, mean)


class Prior(nn.Module, Stateful):
    """Subclass this and define `kl`. Its parameters, if any, are learned with the model's.

    `mean` and `log_scale` describe q(gamma), as environments x topics x words.
    """

    state_schema: ClassVar[Schema] = {"parameters": VALUE, "buffers": VALUE}

    def build(self, n_environments: int, n_topics: int, n_words: int) -> None:
        """Create any parameters that depend on `n_environments`, `n_topics` or `n_words`."""

    def kl(self, mean: Tensor, log_scale: Tensor) -> Tensor:
        """Return KL(q || p) summed over gamma and any latent scales, given `mean`, `log_scale`."""
        raise NotImplementedError

    def empirical_bayes(self, mean: Tensor, log_scale: Tensor) -> None:
        """After a training step, update any hyperparameters from q's `mean` and `log_scale`."""

    def get_fixed_log_scale(self) -> Tensor | None:
        """Return the `log_scale` of q(gamma) if this prior fixes it, or None if it is learned."""
        return None

    def get_learned_hyperparameters(self) -> dict[str, float]:
        """Return each learned hyperparameter by name: by default, the scalar parameters."""
        return {name: each.item() for name, each in self.named_parameters() if each.numel() == 1}

    def get_state(self) -> dict[str, Any]:
        """Return the plain attributes, and the tensors as arrays, without torch's internals."""
        names = vars(self).keys() - vars(nn.Module()).keys()
        state = {name: getattr(self, name) for name in names}
        state |= {**self._parameters, **self._buffers, **self._modules}
        tensors: dict[str, Any] = {"parameters": {}, "buffers": {}}
        for name in sorted(state):
            if isinstance(state[name], Tensor):
                group = "parameters" if state[name].requires_grad else "buffers"
                tensors[group][name] = state.pop(name).numpy(force=True)
        return state | tensors

    def set_state(self, state: dict[str, Any]) -> None:
        nn.Module.__init__(self)
        for name, array in state.pop("parameters").items():
            self.register_parameter(name, nn.Parameter(torch.tensor(array)))
        for name, array in state.pop("buffers").items():
            self.register_buffer(name, torch.tensor(array))
        super().set_state(state)

    @staticmethod
    def create_placeholder(name: str) -> Prior:
        """Return a substitute for the user's class `name`. Only a new fit needs the real prior."""
        return AbsentPrior(name)


class AbsentPrior(Prior):
    """In a loaded model, a user's prior that is not imported or that a file could not hold."""

    state_schema: ClassVar[Schema] = {"name": VALUE}

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def build(self, n_environments: int, n_topics: int, n_words: int) -> None:
        raise InputError(
            f"This model was loaded without its prior, {self.name}. To fit it again, "
            "pass one: set_params(prior=...)."
        )

    def extra_repr(self) -> str:
        return self.name


class Normal(Prior):
    """gamma ~ N(0, `scale`²)."""

    state_schema: ClassVar[Schema] = {"scale": VALUE}

    def __init__(self, scale: float = 0.4) -> None:
        super().__init__()
        check_positive("The prior's scale", scale)
        self.scale = float(scale)

    def kl(self, mean: Tensor, log_scale: Tensor) -> Tensor:
        return compute_normal_kl(mean, log_scale, self.scale)

    def extra_repr(self) -> str:
        return f"scale={self.scale}"


class ARD(Prior):
    """gamma ~ N(0, 1 / precision), with a precision ~ Gamma(a, b) for every entry.

    `kl` substitutes the optimal q(precision), Gamma(a + 1/2, b + E[gamma²] / 2).

    Args:
        a, b: The initial shape and rate.
        steps, learning_rate: Of the gradient ascent on (log a, log b) in each `empirical_bayes`.
    """

    log_shape_rate: Tensor
    state_schema: ClassVar[Schema] = {"steps": VALUE, "learning_rate": VALUE}

    def __init__(
        self, a: float = 3.0, b: float = 0.3, steps: int = 2, learning_rate: float = 0.01
    ) -> None:
        super().__init__()
        self.steps, self.learning_rate = steps, learning_rate
        check_positive("The prior's a", a)
        check_positive("The prior's b", b)
        self.register_buffer("log_shape_rate", torch.tensor([a, b], dtype=torch.float64).log())

    def kl(self, mean: Tensor, log_scale: Tensor) -> Tensor:
        a, b = self.log_shape_rate.exp().to(mean.dtype)
        constant = a.lgamma() - (a + 0.5).lgamma() - a * b.log() - 0.5
        log_rates = torch.add(b, _compute_second_moment(mean, log_scale), alpha=0.5).log()
        return (a + 0.5) * log_rates.sum() - log_scale.sum() + mean.numel() * constant

    def empirical_bayes(self, mean: Tensor, log_scale: Tensor) -> None:
        half_moment = _compute_second_moment(mean, log_scale) / 2
        for _ in range(self.steps):
            a, b = self.log_shape_rate.exp()
            rate = b + half_moment
            gradient_a = (a + 0.5).digamma() - a.digamma() + b.log() - rate.log().mean()
            gradient_b = a / b - (a + 0.5) * rate.reciprocal().mean()
            self.log_shape_rate += self.learning_rate * torch.stack(
                [a * gradient_a, b * gradient_b]
            )

    def get_learned_hyperparameters(self) -> dict[str, float]:
        a, b = self.log_shape_rate.exp().tolist()
        return {"a": a, "b": b} if self.steps else {}

    def extra_repr(self) -> str:
        return "a={:.3g}, b={:.3g}".format(*self.log_shape_rate.exp().tolist())


class Horseshoe(Prior):
    """gamma_ekv ~ N(0, (lambda_ek tau)²), with half-Cauchy(0, 1) scales and log-normal q.

    `fixed_scale=0.4` instead fixes lambda and tau at that value, as the paper's appendix C does.
    """

    nodes: Tensor
    weights: Tensor
    state_schema: ClassVar[Schema] = {"fixed_scale": VALUE}

    def __init__(self, fixed_scale: float | None = None) -> None:
        super().__init__()
        if fixed_scale is not None:
            check_positive("The prior's fixed_scale", fixed_scale)
        self.fixed_scale = None if fixed_scale is None else float(fixed_scale)
        nodes, weights = np.polynomial.hermite_e.hermegauss(21)
        self.register_buffer("nodes", torch.tensor(nodes).float())
        self.register_buffer("weights", torch.tensor(weights / weights.sum()).float())

    def build(self, n_environments: int, n_topics: int, n_words: int) -> None:
        # q(log scale) is Normal. The first entry is tau's, the others are the lambdas'.
        self.location = nn.Parameter(torch.full([1 + n_environments * n_topics], math.log(0.6)))
        self.log_spread = nn.Parameter(torch.full_like(self.location, -3))

    def kl(self, mean: Tensor, log_scale: Tensor) -> Tensor:
        if self.fixed_scale is not None:
            return compute_normal_kl(mean, log_scale, self.fixed_scale**2)
        variances = (2 * self.log_spread).exp()
        location, variance = self.location[0] + self.location[1:], variances[0] + variances[1:]
        precision = (2 * variance - 2 * location).exp()
        energy = precision @ _compute_second_moment(mean, log_scale).sum(2).flatten() / 2
        gamma_kl = energy + mean.shape[2] * location.sum() - log_scale.sum() - mean.numel() / 2
        return gamma_kl + self._compute_scale_kl()

    def get_learned_hyperparameters(self) -> dict[str, float]:
        """Return the median of q(tau), and the geometric mean of the medians of q(lambda)."""
        if self.fixed_scale is not None:
            return {}
        log_tau, log_lambda = self.location[0].item(), self.location[1:].mean().item()
        return {"tau": math.exp(log_tau), "lambda": math.exp(log_lambda)}

    def _compute_scale_kl(self) -> Tensor:
        """Integrate by quadrature over u = log scale, whose prior density is 1 / (pi cosh u)."""
        u = self.location[:, None] + self.log_spread.exp()[:, None] * self.nodes
        cross_entropy = (torch.logaddexp(u, -u) + math.log(math.pi / 2)) @ self.weights
        return (cross_entropy - self.log_spread - math.log(2 * math.pi * math.e) / 2).sum()


PRIORS = {"ard": ARD, "horseshoe": Horseshoe, "normal": Normal}
