"""Products of rows in 16-bit integers, for estimates. They take a fraction of BLAS's time.

A row is scaled to a fixed length and rounded, so a product errs by about 1e-5 of its two lengths.
If a row's D numbers are all alike, their errors add up, to at most √D times that. The sums are
exact, so equal rows give equal products.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from llvmlite import ir

from facesim.compute.arrays import Array
from facesim.compute.fours import Four, four_zeros
from facesim.compute.jit import F, Scalar, U, kernel
from facesim.compute.lanes import FLOAT32, WIDTH, Lanes, aligned, compiled_as, load, shuffled, store

_LENGTH = 32_000  # each number fits in 16 bits, and each sum of products in 32
_GROUP, _PROBES = 2 * WIDTH, 4  # the rows and the probes that are multiplied at once
_SUMS, _SHORTS = ir.VectorType(ir.IntType(32), WIDTH), ir.VectorType(ir.IntType(16), 2 * WIDTH)


@dataclass(frozen=True, eq=False)
class RoughRows:
    """N rows of D finite numbers."""

    count: int
    pairs: Array  # (groups, D / 2, _GROUP) two int16 in the room of each float32
    gains: Array  # (groups × _GROUP,) what undoes each row's scaling

    @classmethod
    def of(cls, rows: Array) -> Self:
        pairs, gains = _rounded(np.require(rows, np.float32, ["C", "W"]), 0, rows.shape[1], _GROUP)
        grouped = aligned(len(pairs) // _GROUP, pairs.shape[1], _GROUP)
        grouped[...] = pairs.reshape(len(grouped), _GROUP, pairs.shape[1]).swapaxes(1, 2)
        return cls(len(rows), grouped, gains)

    def products(self, probes: Array, columns: slice = slice(None)) -> Array:
        """(n, N) float32, about `probes[:, columns] @ rows.T`."""
        probes = np.require(probes, np.float32, ["C", "W"])
        start, stop, _ = columns.indices(probes.shape[1])
        pairs, gains = _rounded(probes, start, stop, _PROBES)
        if pairs.shape[1] != self.pairs.shape[1]:
            raise ValueError("The probes and the rows differ in length.")
        return _products(pairs, gains, self.pairs, self.gains)[: len(probes), : self.count]


@kernel
def _rounded(rows: Array, start: int, stop: int, group: int) -> tuple[Array, Array]:
    """Some columns as pairs, and each row's gain. Rows of zeros fill the last group."""
    count = -(-len(rows) // group) * group
    shorts, gains = np.zeros((count, (stop - start + 1) // 2 * 2), np.int16), np.zeros(count, F)
    for n in range(len(rows)):
        row, own, energy = rows[n, start:stop], shorts[n], 0.0
        for k in range(U(len(row))):
            energy += np.float64(row[k]) * np.float64(row[k])
        gains[n] = max(np.sqrt(energy) / _LENGTH, 1e-30)
        scale = F(1) / gains[n]
        for k in range(U(len(row))):
            own[k] = np.int32(np.rint(row[k] * scale))
    return shorts.view(np.float32), gains


def _emit_plus_pairs(builder: Any, sums: Any, a: Any, b: Any) -> Any:
    # Written so that LLVM makes one or two instructions of it.
    wide = ir.VectorType(ir.IntType(32), 2 * WIDTH)
    products = builder.mul(*(builder.sext(builder.bitcast(x, _SHORTS), wide) for x in (a, b)))
    both = builder.add(*(shuffled(builder, products, [*range(k, 2 * WIDTH, 2)]) for k in (0, 1)))
    return builder.bitcast(builder.add(builder.bitcast(sums, _SUMS), both), sums.type)


@compiled_as(_emit_plus_pairs, FLOAT32, FLOAT32, FLOAT32, FLOAT32)
def _plus_pairs(sums: Lanes, a: Lanes, pair: Scalar) -> Lanes:
    """To each lane's int32 sum, adds the dot product of its pair with this one."""
    added = a.view(np.int16).reshape(WIDTH, 2).astype(np.int32) @ np.frombuffer(pair, np.int16)
    return (sums.view(np.int32) + added).view(np.float32)


@compiled_as(lambda builder, a: builder.sitofp(builder.bitcast(a, _SUMS), a.type), FLOAT32, FLOAT32)
def _numbers(sums: Lanes) -> Lanes:
    return sums.view(np.int32).astype(np.float32)


@kernel
def _plus(sums: Four, a: Lanes, probes: Array, first: int, k: int) -> Four:
    return (
        _plus_pairs(sums[0], a, probes[U(first), U(k)]),
        _plus_pairs(sums[1], a, probes[U(first + 1), U(k)]),
        _plus_pairs(sums[2], a, probes[U(first + 2), U(k)]),
        _plus_pairs(sums[3], a, probes[U(first + 3), U(k)]),
    )


@kernel
def _products(probes: Array, own_gains: Array, pairs: Array, gains: Array) -> Array:
    found, size = np.empty((len(probes), len(gains)), np.float32), probes.shape[1]
    for row in range(0, len(gains), _GROUP):
        for probe in range(0, len(probes), _PROBES):
            a = b = four_zeros()
            for k in range(size):
                at = row * size + k * _GROUP
                a = _plus(a, load(pairs, at), probes, probe, k)
                b = _plus(b, load(pairs, at + WIDTH), probes, probe, k)
            for k in range(_PROBES):
                at, own = (probe + k) * len(gains) + row, own_gains[probe + k]
                store(found, at, _numbers(a[k]) * own * load(gains, row))
                store(found, at + WIDTH, _numbers(b[k]) * own * load(gains, row + WIDTH))
    return found
