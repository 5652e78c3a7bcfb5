"""The paper's model with the paper's inference."""

import copy
import math
from contextlib import nullcontext
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy import sparse, special
from sklearn.utils import check_random_state

from mtm.errors import InputError, check_integer, check_positive
from mtm.inference.documents import Documents, find_nonempty_rows
from mtm.inference.mixture import compute_log_likelihood
from mtm.inference.priors import PRIORS, Prior
from mtm.inference.topic_merge import TopicMerge
from mtm.inference.variational.batches import Batches, build_features
from mtm.inference.variational.checkpoints import Checkpoint, compute_digest
from mtm.inference.variational.cuda_graphs import capture_graphs, run_directly
from mtm.inference.variational.devices import describe_device, seed_torch, select_device
from mtm.inference.variational.encoder import Encoder, encode_documents
from mtm.inference.variational.lightning_module import MTMModule
from mtm.inference.variational.procedures import PROCEDURES
from mtm.inference.variational.training import train_module
from mtm.models.base import TopicModel
from mtm.models.environments import EnvironmentEncoder, build_label_table
from mtm.serialization.state import VALUE, Schema

DEFAULT_STEPS = 1000
MIN_DEFAULT_EPOCHS = 10


class MTM(TopicModel):
    """The multi-environment topic model, fitted by amortised variational inference.

    Args:
        n_topics: The number of topics.
        prior: The prior on gamma: `"ard"`, `"horseshoe"`, `"normal"`, a `Prior` object, or None
            for the vanilla model, which has no gamma.
        epochs: Passes over the documents. By default, enough for 1,000 steps, and at least 10;
            150 under the original `procedure`.
        device: `"cpu"`, `"cuda"`, or `"auto"` for a GPU if there is one.
        random_state: A seed or a `RandomState`, for a reproducible fit.
        batch_size: The maximum number of documents per step.
        learning_rate: Adam's initial rate for the encoder. Under the corrected `procedure`, the
            topics use ten times as much.
        hidden_units, hidden_layers: The encoder's size.
        theta_scale, beta_scale: Standard deviations of the Normal priors on theta and beta.
        cuda_graphs: On a GPU, capture each batch's step and replay it.
        procedure: `"corrected"`, or `"original"` for the initialization, objective and optimizer
            of the authors' code.
        sample_beta: False puts beta's mean in the likelihood, as the authors' script does.
        batch_norm_by_environment: In training, normalize each environment's part of a batch
            separately, as the authors' notebook does.

    Attributes:
        beta_: Topics x words: the global topics' logits, the corpus's log frequencies included.
        gamma_: Environments x topics x words: the deviations, in the order of `environments_`.
        prior_: The prior, with its learned parameters.
        encoder_weights_: The encoder's arrays, for `compute_encoder_log_likelihood`.
        history_: Lists of each `"epoch"` and its `"elbo"` per document.
        device_: The device of the fit.
    """

    state_schema: ClassVar[Schema] = {
        "prior_": VALUE,
        "epochs_": VALUE,
        "history_": VALUE.make_optional(),
        "device_": VALUE.make_optional(),
        "encoder_weights_": VALUE.make_optional(),
    }

    def __init__(
        self,
        n_topics: int = 20,
        prior: str | Prior | None = "ard",
        epochs: int | None = None,
        device: str = "auto",
        random_state: Any = None,
        *,
        batch_size: int = 1024,
        learning_rate: float = 0.01,
        hidden_units: int = 50,
        hidden_layers: int = 2,
        theta_scale: float = 3.0,
        beta_scale: float = 1.5,
        cuda_graphs: bool = False,
        procedure: str = "corrected",
        sample_beta: bool = True,
        batch_norm_by_environment: bool = False,
    ) -> None:
        self.n_topics = n_topics
        self.prior = prior
        self.epochs = epochs
        self.device = device
        self.random_state = random_state
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.hidden_units = hidden_units
        self.hidden_layers = hidden_layers
        self.theta_scale = theta_scale
        self.beta_scale = beta_scale
        self.cuda_graphs = cuda_graphs
        self.procedure = procedure
        self.sample_beta = sample_beta
        self.batch_norm_by_environment = batch_norm_by_environment

    def check_settings(self) -> None:
        super().check_settings()
        select_device(self.device)
        if not (isinstance(self.prior, Prior) or self.prior in (*PRIORS, None)):
            choices = ", ".join(map(repr, PRIORS))
            raise InputError(f"prior must be {choices}, None or a Prior; got {self.prior!r}.")
        if self.procedure not in tuple(PROCEDURES):
            choices = " or ".join(map(repr, PROCEDURES))
            raise InputError(f"procedure must be {choices}; got {self.procedure!r}.")
        for name in ("sample_beta", "batch_norm_by_environment"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"{name} must be True or False; got {getattr(self, name)!r}.")
        check_integer("batch_size", self.batch_size, minimum=2)
        for name in ("hidden_units", "hidden_layers"):
            check_integer(name, getattr(self, name))
        for name in ("learning_rate", "theta_scale", "beta_scale"):
            check_positive(name, getattr(self, name))

    @property
    def uses_environments(self) -> bool:
        return self.prior is not None

    def fit(
        self,
        X: Any,
        y: None = None,
        environment: Any = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Self:
        """Learn the topics, and each environment's wording of them.

        Args:
            X: A corpus, a sequence of texts, or a documents x words matrix of counts.
            y: Ignored.
            environment: Each document's labels. By default, the corpus's.
            checkpoint: A file for the fit's state, written about once a minute. A later fit with
                the same settings and data resumes from it. The caller deletes it.
        """
        with self._rollback_on_error():
            X = self._read_training_texts(X)
            documents = self._prepare_fit(X, environment)
            if self.batch_norm_by_environment and not self.uses_environments:
                documents = self._group_by_environment(X, environment)
            self._fit(documents, checkpoint)
            self._fit_proportion_prior(documents)
        return self

    def compute_encoder_log_likelihood(
        self, X: Any, environment: Any = None, random_state: Any = 0
    ) -> np.ndarray:
        """Return each document's log likelihood as the authors' notebook computes it.

        The encoder reads the whole document, and one sample of theta scores the same tokens.

        Args:
            X: A corpus, a sequence of texts, or a documents x words matrix of counts.
            environment: Selects one gamma for all documents, as in `topic_word`.
            random_state: Seeds the sample.
        """
        counts = self._read_counts(X)
        if not hasattr(self, "encoder_weights_"):
            raise InputError(
                "This model has no encoder: it was saved without its encoder, or its topics were "
                "merged. Fit it again."
            )
        features = build_features(counts, PROCEDURES[self.procedure].uses_log_counts)
        mean, scale = encode_documents(self.encoder_weights_, features, self.n_topics_)
        doc_topic = special.softmax(check_random_state(random_state).normal(mean, scale), axis=1)
        return compute_log_likelihood(self.topic_word(environment), doc_topic, counts)

    def get_learned_hyperparameters(self) -> dict[str, float]:
        """Return the hyperparameters that the fit learned, with those of `prior_` as "prior.a"."""
        values = super().get_learned_hyperparameters()
        of_prior = self.prior_.get_learned_hyperparameters() if self.prior_ else {}
        return values | {f"prior.{name}": value for name, value in of_prior.items()}

    def _apply_merge(self, merge: TopicMerge) -> None:
        super()._apply_merge(merge)
        self.__dict__.pop("encoder_weights_", None)  # it has an output for each topic of the fit

    def _group_by_environment(self, X: Any, environment: Any) -> Documents:
        """Return the non-empty documents with a group per environment, but no column for gamma."""
        counts = self._read_counts(X)
        table = build_label_table(X, environment, counts.shape[0])
        group, design = EnvironmentEncoder.from_table(table).encode_table(table)
        return Documents(counts, group, design[:, :0])[find_nonempty_rows(counts)]

    def _fit(self, documents: Documents, checkpoint: str | PathLike[str] | None = None) -> None:
        device, procedure = select_device(self.device), PROCEDURES[self.procedure]
        self.device_ = describe_device(device)
        with seed_torch(self.random_state, device):
            module = self._build_module(documents)
            batches = Batches(documents, self.batch_size, device, procedure.uses_log_counts)
            default = max(MIN_DEFAULT_EPOCHS, math.ceil(DEFAULT_STEPS / len(batches)))
            self.epochs_ = self.epochs or procedure.default_epochs or default
            callback = None
            if checkpoint is not None:
                callback = Checkpoint(
                    checkpoint, self._compute_identity(documents, module.prior, device)
                )
            # A user's prior may branch or count in Python, which a replay would skip.
            is_built_in = module.prior is None or type(module.prior) in PRIORS.values()
            is_capturable = is_built_in and not self.batch_norm_by_environment  # it synchronizes
            use_graphs = self.cuda_graphs and device.type == "cuda" and is_capturable
            with capture_graphs() if use_graphs else nullcontext(run_directly) as module.run:
                train_module(module, batches, self.epochs_, device, callback)
        module.cpu()
        self.history_ = {"epoch": list(range(1, self.epochs_ + 1)), "elbo": module.elbos}
        self.beta_ = (module.background + module.beta.mean).T.numpy(force=True)
        # C order, as in a loaded model, so that sums over it round identically.
        self.gamma_ = module.gamma.mean.mT.contiguous().numpy(force=True)
        self.prior_ = module.prior
        self.encoder_weights_ = module.encoder.get_weights()
        if not (np.isfinite(self.beta_).all() and np.isfinite(self.gamma_).all()):
            raise InputError(f"The fit diverged. Lower learning_rate from {self.learning_rate}.")

    def estimate_fit_bytes(self, counts: sparse.csr_array, n_environments: int) -> float:
        if select_device(self.device).type == "cuda":
            return super().estimate_fit_bytes(counts, n_environments)
        # Each entry has two parameters, their gradients and Adam moments, and activations.
        return 56 * (n_environments + 1) * self.n_topics * counts.shape[1] + 52 * counts.nnz

    def _compute_identity(
        self, documents: Documents, prior: Prior | None, device: torch.device
    ) -> str:
        """Hash what a checkpoint must share with this fit. An unseeded fit accepts any seed."""
        settings = self.get_params() | {
            "epochs": self.epochs_,
            "device": device.type,
            "random_state": None if self.random_state is None else torch.initial_seed(),
            "prior": prior and (type(prior).__name__, sorted(prior.get_state().items())),
            "n_words": self.n_features_in_,
        }
        counts = documents.counts
        data = counts.indptr, counts.indices, counts.data, documents.group, documents.design
        prior_tensors = prior.state_dict().values() if prior else []  # `repr` would round them
        return compute_digest(settings, *data, *(each.numpy() for each in prior_tensors))

    def _build_module(self, documents: Documents) -> MTMModule:
        frequency = documents.counts.sum(axis=0) + 1.0
        n_environments = documents.design.shape[1]
        prior = PRIORS[self.prior]() if isinstance(self.prior, str) else copy.deepcopy(self.prior)
        procedure, background = PROCEDURES[self.procedure], np.log(frequency / frequency.sum())
        return MTMModule(
            background=background if procedure.uses_background else np.zeros_like(background),
            n_documents=len(documents),
            n_environments=n_environments,
            n_topics=self.n_topics,
            prior=prior if n_environments else None,
            encoder=Encoder(len(frequency), self.n_topics, self.hidden_units, self.hidden_layers),
            theta_scale=self.theta_scale,
            beta_scale=self.beta_scale,
            learning_rate=self.learning_rate,
            procedure=procedure,
            sample_beta=self.sample_beta,
            batch_norm_by_environment=self.batch_norm_by_environment,
        )
