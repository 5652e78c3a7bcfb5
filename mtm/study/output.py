"""Writing a study's files: its tables, its model and its page."""

import hashlib
import re
import shutil
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from mtm.analysis.alignment import compute_stability
from mtm.analysis.labels import fill_topic_names, update_topic_names
from mtm.errors import InputError
from mtm.evaluation.evaluators import Frames
from mtm.files import write_atomically
from mtm.intrusion.export import save_tasks
from mtm.layout import OutputLayout
from mtm.report import formats
from mtm.report.results import Fit, Results, Summary, Table
from mtm.serialization.archive import load
from mtm.study import revision
from mtm.study.config import StudyConfig
from mtm.study.groups import prefix_numeric_groups
from mtm.study.quality_table import build_quality_table, iterate_recommendations
from mtm.study.regression import REGRESSION_FRAMES
from mtm.study.tables import OPTIONAL_TABLES, build_tables, describe_effects, describe_regression
from mtm.study.topic_edits import Merges, Topics, edit_topics, list_entries

CSV_FRAMES = (
    *("topics", "documents", "wording", "style"),
    *("prevalence", "differences", "prevalence_over_time", "effects"),
    *("correlations", "hierarchy", *REGRESSION_FRAMES),
)
MODEL_FILE = "model.mtm"
DOCUMENTS_FILE = "documents.parquet"
FITS_DIRECTORY = "fits"
INTRUSION_DIRECTORY, INTRUSION_FILE = "intrusion", "tasks.xlsx"
FORMULAS_DIRECTORY = "formulas"
MAX_NAME_LENGTH = 60  # of a formula's directory
FIGURE_FORMATS = ("pdf", "png", "svg", "tiff")


