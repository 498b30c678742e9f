"""What all kernels use: numba decorators (cached, free of the GIL, typed) and 3-vectors."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from inspect import ismodule
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from facesim.compute.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Scalar = Any  # numba, not mypy, checks the numbers inside a kernel
Vector = tuple[Scalar, Scalar, Scalar]

# Casts. Literals are float64 unless cast, and an unsigned index is not tested for being negative.
F: Any = np.float32
U: Any = np.uint64

# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_FAST = {"nsz", "arcp", "contract", "reassoc"}

_INTERPRETED: bool = cast(Any, numba.config).DISABLE_JIT  # by NUMBA_DISABLE_JIT=1, for debugging
# The place of an unsigned number's lowest set bit: one instruction, but only when compiled.
lowest_bit: Any = (
    (lambda n: U((int(n) & -int(n)).bit_length() - 1)) if _INTERPRETED else trailing_zeros
)

_sources: dict[str, set[str]] = {}  # by module: digests of it and of the kernels that it imports


def kernel(function: Function) -> Function:
    """For numerical work."""
    return _compiled(function, _FAST)


def exact_kernel(function: Function) -> Function:
    """For geometric predicates, where the order of operations decides what is watertight."""
    return _compiled(function, False)


def _compiled(function: Function, fastmath: set[str] | bool) -> Function:
    if _INTERPRETED:
        return function
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    with suppress(RuntimeError):  # with no folder to write to, each process compiles for itself
        compiled.enable_caching()
        # numba checks only a kernel's own file, and would go on running an old copy of one that
        # it calls from another.
        files = compiled._cache._cache_file
        files._source_stamp, files.save = sorted(_digests(function)), partial(_save, files)
    return cast(Function, compiled)


def _save(files: Any, key: Any, code: Any) -> None:
    """Stores a compiled kernel under a name of its own, and only then lists it.

    numba lists it first, under the next free number. A process that is killed between the two, or
    that races another, leaves the list pointing at older code or at another signature's.
    """
    name = files._data_name(crc32(repr(key).encode()))
    files._save_data(name, code)
    files._save_index(files._load_index() | {key: name})


def _digests(function: Callable[..., Any]) -> set[str]:
    if function.__module__ not in _sources:
        digests = {sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()}
        for value in function.__globals__.values():
            origin = value.__name__ if ismodule(value) else getattr(value, "__module__", "")
            digests |= _sources.get(origin, set())
        _sources[function.__module__] = digests
    return _sources[function.__module__]


@kernel
def row(points: Array, index: int) -> Vector:
    return points[index, 0], points[index, 1], points[index, 2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def larger(a: Any, b: Any) -> Any:
    """`max` in one instruction. If either is NaN, this gives b."""
    return a if a > b else b


@kernel
def smaller(a: Any, b: Any) -> Any:
    return a if a < b else b
