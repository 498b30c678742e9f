"""Two numbers in the room of one float32, for kernels that wait on memory.

Each is a bfloat16: the upper half of a float32, rounded to within 0.4%. As in `lanes`, each Python
body runs under NUMBA_DISABLE_JIT=1, and outside kernels it takes arrays of any shape.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from facesim.compute.arrays import Array
from facesim.compute.fours import Four
from facesim.compute.jit import Function, U, kernel
from facesim.compute.lanes import FLOAT32, WIDTH, Lanes, compiled_as

_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_HALF_BITS, _UPPER, _ROUNDING = 16, 0xFFFF0000, 0x8000


def _on_bits(instruction: str, operand: int) -> Callable[[Function], Function]:
    def emit(builder: Any, a: Any) -> Any:
        bits = getattr(builder, instruction)(builder.bitcast(a, _INTS), _INTS([operand] * WIDTH))
        return builder.bitcast(bits, a.type)

    return compiled_as(emit, FLOAT32, FLOAT32)


@kernel
def paired(first: Array, second: Array) -> Array:
    """Of two finite (n, P) float32 arrays. The result has their type, but is not for arithmetic."""
    upper, lower = first.view(np.uint32), second.view(np.uint32)
    pairs = np.empty_like(upper)
    for row in range(len(pairs)):
        for k in range(U(pairs.shape[1])):
            rounded = upper[row, k] + _ROUNDING, lower[row, k] + _ROUNDING
            pairs[row, k] = rounded[0] & _UPPER | rounded[1] >> _HALF_BITS
    return pairs.view(np.float32)


@_on_bits("and_", _UPPER)
def first_half(pairs: Lanes) -> Lanes:
    return (pairs.view(np.uint32) & _UPPER).view(np.float32)


@_on_bits("shl", _HALF_BITS)
def second_half(pairs: Lanes) -> Lanes:
    return (pairs.view(np.uint32) << _HALF_BITS).view(np.float32)


@kernel
def first_halves(four: Four) -> Four:
    return first_half(four[0]), first_half(four[1]), first_half(four[2]), first_half(four[3])


@kernel
def second_halves(four: Four) -> Four:
    return second_half(four[0]), second_half(four[1]), second_half(four[2]), second_half(four[3])