@dataclass(frozen=True)
class StudyReport:
    """The report of `experiment=own` and of `mtm.write_report`.

    Attributes:
        topic_names, merge_topics, hide_topics, figure_formats: As in `StudyConfig`.
        tokenizer: The user's function, if the model needs one to be loaded.
    """

    output_names: ClassVar[tuple[str, ...]] = (
        *(MODEL_FILE, DOCUMENTS_FILE, FITS_DIRECTORY, FORMULAS_DIRECTORY, INTRUSION_DIRECTORY),
        *(f"{name}.csv" for name in CSV_FRAMES),
    )

    topic_names: Mapping[int, str] | Sequence[str] | None = ()
    merge_topics: Merges = ()
    hide_topics: Topics = ()
    figure_formats: Sequence[str] | str | None = StudyConfig.figure_formats
    tokenizer: Callable[[str], Iterable[str]] | None = None

    def __post_init__(self) -> None:
        if not all(each in FIGURE_FORMATS for each in list_entries(self.figure_formats)):
            raise InputError(
                f"figure_formats must be among {', '.join(FIGURE_FORMATS)}, or [] for no files; "
                f"got {self.figure_formats!r}."
            )

    def write(
        self,
        layout: OutputLayout,
        fits: list[Fit],
        results: Results,
        tables: Mapping[str, Table | None],
    ) -> Summary:
        """Write the files, and return what the terminal shows.

        Args:
            layout: The output directory.
            fits: The first one's files go in the directory, and each other's under `fits/`.
            results: The scores of all fits.
            tables: Further tables of scores, which the experiment declares.
        """
        first, *others = fits
        names = self._read_existing_names(layout, first.topics[0]) | parse_topic_names(
            self.topic_names
        )
        quality, recommendations = build_quality_table(results)
        score_tables = {
            name: replace(table, context="")
            for name, table in {"quality": quality, **tables}.items()
            if table
        }
        links = {}
        for fit in others:
            links[fit.title] = f"{FITS_DIRECTORY}/{re.sub(r'[^\w=,.-]', '_', fit.title)}"
            fit_layout = OutputLayout(layout.root / links[fit.title])
            self._write_fit(fit_layout, self._revise(fit), {}, score_tables, {}, figure_formats=[])
        has_edits = list_entries(self.merge_topics) or list_entries(self.hide_topics)
        revised = self._revise(first, self._edit_model(layout, first, names) if has_edits else None)
        if revised.model_file != first.model_file:  # an edited model has its names already
            names = {}
        figure_formats = list_entries(self.figure_formats)
        summary = self._write_fit(layout, revised, names, score_tables, links, figure_formats)
        return replace(summary, sections={**summary.sections, "Number of topics": recommendations})

    def _revise(self, fit: Fit, edited_model: Any = None) -> Fit:
        """Return `fit` with the findings for this run's formula, and of any `edited_model`.

        `mtm gather` has no data, so it gets those that the last run stored.
        """
        if fit.load_splits is None:
            return revision.apply_revision(fit)
        study: Any = fit.load_splits()
        if edited_model is not None:
            revision.write_revision(fit, study, edited_model, is_edited=True)
        elif not revision.has_other_formula(fit, study):
            revision.remove_revision(fit)
        elif fit.model_file.exists():
            revision.write_revision(fit, study, load(fit.model_file), is_edited=False)
        else:
            raise InputError(
                "Changing data.prevalence_formula requires a model that can be saved. "
                "Name another output directory."
            )
        return revision.apply_revision(fit)

    def _edit_model(self, layout: OutputLayout, fit: Fit, names: dict[int, str]) -> Any:
        """Return the model of `fit` with `names`, and with its topics merged and hidden."""
        if not fit.model_file.exists():
            raise InputError("merge_topics and hide_topics require a model that can be saved.")
        model = load(fit.model_file, self.tokenizer).name_topics(names)
        model = edit_topics(model, self.merge_topics, self.hide_topics)
        for topic, name in self._read_existing_names(layout, model.topic_word()).items():
            if not model.topic_names_[topic] and name not in model.topic_names_:
                model.name_topics({topic: name})  # a merged topic that an earlier run named
        return model

    def _read_existing_names(self, layout: OutputLayout, topic_word: Any) -> dict[int, str]:
        """Return the names that the directory's model has for rows of `topic_word`, by index."""
        with suppress(InputError):
            model = load(layout.root / MODEL_FILE, self.tokenizer)
            rows = np.asarray(topic_word, np.float32)
            indices = {row.tobytes(): topic for topic, row in enumerate(rows)}
            keys = [row.tobytes() for row in model.topic_word().astype(np.float32)]
            named = zip(keys, getattr(model, "topic_names_", []), strict=False)
            return {indices[key]: name for key, name in named if name and key in indices}
        return {}

    def _write_fit(
        self,
        layout: OutputLayout,
        fit: Fit,
        names: dict[int, str],
        score_tables: dict[str, Table],
        links: dict[str, str],
        figure_formats: list[str],
    ) -> Summary:
        # These are deferred, as matplotlib is slow to import.
        from mtm.study.figures import StudyFigures
        from mtm.study.page import write_study_page

        frames = _add_names_and_stability(fit, names)
        _write_csv_files(layout.root, frames)
        with write_atomically(layout.root / DOCUMENTS_FILE) as temporary_path:
            frames["documents"].to_parquet(temporary_path, index=False)
        _write_intrusion_tasks(layout, frames)
        if fit.model_file.exists():
            with write_atomically(layout.root / MODEL_FILE) as temporary_path:
                if names:
                    load(fit.model_file, self.tokenizer).name_topics(names).save(temporary_path)
                else:
                    shutil.copyfile(fit.model_file, temporary_path)
        frames = prefix_numeric_groups(frames)
        tables = build_tables(frames) | score_tables
        for name, table in tables.items():
            formats.write_table(table, layout.tables_directory / name)
        for name in set(OPTIONAL_TABLES) - set(tables):
            formats.delete_table(layout.tables_directory / name)
        if "quality" in tables and (
            sizes := next(iterate_recommendations(tables["quality"]), None)
        ):
            frames["topic_count"] = sizes[1]
        figures = StudyFigures(frames)
        figures.write_files(layout.figures_directory, figure_formats)
        write_study_page(layout.page_file, fit, frames, tables, figures, links)
        sections = {}
        if "effects" in tables:
            sections[tables["effects"].title] = describe_effects(tables["effects"].data)
        if "joint_tests" in frames:
            heading = f"Topic shares regressed on {frames['facts'].formula[0]}"
            sections[heading] = describe_regression(frames)
        return Summary({"topics": tables["topics"], **score_tables}, sections)


