"""The multi-environment topic model, fitted by a vectorised Gibbs sampler."""

from typing import Any

from mtm.errors import InputError
from mtm.inference.gibbs.result import GibbsResult
from mtm.inference.gibbs.seeding import SeedWords
from mtm.inference.parameters import WordLogits
from mtm.models.gibbs_model import GibbsModel
from mtm.models.seed_words import SeedSetting, build_seed_mask, parse_seed_words


class FastMTM(GibbsModel):
    """log p(word | topic, environment) = beta[topic] + shift[environment] + gamma[both] - log Z.

    It learns its smoothing and sparsity. A seed gives the same model on any number of threads.

    Args:
        n_topics: The number of topics.
        epochs: The exact number of Gibbs iterations. By default the fit chooses it.
        random_state: A seed or a `RandomState`, for a reproducible fit.
        n_chains: How many short chains to take the consensus of. 1 runs a single chain, which is
            faster and depends more on the seed.
        seed_words: Topics' names, each with a few words that anchor it: `{"Guns": ["gun",
            "firearm"]}`, or as text, `"Guns: gun, firearm; Health: medicare"`. These topics come
            first, and count towards `n_topics`. A word outside the vocabulary gives a warning.

    Attributes:
        beta_: Topics x words: the global topics' log probabilities. Any seeded topics are first,
            then the others from the largest.
        shift_: Environments x words: each one's deviations that apply to every topic.
        gamma_: Environments x topics x words: each one's deviations in a topic, beyond its shift.
        alpha_: Environments x topics: the Dirichlet prior of each one's topic proportions.
        n_chains_: The number of chains.
        epochs_: The number of iterations that the fit ran, without the short chains.
        history_: Lists of each `"epoch"` at which the burn-in was scored, and its
            `"log_probability"` per token, up to a constant. They are empty if `epochs` is set.
    """

    def __init__(
        self,
        n_topics: int = 20,
        epochs: int | None = None,
        random_state: Any = None,
        *,
        n_chains: int | str = "auto",
        seed_words: SeedSetting = None,
    ) -> None:
        super().__init__(n_topics, epochs, random_state, n_chains=n_chains)
        self.seed_words = seed_words

    def check_settings(self) -> None:
        super().check_settings()
        if (n_seeded := len(parse_seed_words(self.seed_words))) > self.n_topics:
            raise InputError(
                f"n_topics must be at least the {n_seeded} topics of seed_words; "
                f"got {self.n_topics}."
            )

    def _prepare_seed_words(self) -> SeedWords | None:
        """Name the seeded topics, and return their words."""
        if not (topics := parse_seed_words(self.seed_words)):
            return None
        self.topic_names_ = [*topics, *[""] * (self.n_topics - len(topics))]
        return SeedWords(build_seed_mask(topics, self.words_, self.word_counts_, self.vocabulary_))

    def _estimate_logits(self, result: GibbsResult) -> WordLogits:
        return result.compute_logits()
