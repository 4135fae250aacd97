"""A SIMD vector type for numba: one node's values for `LANE_COUNT` queries at once.

Numba leaves a short inner loop over queries in memory. As an LLVM vector the running sum stays in
registers, which makes a sparse product several times faster, and a kernel resembles its formula.
LLVM splits the vector into the native SIMD width of the target processor.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

from hinexp.walks.arrays import CACHE_LINE_BYTES
from hinexp.walks.arrays import LANE_COUNT as LANE_COUNT
from hinexp.walks.compiling import Decorator as Decorator

intrinsic: Decorator = extending.intrinsic
overload: Callable[[Any], Decorator] = extending.overload


class Lanes(types.Type):  # type: ignore[misc]
    """The numba type of a vector of `LANE_COUNT` values of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANE_COUNT))


def _get_row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    block, row = signature.args[:2]
    data = context.make_array(block)(context, builder, args[0]).data
    rows = builder.bitcast(data, context.get_value_type(Lanes(block.dtype)).as_pointer())
    return builder.gep(rows, [context.cast(builder, args[1], row, types.intp)])


@intrinsic
def load_lanes(_: Any, block: Any, row: Any) -> Any:
    """Load `block[row]`. `block` is C-contiguous, of shape `(row_count, LANE_COUNT)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_get_row_pointer(context, builder, signature, args), align=4)

    return (Lanes(block.dtype)(block, row), emit) if block.layout == "C" else None


@intrinsic
def store_lanes(_: Any, block: Any, row: Any, value: Any) -> Any:
    """Store the vector `value` in `block[row]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _get_row_pointer(context, builder, signature, args), align=4)

    return (types.void(block, row, Lanes(block.dtype)), emit) if block.layout == "C" else None


@intrinsic
def prefetch_row(_: Any, block: Any, row: Any) -> Any:
    """Prefetch `block[row]` into the CPU cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(
            _get_row_pointer(context, builder, signature, args), cgutils.voidptr_t
        )
        int32 = cgutils.int32_t
        function_type = ir.FunctionType(ir.VoidType(), [start.type, int32, int32, int32])
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for offset in range(0, LANE_COUNT * block.dtype.bitwidth // 8, CACHE_LINE_BYTES):
            line = builder.gep(start, [int32(offset)])
            builder.call(prefetch, [line, int32(0), int32(3), int32(1)])  # read, locality 3, data

    return types.void(block, row), emit


@intrinsic
def broadcast_scalar(_: Any, like: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane, in the dtype of the array `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)(ir.Undefined)
        element = context.cast(builder, args[1], number, like.dtype)
        first = builder.insert_element(vector, element, cgutils.int32_t(0))
        return builder.shuffle_vector(
            first, vector, ir.VectorType(cgutils.int32_t, LANE_COUNT)(None)
        )

    return Lanes(like.dtype)(like, number), emit


def _create_binary_intrinsic(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """Create an intrinsic that applies the LLVM `instruction` to two vectors."""

    @intrinsic
    def apply_lanewise(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return instruction(builder, *args)

        return left(left, left), emit

    return apply_lanewise


def _overload_operator(symbol: Any, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Overload the Python operator `symbol` for vectors with the LLVM `instruction`."""
    apply_lanewise = _create_binary_intrinsic(instruction)

    @overload(symbol)
    def resolve(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return (
            (lambda left, right: apply_lanewise(left, right)) if isinstance(left, Lanes) else None
        )


def _divide_or_zero(builder: Any, numerator: Any, denominator: Any) -> Any:
    zero = denominator.type(None)
    return builder.select(
        builder.fcmp_ordered("==", denominator, zero), zero, builder.fdiv(numerator, denominator)
    )


_overload_operator(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_overload_operator(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_overload_operator(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_overload_operator(operator.truediv, _divide_or_zero)
compute_maximum = _create_binary_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
compute_minimum = _create_binary_intrinsic(
    lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
)


@intrinsic
def compute_sqrt(_: Any, value: Any) -> Any:
    """Return the square root of every lane of `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, name = args[0].type, f"llvm.sqrt.v{LANE_COUNT}f{value.dtype.bitwidth}"
        sqrt = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), name
        )
        return builder.call(sqrt, args)

    return value(value), emit
