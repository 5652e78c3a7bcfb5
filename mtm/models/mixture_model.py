"""The base of the topic models that are mixtures: inference, adaptation and the analyses."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mtm.analysis.context import AnalysisContext, build_context
from mtm.analysis.correlations import correlate_topics
from mtm.analysis.diagnostics import diagnose_topics
from mtm.analysis.hidden_topics import get_hidden_topics
from mtm.analysis.hierarchy import build_hierarchy
from mtm.analysis.labels import find_typical_documents
from mtm.analysis.prevalence import compute_prevalence
from mtm.analysis.readability import (
    check_any_readable,
    explain_unreadable_rows,
    warn_of_unreadable_rows,
)
from mtm.analysis.wording import compare_style, compare_wording
from mtm.corpus import Corpus
from mtm.errors import InputError, check_integer
from mtm.inference.adaptation import DocumentGroup, estimate_deviations
from mtm.inference.documents import Documents
from mtm.inference.parameters import TopicParameters, UnmergedTopics
from mtm.inference.topic_merge import TopicMerge
from mtm.models.environments import EnvironmentEncoder, build_label_table
from mtm.models.topic_estimator import TopicEstimator, compute_completion_score
from mtm.serialization.state import Key, Schema, declare_array, declare_collection


def _get_shift_shape(model: Any) -> tuple[int, ...]:
    if not isinstance(model, MixtureModel):
        raise TypeError("is not a mixture model")
    return model.shift_.shape


class MixtureModel(TopicEstimator):
    """A document's words are drawn from a mixture of the topics, as its environment words them.

    A subclass defines `_fit` and `get_topic_parameters`, from which every method here follows.

    Attributes:
        fitted_topics_: After `merge_topics`, the indices that each topic's members had in the fit.
        unmerged_model_: After `merge_topics`, the model with the fit's topics.
    """

    unmerged_model_: Self
    state_schema: ClassVar[Schema] = {
        "beta_": declare_array("topics", "words"),
        "fitted_topics_": declare_collection("topics").make_optional(),
        "unmerged_model_": Key(("environments", "words"), _get_shift_shape).make_optional(),
    }

    def fit(self, X: Any, y: None = None, environment: Any = None) -> Self:
        """Learn the topics, and each environment's wording of them.

        Args:
            X: A corpus, a sequence of texts, or a documents x words matrix of counts.
            y: Ignored.
            environment: Each document's labels. By default, the corpus's.
        """
        with self._rollback_on_error():
            documents = self._prepare_fit(X, environment)
            self._fit(documents)
            self._fit_proportion_prior(documents)
        return self

    def get_topic_parameters(self) -> TopicParameters:
        """Return the fitted parameters as one value, which shares the model's arrays."""
        raise NotImplementedError

    def transform(self, X: Any, environment: Any = None) -> np.ndarray:
        """Return the documents x topics proportions of `X`, each under its `environment`.

        Every row sums to 1. `label_documents` leaves out those that the model cannot read.
        """
        X = self._read_texts(X)
        warn_of_unreadable_rows(self, X)
        documents = self._read_documents(X, environment)
        return self.get_topic_parameters().infer_proportions(documents)

    def score(self, X: Any, y: None = None, environment: Any = None) -> float:
        """Return the mean log probability per token of half of each document, given the other half.

        Higher is better: exp(-score) is the completion perplexity of `X`, under its `environment`
        and the inference of `transform`. `y` is ignored.
        """
        return self._score_documents(self._read_documents(X, environment))

    def adapt(self, X: Any, environment: Any = None) -> Self:
        """Return a copy that also knows the new environments of `X`. A hundred documents help.

        The global topics, their order and the known environments' deviations do not change.

        Args:
            X: A corpus or a count matrix.
            environment: Each document's labels. By default, the corpus's.
        """
        if hasattr(self, "unmerged_model_"):
            return self.unmerged_model_.adapt(X, environment)._build_merged_model(
                self.fitted_topics_, self._get_topic_names(), list(get_hidden_topics(self))
            )
        X = self._read_texts(X)
        counts = self._read_counts(X)
        table = build_label_table(X, environment, counts.shape[0])
        known = self.environment_encoder_
        encoder = known.add_labels(table) if known.columns else EnvironmentEncoder.from_table(table)
        new_indices = range(len(known.levels), len(encoder.levels))
        if not new_indices:
            raise InputError(
                "adapt needs documents labelled with an environment that the model does not know. "
                f"It knows {known.names or 'none'}."
            )
        adapted = copy.deepcopy(self)
        adapted.environment_encoder_ = encoder
        adapted._append_environments(len(new_indices))
        documents = Documents(counts, *encoder.encode_table(table))
        known_styles = self.shift_ + self.gamma_.mean(axis=1, dtype=float)
        for index in new_indices:
            members = documents[documents.design[documents.group, index] & (documents.lengths > 0)]
            if not len(members):
                name = encoder.names[index]
                raise InputError(f"No document of {name!r} has a word of the model's vocabulary.")
            parameters = adapted.get_topic_parameters()
            groups = [
                DocumentGroup(
                    parameters.compute_topic_word(active),
                    members.counts[rows],
                    parameters.alpha.get_alpha(active),
                )
                for active, rows in members.split_by_group()
            ]
            adapted.shift_[index], adapted.gamma_[index] = estimate_deviations(groups, known_styles)
            adapted._fit_environment_prior(index, members)
        return adapted

    def merge_topics(self, topics: Sequence[Any]) -> Self:
        """Return a copy in which `topics` are one topic, without fitting again.

        The merged topic's proportion is the sum of theirs. It takes the lowest of their indices
        and the first of their names, and is hidden only if they all were. Later topics are
        renumbered, and `fitted_topics_` has their previous indices.

        Args:
            topics: Two or more indices or names, or a list of such lists for several merges.
        """
        is_list = pd.api.types.is_list_like
        is_nested = is_list(topics) and len(topics) > 0 and all(map(is_list, topics))
        groups = [self._resolve_topics(group) for group in (topics if is_nested else [topics])]
        indices = [topic for group in groups for topic in group]
        if min(map(len, groups)) < 2 or len(set(indices)) < len(indices):
            raise InputError(
                "merge_topics requires at least 2 topics per merge, and each topic only once; "
                f"got {topics!r}."
            )
        groups += [[topic] for topic in range(self.n_topics_) if topic not in indices]
        groups = sorted(map(sorted, groups))
        names, fitted_topics = self._get_topic_names(), self._get_fitted_topics()
        hidden_topics = set(get_hidden_topics(self))
        unmerged = self.unmerged_model_ if hasattr(self, "unmerged_model_") else self
        return unmerged._build_merged_model(
            [
                sorted(index for topic in group for index in fitted_topics[topic])
                for group in groups
            ],
            [next((names[topic] for topic in group if names[topic]), "") for group in groups],
            [topic for topic, group in enumerate(groups) if hidden_topics.issuperset(group)],
        )

    def wording(
        self,
        X: Any,
        environment: Any = None,
        *,
        cluster: Any = None,
        contrast: Any = None,
        fdr: float = 0.05,
        controls: Any = (),
    ) -> pd.DataFrame:
        """Test which words each environment favours within each topic, most significant first.

        Args:
            X: A corpus or a count matrix.
            environment: Each document's labels. By default, the corpus's.
            cluster: A column name, or each document's cluster. By default, the corpus's, or
                else an evident author column. False for none.
            contrast: Two environments, to compare the first with the second only.
            fdr: The expected share of false discoveries among the `significant` rows.
            controls: Column names, or a table. Environments are compared at equal values of them,
                so that a change over time, for example, is not taken for a group's wording.

        Returns:
            topic, environment, word; `deviation`, the log of the word's rate in the environment
            over its rate in the others, less what `style` explains; its 95% interval from `low`
            to `high`; `significant` and its `q` value; the word's `uses`, and those `expected` at
            the others' rate; the `reason` where there is no interval; `marks_subject`, true if
            the groups differ in subject and not in framing; and `recurrence`, the share of the
            fit's replicates in which the test passes. A word that marks a subject or depends on
            the seed is not `significant`, whatever its `q`.
        """
        context = self.build_analysis_context(X, environment, cluster)
        return compare_wording(context, contrast, fdr, controls)[0]

    def style(
        self,
        X: Any,
        environment: Any = None,
        *,
        cluster: Any = None,
        contrast: Any = None,
        fdr: float = 0.05,
        controls: Any = (),
    ) -> pd.DataFrame:
        """Test which words each environment favours regardless of the topic.

        `X`, `environment`, `cluster`, `contrast`, `fdr`, `controls` and the result are as in
        `wording`, without the columns `topic` and `recurrence`.
        """
        return compare_style(
            self.build_analysis_context(X, environment, cluster), contrast, fdr, controls
        )

    def prevalence(
        self,
        X: Any,
        by: Any = None,
        environment: Any = None,
        *,
        cluster: Any = None,
        contrast: Any = None,
        period: str | None = None,
    ) -> pd.DataFrame:
        """Estimate each topic's mean share of a document, for each combination of columns.

        Args:
            X: A corpus or a count matrix.
            by: Column names, or a table. By default, the environment.
            environment: Each document's labels. By default, the corpus's.
            cluster: A column name, or each document's cluster. By default, the corpus's, or
                else an evident author column. False for none.
            contrast: Two labels of the first column, or one to compare with all the others.
            period: What dates are rounded to: "day", "week", "month", "quarter" or "year".

        Returns:
            topic, the columns, `share`, its `se` and 95% interval from `low` to `high`, the
            number of `documents`, and the `reason` where there is no interval. A contrast has
            `difference`, `p` and `q` instead of `share`.
        """
        context = self.build_analysis_context(X, environment, cluster)
        return compute_prevalence(context, by, contrast, period)

    def diagnose_topics(self, X: Any, environment: Any = None) -> pd.DataFrame:
        """Measure each topic's quality on `X`, a corpus or count matrix, with its `environment`.

        Returns:
            topic, name, its mean `share` of a document, the `npmi` and `exclusivity` of its top
            words, its `stability` between seeds from 0 to 1 (NaN without a consensus), and the
            `environment_divergence` of its versions from 0 to 1.
        """
        table = diagnose_topics(self.build_analysis_context(X, environment))
        table.insert(1, "name", table.topic.map(self.labels().name))
        return table

    def correlate_topics(
        self, X: Any, environment: Any = None, *, cluster: Any = None
    ) -> pd.DataFrame:
        """Estimate how far each two topics occur in the same documents.

        The correlations are corrected for the proportions' sum of one, and for the noise of short
        documents. Independent topics, such as a Dirichlet's, have a correlation of 0.

        Args:
            X: A corpus or a count matrix.
            environment: Each document's labels. By default, the corpus's.
            cluster: A column name, or each document's cluster. By default, the corpus's, or
                else an evident author column. False for none.

        Returns:
            One row per pair: `topic`, the higher-numbered `other_topic`, their `correlation`, and
            its 95% interval from `low` to `high`. `attrs["note"]` explains any missing values.
        """
        return correlate_topics(self.build_analysis_context(X, environment, cluster))

    def build_hierarchy(self, X: Any, environment: Any = None) -> pd.DataFrame:
        """Cluster the topics by average linkage, on their correlations and their shared words.

        Args:
            X: A corpus or a count matrix.
            environment: Each document's labels. By default, the corpus's.

        Returns:
            One row per merge, closest first. `node` joins `left` and `right`, each a topic or an
            earlier node: nodes are numbered from the number of topics, as in SciPy. `distance` is
            1 - (`correlation` + `overlap`) / 2, from the means over pairs of topics across the two
            sides. `topics` lists the node's topics, for `merge_topics`, and `names` their names.
        """
        context = self.build_analysis_context(X, environment)
        return build_hierarchy(context, self.labels().name.to_dict())

    def typical_documents(
        self, X: Any, environment: Any = None, n_documents: int = 3
    ) -> pd.DataFrame:
        """Find the distinct documents with the largest share of each topic, per environment.

        Args:
            X: A corpus or a count matrix.
            environment: Each document's labels. By default, the corpus's.
            n_documents: How many to return for each topic and environment.

        Returns:
            topic, environment, proportion, the `row` in `X`, and for a corpus the id and text.
        """
        check_integer("n_documents", n_documents)
        return find_typical_documents(self.build_analysis_context(X, environment), n_documents)

    def build_analysis_context(
        self, X: Any, environment: Any = None, cluster: Any = None
    ) -> AnalysisContext:
        """Return the input of the functions of `mtm.analysis`, which share its inference.

        `X`, `environment` and `cluster` are as in `wording`.
        """
        X = self._read_texts(X)
        counts, corpus = self._read_counts(X), X if isinstance(X, Corpus) else None
        reasons = explain_unreadable_rows(self, counts, corpus)
        check_any_readable(reasons)
        table = build_label_table(X, environment, counts.shape[0])
        documents = Documents(counts, *self.environment_encoder_.encode_table(table))
        present = EnvironmentEncoder.from_table(table)
        return build_context(
            self.get_topic_parameters(),
            documents,
            words=self.words_,
            training_word_counts=self.word_counts_,
            has_words=reasons.isna().to_numpy(),
            corpus=corpus,
            environment=table,
            environment_names=dict(zip(present.levels, present.names, strict=True)),
            cluster=cluster,
            hidden_topics=get_hidden_topics(self),
        )

    def _fit(self, documents: Documents) -> None:
        """Learn from `documents`, none of which is empty."""
        raise NotImplementedError

    def _fit_proportion_prior(self, documents: Documents) -> None:
        """Fit the prior of the proportions to `documents`, unless `_fit` has done so."""

    def _score_documents(self, documents: Documents) -> float:
        return compute_completion_score(documents, self.get_topic_parameters().score_completion)

    def _get_fitted_topics(self) -> list[list[int]]:
        return getattr(self, "fitted_topics_", [[topic] for topic in range(self.n_topics_)])

    def _get_unmerged_topics(self) -> UnmergedTopics | None:
        if not hasattr(self, "unmerged_model_"):
            return None
        return UnmergedTopics(self.unmerged_model_.get_topic_parameters(), self.fitted_topics_)

    def _build_merged_model(
        self, members: list[list[int]], names: list[str], hidden_topics: list[int]
    ) -> Self:
        """Return a copy of this unmerged model with one topic for each of `members`."""
        merged = self._copy_model()
        merged._apply_merge(TopicMerge.from_members(members, self.topic_word(), self.word_counts_))
        merged.n_topics_, merged.fitted_topics_ = len(members), members
        merged.topic_names_, merged.hidden_topics_ = names, hidden_topics
        merged.unmerged_model_ = self._copy_model()
        return merged

    def _apply_merge(self, merge: TopicMerge) -> None:
        """Replace each parameter that has a topic axis. A subclass adds its own."""
        self.beta_, self.gamma_ = merge.merge_logits(self.get_topic_parameters())

    def _append_environments(self, count: int) -> None:
        """Extend each per-environment attribute by `count` environments that do not deviate."""
        self.shift_ = np.pad(self.shift_, [(0, count), (0, 0)])
        self.gamma_ = np.pad(self.gamma_, [(0, count), (0, 0), (0, 0)])

    def _fit_environment_prior(self, index: int, documents: Documents) -> None:
        """In a model with priors per environment, fit those of a new one to its `documents`."""
