"""The evaluator that computes every table of a study's report."""

import warnings
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from mtm.analysis import labels, readability
from mtm.analysis.context import AnalysisContext
from mtm.analysis.correlations import correlate_topics
from mtm.analysis.diagnostics import estimate_stability
from mtm.analysis.effects import estimate_effects
from mtm.analysis.hidden_topics import get_hidden_topics
from mtm.analysis.hierarchy import build_hierarchy
from mtm.analysis.intervals import compute_q_values
from mtm.analysis.prevalence import MAX_PERIOD_COUNT, compute_prevalence
from mtm.analysis.units import Dependence
from mtm.analysis.wording import compare_wording
from mtm.corpus import Corpus
from mtm.evaluation.evaluators import Frames, get_vocabulary
from mtm.intrusion.sampling import draw_tasks, supports_tasks
from mtm.io.non_document_rows import describe_excluded_rows
from mtm.models.protocols import get_capabilities
from mtm.study.data import Study
from mtm.study.regression import run_regression
from mtm.study.time_controls import choose_time_control

MAX_CONTRASTS_PER_COLUMN = 12  # only the largest groups are compared with the others
TIME_BIN_COUNT = 20
STRING_COLUMNS = ("environment", "id", "reason")  # Parquet requires one type per column

type Facts = dict[str, Any]


def compute_findings(model: Any, study: Study) -> Frames:
    """Return the tables of `model` on `study`.

    A model that does not support the analyses gives only `topics`, `documents`, `facts` and
    `intrusion_tasks`.
    """
    corpus = study.corpus.with_vocabulary(get_vocabulary(model, study.train))
    reasons = readability.explain_unreadable_rows(model, corpus.counts, corpus)
    readability.check_any_readable(reasons)
    has_words = reasons.isna().to_numpy()
    facts = _collect_facts(model, study, corpus, has_words)
    if get_capabilities(model).supports_analyses:
        context = model.build_analysis_context(corpus)
        doc_topic = context.doc_topic
        analyses, analysis_facts = _run_analyses(model, study, context)
        facts |= _collect_analysis_facts(context) | analysis_facts
        stability = estimate_stability(context.parameters)
    else:
        warnings.warn(
            f"{type(model).__name__} does not support wording, prevalence or effects.", stacklevel=1
        )
        doc_topic = model.transform(corpus[has_words])
        analyses, stability = {}, np.full(doc_topic.shape[1], np.nan)
    if supports_tasks(model):
        analyses["intrusion_tasks"] = draw_tasks(model, corpus)
    return {
        "topics": _build_topic_table(model, corpus, doc_topic).assign(stability=stability),
        "documents": _build_document_table(corpus, reasons, doc_topic),
        "facts": pd.DataFrame([facts]),
        **analyses,
    }


def _run_analyses(model: Any, study: Study, context: AnalysisContext) -> tuple[Frames, Facts]:
    """Return the analyses' frames, and the facts that the report states about them."""
    context = replace(context, environment_names=_format_environment_names(context))
    frames = {"examples": labels.find_typical_documents(context, n_documents=2)}
    frames |= _compare_groups(context) | _relate_topics(context)
    regression_frames: Frames = {}
    facts: Facts = {}
    covariates = pd.DataFrame()
    if (formula := study.config.prevalence_formula) is not None:
        regression_frames, facts, covariates = run_regression(
            context, formula, study.corpus.columns
        )
        facts["formula_digest"] = study.compute_formula_digest()
    if "differences" in frames:
        controls, time_facts = choose_time_control(context, covariates)
        frames["wording"], frames["style"] = compare_wording(context, controls=controls)
        facts |= time_facts
    time_column = study.corpus.columns.time
    if time_column and context.get_column(time_column)[context.has_words].notna().any():
        frames["prevalence_over_time"] = _compute_prevalence_over_time(context, time_column)
    if study.config.outcome:
        if study.tests:
            context = _build_held_out_context(model, study, context.dependence)
        frames["effects"] = _build_effect_table(context, study)
    frames = {
        name: frame.astype({column: "str" for column in STRING_COLUMNS if column in frame})
        for name, frame in frames.items()
    }
    return frames | regression_frames, facts


