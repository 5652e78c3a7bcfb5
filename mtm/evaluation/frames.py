"""Combining the frames that several evaluators return for one model."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from mtm.evaluation.evaluators import Frames

SCORE_DEFAULTS = {"split": "train", "gamma": "none", "reason": "undefined"}


def merge_frames(evaluations: Iterable[Frames]) -> Frames:
    """Concatenate the frames of the same name in `evaluations`, one of which has `scores`.

    Every score gets a `split` and a `gamma`. One that is not finite becomes NaN, with a `reason`.
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    for evaluation in evaluations:
        for name, frame in evaluation.items():
            parts.setdefault(name, []).append(frame)
    frames = {name: pd.concat(pieces, ignore_index=True) for name, pieces in parts.items()}
    scores = frames["scores"] = frames["scores"].convert_dtypes().astype({"value": float})
    for column, default in SCORE_DEFAULTS.items():
        scores[column] = scores[column].fillna(default) if column in scores else default
    scores["value"] = scores.value.where(np.isfinite(scores.value))
    scores["reason"] = scores.reason.where(scores.value.isna())
    return frames
