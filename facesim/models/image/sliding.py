"""The best correlation of each patch of a probe, as it slides over the studied images.

Sliding 6 samples over 12 gives 7 sums of products. Toom and Cook's method finds them with 12
multiplications in place of 42: both sides are transformed, multiplied term by term, and the result
is transformed back. Along both axes that is 144 in place of 1,764, and an image is transformed
once for all that it is compared with. A score's rounding error is about 1e-6.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self, TypeVar

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.compute.lanes import WIDTH, Lanes, aligned, load, most, prefetch, splat, store, zeros

_TAPS, _RUN, _SPAN = 6, 7, 12  # along an axis: a probe's samples, its moves, the samples passed
_TERMS = _SPAN * _SPAN  # of a transformed square, in each of its two channels
_BLANK = 1e-3  # added to a patch's squared length, so that a blank one matches nothing
_TOGETHER = 6  # studied images that are matched while a probe's square is in the cache

# With their inverses and negatives, ±1, 0 and ∞, these are the points at which rounding errors grow
# least.
_NEAR, _FAR = 1.457, 2.8
_POINTS = np.r_[0, np.outer([1, _NEAR, 1 / _NEAR, _FAR, 1 / _FAR], [1, -1]).ravel()]
# The way back takes each point's powers 0 to 6. The probes' side carries the third, which leaves −3
# to 3, and a point and its inverse then share their products: xᵏ and x⁻ᵏ are cosh ± sinh of k ln x.
_LOGS = np.outer([1, 2, 3], np.log([_NEAR, _FAR]))
_COSH, _SINH = np.cosh(_LOGS).astype(np.float32), np.sinh(_LOGS).astype(np.float32)
_FAR_BY_NEAR = _SINH[:, 1] / _SINH[:, 0]

Images = TypeVar("Images", Array, list[Array])


def _evaluation(coefficients: int) -> Array:
    """(12, coefficients) gives a polynomial's values at `_POINTS`, and at ∞."""
    return np.vstack([np.vander(_POINTS, coefficients, True), np.eye(coefficients)[-1]])


_FOR_PROBES = np.asarray(_evaluation(_TAPS) * np.c_[[1, *_POINTS[1:] ** 3, 1]], np.float32)
_FOR_STUDIED = np.linalg.inv(_evaluation(_SPAN)).T


def groups_of(studied: Images) -> list[Images]:
    """Cuts textures into the groups that are matched at once."""
    return [studied[start : start + _TOGETHER] for start in range(0, len(studied), _TOGETHER)]


class ProbeTerms(NamedTuple):
    """Transformed probes in blocks of 16, of which the last may be part empty."""

    length: int
    terms: Array  # (blocks, C, S, 2, 12, 12 × 16)
    shown: Array  # (blocks, C) false where the cell is blank in the whole block
    scales: Array  # (blocks, B, 16) one over each patch's length


