"""The settings of a study. A new setting is one more field of `StudyConfig`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from typing import Any, Literal, Self

from mtm.corpus.vocabulary import Pruning
from mtm.errors import InputError


class Stage(Enum):
    """The step that uses a setting."""

    READING = auto()  # an argument of `Corpus.from_file`
    VOCABULARY = auto()  # likewise, but a saved model has fixed it
    SPLIT = auto()
    MODEL = auto()  # an argument of the model
    ANALYSIS = auto()
    REGRESSION = auto()  # it reads the data, but changing it refits nothing
    REPORT = auto()  # changing it refits nothing


DATA_STAGES = (Stage.READING, Stage.VOCABULARY, Stage.SPLIT, Stage.ANALYSIS, Stage.REGRESSION)

# How the command line reads a value. conf/config.yaml explains each.
type Syntax = Literal["hydra", "text", "text_or_index", "text_or_false", "list", "hydra_or_list"]


def _declare_setting(default: Any, stage: Stage, syntax: Syntax = "hydra") -> Any:
    return field(default=default, metadata={"stage": stage, "syntax": syntax})


@dataclass(frozen=True)
class StudyConfig:
    """The settings of `experiment=own` and of `mtm.write_report`.

    `Corpus.from_file` documents those of the stages READING and VOCABULARY.

    Attributes:
        held_out: The share of the documents to exclude from the fit. Effects are estimated on it.
        seed_words: As in `FastMTM`, as text.
        outcome: The column on which each topic's effect is estimated.
        controls: The columns to adjust the effects for.
        prevalence_formula: The formula of `mtm.estimate_prevalence`.
        topic_names: A mapping from topic index to name, or entries such as "3: Health care".
            An entry without an index names the topic at its position.
        merge_topics: Merges, such as "3+7" or [3, 7]. Like `topic_names` and `hide_topics`, it
            refers to topics by their indices before any merge, or by their names.
        hide_topics: The topics to leave out of tables and charts.
        figure_formats: The file types of the figures.
    """

    path: str | None = _declare_setting(None, Stage.READING, "text")
    text: str = _declare_setting("text", Stage.READING, "text")
    environment: str | Sequence[str] | None = _declare_setting(None, Stage.READING, "list")
    id: str | None = _declare_setting(None, Stage.READING, "text")
    cluster: str | Literal[False] | None = _declare_setting(None, Stage.READING, "text_or_false")
    time: str | None = _declare_setting(None, Stage.READING, "text")
    sheet: str | int | None = _declare_setting(None, Stage.READING, "text_or_index")
    encoding: str | None = _declare_setting(None, Stage.READING)
    date_order: str | None = _declare_setting(None, Stage.READING)
    missing: Sequence[str] = _declare_setting((), Stage.READING, "list")
    literal_columns: Sequence[str] = _declare_setting((), Stage.READING, "list")
    keep_all_rows: bool = _declare_setting(False, Stage.READING)

    language: str = _declare_setting("auto", Stage.VOCABULARY)
    stop_words: str | Sequence[str] | None = _declare_setting(
        "auto", Stage.VOCABULARY, "hydra_or_list"
    )
    extra_stop_words: Sequence[str] = _declare_setting((), Stage.VOCABULARY, "list")
    phrases: Sequence[str] = _declare_setting((), Stage.VOCABULARY, "list")
    stem: bool | str = _declare_setting(False, Stage.VOCABULARY)
    min_df: float = _declare_setting(Pruning.min_df, Stage.VOCABULARY)
    max_df: float = _declare_setting(Pruning.max_df, Stage.VOCABULARY)
    max_words: int | None = _declare_setting(Pruning.max_words, Stage.VOCABULARY)

    held_out: float = _declare_setting(0, Stage.SPLIT)

    seed_words: str | None = _declare_setting(None, Stage.MODEL, "text")

    outcome: str | None = _declare_setting(None, Stage.ANALYSIS, "text")
    controls: str | Sequence[str] | None = _declare_setting((), Stage.ANALYSIS, "list")

    prevalence_formula: str | None = _declare_setting(None, Stage.REGRESSION, "text")

    topic_names: Mapping[int, str] | Sequence[str] = _declare_setting((), Stage.REPORT, "list")
    merge_topics: Sequence[Any] = _declare_setting((), Stage.REPORT, "list")
    hide_topics: Sequence[int | str] = _declare_setting((), Stage.REPORT, "list")
    figure_formats: Sequence[str] = _declare_setting(("pdf", "png"), Stage.REPORT, "list")

    def __post_init__(self) -> None:
        if not (self.outcome is None or isinstance(self.outcome, str)):
            raise InputError(f"outcome must be the name of a column; got {self.outcome!r:.60}.")
        if self.control_columns and self.outcome is None:
            raise InputError(f"controls requires an outcome; got only {self.control_columns}.")
        if not (isinstance(self.held_out, int | float) and 0 <= self.held_out < 1):
            raise InputError(f"held_out must be at least 0 and below 1; got {self.held_out!r}.")

    @classmethod
    def from_settings(
        cls, settings: Mapping[str, Any], stages: Sequence[Stage], prefix: str = ""
    ) -> Self:
        """Build a config from `settings`, which must belong to `stages`.

        `prefix` precedes a setting's name in error messages.
        """
        known = cls.list_names(*stages)
        for name in settings:
            if name not in known:
                raise InputError(
                    f"There is no setting '{prefix}{name}'. Expected one of: {', '.join(known)}."
                )
        return cls(**settings)

    @classmethod
    def list_names(cls, *stages: Stage) -> list[str]:
        """Return the names of the settings of `stages`."""
        return [setting.name for setting in fields(cls) if setting.metadata["stage"] in stages]

    def get_settings(self, *stages: Stage) -> dict[str, Any]:
        """Return the values of the settings of `stages`, by name."""
        return {name: getattr(self, name) for name in self.list_names(*stages)}

    @property
    def control_columns(self) -> list[str]:
        if isinstance(self.controls, str):
            return [self.controls]
        return [] if self.controls is None else list(self.controls)

    @property
    def analysis_columns(self) -> list[str]:
        """The columns that the analyses read, besides those that the corpus names."""
        return [] if self.outcome is None else [self.outcome, *self.control_columns]


@dataclass(frozen=True)
class ComparisonConfig(StudyConfig):
    """The settings of `experiment=compare_models`, which has no analysis and no report of its own.

    Attributes:
        held_out: The share of each seen environment's documents to test on.
        unseen: The labels of the environments that no model is trained on.
    """

    held_out: float = _declare_setting(0.2, Stage.SPLIT)
    unseen: str | Sequence[str] | None = _declare_setting((), Stage.SPLIT, "list")

    def __post_init__(self) -> None:
        if not (isinstance(self.held_out, float) and 0 < self.held_out < 1):
            raise InputError(f"held_out must be above 0 and below 1; got {self.held_out!r}.")

    @property
    def unseen_labels(self) -> list[Any]:
        if isinstance(self.unseen, list | tuple):
            return list(self.unseen)
        return [] if self.unseen is None else [self.unseen]