def _relate_topics(context: AnalysisContext) -> Frames:
    """A merge's topics are written as `merge_topics` takes them. The report may rename them."""
    merges = build_hierarchy(context, dict.fromkeys(context.visible_topics, ""))
    topics = merges.topics.map(lambda topics: " + ".join(map(str, topics))).astype("str")
    return {
        "correlations": correlate_topics(context),
        "hierarchy": merges.assign(topics=topics).drop(columns="names"),
    }


def _build_held_out_context(model: Any, study: Study, whole: Dependence) -> AnalysisContext:
    """Use the cluster column of the `whole` table, as detection in a part of it might differ."""
    context = model.build_analysis_context(study.tests["held_out"], cluster=whole.column or False)
    dependence = replace(context.dependence, is_detected=whole.is_detected)
    return replace(context, dependence=dependence)


def _build_topic_table(model: Any, corpus: Corpus, doc_topic: np.ndarray) -> pd.DataFrame:
    words = np.array(corpus.vocabulary.words, dtype=object)
    word_counts = getattr(model, "word_counts_", corpus.counts.sum(axis=0))
    topics = labels.build_label_table(model.topic_word(), words, word_counts, n_words=10)
    if fitted_topics := getattr(model, "fitted_topics_", None):
        topics["fitted_topics"] = ["+".join(map(str, each)) for each in fitted_topics]
    return topics.assign(
        name=getattr(model, "topic_names_", ""),
        share=doc_topic.mean(axis=0),
        is_hidden=topics.topic.isin(get_hidden_topics(model)),
    )


def _build_document_table(
    corpus: Corpus, reasons: pd.Series, doc_topic: np.ndarray
) -> pd.DataFrame:
    """Return every row's proportions, after its id, groups, cluster and time."""
    results, columns = readability.build_proportion_table(reasons, doc_topic), corpus.columns
    row_numbers = pd.DataFrame(index=results.index)
    if columns.id is None:
        row_numbers["row"] = results.index + 1
    names = dict.fromkeys([columns.id, *columns.environment, columns.cluster, columns.time])
    metadata = corpus.frame[[name for name in names if name is not None]]
    reserved = {*row_numbers, *results, "main_topic_name"}
    metadata = metadata.rename(columns=lambda name: f"your_{name}" if name in reserved else name)
    return pd.concat([row_numbers, metadata, results], axis=1)


def _build_effect_table(context: AnalysisContext, study: Study) -> pd.DataFrame:
    topics = context.visible_topics
    effects = estimate_effects(context, study.config.outcome, topics, study.config.control_columns)
    table = pd.DataFrame(map(asdict, effects))
    table.insert(table.columns.get_loc("p") + 1, "q", compute_q_values(table.p))
    return table


def _format_environment_names(context: AnalysisContext) -> dict[Any, Any]:
    """With several environment columns, a name that is not a string is prefixed by its column."""
    has_one_column = len(context.environment.columns) == 1
    return {
        (column, label): str(name)
        if has_one_column or isinstance(name, str)
        else f"{column}={name}"
        for (column, label), name in context.environment_names.items()
    }


def _compare_groups(context: AnalysisContext) -> Frames:
    """Compare each group's shares with those of the other groups of its column."""
    columns = [names for _, names in context.named_environment.items() if names.nunique() > 1]
    if not columns:
        return {"prevalence": compute_prevalence(context, by=[]).assign(environment="all")}
    shares, contrasts = [], []
    for names in columns:
        groups = _expand_to_all_rows(context, names.rename("environment"))
        shares.append(compute_prevalence(context, groups))
        contrasts += [
            compute_prevalence(context, groups, contrast=name).assign(environment=name)
            for name in names.value_counts().index[:MAX_CONTRASTS_PER_COLUMN]
        ]
    differences = pd.concat(contrasts).set_index(["topic", "environment"]).reset_index()
    return {
        "prevalence": pd.concat(shares).sort_values("topic", kind="stable"),
        "differences": differences.assign(q=compute_q_values(differences.p)),
    }


