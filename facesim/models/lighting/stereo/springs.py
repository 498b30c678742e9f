"""Least squares on a grid of pixels, as if springs joined each to its four neighbours."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.compute.lanes import WIDTH, load, store

_WIDEST_BAND = 250  # pixels; up to here a banded solver is the faster, and takes little memory
_ANCHOR = 1e-9  # the stiffness that holds each pixel to 0, so that a loose part has a place
_CHUNK = 2 * WIDTH  # of a band's column


def settled(face: Array, stiffness: Array, pull: Array) -> Array:
    """(P,) the heights of the face's pixels that minimise Σ stiffness · step² − 2 pull · step.

    Both are (2, H, W): for the step from each pixel to the next in its row, and in its column.
    They are 0 for a step that is not within the face.
    """
    inside = np.pad(face, 2)
    stride, places = inside.shape[1], np.flatnonzero(inside)
    onward, pulls = (np.pad(x, ((0, 0), (2, 2), (2, 2))).reshape(2, -1) for x in (stiffness, pull))
    steps = np.array([1, stride, -1, -stride])
    links = np.vstack([onward, np.roll(onward[0], 1), np.roll(onward[1], stride)])
    forces = np.roll(pulls[0], 1) + np.roll(pulls[1], stride) - pulls.sum(0)
    diagonal = links.sum(0) + _ANCHOR

    # As on a chessboard, a black pixel touches only white ones, so it can be eliminated at once.
    # That leaves half as many, whose matrix is a narrow band if they are numbered by diagonals.
    slant = places // stride + places % stride
    order = np.argsort(slant, kind="stable")
    white, number = places[order[slant[order] % 2 == 0]], np.full(inside.size, -1)
    number[white] = np.arange(len(white))
    onward_whites = white + (steps[:2, None] + steps).reshape(-1, 1)
    width = 1 + (number[onward_whites] - number[white]).max(initial=0)
    if width > _WIDEST_BAND:
        return _by_sparse_factors(places, steps, links, diagonal, forces)
    band, heights = np.zeros((len(white), width + _CHUNK)), np.zeros(inside.size)
    right = _eliminate(white, number, steps, links, diagonal, forces, band)
    heights[white] = _solve_banded(band, right)
    for link, step in zip(links, steps, strict=True):
        forces += link * np.roll(heights, -step)
    return np.asarray(np.where(number < 0, forces / diagonal, heights)[places])


def _by_sparse_factors(
    places: Array, steps: Array, links: Array, diagonal: Array, forces: Array
) -> Array:
    from scipy.sparse import dia_array
    from scipy.sparse.linalg import splu

    grid = dia_array((np.vstack([diagonal, -links]), [0, *-steps]), (len(forces), len(forces)))
    system = grid.tocsc()[places][:, places]
    return np.asarray(splu(system, "MMD_AT_PLUS_A", 0).solve(forces[places]))


@kernel
def _eliminate(
    white: Array,
    number: Array,
    steps: Array,
    links: Array,
    diagonal: Array,
    forces: Array,
    band: Array,
) -> Array:
    """Writes the white pixels' matrix, by columns from the diagonal down. Gives their forces."""
    right = np.empty(len(white))
    for k in range(len(white)):
        place = white[k]
        band[k, 0], right[k] = diagonal[place], forces[place]
        for side in range(4):
            black = place + steps[side]
            share = links[side, place] / diagonal[black]
            right[k] += share * forces[black]
            for onward in range(4):
                below = number[black + steps[onward]] - k
                if below >= 0:
                    band[k, below] -= share * links[onward, black]
    return right


@kernel
def _solve_banded(band: Array, right: Array) -> Array:
    """By Cholesky's method, in place. SciPy's is slower, and holds the GIL."""
    room, width = band.shape[1], band.shape[1] - _CHUNK
    for j in range(len(band)):
        for at in range(0, width, _CHUNK):
            upper, lower = load(band, j * room + at), load(band, j * room + at + WIDTH)
            for k in range(1, min(j + 1, width - at)):
                factor, source = band[U(j - k), U(k)], (j - k) * room + k + at
                upper -= factor * load(band, source)
                lower -= factor * load(band, source + WIDTH)
            store(band, j * room + at, upper)
            store(band, j * room + at + WIDTH, lower)
        scale = 1 / np.sqrt(band[j, 0])
        for k in range(U(width)):
            band[j, k] *= scale
        known = right[j] = right[j] * scale
        for k in range(U(1), U(min(width, len(band) - j))):
            right[U(j) + k] -= known * band[j, k]
    for j in range(len(band) - 1, -1, -1):
        rest = right[j]
        for k in range(U(1), U(min(width, len(band) - j))):
            rest -= band[j, k] * right[U(j) + k]
        right[j] = rest / band[j, 0]
    return right
