"""The numba type of a SIMD row, and the LLVM code generation that its intrinsics share."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

VECTOR_LENGTH = 16  # float32 values in a cache line
FLOAT_VECTOR = ir.VectorType(ir.FloatType(), VECTOR_LENGTH)
INTEGER_VECTOR = ir.VectorType(cgutils.int32_t, VECTOR_LENGTH)


class RowType(types.Type):
    """A row of `vector_count` vectors, which LLVM keeps in registers."""

    def __init__(self, vector_count: int) -> None:
        self.vector_count = vector_count
        super().__init__(f"Row({vector_count})")


@register_model(RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row_type: RowType) -> None:
        super().__init__(manager, row_type, ir.ArrayType(FLOAT_VECTOR, row_type.vector_count))


class RowEmitter:
    """Emits the LLVM of one intrinsic call. A row is handled as a list of vectors.

    An intrinsic that accesses memory takes the array and the index as its first two arguments.
    """

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder = context, builder
        self.arguments = list(zip(values, signature.args, strict=True))
        all_types = [signature.return_type, *signature.args]
        self.vector_count = next(
            each.vector_count for each in all_types if isinstance(each, RowType)
        )

    def get_vectors(self, position: int) -> list[Any]:
        """Return the vectors of the argument at `position`. A scalar is broadcast to all lanes."""
        value, value_type = self.arguments[position]
        if isinstance(value_type, RowType):
            return cgutils.unpack_tuple(self.builder, value)
        scalar = self.context.cast(self.builder, value, value_type, types.float32)
        return [self.broadcast_scalar(scalar)] * self.vector_count

    def broadcast_scalar(self, scalar: Any) -> Any:
        """Return a vector with `scalar` in every lane."""
        empty = ir.VectorType(scalar.type, VECTOR_LENGTH)(None)
        first = self.builder.insert_element(empty, scalar, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, empty, INTEGER_VECTOR(None))

    def get_pointers(self, stride: int) -> list[Any]:
        """Return pointers to the vectors that start at `array.flat[index * stride]`."""
        index = self.context.cast(self.builder, *self.arguments[1], types.intp)
        return self._get_pointers_at(self.builder.mul(index, cgutils.intp_t(stride)))

    def get_row_pointers(self) -> tuple[list[Any], Any]:
        """Return pointers to the vectors of `array[index]`, and the last vector's lane mask."""
        builder = self.builder
        shape = cgutils.unpack_tuple(builder, self._get_array().shape)
        indices = [self.arguments[1]]
        if isinstance(indices[0][1], types.BaseTuple):
            values, index_types = indices[0]
            indices = list(zip(cgutils.unpack_tuple(builder, values), index_types, strict=True))
        offset = cgutils.intp_t(0)
        for index, size in zip(indices, shape[1:], strict=True):
            index = self.context.cast(builder, *index, types.intp)
            offset = builder.mul(builder.add(offset, index), size)
        last_lanes = range(self.vector_count * VECTOR_LENGTH)[-VECTOR_LENGTH:]
        length = self.broadcast_scalar(builder.trunc(shape[-1], cgutils.int32_t))
        mask = builder.icmp_signed("<", INTEGER_VECTOR(list(last_lanes)), length)
        return self._get_pointers_at(offset), mask

    def call_intrinsic(self, name: str, return_type: Any, *arguments: Any) -> Any:
        """Call the LLVM intrinsic `name` with `arguments`."""
        signature = ir.FunctionType(return_type, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def reduce_lanes(self, combine: Callable[[Any, Any], Any], vectors: list[Any]) -> Any:
        """Reduce all lanes of `vectors` to one scalar with `combine`."""
        vector = reduce(combine, vectors)
        for distance in (8, 4, 2, 1):
            partners = INTEGER_VECTOR([lane ^ distance for lane in range(VECTOR_LENGTH)])
            vector = combine(vector, self.builder.shuffle_vector(vector, vector, partners))
        return self.builder.extract_element(vector, cgutils.int32_t(0))

    def pack_row(self, vectors: Iterable[Any]) -> Any:
        """Return `vectors` as one value of `RowType`."""
        return cgutils.pack_array(self.builder, list(vectors))

    def _get_array(self) -> Any:
        array, array_type = self.arguments[0]
        if array_type.layout != "C" or array_type.dtype != types.float32:
            raise TypeError(f"A SIMD row requires a C-contiguous float32 array; got {array_type}.")
        return self.context.make_array(array_type)(self.context, self.builder, array)

    def _get_pointers_at(self, offset: Any) -> list[Any]:
        start = self.builder.gep(self._get_array().data, [offset])
        first = self.builder.bitcast(start, FLOAT_VECTOR.as_pointer())
        return [cgutils.gep(self.builder, first, index) for index in range(self.vector_count)]


def as_codegen(emit: Callable[[RowEmitter], Any]) -> Callable[..., Any]:
    """Adapt `emit` to the (context, builder, signature, values) signature that numba calls."""
    return lambda *arguments: emit(RowEmitter(*arguments))
