"""Processor instructions that Numba does not offer: prefetching, and vectors of 16 floats.

These work in compiled code only.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

LANES = 16
#: Callers leave out an intrinsic's first parameter, which Numba's annotations do not allow for.
intrinsic: Any = extending.intrinsic
_IR_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _IR_VECTOR)


def lanes(height: int) -> np.ndarray:
    """Float32 zeros of shape (height, LANES), with each row in one cache line."""
    spare = np.zeros((height + 1) * LANES, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: height * LANES].reshape(height, LANES)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.int64)
    return builder.gep(builder.bitcast(data, _IR_VECTOR.as_pointer()), [row])


@intrinsic
def load(_: Any, matrix: Any, row: Any) -> Any:
    """A row of a matrix from `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments), align=4)

    return _Vector()(matrix, row), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments), align=4)

    return types.void(matrix, row, vector), generate


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    """A vector with the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_IR_VECTOR(ir.Undefined), arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

    return _Vector()(types.float32), generate


@intrinsic
def plus_product(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a + b * c`, lane by lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=["contract"])
        return builder.fadd(arguments[0], product, flags=["contract"])

    return a(a, b, c), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to load an item of an array. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # To read, to keep, as data.
        kind = ir.FunctionType(ir.VoidType(), [address.type, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(array, index), generate
