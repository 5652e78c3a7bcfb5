"""Rows of float32 as SIMD values inside numba kernels.

A loop over a few dozen topics is too short for the compiler to vectorise well. Here a whole row
is one value, with elementwise `+ - * /`, `min` and `max`. The row's width is part of its type, so
a kernel takes `get_row_width(n_topics)` as an argument and compiles once per multiple of 16.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from mtm.inference.kernels.simd_codegen import (
    FLOAT_VECTOR,
    INTEGER_VECTOR,
    VECTOR_LENGTH,
    RowEmitter,
    RowType,
    as_codegen,
)

LANE_INDEX_BITS = 11  # enough to index the lanes of the widest row
FLOAT_ALIGNMENT = cgutils.int32_t(4)
type RowWidth = tuple[int, ...]


def get_row_width(n_columns: int) -> RowWidth:
    """Return a tuple with one item per vector of `n_columns`: numba types a tuple by its length."""
    return (0,) * -(-n_columns // VECTOR_LENGTH)


@intrinsic
def load_row(_: Any, array: Any, index: Any, width: Any) -> Any:
    """Return `array[index]`, for an integer or tuple `index`. Lanes past the row's end are 0."""

    def emit_code(emitter: RowEmitter) -> Any:
        (*pointers, last_pointer), mask = emitter.get_row_pointers()
        vectors = [emitter.builder.load(pointer, align=4) for pointer in pointers]
        arguments = last_pointer, FLOAT_ALIGNMENT, mask, FLOAT_VECTOR(None)
        last = emitter.call_intrinsic("llvm.masked.load.v16f32.p0", FLOAT_VECTOR, *arguments)
        return emitter.pack_row([*vectors, last])

    return RowType(len(width))(array, index, width), as_codegen(emit_code)


@intrinsic
def store_row(_: Any, array: Any, index: Any, row: Any) -> Any:
    """Set `array[index] = row`, ignoring the lanes past the row's end."""

    def emit_code(emitter: RowEmitter) -> None:
        (*pointers, last_pointer), mask = emitter.get_row_pointers()
        *vectors, last = emitter.get_vectors(2)
        for vector, pointer in zip(vectors, pointers, strict=True):
            emitter.builder.store(vector, pointer, align=4)
        arguments = last, last_pointer, FLOAT_ALIGNMENT, mask
        emitter.call_intrinsic("llvm.masked.store.v16f32.p0", ir.VoidType(), *arguments)

    return types.void(array, index, row), as_codegen(emit_code)


def _build_loader(stride: int) -> Callable[..., Any]:
    def emit_code(emitter: RowEmitter) -> Any:
        pointers = emitter.get_pointers(stride)
        return emitter.pack_row(emitter.builder.load(pointer, align=4) for pointer in pointers)

    return as_codegen(emit_code)


@intrinsic
def load_window(_: Any, array: Any, start: Any, width: Any) -> Any:
    """Return the first `width` vectors of the one-dimensional `array[start:]`."""
    return RowType(len(width))(array, start, width), _build_loader(stride=1)


