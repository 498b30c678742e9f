"""Vectors that belong to faces, and the scores that follow from a probe's products with them.

Nearest neighbours and subspaces are scored here: every pair, a few pairs, or by estimate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array, evenly_spaced
from facesim.compute.jit import F, Scalar, U, kernel, larger, smaller
from facesim.models.base import Estimates, FirstPass
from facesim.models.numerics.linear import blocks, first_copies
from facesim.models.numerics.pair_products import pair_products
from facesim.models.numerics.rough import RoughRows
from facesim.models.numerics.shared_axes import SHARED_AXES, SharedAxes

# How a face's score follows from its rows.
DISTANCE = 0  # minus the squared distance to the nearest
PRODUCT = 1  # the greatest product
ENERGY = 2  # minus the share of a unit probe's energy that lies outside them; they are orthonormal

_SAMPLE = 2048  # rows from which the shared axes are found
_RESTORED = 0.5  # of the share of a row's energy that the axes miss; set on built-in heads, seed 0
_HUDDLED = 0.02  # of the rows' variance, within faces
_SAVED = 256  # products for each pair, which pay for the search's own work
_NARROW = 512  # numbers in a row, up to which taking the products costs little beside reading them
_CUT_TOGETHER = 8  # faces
_NEIGHBOURS = 128  # faces whose narrow rows are interleaved, so that their scores are vectorised


@dataclass(frozen=True, eq=False)
class FaceRows:
    """N rows of D numbers, each of one of F faces. Faces with equal rows tie exactly."""

    rule: int
    rows: Array  # (N, D) float32
    lengths: Array  # (N,) squared
    members: Array  # (N,) the rows of face 0, then of face 1, …; for equal rows, the first of them
    starts: Array  # (F + 1,) where each face's members begin
    tiles: list[tuple[slice, Array]]  # rows to multiply at once, and their `_runs`
    rough_tiles: list[RoughRows] | None = None  # stand in for the tiles' rows, in estimates

    @classmethod
    def of(cls, rule: int, rows: Array, labels: Array, lengths: Array | None = None) -> "FaceRows":
        """`labels` (N,) are the faces. `lengths` stand in for those of rows that were cut short."""
        rows = np.ascontiguousarray(rows, np.float32)
        lengths = np.vecdot(rows, rows) if lengths is None else lengths
        starts = np.concatenate([[0], np.cumsum(np.bincount(labels))])
        narrow = rows.shape[1] <= _NARROW
        if narrow:
            place = np.argsort(np.argsort(labels, kind="stable")) - starts[labels]  # in its face
            order = np.lexsort([labels, place, labels // _NEIGHBOURS])
            rows, labels, lengths = rows[order], labels[order], lengths[order]
        sources = first_copies(rows)
        members = sources[np.argsort(labels, kind="stable")]
        tiles = _tiles(sources, labels, 512 if narrow else 4096)
        return cls(rule, rows, lengths, members, starts, tiles)

    @classmethod
    def spanning(cls, bases: Array) -> "FaceRows":
        """For (F, k, D) orthonormal bases."""
        faces, rank, size = bases.shape
        return cls.of(ENERGY, bases.reshape(-1, size), np.arange(faces).repeat(rank))

    def rough(self) -> "FaceRows":
        """These rows, with `scores` that are quicker, and good to about four digits."""
        return replace(self, rough_tiles=[RoughRows.of(self.rows[tile]) for tile, _ in self.tiles])

    def of_face(self, face: int) -> Array:
        return np.asarray(self.rows[self.members[self.starts[face] : self.starts[face + 1]]])

    def scores(self, probes: Array, lengths: Array | None = None) -> Array:
        """(n, D) → (n, F) float32."""
        probes = np.ascontiguousarray(probes, np.float32)
        own = np.vecdot(probes, probes) if lengths is None else lengths
        found = np.empty((len(probes), len(self.starts) - 1), np.float32)

        def fill(block: slice) -> None:
            found[block] = _FIRST[self.rule]
            for k, (tile, runs) in enumerate(self.tiles):
                if self.rough_tiles:
                    products = self.rough_tiles[k].products(probes[block])
                else:
                    products = probes[block] @ self.rows[tile].T
                _join_tile(self.rule, products, self.lengths[tile], own[block], runs, found[block])

        threads.each_without_blas_threads(fill, blocks(len(probes), self.rows.shape[1] + 64))
        return found

    def pair_scores(self, probes: Array, own: Array, which: Array, faces: Array) -> Array:
        """(K,) the scores of rows `which` of (n, D) float32 probes, each for one of `faces`.

        `own` (n,) are the probes' squared lengths.
        """
        found = np.full(len(faces), _FIRST[self.rule], np.float32)
        stored = self.rule, self.rows, self.lengths, self.members, self.starts
        threads.each(
            lambda at: _join_pairs(*stored, probes, own, which[at], faces[at], found[at]),
            threads.spans(len(faces)),
        )
        return found

    def first_pass(self, describe: Callable[[Array], Array]) -> FirstPass | None:
        """Estimates from fewer or shorter rows. `describe` gives images' (n, D) rows.

        Long rows are cut to the axes that all faces share. Where a face's rows nearly coincide, as
        among discriminants, their mean stands for them.
        """
        long, counts = min(self.rows.shape) >= 4 * SHARED_AXES, np.diff(self.starts)
        axes = SharedAxes.of(evenly_spaced(self.rows, _SAMPLE)) if long else None

        def cut(rows: Array) -> Array:
            return rows if axes is None else axes.cut(rows)

        lengths = self.lengths[self.members]
        rows = _lengthened(cut(self.rows)[self.members], np.maximum(lengths, 1e-20), _RESTORED)
        labels = np.arange(len(counts)).repeat(counts)
        means = np.add.reduceat(rows, self.starts[:-1]) / counts[:, None].astype(np.float32)
        huddled = (rows - means[labels]).var(0).sum() < _HUDDLED * rows.var(0).sum()
        if huddled and self.rule != ENERGY and rows.size - means.size > _SAVED * len(counts):
            mean_lengths = (np.bincount(labels, lengths) / counts).astype(np.float32)
            coarse = FaceRows.of(self.rule, means, np.arange(len(counts)), mean_lengths).rough()
        elif long:
            coarse = FaceRows.of(self.rule, rows, labels, lengths).rough()
        else:
            return None

        def estimates(images: Array) -> Estimates:
            probes = np.ascontiguousarray(describe(images), np.float32)
            own = np.vecdot(probes, probes)
            scores = coarse.scores(cut(probes), own)
            return Estimates(scores, partial(self.pair_scores, probes, own))

        return estimates


def sketched_subspaces(
    basis_of: Callable[[int], Array], faces: int, typical: Array, restored: float
) -> Callable[[Array], Array]:
    """Estimates ENERGY scores, (n, D) → (n, F), for bases that are too large to hold together.

    `basis_of(face)` is (k, D). The shared axes are found from the `typical` rows, and `restored` is
    as for `_lengthened`.
    """
    axes = SharedAxes.of(typical)

    def cut(some: Array) -> Array:
        bases = np.stack([basis_of(face) for face in some.tolist()])
        return axes.cut(bases.reshape(-1, bases.shape[2])).reshape(*bases.shape[:2], -1)

    parts = np.array_split(np.arange(faces), -(-faces // _CUT_TOGETHER))
    bases = np.concatenate(threads.each_without_blas_threads(cut, parts))
    coarse = FaceRows.spanning(_lengthened(bases, 1.0, restored)).rough()
    return lambda probes: coarse.scores(axes.cut(probes))


def _lengthened(cut: Array, lengths: Array | float, restored: float) -> Array:
    """Rows of these squared lengths before the cut, grown by `restored` × the share that they lost.

    An unusual face loses the most by the cut, and only its own images can match that part.
    """
    return np.asarray(cut * (1 + restored * (1 - np.vecdot(cut, cut) / lengths))[..., None])


def _tiles(sources: Array, labels: Array, size: int) -> list[tuple[slice, Array]]:
    """Reading the first of equal rows is what makes them tie: BLAS rounds by a row's place."""
    order = np.argsort(sources // size, kind="stable")
    ends = np.searchsorted(sources[order] // size, np.arange(-(-len(sources) // size)), "right")
    return [
        (slice(k * size, (k + 1) * size), _runs(sources[own] - k * size, labels[own]))
        for k, own in enumerate(np.split(order, ends[:-1]))
        if len(own)
    ]


def _runs(rows: Array, faces: Array) -> Array:
    """(runs, 3) the first row, first face and count of each stretch where both go up by one."""
    first = np.flatnonzero(np.r_[True, (np.diff(rows) != 1) | (np.diff(faces) != 1)])
    return np.column_stack([rows[first], faces[first], np.diff(first, append=len(rows))])


_FIRST = {DISTANCE: -np.inf, PRODUCT: -np.inf, ENERGY: -1.0}  # a score before any row counts


@kernel
def _joined(rule: int, score: Scalar, product: Scalar, length: Scalar, own: Scalar) -> Scalar:
    """A face's score once it has one more row. `length` is the row's, and `own` the probe's."""
    if rule == ENERGY:
        return smaller(score + product * product, F(0))
    if rule == DISTANCE:
        return larger(score, smaller(F(2) * product - length - own, F(0)))
    return larger(score, product)


@kernel
def _join_tile(
    rule: int, products: Array, lengths: Array, own: Array, runs: Array, found: Array
) -> None:
    for probe in range(len(products)):
        for run in range(len(runs)):
            row, face, count = U(runs[run, 0]), U(runs[run, 1]), runs[run, 2]
            for i in range(U(count)):
                score, product = found[probe, face + i], products[probe, row + i]
                found[probe, face + i] = _joined(rule, score, product, lengths[row + i], own[probe])


@kernel
def _join_pairs(
    rule: int,
    rows: Array,
    lengths: Array,
    members: Array,
    starts: Array,
    probes: Array,
    own: Array,
    which: Array,
    faces: Array,
    found: Array,
) -> None:
    products = pair_products(rows, members, starts, probes, which, faces)
    for pair, face in enumerate(faces):
        for k, row in enumerate(members[starts[face] : starts[face + 1]]):
            product = products[pair, k]
            found[pair] = _joined(rule, found[pair], product, lengths[row], own[which[pair]])
