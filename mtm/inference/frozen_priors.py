"""The priors on gamma in the authors' code: Normal, with scales that are drawn once."""

from typing import ClassVar

import torch
from torch import Tensor
from torch.distributions import Gamma, HalfCauchy

from mtm.errors import check_positive
from mtm.inference.priors import Prior, compute_normal_kl
from mtm.serialization.state import VALUE, Schema


class _FrozenPrior(Prior):
    """gamma ~ N(0, exp(`prior_log_scale`)²), where `build` draws that buffer."""

    prior_log_scale: Tensor  # broadcasts to environments x topics x words

    def kl(self, mean: Tensor, log_scale: Tensor) -> Tensor:
        # The KL divergence is invariant under dividing both distributions by the prior's scale.
        standardized_mean = mean * (-self.prior_log_scale).exp()
        return compute_normal_kl(standardized_mean, log_scale - self.prior_log_scale, 1.0)


class FrozenARD(_FrozenPrior):
    """Each entry's precision is one draw from Gamma(`a`, `b`). q has the same variances."""

    state_schema: ClassVar[Schema] = {"a": VALUE, "b": VALUE}

    def __init__(self, a: float = 4.7, b: float = 0.05) -> None:
        super().__init__()
        check_positive("The prior's a", a)
        check_positive("The prior's b", b)
        self.a, self.b = float(a), float(b)

    def build(self, n_environments: int, n_topics: int, n_words: int) -> None:
        # Transposed, to have the memory layout of gamma.
        precision = Gamma(self.a, self.b).sample((n_environments, n_words, n_topics)).mT
        self.register_buffer("prior_log_scale", -precision.log() / 2)

    def get_fixed_log_scale(self) -> Tensor:
        return self.prior_log_scale

    def extra_repr(self) -> str:
        return f"a={self.a}, b={self.b}"


class FrozenHorseshoe(_FrozenPrior):
    """gamma_ekv ~ N(0, (lambda_ek tau)²), with each factor one draw from half-Cauchy(`scale`)."""

    state_schema: ClassVar[Schema] = {"scale": VALUE}

    def __init__(self, scale: float = 0.4) -> None:
        super().__init__()
        check_positive("The prior's scale", scale)
        self.scale = float(scale)

    def build(self, n_environments: int, n_topics: int, n_words: int) -> None:
        half_cauchy = HalfCauchy(self.scale)
        scales = half_cauchy.sample() * half_cauchy.sample((n_environments, n_topics, 1))
        self.register_buffer("prior_log_scale", torch.log(scales))

    def extra_repr(self) -> str:
        return f"scale={self.scale}"
