"""Categorical draws as argmax(weight / exponential variate), which needs no cumulative sum.

All tokens share one table of variates, and each token reads it from a random offset.
"""

from typing import Any

import numpy as np

from mtm.inference.kernels.jit import compile_kernel
from mtm.inference.kernels.simd import RowWidth, find_max_lane, load_window

OFFSET_BITS = 12  # 4,096 offsets keep the table in the L1 cache


def draw_inverse_exponentials(lane_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the table of 1 / Exponential(1) variates for rows of `lane_count` lanes.

    The draws from `rng` are stratified, so that every table has nearly the exact distribution.
    """
    size = 2**OFFSET_BITS + lane_count
    uniform = (rng.permutation(size) + rng.random(size)) / size
    return (1 / (1e-12 - np.log1p(-uniform))).astype(np.float32)


@compile_kernel
def advance_state(state: np.uint64) -> np.uint64:
    """Step Knuth's linear congruential generator. Only the high bits of `state` are random."""
    return state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)


@compile_kernel
def draw_category(
    weights: Any, inverse_exponentials: np.ndarray, state: np.uint64, width: RowWidth
) -> int:
    """Draw a lane with probability proportional to `weights`, a row of `width` vectors.

    The generator's `state` selects the offset into `inverse_exponentials`.
    """
    offset = state >> np.uint64(64 - OFFSET_BITS)
    return find_max_lane(weights * load_window(inverse_exponentials, offset, width))
