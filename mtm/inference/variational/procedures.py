"""How MTM is initialized and optimized: as corrected here, or as in the authors' code."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Procedure:
    """The settings of a training procedure. The defaults are the corrected one.

    Attributes:
        default_epochs: None derives them from the number of batches.
        uses_background: Whether beta's prior mean is the log word frequencies, rather than 0.
        initial_beta_scale: The standard deviation of beta's initial mean.
        uses_log_counts: Whether the encoder reads log(1 + counts), rather than counts.
        scales_theta_kl: Whether theta's KL term is scaled from the batch to the corpus, as the
            likelihood is. If not, the objective is not an ELBO.
        warm_up_end: The fraction of the steps over which the KL terms' weight rises to 1. Under a
            correct ELBO without it, topics collapse into copies of each other.
        gamma_start: The fraction of the steps during which gamma is 0.
        decay_start: The fraction of the steps after which the learning rate falls linearly to 0.
        topic_rate_factor: The learning rate of beta and gamma over the encoder's. Each of their
            entries gets far less gradient signal per step than a weight of the encoder.
        adam_betas: The decay rates of Adam's moments.
    """

    default_epochs: int | None = None
    uses_background: bool = True
    initial_beta_scale: float = 0.1
    uses_log_counts: bool = True
    scales_theta_kl: bool = True
    warm_up_end: float = 0.6
    gamma_start: float = 0.3
    decay_start: float = 0.6
    topic_rate_factor: float = 10
    adam_betas: tuple[float, float] = (0.9, 0.99)

    def compute_kl_weight(self, progress: float) -> float:
        """Return the KL terms' weight after the fraction `progress` of the steps."""
        return progress / self.warm_up_end if progress < self.warm_up_end else 1.0

    def compute_rate_factor(self, progress: float) -> float:
        """Return the learning rate's factor after the fraction `progress` of the steps."""
        return (1 - progress) / (1 - self.decay_start) if progress > self.decay_start else 1.0


PROCEDURES = {
    "corrected": Procedure(),
    "original": Procedure(
        default_epochs=150,
        uses_background=False,
        initial_beta_scale=1.0,
        uses_log_counts=False,
        scales_theta_kl=False,
        warm_up_end=0.0,
        gamma_start=0.0,
        decay_start=1.0,
        topic_rate_factor=1,
        adam_betas=(0.9, 0.999),
    ),
}
