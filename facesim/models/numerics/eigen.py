"""The leading left singular vectors of a matrix, without decomposing a large one whole."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.seeds import stream

_DOUBLE_UP_TO = 30  # rows: so few cost little in float64, which keeps their faintest directions
_WHOLE_UP_TO = 300  # rows, for which the whole decomposition costs next to nothing
_SPARE = 4  # vectors followed beyond those wanted, which hastens the last of them
_EIGH_BYTES = 36  # for each entry of a matrix: it, its vectors and LAPACK's work, in float64
_SETTLED = 0.01  # a step that moves no eigenvalue by this share is the last


def leading_vectors(rows: Array, count: int) -> tuple[Array, Array]:
    """The k largest eigenvalues of rows · rowsᵀ and their (n, k) vectors.

    k is less than `count` if the rank is, within the rows' precision. With many more rows than
    `count`, the vectors are the best within a block Krylov space.
    """
    rows = rows.astype(float) if len(rows) <= _DOUBLE_UP_TO else rows
    steps, side = _route(len(rows), rows.shape[1], count)
    if side == len(rows):
        return _largest(*np.linalg.eigh((rows @ rows.T).astype(float)), count, rows)
    if side is None:
        return _largest(*_krylov(rows, count, steps), count, rows)
    energy, axes = _largest(*np.linalg.eigh((rows.T @ rows).astype(float)), count, rows)
    return energy, rows @ (axes / np.sqrt(energy)).astype(rows.dtype)


def leading_bytes(rows: int, columns: int, count: int) -> float:
    """The memory that `leading_vectors` takes for a float32 matrix of this shape."""
    (steps, side), block = _route(rows, columns, count), min(count, rows) + _SPARE
    if side is not None:
        return _EIGH_BYTES * side**2 + 4 * rows * block
    return _EIGH_BYTES * (block * steps) ** 2 + 4 * block * (steps * (rows + columns) + 4 * rows)


def _route(rows: int, columns: int, count: int) -> tuple[int, int | None]:
    """The most Krylov steps, and the side whose products are few enough to decompose whole."""
    # Hundreds of vectors make a step so costly that two must do.
    steps, whole_up_to = (12, _WHOLE_UP_TO) if count < 100 else (2, 2000)
    if rows <= max(whole_up_to, (count + _SPARE) * steps):
        return steps, rows
    return steps, columns if columns <= 1.5 * whole_up_to else None


def _largest(energy: Array, vectors: Array, count: int, rows: Array) -> tuple[Array, Array]:
    kept = np.flatnonzero(energy > _floor(energy, rows))[::-1][:count]
    return energy[kept], vectors[:, kept]


def _floor(energy: Array, rows: Array) -> float:
    """Eigenvalues under this are rounding."""
    return float(max(1e-10, np.finfo(rows.dtype).eps) * max(energy[-1], 1e-2))


def _krylov(rows: Array, count: int, steps: int) -> tuple[Array, Array]:
    """Ascending eigenvalues and their vectors in the span of S, G·S, G²·S, … for G = rows · rowsᵀ.

    S is a fixed random mixture of the columns, so the order of the rows does not matter.
    """
    block = count + _SPARE
    space = np.empty((block * steps, len(rows)), rows.dtype)
    images = np.empty((block * steps, rows.shape[1]), rows.dtype)
    latest, previous = _mixed(rows, block), np.zeros(count)
    for end in range(block, block * steps + 1, block):
        latest = _beyond(space[: end - block], latest)
        space[end - block : end] = latest.T
        images[end - block : end] = latest.T @ rows
        energy, vectors = np.linalg.eigh((images[:end] @ images[:end].T).astype(float))
        wanted = energy[-count:]
        if (
            end == len(space)
            or (wanted - previous <= _SETTLED * wanted + _floor(energy, rows)).all()
        ):
            break
        latest, previous = rows @ images[end - block : end].T, wanted
    return wanted, space[:end].T @ vectors[:, -count:].astype(rows.dtype)


def _mixed(rows: Array, count: int) -> Array:
    """(n, count): sums of every count-th column with random signs, which take only one pass."""
    signs = stream(0, "krylov").choice(np.array([-1, 1], rows.dtype), rows.shape[1])
    times, spare = divmod(rows.shape[1], count)
    folded = rows[:, spare:].reshape(len(rows), times, count)
    sums = np.einsum("ntc,tc->nc", folded, signs[spare:].reshape(times, count))
    sums[:, :spare] += rows[:, :spare] * signs[:spare]
    return np.asarray(sums)


def _beyond(earlier: Array, columns: Array) -> Array:
    """Orthonormal (n, k) columns that span what these add to the (m, n) orthonormal rows."""
    columns = np.linalg.qr(columns - earlier.T @ (earlier @ columns))[0]
    overlap = earlier @ columns  # from rounding, or from the columns made up where the rank ran out
    columns -= earlier.T @ overlap
    shortened = np.square(overlap).sum(0).max() > 1e-6
    return np.asarray(np.linalg.qr(columns)[0]) if shortened else columns
