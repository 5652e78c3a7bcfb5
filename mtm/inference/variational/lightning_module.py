"""The paper's model and its ELBO, as a Lightning module."""

from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from torch import Tensor, nn

from mtm.inference.priors import Prior, compute_normal_kl
from mtm.inference.variational.batches import Batch
from mtm.inference.variational.cuda_graphs import Runner, run_directly
from mtm.inference.variational.encoder import Encoder
from mtm.inference.variational.procedures import Procedure

EMPIRICAL_BAYES_SPAN = (0.6, 0.9)  # fractions of the training steps


class Gaussian(nn.Module):
    """A mean-field Normal factor."""

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.mean = nn.Parameter(mean)
        self.log_scale = nn.Parameter(torch.full_like(mean, -2))

    def draw_sample(self) -> Tensor:
        """Return a reparameterized sample."""
        return _draw_normal(self.mean, self.log_scale)


def _draw_normal(mean: Tensor, log_scale: Tensor) -> Tensor:
    return torch.addcmul(mean, log_scale.exp(), torch.randn_like(mean))


class MTMModule(pl.LightningModule):
    """p(word | document) = sum_k softmax(theta)_k softmax(background + beta_k + gamma_k . x).

    beta is words x topics and gamma environments x words x topics, the layout in which the
    sparse products read them. With no prior there is no gamma. `MTM` documents the settings.
    """

    background: Tensor
    kl_weight: Tensor
    elbo_sum: Tensor  # over the current epoch's steps

    def __init__(
        self,
        background: np.ndarray,
        n_documents: int,
        n_environments: int,
        n_topics: int,
        prior: Prior | None,
        encoder: Encoder,
        theta_scale: float,
        beta_scale: float,
        learning_rate: float,
        procedure: Procedure,
        sample_beta: bool,
        batch_norm_by_environment: bool,
    ) -> None:
        super().__init__()
        n_words = len(background)
        self.n_documents, self.learning_rate = n_documents, learning_rate
        self.theta_scale, self.beta_scale = theta_scale, beta_scale
        self.encoder, self.prior, self.procedure = encoder, prior, procedure
        self.sample_beta, self.batch_norm_by_environment = sample_beta, batch_norm_by_environment
        self.register_buffer("background", torch.tensor(background[:, None], dtype=torch.float32))
        self.beta = Gaussian(procedure.initial_beta_scale * torch.randn(n_words, n_topics))
        self.gamma = Gaussian(torch.zeros(n_environments, n_words, n_topics))
        if prior is not None:
            prior.build(n_environments, n_topics, n_words)
        self.register_buffer("kl_weight", torch.ones(()), persistent=False)
        self.register_buffer("elbo_sum", torch.zeros(()), persistent=False)
        self.elbos: list[float] = []  # per document, for each epoch
        self.run: Runner = run_directly
        self.automatic_optimization = False  # `run` covers the forward and backward passes

    def estimate_elbo(self, batch: Batch, with_gamma: bool = True) -> tuple[Tensor, Tensor]:
        """Return an unbiased one-sample estimate of the corpus's ELBO from `batch`.

        The second result is the objective, in which the KL terms are scaled by `kl_weight`
        and as `procedure` says. Without `with_gamma`, gamma is 0. Without `sample_beta`, the
        estimate is biased upwards.
        """
        group = batch.group if self.batch_norm_by_environment else None
        mean, log_scale = self.encoder(batch.features, group)
        doc_topic = _draw_normal(mean, log_scale).softmax(1)
        beta = self.beta.draw_sample() if self.sample_beta else self.beta.mean
        logits = (self.background + beta).expand(len(batch.design), -1, -1)
        global_kl = compute_normal_kl(self.beta.mean, self.beta.log_scale, self.beta_scale)
        if self.prior is not None and with_gamma:
            fixed = self.prior.get_fixed_log_scale()
            gamma_log_scale = self.gamma.log_scale if fixed is None else fixed.mT
            gamma = _draw_normal(self.gamma.mean, gamma_log_scale)
            logits = logits + torch.tensordot(batch.design, gamma, dims=1)
            global_kl = global_kl + self.prior.kl(self.gamma.mean.mT, gamma_log_scale.mT)
        # Dividing the proportions by each topic's normalizer saves a pass over the tables.
        tables = logits.clamp_max(30).exp()
        scaled = doc_topic / tables.sum(1).index_select(0, batch.group)
        likelihood = batch.counts.compute_log_likelihood(scaled, tables.flatten(0, 1))
        local_kl = compute_normal_kl(mean, log_scale, self.theta_scale)
        corpus_factor = self.n_documents / len(batch)

        def compute_bound(local_weight: Tensor | float, global_weight: Tensor | float) -> Tensor:
            local = likelihood - local_weight * local_kl
            return local * corpus_factor - global_weight * global_kl

        weight = self.kl_weight
        local_weight = weight if self.procedure.scales_theta_kl else weight / corpus_factor
        return compute_bound(1.0, 1.0), compute_bound(local_weight, weight)

    @property
    def progress(self) -> float:
        return (self.global_step + 1) / self.n_steps

    def training_step(self, batch: Batch) -> None:
        self.kl_weight.fill_(self.procedure.compute_kl_weight(self.progress))
        self.run(self._compute_gradients, batch, self.progress > self.procedure.gamma_start)
        self.optimizers().step()  # type: ignore[union-attr]
        self.trainer.lr_scheduler_configs[0].scheduler.step()  # type: ignore[call-arg]
        start, end = EMPIRICAL_BAYES_SPAN
        if self.prior is not None and start < self.progress <= end:
            self.run(self._update_hyperparameters, self.prior)

    def _compute_gradients(self, batch: Batch, with_gamma: bool) -> None:
        # A CUDA graph writes to the tensors that it was captured with.
        self.trainer.optimizers[0].zero_grad(set_to_none=not self.on_gpu)
        elbo, objective = self.estimate_elbo(batch, with_gamma)
        (-objective / self.n_documents).backward()
        self.elbo_sum += elbo.detach()

    @torch.no_grad()
    def _update_hyperparameters(self, prior: Prior) -> None:
        prior.empirical_bayes(self.gamma.mean.mT, self.gamma.log_scale.mT)

    def on_train_batch_end(self, *_: Any) -> None:
        if self.trainer.is_last_batch:  # `on_train_epoch_end` would come after the checkpoint
            n_estimates = self.trainer.num_training_batches * self.n_documents
            self.elbos.append(self.elbo_sum.item() / n_estimates)
            self.elbo_sum.zero_()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["elbos"] = self.elbos

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.elbos = checkpoint["elbos"]

    def configure_optimizers(self) -> Any:
        topics = [*self.beta.parameters(), *self.gamma.parameters()]
        others = [*self.encoder.parameters(), *(self.prior.parameters() if self.prior else [])]
        groups: list[dict[str, Any]] = [
            {"params": topics, "lr": self.procedure.topic_rate_factor * self.learning_rate},
            {"params": others},
        ]
        optimizer = torch.optim.Adam(
            groups, self.learning_rate, betas=self.procedure.adam_betas, fused=True
        )
        self.n_steps = self.trainer.estimated_stepping_batches
        decay = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: self.procedure.compute_rate_factor(step / self.n_steps)
        )
        return {"optimizer": optimizer, "lr_scheduler": decay}

    def transfer_batch_to_device(self, batch: Batch, *_: Any, **__: Any) -> Batch:
        return batch  # batches are already on the device
