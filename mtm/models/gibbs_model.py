"""The base of the models that are fitted by the Gibbs sampler."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from mtm.errors import check_integer
from mtm.inference.documents import Documents
from mtm.inference.gibbs.fit import estimate_fit_bytes, fit_gibbs, resolve_chain_count
from mtm.inference.gibbs.result import GibbsResult
from mtm.inference.gibbs.seeding import SeedWords
from mtm.inference.gibbs.transform import sample_posterior_means
from mtm.inference.parameters import ProportionPrior, TopicParameters, WordLogits, get_group_key
from mtm.inference.topic_merge import TopicMerge
from mtm.models.mixture_model import MixtureModel
from mtm.serialization.state import VALUE, Key, Schema, declare_array


def _get_group_alpha_shape(by_group: dict[Any, np.ndarray]) -> tuple[int, ...]:
    return np.stack(list(by_group.values())).shape[1:]


class GibbsModel(MixtureModel):
    """A subclass defines `_estimate_logits`. Proportions are posterior means under `alpha_`.

    Attributes:
        alpha_: Environments x topics: the Dirichlet prior of each one's proportions.
        global_alpha_: The prior of a document in no environment.
        group_alpha_: The prior of each combination of environments in the fit, by their indices.
        n_chains_: The number of chains in the consensus, or 1.
        replicates_: Replicates x topics x words, for a consensus: see `TopicParameters`.
        epochs_: The number of Gibbs iterations, without the short chains.
        history_: Lists of each `"epoch"` at which convergence was checked, and its
            `"log_probability"` per token, up to a constant. They are empty if `epochs` is set.
    """

    state_schema: ClassVar[Schema] = {
        "alpha_": declare_array("environments", "topics"),
        "global_alpha_": declare_array("topics"),
        "group_alpha_": Key(("topics",), _get_group_alpha_shape),
        "n_chains_": VALUE.make_optional(),
        "replicates_": declare_array("replicates", "topics", "words").make_optional(),
        "epochs_": VALUE,
        "history_": VALUE.make_optional(),
    }

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        random_state: Any = None,
        *,
        n_chains: int | str = "auto",
    ) -> None:
        self.n_topics = n_topics
        self.epochs = epochs
        self.random_state = random_state
        self.n_chains = n_chains

    def check_settings(self) -> None:
        super().check_settings()
        if self.n_chains != "auto":
            check_integer('n_chains, unless it is "auto",', self.n_chains)

    def get_topic_parameters(self) -> TopicParameters:
        check_is_fitted(self)
        ratios = self.alpha_ / self.global_alpha_
        alpha = ProportionPrior(self.global_alpha_, ratios, self.group_alpha_)
        replicates = getattr(self, "replicates_", None)
        return TopicParameters(
            self.beta_,
            self.shift_,
            self.gamma_,
            alpha,
            sample_posterior_means,
            replicates,
            self._get_unmerged_topics(),
        )

    def get_learned_hyperparameters(self) -> dict[str, float]:
        """Return the hyperparameters that the fit learned: `global_alpha_`, as its mean."""
        check_is_fitted(self)
        return {"mean_alpha": float(self.global_alpha_.mean())}

    def estimate_fit_bytes(self, counts: sparse.csr_array, n_environments: int) -> float:
        n_chains = resolve_chain_count(self.n_chains, counts, self.n_topics)
        return estimate_fit_bytes(counts, n_environments, self.n_topics, n_chains)

    def _fit(self, documents: Documents) -> None:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        column_indices = self.environment_encoder_.column_indices
        self.n_chains_ = resolve_chain_count(self.n_chains, documents.counts, self.n_topics)
        result = fit_gibbs(
            documents,
            column_indices,
            self.n_topics,
            self.epochs,
            rng,
            n_chains=self.n_chains_,
            seed_words=self._prepare_seed_words(),
        )
        logits = self._estimate_logits(result)
        self.beta_, self.shift_, self.gamma_ = logits.beta, logits.shift, logits.gamma
        self.__dict__.pop("replicates_", None)
        if (replicates := result.compute_replicates(logits.compute_topic_word())) is not None:
            self.replicates_ = np.ascontiguousarray(replicates)
        self._store_alpha(result)
        self._store_history(result)

    def _prepare_seed_words(self) -> SeedWords | None:
        """Return the words that anchor the first topics, in a model that takes any."""
        return None

    def _estimate_logits(self, result: GibbsResult) -> WordLogits:
        """Return the word distributions, with topics in `result.topic_order`."""
        raise NotImplementedError

    def _store_alpha(self, result: GibbsResult) -> None:
        """Average the groups' priors, weighted by documents, overall and for each environment."""
        alpha, design = result.alpha[:, result.topic_order], result.documents.design
        n_documents = np.bincount(result.documents.group)
        self.global_alpha_ = np.average(alpha, axis=0, weights=n_documents)
        weights = (design.T + 1e-12) * n_documents  # an environment may have only empty documents
        self.alpha_ = np.einsum("eg,gk->ek", weights, alpha) / weights.sum(axis=1, keepdims=True)
        self.group_alpha_ = dict(zip(map(get_group_key, design), alpha, strict=True))
        self.group_alpha_[()] = self.global_alpha_

    def _store_history(self, result: GibbsResult) -> None:
        self.epochs_ = len(result.scores)
        checks = {epoch: score for epoch, score in enumerate(result.scores, 1) if score is not None}
        self.history_ = {"epoch": list(checks), "log_probability": list(checks.values())}

    def _apply_merge(self, merge: TopicMerge) -> None:
        super()._apply_merge(merge)
        self.alpha_ = merge.sum_values(self.alpha_)
        self.global_alpha_ = merge.sum_values(self.global_alpha_)
        self.group_alpha_ = {key: merge.sum_values(each) for key, each in self.group_alpha_.items()}
        if hasattr(self, "replicates_"):
            self.replicates_ = merge.average_values(self.replicates_, 1)

    def _append_environments(self, count: int) -> None:
        super()._append_environments(count)
        self.alpha_ = np.vstack([self.alpha_, *[self.global_alpha_] * count])

    def _fit_environment_prior(self, index: int, documents: Documents) -> None:
        """Scale alpha by the prevalence that the documents' other environments do not explain."""
        super()._fit_environment_prior(index, documents)
        parameters, expected = self.get_topic_parameters(), np.zeros(self.n_topics_)
        for active, rows in documents.split_by_group():
            alpha = parameters.alpha.get_alpha(active)
            expected += alpha / alpha.sum() * len(rows)
        self.alpha_[index] *= parameters.infer_proportions(documents).sum(axis=0) / expected