@dataclass(frozen=True, eq=False)
class Sliding:
    """B patches, each made of 2 × 2 of C cells, and their moves.

    A cell is cut into S squares of 6 × 6 samples, and the moves into R runs of 7 × 7.
    """

    step: int  # pixels between samples
    corners: Array  # (C, S, 2) each square's first row and column
    used: Array  # (S, 2, 1, 6) true for the rows and columns of a square that lie within its cell
    patches: Array  # (B, 4) cells
    columns: Array  # (C,) each cell's place in its row of the grid
    completed: Array  # (C,) the patch whose last cell this is, or −1
    runs: Array  # (R, 2) each run's first move
    extents: Array  # (R, 2) how many of its rows and columns hold a move
    costs: Array  # (R × 7 × 7,) infinite where there is no move

    @classmethod
    def of(cls, places: Array, step: int, patches: Array, moves: Array, costs: Array) -> Self:
        """For the (C, k, k, 2) rows and columns of the cells' samples, and (M, 2) moves.

        The cells lie on a grid, and come row by row.
        """
        side, reach = places.shape[1], np.abs(moves).max()
        firsts = np.array(list(product(range(0, side, _TAPS), repeat=2)))
        corners = np.ascontiguousarray(places[:, firsts[:, 0], firsts[:, 1]])
        used = firsts[..., None, None] + np.arange(_TAPS) < side
        columns = np.unique(places[:, 0, 0, 1], return_inverse=True)[1]
        completed = np.full(len(places), -1)
        completed[patches[:, 3]] = np.arange(len(patches))
        within = (moves + reach) // step % _RUN
        runs, run = np.unique(moves - step * within, axis=0, return_inverse=True)
        table = np.full((len(runs), _RUN, _RUN), np.inf, np.float32)
        table[run, within[:, 0], within[:, 1]] = costs
        extents = np.array([within[run == k].max(0) + 1 for k in range(len(runs))])
        return cls(step, corners, used, patches, columns, completed, runs, extents, table.ravel())

    def samples(self, textures: Array) -> Array:
        """(n, h, w, 2) → (n, C, S, 2, 6, 6): all that is needed of a probe."""
        count, _, width, _ = textures.shape
        along = self.corners[..., None] + self.step * np.arange(_TAPS) * self.used[:, :, 0]
        places = along[:, :, None, 0, :, None] * width + along[:, :, None, 1, None, :]
        found = textures.reshape(count, -1).take(2 * places + np.arange(2)[:, None, None], 1)
        return np.asarray(found * (self.used[:, :1].mT & self.used[:, 1:]))

    def probes(self, samples: Array) -> ProbeTerms:
        """From their `samples`."""
        blocks, (cells, squares) = -(-len(samples) // WIDTH), self.corners.shape[:2]
        terms = aligned(blocks, cells, squares, 2, _SPAN, _SPAN * WIDTH)
        shown = np.empty((blocks, cells), bool)
        scales = np.zeros((blocks, len(self.patches), WIDTH), np.float32)

        def fill(block: int) -> None:
            own = samples[block * WIDTH : (block + 1) * WIDTH]
            lanes = np.zeros((*own.shape[1:], WIDTH), np.float32)
            lanes[..., : len(own)] = np.moveaxis(own, 0, -1)
            halfway = (_FOR_PROBES @ lanes).reshape(cells, squares, 2, _TAPS, -1)
            np.matmul(_FOR_PROBES, halfway, out=terms[block])
            rows = own.reshape(len(own), cells, -1)
            shown[block] = rows.any((0, 2))
            scales[block, :, : len(own)] = self._scales(np.vecdot(rows, rows).T)

        threads.each_without_blas_threads(fill, range(blocks))
        return ProbeTerms(len(samples), terms, shown, scales)

    def scores(self, probes: ProbeTerms, studied: Array) -> Array:
        """(n,) the mean of the patches' best matches in any of the (m, h, w, 2) textures."""
        return np.asarray(self._scores(probes, studied, 1)[0])

    def scores_apart(self, probes: ProbeTerms, studied: Array) -> Array:
        """(m, n) the `scores` of each texture on its own."""
        return np.vstack([self._scores(probes, some, len(some)) for some in groups_of(studied)])

    def _scores(self, probes: ProbeTerms, studied: Array, rows: int) -> Array:
        """(rows, n): one row for all the textures, or one for each of a single group."""
        summing = np.zeros((len(self.used), 2, _RUN, _SPAN))
        for move in range(_RUN):
            summing[:, :, move : move + 1, move : move + _TAPS] = self.used
        best = np.zeros((rows, *probes.scales.shape), np.float32)
        for some in groups_of(studied):
            terms = self._transformed(some, _FOR_STUDIED)
            energy = some[..., :1] ** 2 + some[..., 1:] ** 2
            scales = self._scales(self._transformed(energy, summing).sum(2))
            _raise_best(best, probes, terms, scales, self.columns, self.completed, self.extents,
                        self.costs)  # fmt: skip
        return np.asarray(best.mean(2).reshape(rows, -1)[:, : probes.length])

    def _transformed(self, images: Array, matrices: Array) -> Array:
        """(C, m, S, R, channels × a × a): the 12 × 12 samples that each square passes in each run,
        multiplied down and across by that square's (S, 2, a, 12) matrices."""
        (count, height, width, channels), size = images.shape, matrices.shape[-2]
        starts = self.corners[:, :, None] + self.runs
        edge = max(-starts.min(), starts.max() + _SPAN * self.step - min(height, width), 0)
        framed = np.pad(images, [(0, 0), (edge, edge), (edge, edge), (0, 0)])
        columns = np.zeros((len(self.used), 2, _SPAN, WIDTH), np.float32)
        columns[..., :size] = matrices.mT
        flat = np.empty(count * starts[..., 0].size * channels * size**2 + WIDTH, np.float32)
        _transform(framed, starts + edge, self.step, columns, size, flat)
        return flat[:-WIDTH].reshape(len(starts), count, *starts.shape[1:3], -1)

    def _scales(self, energies: Array) -> Array:
        """From the cells' (C, ...) squared lengths, one over the patches' (B, ...) lengths."""
        return np.asarray(1 / np.sqrt(energies[self.patches].sum(1) + np.float32(_BLANK)))


@kernel
def _transform(
    images: Array, starts: Array, step: int, columns: Array, size: int, flat: Array
) -> None:
    """Fills `flat` with rows of `size`, each of which overwrites the spare lanes of the last."""
    (count, height, width, channels), pixels = images.shape, images.reshape(-1)
    (cells, squares, runs, _), filled = starts.shape, 0
    rows = zeros(_SPAN, WIDTH, np.float32)
    for cell, n, square, run, channel in np.ndindex(cells, count, squares, runs, channels):
        top, left = starts[cell, square, run, 0], starts[cell, square, run, 1]
        for y in range(_SPAN):
            row, at = splat(0), ((n * height + top + y * step) * width + left) * channels + channel
            for x in range(_SPAN):
                column = load(columns, ((2 * square + 1) * _SPAN + x) * WIDTH)
                row += pixels[U(at + x * step * channels)] * column
            store(rows, y * WIDTH, row)
        for k in range(size):
            row = splat(0)
            for y in range(_SPAN):
                row += columns[square, 0, y, k] * load(rows, y * WIDTH)
            store(flat, filled, row)
            filled += size


@kernel
def _raise_best(
    best: Array,
    probes: ProbeTerms,
    studied: Array,
    by_move: Array,
    columns: Array,
    completed: Array,
    extents: Array,
    costs: Array,
) -> None:
    """Raises the (1 or m, blocks, B, 16) `best` to each patch's correlations, less their costs.

    For each image and move it keeps the products of the last cell, and those of each pair of
    neighbours in the row above. A new cell then completes a pair and a patch.
    """
    cells, images, squares, runs, _ = studied.shape
    _, probed, shown, by_probe = probes
    terms, scales, allowed = studied.reshape(-1), by_move.reshape(-1), np.isfinite(costs)
    size = allowed.sum() * WIDTH
    seen = known = 0  # where the square's terms begin, among the probes' and the images'
    halfway = zeros(squares * _RUN * _SPAN, WIDTH, np.float32)
    lasts = zeros(images, size, np.float32)
    pairs = zeros((columns.max() + 1) * images, size, np.float32)

    def back(term: Callable[[int], Lanes], at: int) -> tuple[Lanes, ...]:
        """From 12 terms to the sums of 7 moves. Written out, because LLVM would keep a loop."""

        def folded(k: int) -> tuple[Lanes, Lanes]:
            """What a point and its negative give to the even powers, and to the odd."""
            plus, minus = term(at + k), term(at + k + 1)
            return plus + minus, plus - minus

        one, near, by_near, far, by_far = folded(1), folded(3), folded(5), folded(7), folded(9)

        def powers(k: int) -> tuple[Lanes, Lanes]:
            """The sums for the powers −k and k."""
            odd, n = k % 2, k - 1
            mean = one[odd] + (near[odd] + by_near[odd]) * _COSH[n, 0]
            mean += (far[odd] + by_far[odd]) * _COSH[n, 1]
            apart = near[odd] - by_near[odd] + (far[odd] - by_far[odd]) * _FAR_BY_NEAR[n]
            return mean - apart * _SINH[n, 0], mean + apart * _SINH[n, 0]

        first, second, third = powers(1), powers(2), powers(3)
        middle = one[0] + (near[0] + by_near[0]) + (far[0] + by_far[0])
        return (third[0] + term(at), second[0], first[0], middle,
                first[1], second[1], third[1] + term(at + 11))  # fmt: skip

    def gathered(at: int) -> Lanes:
        return load(halfway, at * WIDTH)

    def multiplied(at: int) -> Lanes:
        across = load(probed, (seen + at) * WIDTH) * terms[U(known + at)]
        return across + load(probed, (seen + at + _TERMS) * WIDTH) * terms[U(known + at + _TERMS)]

    for block, cell, image in np.ndindex(len(by_probe), cells, images):
        patch = max(completed[cell], 0)
        place, own = (
            (block * by_probe.shape[1] + patch) * WIDTH,
            (patch * images + image) * len(costs),
        )
        scale, highest = load(by_probe, place), splat(0)
        left, above = image * size, (columns[cell] * images + image) * size
        if not shown[block, cell]:
            halfway[:] = 0
        for run in range(runs):
            height, width = extents[run, 0], extents[run, 1]
            for square in range(squares if shown[block, cell] else 0):
                seen = ((block * cells + cell) * squares + square) * 2 * _TERMS
                known = (((cell * images + image) * squares + square) * runs + run) * 2 * _TERMS
                # The probes come from main memory, so each row asks for a little of what is next.
                ahead = seen + squares * 2 * _TERMS + (image * runs + run) * _SPAN
                for row in range(_SPAN - (height < _RUN)):  # ∞ serves only the last move
                    prefetch(probed, (ahead + row) * WIDTH)
                    sums = back(multiplied, row * _SPAN)
                    for k in range(_RUN):
                        if k < _RUN - 1 or width == _RUN:
                            store(halfway, ((square * _RUN + k) * _SPAN + row) * WIDTH, sums[k])
            for k in range(_RUN * _SPAN, len(halfway)):  # later squares are added to the first
                first = k % (_RUN * _SPAN)
                store(halfway, first * WIDTH, gathered(first) + gathered(k))
            for column in range(width):
                sums = back(gathered, column * _SPAN)
                for row in range(_RUN):
                    move = (run * _RUN + row) * _RUN + column
                    if not allowed[U(move)]:
                        continue
                    pair = sums[row] + load(lasts, left)
                    total = pair + load(pairs, above)
                    highest = most(total * scales[U(own + move)] * scale - costs[U(move)], highest)
                    store(lasts, left, sums[row])
                    store(pairs, above, pair)
                    left, above = left + WIDTH, above + WIDTH
        if completed[cell] >= 0:
            place += image % len(best) * by_probe.size
            store(best, place, most(highest, load(best, place)))
