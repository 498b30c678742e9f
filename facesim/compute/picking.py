"""Choosing among float32 `lanes`, and filling them from scattered places, without branches.

A mask is a number with a bit for each lane, so masks take & | ^, and are false if no lane is
chosen. Nothing checks an index. As in `lanes`, each Python body runs under NUMBA_DISABLE_JIT=1.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from facesim.compute import lanes
from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, U, kernel
from facesim.compute.lanes import OWN, WHOLE, WIDTH, Lanes, call, compiled_as, vector_at

Mask = Any
Whole: Any = np.int64  # a cast, which also keeps numba from compiling a kernel for one constant

_LANES, _MASK = lanes.FLOAT32, types.uint16
_FLOATS, _INDICES = types.float32[::1], types.uint32[::1]  # of any number of dimensions
_INT = ir.IntType(32)
_INTS, _FLAGS = ir.VectorType(_INT, WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_PLACES = np.arange(WIDTH)
# For each byte, the places of its set bits and then those of the others.
_SET_BITS = bytes(k for byte in range(256) for k in sorted(range(8), key=lambda k: ~byte >> k & 1))


def _repeated(builder: Any, number: Any, count: int = WIDTH) -> Any:
    """The low 32 bits of a number, `count` times."""
    empty = ir.VectorType(_INT, count)(ir.Undefined)
    first = builder.insert_element(empty, builder.trunc(number, _INT), _INT(0))
    return lanes.shuffled(builder, first, [0] * count)


def _mask(flags: Array) -> Mask:
    return np.uint16(flags @ (1 << _PLACES))


def _flags(mask: Mask) -> Array:
    return np.asarray(int(mask) >> _PLACES & 1, bool)


@compiled_as(lambda builder: _LANES.vector(list(map(float, _PLACES))), _LANES)
def places() -> Lanes:
    """0, 1, 2, …"""
    return _PLACES.astype(np.float32)


def _greater(builder: Any, a: Any, b: Any) -> Any:
    return builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(WIDTH))


@compiled_as(_greater, _MASK, OWN, OWN)
def greater(a: Lanes, b: Lanes) -> Mask:
    """No lane in which either is NaN."""
    return _mask(lanes.splat(0) + a > b)


def _flagged(builder: Any, a: Any, flag: Any) -> Any:
    shared = builder.and_(builder.bitcast(a, _INTS), _repeated(builder, flag))
    return builder.bitcast(builder.icmp_unsigned("!=", shared, _INTS(None)), ir.IntType(WIDTH))


@compiled_as(_flagged, _MASK, _LANES, WHOLE)
def flagged(a: Lanes, flag: Scalar) -> Mask:
    """The lanes whose 32 bits have one in common with `flag`."""
    return _mask(a.view(np.uint32) & flag != 0)


def _where(builder: Any, mask: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.bitcast(mask, _FLAGS), yes, no)


@compiled_as(_where, _LANES, _MASK, _LANES, _LANES)
def where(mask: Mask, yes: Lanes, no: Lanes) -> Lanes:
    return np.asarray(np.where(_flags(mask), yes, no), np.float32)


def _store_where(builder: Any, array: Any, at: Any, value: Any, mask: Any) -> None:
    operands = value, vector_at(builder, array, at), _INT(4), builder.bitcast(mask, _FLAGS)
    call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), *operands)


@compiled_as(_store_where, types.none, _FLOATS, WHOLE, _LANES, _MASK)
def store_where(array: Array, at: Scalar, value: Lanes, mask: Mask) -> None:
    """`lanes.store` of some lanes; the others may lie past the end. Slow on some processors."""
    array.reshape(-1)[int(at) + _PLACES[_flags(mask)]] = value[_flags(mask)]


def _load_where(builder: Any, array: Any, at: Any, mask: Any) -> Any:
    operands = vector_at(builder, array, at), _INT(4), builder.bitcast(mask, _FLAGS)
    return call(
        builder, "llvm.masked.load.v16f32.p0", _LANES.vector, *operands, _LANES.vector(None)
    )


@compiled_as(_load_where, _LANES, _FLOATS, WHOLE, _MASK)
def load_where(array: Array, at: Scalar, mask: Mask) -> Lanes:
    """The inverse of `store_where`, with 0 in the other lanes."""
    return where(mask, array.take(int(at) + _PLACES, mode="clip"), 0)


def _store_indices(builder: Any, array: Any, at: Any, value: Any) -> None:
    builder.store(builder.fptosi(value, _INTS), vector_at(builder, array, at), align=4)


@compiled_as(_store_indices, types.none, _INDICES, WHOLE, _LANES)
def store_indices(array: Array, at: Scalar, value: Lanes) -> None:
    """`lanes.store` of whole numbers to a uint32 array."""
    lanes.store(array, at, value)


def _append(builder: Any, array: Any, count: Any, first: Any, mask: Any) -> Any:
    byte, eight = ir.IntType(8), ir.VectorType(_INT, 8)
    table = cgutils.global_constant(builder, "set_bits", cgutils.make_bytearray(_SET_BITS))
    table = builder.bitcast(table, ir.VectorType(byte, 8).as_pointer())
    for half in (0, 8):
        bits = builder.zext(builder.trunc(builder.lshr(mask, mask.type(half)), byte), count.type)
        chosen = builder.zext(builder.load(builder.gep(table, [bits]), align=1), eight)
        chosen = builder.add(chosen, _repeated(builder, builder.add(first, first.type(half)), 8))
        builder.store(chosen, vector_at(builder, array, count, 8), align=4)
        count = builder.add(count, builder.ctpop(bits))
    return count


@compiled_as(_append, WHOLE, _INDICES, WHOLE, WHOLE, _MASK)
def append(array: Array, count: Scalar, first: Scalar, mask: Mask) -> Scalar:
    """Adds `first` + the chosen lanes' places to a uint32 list of `count`, and gives the new count.

    It may write to all WIDTH places from `count` on.
    """
    chosen = int(first) + _PLACES[_flags(mask)]
    array[count : count + len(chosen)] = chosen
    return count + len(chosen)


def _listed(builder: Any, indices: Any, at: Any) -> list[Any]:
    addresses = (builder.gep(indices, [builder.add(at, at.type(k))]) for k in range(WIDTH))
    return [builder.zext(builder.load(address), at.type) for address in addresses]


def _gather(builder: Any, array: Any, first: Any, indices: Any, at: Any) -> Any:
    # Single loads, which beat the gather instructions of many processors.
    start, found = builder.gep(array, [first]), _LANES.vector(ir.Undefined)
    for lane, index in enumerate(_listed(builder, indices, at)):
        found = builder.insert_element(found, builder.load(builder.gep(start, [index])), _INT(lane))
    return found


@compiled_as(_gather, _LANES, _FLOATS, WHOLE, _INDICES, WHOLE)
def gather(array: Array, first: Scalar, indices: Array, at: Scalar) -> Lanes:
    """The numbers at `first` + the flat indices that `indices` (uint32) lists from `at` on."""
    return array.take(int(first) + lanes.load(indices, at))


def _gather_four(builder: Any, table: Any, first: Any, step: Any, indices: Any, at: Any) -> Any:
    def joined(a: Any, b: Any) -> Any:
        return lanes.shuffled(builder, a, list(range(2 * a.type.count)), b)

    def interleaved(a: Any, b: Any, pattern: list[int]) -> Any:
        return lanes.shuffled(builder, a, [at + k for at in (0, 4, 8, 12) for k in pattern], b)

    starts = [builder.add(builder.mul(row, step), first) for row in _listed(builder, indices, at)]
    rows = [builder.load(vector_at(builder, table, start, 4), align=4) for start in starts]
    # Four 4 × 4 transpositions side by side.
    a, b, c, d = (joined(joined(*rows[k:8:4]), joined(*rows[8 + k :: 4])) for k in range(4))
    columns = [
        interleaved(interleaved(a, b, pairs), interleaved(c, d, pairs), halves)
        for pairs in ([0, 16, 1, 17], [2, 18, 3, 19])
        for halves in ([0, 1, 16, 17], [2, 3, 18, 19])
    ]
    return cgutils.pack_array(builder, columns)


@compiled_as(_gather_four, types.UniTuple(_LANES, 4), _FLOATS, WHOLE, WHOLE, _INDICES, WHOLE)
def gather_four(table: Array, first: Scalar, step: Scalar, indices: Array, at: Scalar) -> Any:
    """Four neighbouring numbers, at `first` + `step` × each index: a tuple of four lanes.

    So these are columns of a table with rows of `step`. The indices are as for `gather`.
    """
    starts = lanes.load(indices, at) * int(step)
    return tuple(gather(table, first + k, starts, 0) for k in range(4))


@kernel
def fill_up(indices: Array, count: int) -> None:
    """Fills the last lanes of a list of `count` with 0, so that they can be looked up."""
    for k in range(WIDTH):
        indices[U(count + k)] = 0


@kernel
def leading(count: Scalar) -> Mask:
    """The first `count` lanes."""
    return greater(count, places())