def parse_topic_names(entries: Mapping[int, str] | Sequence[str] | None) -> dict[int, str]:
    """Return the names by topic index. `entries` is the `topic_names` of `StudyConfig`."""
    if isinstance(entries, Mapping):
        return {int(key) if str(key).isdigit() else key: name for key, name in entries.items()}
    names = {}
    for position, entry in enumerate([entries] if isinstance(entries, str) else entries or ()):
        if match := re.fullmatch(r"(\d+)\s*[:=]\s*(.*)", str(entry), re.DOTALL):
            names[int(match[1])] = match[2]
        else:
            names[position] = str(entry)
    return names


def _add_names_and_stability(fit: Fit, names: dict[int, str]) -> Frames:
    topics = fit.frames["topics"]
    all_names = fill_topic_names(update_topic_names(topics.name.tolist(), names), topics.frex)
    if len(fit.topics) > 1:  # other seeds measure what a consensus fit's replicates estimate
        topics = topics.assign(stability=compute_stability(fit.topics).similarity)
    columns = ["topic", "name", "share", "probable", "frex"]
    if "stability" in topics and topics.stability.notna().any():
        columns.append("stability")
    if "fitted_topics" in topics:
        columns.append("fitted_topics")
    hidden_topics = topics.index[topics.is_hidden] if "is_hidden" in topics else []
    topics = topics.assign(name=all_names)[columns]
    documents = fit.frames["documents"].copy()
    documents.insert(
        documents.columns.get_loc("main_topic") + 1,
        "main_topic_name",
        documents.main_topic.map(topics.name).astype("str"),
    )
    return fit.frames | {"topics": topics.drop(index=hidden_topics), "documents": documents}


def _write_intrusion_tasks(layout: OutputLayout, frames: Frames) -> None:
    """A file with coders' answers is kept, and does not stop the report."""
    if len(tasks := frames.get("intrusion_tasks", pd.DataFrame())):
        try:
            save_tasks(
                tasks, frames["topics"].name, layout.root / INTRUSION_DIRECTORY / INTRUSION_FILE
            )
        except InputError as error:
            warnings.warn(f"The intrusion tasks were not updated: {error}", stacklevel=1)


def _write_csv_files(root: Path, frames: Frames) -> None:
    """Write `frames` into `root`, and remove the tables that only an earlier formula gave."""
    had_formula = (root / FORMULAS_DIRECTORY).exists()
    for name in CSV_FRAMES:
        file = root / f"{name}.csv"
        if name in frames:
            formats.write_csv(_round_counts(frames[name]), file, for_excel=True)
        elif had_formula and name in REGRESSION_FRAMES:
            file.unlink(missing_ok=True)
    if "coefficients" in frames:
        _keep_regression(root, frames["facts"].formula[0])


def _round_counts(frame: pd.DataFrame) -> pd.DataFrame:
    """Round expected counts and proportions to six decimals, which halves the file size."""
    pattern = r"topic_\d+|uses|expected"
    return frame.round({name: 6 for name in frame if re.fullmatch(pattern, str(name))})


def _keep_regression(root: Path, formula: str) -> None:
    """Copy the files of `formula` in `root`, so that a run with another formula loses nothing."""
    name = re.sub(r"\W+", "_", formula, flags=re.ASCII).strip("_")[:MAX_NAME_LENGTH]
    digest = hashlib.sha256(formula.encode()).hexdigest()[:6]
    with write_atomically(root / FORMULAS_DIRECTORY / f"{name}-{digest}") as directory:
        directory.mkdir()
        (directory / "formula.txt").write_text(f"{formula}\n", "utf-8")
        for file in (root / f"{frame}.csv" for frame in REGRESSION_FRAMES):
            if file.exists():
                shutil.copyfile(file, directory / file.name)
