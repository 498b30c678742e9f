"""The leading left singular vectors of a matrix, without decomposing a large one whole."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.seeds import stream

_DOUBLE_UP_TO = 30  # rows: so few cost little in float64, which keeps their faintest directions
_WHOLE_UP_TO = 300  # rows, for which the whole decomposition costs next to nothing
_WHOLE_FOR_MANY = 2000  # rows, for which it costs little more than iterating for 100 vectors
_SPARE = 4  # vectors followed beyond those wanted, which hastens the last of them
_EIGH_BYTES = 36  # for each entry of a matrix: it, its vectors and LAPACK's work, in float64
_FIRST_TRY, _GROWTH = 1.85, 1.2  # the size of a Krylov space by the vectors wanted, and by the last
_SETTLED = 1e-3  # of its eigenvalue: the longest residual that a vector may have


def leading_vectors(rows: Array, count: int, rough: bool = False) -> tuple[Array, Array]:
    """The k largest eigenvalues of rows · rowsᵀ and their (n, k) vectors.

    k is less than `count` if the rank is, within the rows' precision. With many more rows than
    `count`, the vectors are found by iteration, which stops at its first try if `rough`.
    """
    rows = rows.astype(float) if len(rows) <= _DOUBLE_UP_TO else rows
    side = _whole_side(len(rows), rows.shape[1], count)
    if side == len(rows):
        return _largest(*np.linalg.eigh(gram_of(rows)), count, rows)
    if side is None:
        return _largest(*_krylov(rows, count, rough), count, rows)
    energy, axes = _largest(*np.linalg.eigh(gram_of(rows.T)), count, rows)
    return energy, rows @ (axes / np.sqrt(energy)).astype(rows.dtype)


def gram_of(rows: Array) -> Array:
    """rows · rowsᵀ in float64, as float32 sums would blur its faintest eigenvalues.

    Only a slice of the rows is in float64 at a time.
    """
    gram, step = np.zeros((len(rows), len(rows))), max(1024, 2**16 // max(len(rows), 1))
    for start in range(0, rows.shape[1], step):
        some = rows[:, start : start + step].astype(float)
        gram += some @ some.T
    return gram


def leading_bytes(rows: int, columns: int, count: int) -> float:
    """The memory that `leading_vectors` takes for a float32 matrix of this shape."""
    if (side := _whole_side(rows, columns, count)) is not None:
        return _EIGH_BYTES * side**2 + 4 * rows * min(count, rows)
    space = max(_FIRST_TRY * _GROWTH * count, 8 * _block(count))
    return _EIGH_BYTES * space**2 + 8 * rows * space


def _whole_side(rows: int, columns: int, count: int) -> int | None:
    """The side whose products are few enough to decompose whole."""
    most = _WHOLE_UP_TO if count < 100 else _WHOLE_FOR_MANY
    if rows <= max(most, 3 * count):
        return rows
    return columns if columns <= max(1.5 * most, 3 * count) else None


def _largest(energy: Array, vectors: Array, count: int, rows: Array) -> tuple[Array, Array]:
    kept = np.flatnonzero(energy > _floor(energy, rows))[::-1][:count]
    return energy[kept], vectors[:, kept]


def _floor(energy: Array, rows: Array) -> float:
    """Eigenvalues under this are rounding."""
    return float(max(1e-10, np.finfo(rows.dtype).eps) * max(energy[-1], 1e-2))


def _block(count: int) -> int:
    """Many narrow steps reach further than a few wide ones, but BLAS is slow on the narrowest."""
    return max(min(count, 20) + _SPARE, count // 8)


def _krylov(rows: Array, count: int, rough: bool) -> tuple[Array, Array]:
    """Ascending eigenvalues and their vectors in the span of S, G·S, G²·S, … for G = rows · rowsᵀ.

    S is a fixed random mixture of the columns, so the order of the rows does not matter. The span
    grows until the last vector has settled too, as whitening gives it as much say as the first.
    """
    space, products = np.empty((0, len(rows)), rows.dtype), []
    outside, due = _mixed(rows, _block(count)), _FIRST_TRY * count
    while True:
        latest = _orthonormal(outside[:, : len(rows) - len(space)], space)
        space = np.vstack([space, latest])
        mapped = rows @ (latest @ rows).T
        products.append(space @ mapped)
        outside = mapped - space.T @ products[-1]
        if len(space) < min(due, len(rows)):
            continue
        upper = np.hstack([np.pad(own, [(0, len(space) - len(own)), (0, 0)]) for own in products])
        energy, vectors = np.linalg.eigh(upper.astype(float), "U")
        energy, vectors = energy[-count:], vectors[:, -count:].astype(rows.dtype)
        # G takes only the latest step out of the space.
        residuals = np.linalg.norm(outside @ vectors[-len(latest) :], axis=0)
        unsettled = (residuals > _SETTLED * energy) & (energy > _floor(energy, rows))
        if rough or len(space) == len(rows) or not unsettled.any():
            return energy, space.T @ vectors
        due = _GROWTH * len(space)


def _mixed(rows: Array, count: int) -> Array:
    """(n, count): sums of every count-th column with random signs, which take only one pass."""
    signs = stream(0, "krylov").choice(np.array([-1, 1], rows.dtype), rows.shape[1])
    times, spare = divmod(rows.shape[1], count)
    folded = rows[:, spare:].reshape(len(rows), times, count)
    sums = np.einsum("ntc,tc->nc", folded, signs[spare:].reshape(times, count))
    sums[:, :spare] += rows[:, :spare] * signs[:spare]
    return np.asarray(sums)


def unit_axes(columns: Array) -> Array:
    """Orthonormal columns of the same span. QR is several times slower, but any rank suits it."""
    double = columns.astype(float)
    energy, mixtures = np.linalg.eigh(double.T @ double)
    if energy[0] <= 1e-9 * energy[-1]:
        return np.linalg.qr(columns)[0]
    return np.asarray(double @ (mixtures / np.sqrt(energy)), columns.dtype)


def _orthonormal(columns: Array, earlier: Array) -> Array:
    """(k, n) rows that span the (n, k) columns, which are orthogonal to (m, n) earlier rows."""
    random = stream(0, "beyond the rank")
    while True:
        columns = unit_axes(columns)
        overlap = earlier @ columns
        columns -= earlier.T @ overlap
        if not np.square(overlap).sum(0).max() > 1e-6:
            return np.asarray(columns.T)
        # Where the rank has run out, nothing may be left of a column. Any direction will do there.
        columns += 1e-9 * random.standard_normal(columns.shape, np.float32)