def _compute_prevalence_over_time(context: AnalysisContext, time_column: str) -> pd.DataFrame:
    """Return the shares by period, and by the first environment column if there is one."""
    times = context.get_column(time_column)
    if pd.api.types.is_numeric_dtype(times) and times.nunique() > MAX_PERIOD_COUNT:
        bins = pd.qcut(times, TIME_BIN_COUNT, labels=False, duplicates="drop")
        times = times.groupby(bins).transform("median")
    by = times.to_frame("time")
    if context.named_environment.iloc[:, :1].notna().any(axis=None):
        groups = _expand_to_all_rows(context, context.named_environment.iloc[:, 0])
        by.insert(0, "environment", groups)
    return compute_prevalence(context, by)


def _expand_to_all_rows(context: AnalysisContext, values: pd.Series) -> pd.Series:
    """Turn the values of the documents that have words into a column of the whole table."""
    rows = np.flatnonzero(context.has_words)
    return values.set_axis(rows).reindex(range(len(context.has_words)))


def _collect_analysis_facts(context: AnalysisContext) -> dict[str, Any]:
    """Return what the report says about the units of evidence and the fit's replicates."""
    dependence, replicates = context.dependence, context.parameters.replicates
    facts = {
        "units": dependence.describe_units(),
        "replicates": 0 if replicates is None else len(replicates),
    }
    if dependence.cluster is not None:
        is_missing = context.get_column(dependence.column)[context.has_words].isna()
        facts |= {"cluster": dependence.column, "no_cluster": is_missing.sum()}
    return facts


def _collect_edit_facts(model: Any) -> dict[str, Any]:
    """Return the number of topics in the fit, and those that the user merged or hid afterwards."""
    members = getattr(model, "fitted_topics_", [])
    return {
        "fitted_topic_count": sum(map(len, members)) or len(model.topic_word()),
        "merged_topics": ", ".join("+".join(map(str, each)) for each in members if len(each) > 1),
        "hidden_topics": ", ".join(map(str, get_hidden_topics(model))),
    }


def _collect_facts(
    model: Any, study: Study, corpus: Corpus, has_words: np.ndarray
) -> dict[str, Any]:
    """Return what the methods paragraph and the list of exclusions report."""

    def count_readable_documents(part: Corpus) -> int:
        return int(has_words[part.frame.index].sum())

    columns, tokenizer, table = corpus.columns, corpus.vocabulary.tokenizer, corpus.frame[has_words]
    settings = model.get_params(deep=False) if isinstance(model, BaseEstimator) else {}
    return {
        "model": type(model).__name__,
        "settings": ", ".join(
            f"{name}={value}" for name, value in settings.items() if value is not None
        ),
        **_collect_edit_facts(model),
        "epochs": getattr(model, "epochs_", 0),
        "is_loaded": not study.is_training_data_of(model),
        "rows": len(corpus),
        "excluded_rows": describe_excluded_rows(corpus.excluded_rows),
        "documents": len(table),
        "fitted": count_readable_documents(study.train),
        "held_out": sum(map(count_readable_documents, study.tests.values())),
        "tokens": corpus.counts.sum(axis=1)[has_words].sum(),
        "rare_tokens": corpus.term_counts.counts.sum() - corpus.counts.sum(),
        "words": len(corpus.vocabulary),
        "has_own_tokens": tokenizer.pretokenized,
        "has_own_tokenizer": tokenizer.split is not None,
        "language": " and ".join(tokenizer.languages).title(),
        "stop_words": len(tokenizer.stop_words),
        "phrases": ", ".join(tokenizer.phrases),
        "stemmer": tokenizer.stemmer or "",
        "detects_phrases": tokenizer.collocations is not None,
        "detected_phrases": len(tokenizer.collocations or ()),
        **{name: str(value) for name, value in asdict(corpus.pruning).items()},
        "environment": ", ".join(columns.environment),
        "no_environment": table[list(columns.environment)].isna().any(axis=1).sum(),
        "id": columns.id or "",
        "cluster": "",
        "no_cluster": 0,
        "no_time": table[columns.time].isna().sum() if columns.time else 0,
    }