@intrinsic
def load_full_row(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    """Return `matrix[index]` without a mask. Its rows must be exactly `width` vectors long."""
    return RowType(len(width))(matrix, index, width), _build_loader(VECTOR_LENGTH * len(width))


@intrinsic
def store_full_row(_: Any, matrix: Any, index: Any, row: Any) -> Any:
    """Set `matrix[index] = row` without a mask. Its rows must be exactly as long as `row`."""

    def emit_code(emitter: RowEmitter) -> None:
        pointers = emitter.get_pointers(VECTOR_LENGTH * emitter.vector_count)
        for vector, pointer in zip(emitter.get_vectors(2), pointers, strict=True):
            emitter.builder.store(vector, pointer, align=4)

    return types.void(matrix, index, row), as_codegen(emit_code)


@intrinsic
def prefetch_full_row(_: Any, matrix: Any, index: Any, width: Any) -> Any:
    """Prefetch what `load_full_row(matrix, index, width)` reads. The result is a row of zeros."""

    def emit_code(emitter: RowEmitter) -> Any:
        flags = [cgutils.int32_t(each) for each in (0, 3, 1)]  # read, highest locality, data cache
        for pointer in emitter.get_pointers(VECTOR_LENGTH * emitter.vector_count):
            emitter.call_intrinsic("llvm.prefetch.p0", ir.VoidType(), pointer, *flags)
        return emitter.pack_row([FLOAT_VECTOR(None)] * emitter.vector_count)

    return RowType(len(width))(matrix, index, width), as_codegen(emit_code)


@intrinsic
def fill_row(_: Any, scalar: Any, width: Any) -> Any:
    """Return a row of `width` vectors with `scalar` in every lane."""
    codegen = as_codegen(lambda emitter: emitter.pack_row(emitter.get_vectors(0)))
    return RowType(len(width))(scalar, width), codegen


@intrinsic
def find_max_lane(_: Any, row: Any) -> Any:
    """Return the lane of the largest positive value of `row`, to a precision of 1 in 4,000.

    Positive floats sort like their bit patterns, so the lowest bits can hold the lane's index.
    """

    def emit_code(emitter: RowEmitter) -> Any:
        builder = emitter.builder
        high_bits = INTEGER_VECTOR([-1 << LANE_INDEX_BITS] * VECTOR_LENGTH)
        lanes = np.arange(emitter.vector_count * VECTOR_LENGTH).reshape(-1, VECTOR_LENGTH)
        keys = []
        for vector, indices in zip(emitter.get_vectors(0), lanes.tolist(), strict=True):
            truncated = builder.and_(builder.bitcast(vector, INTEGER_VECTOR), high_bits)
            keys.append(builder.or_(truncated, INTEGER_VECTOR(indices)))
        largest = emitter.reduce_lanes(
            lambda a, b: builder.select(builder.icmp_signed(">", a, b), a, b), keys
        )
        return builder.and_(largest, largest.type(2**LANE_INDEX_BITS - 1))

    return types.uint32(row), as_codegen(emit_code)


@intrinsic
def sum_row(_: Any, row: Any) -> Any:
    """Return the sum of the lanes of `row`."""

    def emit_code(emitter: RowEmitter) -> Any:
        return emitter.reduce_lanes(emitter.builder.fadd, emitter.get_vectors(0))

    return types.float32(row), as_codegen(emit_code)


@intrinsic
def approximate_log(_: Any, row: Any) -> Any:
    """Return log(`row`) from its bit patterns: exact at powers of two, up to 0.06 low between."""

    def emit_code(emitter: RowEmitter) -> Any:
        builder = emitter.builder
        exponent_bias = INTEGER_VECTOR([127 << 23] * VECTOR_LENGTH)
        scale = FLOAT_VECTOR([np.log(2) / 2**23] * VECTOR_LENGTH)
        logs = []
        for vector in emitter.get_vectors(0):
            bits = builder.sub(builder.bitcast(vector, INTEGER_VECTOR), exponent_bias)
            logs.append(builder.fmul(builder.sitofp(bits, FLOAT_VECTOR), scale))
        return emitter.pack_row(logs)

    return row(row), as_codegen(emit_code)


def _register_elementwise(function: Any, emit_instruction: Callable[..., Any]) -> None:
    """Overload the binary `function` for two rows, or for a row and a scalar."""

    def resolve_type(left: Any, right: Any) -> RowType | None:
        return next((each for each in (left, right) if isinstance(each, RowType)), None)

    def emit_code(emitter: RowEmitter) -> Any:
        pairs = zip(emitter.get_vectors(0), emitter.get_vectors(1), strict=True)
        return emitter.pack_row(emit_instruction(emitter.builder, *pair) for pair in pairs)

    type_callable(function)(lambda _: resolve_type)
    for signature in [(RowType, RowType), (RowType, types.Number), (types.Number, RowType)]:
        lower_builtin(function, *signature)(as_codegen(emit_code))


_ALLOW_FMA = ("contract",)
_register_elementwise(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_ALLOW_FMA))
_register_elementwise(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_ALLOW_FMA))
_register_elementwise(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_ALLOW_FMA))
_register_elementwise(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_register_elementwise(
    max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
_register_elementwise(
    min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
)
