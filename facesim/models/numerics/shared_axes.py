"""A few axes that hold most of many long rows, and a quick way to project onto them.

Within a strip of an image, the axes are mixtures of far fewer patterns. So a row is projected on
each strip's patterns and then on the axes, in about a quarter of the products. Rows whose
neighbouring numbers have nothing in common keep more patterns, and only lose that gain.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.models.numerics.eigen import unit_axes
from facesim.models.numerics.linear import in_blocks, principal_axes
from facesim.models.numerics.rough import RoughRows

SHARED_AXES = 256  # with fewer, the best face is often far down the estimates
_STRIPS = 16
_LOST = 0.2  # by the strips, of the energy that the axes themselves miss; set on heads of seed 0


@dataclass(frozen=True, eq=False)
class SharedAxes:
    strips: list[tuple[slice, RoughRows]]  # some of a row's numbers, and their orthonormal patterns
    axes: RoughRows  # (k, patterns of all the strips) orthonormal, for k ≤ SHARED_AXES

    @classmethod
    def of(cls, rows: Array) -> Self:
        """For (n, D) float32 rows like those to come."""
        axes = principal_axes(rows, SHARED_AXES, rough=True)
        if not len(axes):  # the rows are all zero, so any axis holds them
            first = RoughRows.of(np.ones((1, 1)))
            return cls([(slice(1), first)], first)
        energy = np.square(rows @ axes.T, dtype=float).sum(0)
        weighted = axes * np.sqrt(energy, dtype=np.float32)[:, None]
        edges = np.unique(np.linspace(0, rows.shape[1], _STRIPS + 1).astype(int))
        parts = [slice(*ends) for ends in pairwise(edges)]
        found = threads.each_without_blas_threads(lambda at: _patterns(weighted[:, at]), parts)
        ascending = np.sort(np.concatenate([held for held, _ in found]))
        missed = np.vecdot(rows, rows).sum(dtype=float) - energy.sum()
        floor = ascending[np.searchsorted(ascending.cumsum()[:-1], _LOST * missed)]
        kept = [RoughRows.of(patterns[held >= floor]) for held, patterns in found]
        strips = list(zip(parts, kept, strict=True))
        return cls(strips, RoughRows.of(unit_axes(_on_patterns(strips, axes).T).T))

    def cut(self, rows: Array) -> Array:
        """(n, D) → (n, k) float32."""
        return in_blocks(
            lambda some: self.axes.products(_on_patterns(self.strips, some)), rows, 256
        )


def _patterns(rows: Array) -> tuple[Array, Array]:
    """The (m,) energy along each of the rows' (m, D) principal axes, and those."""
    patterns = principal_axes(rows.astype(float), len(rows))  # float32 would skew the faint ones
    return np.square(rows @ patterns.T, dtype=float).sum(0), patterns


def _on_patterns(strips: list[tuple[slice, RoughRows]], rows: Array) -> Array:
    return np.hstack([patterns.products(rows, at) for at, patterns in strips])
