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
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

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


# In a signature: lanes of the call's own precision, an array of that precision, and one number.
OWN, OWN_ARRAY, OWN_NUMBER = "lanes", "array", "number"
WHOLE = types.int64


def _own_lanes(kinds: Any, parameters: Any) -> Any:
    """The type of lanes that a call works in; None if its operands do not fit its parameters."""
    dtypes = set()
    for kind, wanted in zip(kinds, parameters, strict=True):
        if isinstance(kind, types.Array) and kind.layout != "C":
            return None
        if isinstance(wanted, types.Array) and kind.dtype != wanted.dtype:
            return None
        if wanted in (OWN, OWN_ARRAY) and not isinstance(kind, types.Number):
            dtypes.add(kind.dtype)
    return None if len(dtypes) > 1 else _LANES.get(dtypes.pop() if dtypes else types.float32)


def shuffled(builder: Any, vector: Any, places: list[int], second: Any = None) -> Any:
    """The instruction that takes these places of a vector, which a second one may continue."""
    indices = ir.VectorType(_INDEX, len(places))(places)
    return builder.shuffle_vector(vector, vector if second is None else second, indices)


def vector_at(builder: Any, start: Any, at: Any, count: int = WIDTH) -> Any:
    """The address of so many numbers, from an index into an array."""
    pointer = builder.gep(start, [at])
    return builder.bitcast(pointer, ir.VectorType(start.type.pointee, count).as_pointer())


def call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    """The instruction that calls one of LLVM's intrinsics."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


def _lowering(emit: Callable[..., Any], parameters: Any) -> Callable[..., Any]:
    """An array becomes its address, and a number fills the lanes where lanes are wanted."""

    def lower(context: Any, builder: Any, typed: Any, values: Any) -> Any:
        operands, own = [], _own_lanes(typed.args, parameters)
        for value, kind, wanted in zip(values, typed.args, parameters, strict=True):
            wanted = own if wanted == OWN else wanted
            if isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            elif isinstance(wanted, _LanesType) and kind != wanted:
                number = context.cast(builder, value, kind, wanted.dtype)
                first = builder.insert_element(wanted.vector(ir.Undefined), number, _INDEX(0))
                value = shuffled(builder, first, [0] * WIDTH)
            else:
                value = context.cast(builder, value, kind, wanted)
            operands.append(value)
        emitted = emit(builder, *operands)
        return context.get_dummy_value() if typed.return_type == types.none else emitted

    return lower


def compiled_as(
    emit: Callable[..., Any], result: Any, *parameters: Any
) -> Callable[[Function], Function]:
    """In a kernel, the function is the instructions of `emit(builder, *operands)`."""

    def typer(*kinds: Any) -> Any:
        own = _own_lanes(kinds, parameters)
        return None if own is None else {OWN: own, OWN_NUMBER: own.dtype}.get(result, result)

    def register(function: Function) -> Function:
        typer.__signature__ = signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)
        lower_builtin(function, types.VarArg(types.Any))(_lowering(emit, parameters))
        return function

    return register


def _operator(function: Any, instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _own_lanes((a, b), (OWN, OWN)) if _LanesType in (type(a), type(b)) else None

    type_callable(function)(lambda context: typer)
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b), (OWN, OWN))
    for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
        lower_builtin(function, *kinds)(lower)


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
    return lambda builder, a: call(
        builder, f"llvm.{name}.v{WIDTH}{a.type.element.intrinsic_name}", a.type, a
    )


def _load(builder: Any, array: Any, at: Any) -> Any:
    return builder.load(vector_at(builder, array, at), align=4)


def _store(builder: Any, array: Any, at: Any, value: Any) -> Any:
    builder.store(value, vector_at(builder, array, at), align=4)
    return value


@compiled_as(_load, OWN, OWN_ARRAY, WHOLE)
def load(array: Array, at: Scalar) -> Lanes:
    """From this flat index of a C-contiguous array. Nothing checks its end."""
    return array.reshape(-1)[int(at) + np.arange(WIDTH)]


@compiled_as(_store, OWN, OWN_ARRAY, WHOLE, OWN)
def store(array: Array, at: Scalar, value: Lanes) -> Lanes:
    """The inverse of `load`."""
    array.reshape(-1)[int(at) + np.arange(WIDTH)] = value
    return value


@compiled_as(lambda builder, value: value, OWN, OWN)
def splat(number: Scalar) -> Lanes:
    """The number in every lane, as float32."""
    return np.full(WIDTH, number, np.float32)


def _dtype(*values: Any) -> Any:
    return next((value.dtype for value in values if np.ndim(value)), np.float32)


@compiled_as(_where_greater, OWN, OWN, OWN, OWN, OWN)
def where_greater(a: Lanes, b: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    return np.asarray(np.where(splat(0) + a > b, yes, no), _dtype(a, b, yes, no))


@compiled_as(_most, OWN, OWN, OWN)
def most(a: Lanes, b: Lanes) -> Lanes:
    """Lane by lane; b where either is NaN."""
    return where_greater(a, b, a, b)


@compiled_as(lambda builder, a, b: _where_greater(builder, b, a, a, b), OWN, OWN, OWN)
def least(a: Lanes, b: Lanes) -> Lanes:
    return where_greater(b, a, a, b)


@compiled_as(_intrinsic("fabs"), OWN, OWN)
def absolute(a: Lanes) -> Lanes:
    return np.abs(a)


@compiled_as(_intrinsic("floor"), OWN, OWN)
def floor(a: Lanes) -> Lanes:
    return np.floor(a)


@compiled_as(_intrinsic("sqrt"), OWN, OWN)
def root(a: Lanes) -> Lanes:
    return np.sqrt(a)


@compiled_as(lambda builder, a: _across(builder, a, builder.fadd), OWN_NUMBER, OWN)
def total(a: Lanes) -> Scalar:
    """The sum of the lanes."""
    return a.sum()


@compiled_as(
    lambda builder, a: _across(builder, a, lambda x, y: _most(builder, x, y)), OWN_NUMBER, OWN
)
def greatest(a: Lanes) -> Scalar:
    """The largest of the lanes."""
    return a.max()


def _prefetch(builder: Any, array: Any, at: Any) -> None:
    address = builder.bitcast(builder.gep(array, [at]), cgutils.voidptr_t)
    to_read, second_level, data = _INDEX(0), _INDEX(2), _INDEX(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, second_level, data)


@compiled_as(_prefetch, types.none, OWN_ARRAY, WHOLE)
def prefetch(array: Array, at: Scalar) -> None:
    """Starts to bring what `load` would read into the cache. Any index is safe."""


@register_jitable
def padded(count: Any) -> Any:
    """The count or counts, rounded up to whole lanes."""
    return -(-count // WIDTH) * WIDTH


@register_jitable
def _on_cache_line(room: Array) -> Array:
    """All but WIDTH of the room. A load across two cache lines takes twice as long."""
    start = (-np.int64(room.ctypes.data) % 64) // room.itemsize
    return room[start : start + len(room) - WIDTH]


@kernel
def zeros(rows: int, columns: int, dtype: Any) -> Array:
    """(rows, columns), starting on a cache line."""
    return _on_cache_line(np.zeros(rows * columns + WIDTH, dtype)).reshape(rows, columns)


def aligned(*shape: int) -> Array:
    """`np.empty` in float32, starting on a cache line.

    Large arrays are better made here than in a kernel, as only NumPy asks for huge pages.
    """
    return _on_cache_line(np.empty(prod(shape) + WIDTH, np.float32)).reshape(shape)
