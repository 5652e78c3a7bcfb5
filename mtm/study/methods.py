"""The methods paragraph of a study's report, and its list of what was excluded."""

from typing import Any

import mtm
from mtm.corpus.collocations import MIN_NPMI
from mtm.evaluation.evaluators import Frames

MODEL_DESCRIPTIONS = {
    "FastMTM": "a multi-environment topic model (Sobhani, Feder and Blei) with a shift in word use "
    "for each group (after Eisenstein, Ahmed and Xing 2011), by Gibbs sampling",
    "MTM": "a multi-environment topic model (Sobhani, Feder and Blei), by amortised variational "
    "inference",
}
PREVALENCE_METHOD = (
    "Topic shares are posterior means corrected for their shrinkage towards the prior, with 95% "
    "intervals from cluster-robust (CR2) standard errors."
)
REPLICATE_METHOD = (
    "The topics are the consensus of several Gibbs chains. Subsets of the chains gave {count} "
    "replicates of the topics, and the intervals of shares include their disagreement."
)
STEM_METHOD = (
    "Words with the same Snowball stem ({stemmer}) counted as one, shown as the most frequent of "
    "them."
)
COLLOCATION_METHOD = (
    "We detected {count:,} phrase(s), each of which counted as one word: adjacent words with a "
    "normalised pointwise mutual information of at least {npmi} (Bouma 2009) that were "
    "significantly more frequent than in shuffled documents, extended by any word that usually "
    "adjoined them. Copied passages counted once."
)
REGRESSION_METHOD = (
    "Each topic's share was regressed on {} by least squares, over {:,} documents, with the same "
    "correction and standard errors. Predictions are averaged over the other covariates."
)
CORRELATION_METHOD = (
    "Correlations between topics were corrected for the proportions' sum of one (after Friedman "
    "and Alm 2012), and topics were clustered by average linkage on those and on shared words."
)
WORDING_METHOD = (
    "To compare wording, each token was shared out over the topics in the same way for all "
    "groups, and a group's rate of each word was compared with the others' by a binomial test "
    "corrected for overdispersion, with prolific sources weighted down, at a false discovery "
    "rate of 5% (Benjamini and Hochberg 1995). A difference that co-occurring words predicted was "
    "reported as one of subject, not of framing. Where the fit had replicates, a word also had to "
    "pass its test in most of them."
)


def describe_methods(frames: Frames, seed_count: int) -> str:
    """Return a paragraph for a paper, from a study's `frames` and its number of seeds."""
    facts: Any = frames["facts"].iloc[0]
    grouping = f", grouped by {facts.environment}" if facts.environment else ""
    sentences = [
        f"We analysed {facts.documents:,} documents with {facts.tokens:,} tokens{grouping}.",
        *_describe_vocabulary(facts),
        *_describe_fit(facts, topic_count=facts.get("fitted_topic_count", len(frames["topics"]))),
        *_describe_topic_edits(facts),
    ]
    if "prevalence" in frames:
        sentences += [PREVALENCE_METHOD, describe_units(facts)]
        if facts.get("replicates"):
            sentences.append(REPLICATE_METHOD.format(count=facts.replicates))
    if "coefficients" in frames:
        sentences.append(REGRESSION_METHOD.format(facts.formula, facts.formula_documents))
    if "wording" in frames:
        sentences += [WORDING_METHOD, *describe_time_control(facts)]
    if "correlations" in frames and frames["correlations"].correlation.notna().any():
        sentences.append(CORRELATION_METHOD)
    if "effects" in frames:
        effect: Any = frames["effects"].iloc[0]
        documents = "held-out documents" if facts.held_out else "documents"
        sentences.append(
            f"Effects on {effect.outcome} were estimated for one topic at a time, on "
            f"{effect.documents:,} {documents}. {effect.method}"
        )
    if seed_count > 1:
        sentences.append(
            f"A topic's stability is its mean overlap with its match in {seed_count - 1} more "
            "fit(s) from other seeds."
        )
    elif facts.get("replicates"):
        sentences.append("A topic's stability is its mean overlap with its replicates.")
    return " ".join(sentences)


def describe_time_control(facts: Any) -> list[str]:
    """Return the sentence on whether wording was controlled for time, if `facts` has a time."""
    if not (column := facts.get("wording_time")):
        return []
    if facts.wording_time_obstacle:
        return [
            f"Wording was not controlled for {column}, as {facts.wording_time_obstacle}, so a "
            "difference between groups may be a change over time."
        ]
    return [
        f"Wording was controlled for {column}: documents were weighted so that the groups had the "
        "same times (overlap weights; Li, Morgan and Zaslavsky 2018)."
    ]


