"""Sixteen float32 numbers that a kernel works on at once, and keeps in registers.

numba vectorises only simple inner loops. These values serve where it cannot, as with several
running sums over a block of probes. LLVM maps them to whatever vectors the processor has.

Those loaded from a float64 array are float64, and the two kinds do not mix.
They take + − * /, with each other or with numbers, and the functions below. Each function's
Python body says what it does, and is what runs under NUMBA_DISABLE_JIT=1.
"""

import operator
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from facesim.compute.arrays import Array
from facesim.compute.jit import Function, Scalar, kernel

WIDTH = 16
Lanes = Any

_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, dtype: Any, element: Any) -> None:
        super().__init__(f"Lanes({dtype})")
        self.dtype, self.vector = dtype, ir.VectorType(element, WIDTH)


_LANES = {
    types.float32: _LanesType(types.float32, ir.FloatType()),
    types.float64: _LanesType(types.float64, ir.DoubleType()),
}
FLOAT32 = _LANES[types.float32]
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _lanes_of(kinds: Any) -> Any:
    """The type of lanes that these operands are or hold; None if they disagree or cannot be."""
    if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
        return None
    dtypes = {kind.dtype for kind in kinds if isinstance(kind, (types.Array, _LanesType))}
    return None if len(dtypes) > 1 else _LANES.get(dtypes.pop() if dtypes else types.float32)


def shuffled(builder: Any, vector: Any, places: list[int], second: Any = None) -> Any:
    """The instruction that takes these places of a vector, which a second one may continue."""
    indices = ir.VectorType(_INDEX, len(places))(places)
    return builder.shuffle_vector(vector, vector if second is None else second, indices)


def _operands(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """An array with the index after it becomes an address, and any other number fills the lanes."""
    found, pairs, own = [], zip(kinds, values, strict=True), _lanes_of(kinds)
    for kind, value in pairs:
        if isinstance(kind, types.Array):
            index_kind, index = next(pairs)
            start = context.make_array(kind)(context, builder, value).data
            value = builder.gep(start, [context.cast(builder, index, index_kind, types.intp)])
            value = builder.bitcast(value, own.vector.as_pointer())
        elif kind != own:
            number = context.cast(builder, value, kind, own.dtype)
            first = builder.insert_element(own.vector(ir.Undefined), number, _INDEX(0))
            value = shuffled(builder, first, [0] * WIDTH)
        found.append(value)
    return found


def _lower(function: Any, emit: Callable[..., Any], *kinds: Any) -> None:
    lower_builtin(function, *kinds)(
        lambda context, builder, call, values: emit(
            builder, *_operands(context, builder, call.args, values)
        )
    )


def _compiled_as(
    emit: Callable[..., Any], scalar: bool = False, result: Any = None
) -> Callable[[Function], Function]:
    """In a kernel, the function is the instructions of `emit(builder, *operands)`."""

    def register(function: Function) -> Function:
        def typer(*kinds: Any) -> Any:
            own = _lanes_of(kinds)
            if own is None:
                return None
            return result or (own.dtype if scalar else own)

        typer.__signature__ = signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        _lower(function, emit, types.VarArg(types.Any))
        return function

    return register


def _operator(function: Any, instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _lanes_of((a, b)) if _LanesType in (type(a), type(b)) else None

    type_callable(function)(lambda context: typer)
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        _lower(function, lambda builder, a, b: getattr(builder, instruction)(a, b), *kinds)


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    _operator(getattr(operator, _name), _instruction)
    _operator(getattr(operator, f"i{_name}"), _instruction)


def _where_greater(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), yes, no)


def _most(builder: Any, a: Any, b: Any) -> Any:
    return _where_greater(builder, a, b, a, b)


def _across(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    for step in (8, 4, 2, 1):
        vector = combine(vector, shuffled(builder, vector, [k ^ step for k in range(WIDTH)]))
    return builder.extract_element(vector, _INDEX(0))


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        element = a.type.element.intrinsic_name
        kind, full_name = ir.FunctionType(a.type, [a.type]), f"llvm.{name}.v{WIDTH}{element}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [a])

    return emit


@_compiled_as(lambda builder, address: builder.load(address, align=4))
def load(array: Array, at: Scalar) -> Lanes:
    """From this flat index of a C-contiguous array. Nothing checks its end."""
    return array.reshape(-1)[int(at) + np.arange(WIDTH)]


@_compiled_as(lambda builder, address, value: (builder.store(value, address, align=4), value)[1])
def store(array: Array, at: Scalar, value: Lanes) -> Lanes:
    """The inverse of `load`."""
    array.reshape(-1)[int(at) + np.arange(WIDTH)] = value
    return value


@_compiled_as(lambda builder, value: value)
def splat(number: Scalar) -> Lanes:
    """The number in every lane, as float32."""
    return np.full(WIDTH, number, np.float32)


def _dtype(*values: Any) -> Any:
    return next((value.dtype for value in values if np.ndim(value)), np.float32)


@_compiled_as(_where_greater)
def where_greater(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return np.asarray(np.where(splat(0) + a > b, yes, no), _dtype(a, b, yes, no))


@_compiled_as(_most)
def most(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane; b where either is NaN."""
    return where_greater(a, b, a, b)


@_compiled_as(lambda builder, a, b: _where_greater(builder, b, a, a, b))
def least(a: Lanes, b: Lanes) -> Lanes:
    return where_greater(b, a, a, b)


@_compiled_as(_intrinsic("fabs"))
def absolute(a: Lanes) -> Lanes:
    return np.abs(a)


@_compiled_as(_intrinsic("floor"))
def floor(a: Lanes) -> Lanes:
    return np.floor(a)


@_compiled_as(_intrinsic("sqrt"))
def root(a: Lanes) -> Lanes:
    return np.sqrt(a)


@_compiled_as(lambda builder, a: _across(builder, a, builder.fadd), scalar=True)
def total(a: Lanes) -> Scalar:
    """The sum of the lanes."""
    return a.sum()


@_compiled_as(
    lambda builder, a: _across(builder, a, lambda x, y: _most(builder, x, y)), scalar=True
)
def greatest(a: Lanes) -> Scalar:
    """The largest of the lanes."""
    return a.max()


def _bits_below(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


@_compiled_as(_bits_below, result=types.uint64)
def bits_below(a: Lanes, b: Lanes) -> Scalar:
    """An unsigned number whose bit k is set if a < b in lane k."""
    return np.uint64((np.less(a, b) << np.arange(WIDTH)).sum())


def _prefetch(builder: Any, address: Any) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read, second_level, data = _INDEX(0), _INDEX(2), _INDEX(1)
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), to_read, second_level, data])
    return cgutils.get_null_value(cgutils.voidptr_t)


@_compiled_as(_prefetch, result=types.none)
def prefetch(array: Array, at: Scalar) -> None:
    """Starts to bring what `load` would read into the cache. Any index is safe."""


@kernel
def padded(count: int) -> int:
    """The count, rounded up to whole lanes."""
    return -(-count // WIDTH) * WIDTH


@kernel
def zeros(rows: int, columns: int, dtype: Any) -> Array:
    """(rows, columns), starting on a cache line. A load across two lines takes twice as long."""
    room = np.zeros(rows * columns + WIDTH, dtype)
    start = (-np.int64(room.ctypes.data) % 64) // room.itemsize
    return room[start : start + rows * columns].reshape(rows, columns)