def describe_units(facts: Any) -> str:
    """Return the sentences that name the units of evidence, from the one row of `facts`."""
    if "units" in facts:
        return facts.units
    if facts.cluster:  # an earlier version stored no sentence
        return f"Uncertainty is taken over {facts.clusters:,} clusters ({facts.cluster})."
    return "Documents are treated as independent."


def list_exclusions(frames: Frames) -> list[tuple[str, str]]:
    """Return what a study's `frames` exclude, each with the results that it is excluded from."""
    facts: Any = frames["facts"].iloc[0]
    reasons = frames["documents"].reason.value_counts()
    rows = [(count, "row", f"with {reason}", "Everything") for reason, count in reasons.items()]
    rows += [
        (facts.no_environment, "document", "without a group", "Comparisons of groups"),
        (facts.no_time, "document", "without a time", "Shares over time"),
        (facts.no_cluster, "document", "without a cluster", "Nothing: they count as one cluster"),
        (facts.rare_tokens, "token", "outside the vocabulary", "Everything"),
    ]
    rows.append((facts.get("wording_no_time", 0), "document", "without a time", "Wording"))
    if "coefficients" in frames:
        missing_count = facts.documents - facts.formula_documents
        rows.append((missing_count, "document", "without a value of the formula", "The regression"))
    if facts.held_out and not facts.is_loaded:
        copy_count = facts.documents - facts.fitted - facts.held_out
        description = "held out, with the text of a fitted one"
        rows.append((copy_count, "document", description, "The held-out score, and effects"))
    if "effects" in frames:
        missing_count = (facts.held_out or facts.documents) - frames["effects"].documents.iloc[0]
        rows.append((missing_count, "document", "without the outcome or a control", "Effects"))
    return [
        (f"{count:,} {noun}{'s' if count > 1 else ''} {description}", results)
        for count, noun, description, results in rows
        if count
    ]


def _describe_fit(facts: Any, topic_count: int) -> list[str]:
    verb = "applied" if facts.is_loaded else "fitted"
    model = MODEL_DESCRIPTIONS.get(facts.model, "a topic model")
    details = f"{facts.model} in mtm {mtm.__version__}; {facts.settings}"
    if facts.epochs:
        details += f"; {facts.epochs:,} epochs"
    sentences = [f"We {verb} {model}, with {topic_count} topics ({details})."]
    if facts.is_loaded:
        sentences.append("It had been fitted earlier.")
    if facts.held_out:
        sentences.append(
            f"It was fitted on {facts.fitted:,} documents, and {facts.held_out:,} were held out."
        )
    return sentences


def _describe_topic_edits(facts: Any) -> list[str]:
    sentences = []
    if facts.get("merged_topics"):
        sentences.append(f"We then merged the fit's topics {facts.merged_topics}, and renumbered.")
    if facts.get("hidden_topics"):
        sentences.append(
            "These topics were left out of the results and of the control of false discoveries: "
            f"{facts.hidden_topics}."
        )
    return sentences


def _describe_vocabulary(facts: Any) -> list[str]:
    language = f" (language: {facts.language})" if facts.language else ""
    if facts.is_loaded:
        return [
            f"Texts were read through the model's vocabulary of {facts.words:,} words{language}.",
            *_describe_stems_and_phrases(facts),
        ]
    if facts.has_own_tokens:
        sentences = ["Texts came as lists of tokens."]
    elif facts.get("has_own_tokenizer", False):
        sentences = ["Texts were split into tokens by a custom function."]
    else:
        sentences = [
            f"Texts were lower-cased, and links, handles, numbers and {facts.stop_words:,} "
            f"stop words were removed{language}."
        ]
        if not facts.get("stemmer"):
            sentences.append("Words were not stemmed.")
    sentences += _describe_stems_and_phrases(facts)
    if facts.phrases:
        sentences.append(f"These phrases counted as one word: {facts.phrases}.")
    pruning = f"We kept {facts.words:,} words, each in at least {_format_frequency(facts.min_df)}"
    if facts.max_df != "1.0":
        pruning += f" and at most {_format_frequency(facts.max_df)}"
    if facts.max_words == str(facts.words):
        pruning += ", the most widespread of those"
    return [*sentences, f"{pruning}."]


def _describe_stems_and_phrases(facts: Any) -> list[str]:
    sentences = []
    if facts.get("stemmer"):
        sentences.append(STEM_METHOD.format(stemmer=facts.stemmer.title()))
    if facts.get("detects_phrases"):
        sentences.append(COLLOCATION_METHOD.format(count=facts.detected_phrases, npmi=MIN_NPMI))
    return sentences


def _format_frequency(limit: str) -> str:
    return f"{limit} documents" if limit.isdigit() else f"{100 * float(limit):g}% of documents"
