"""From a photometric field in an unknown frame to a surface.

Fields are (3, H, W), and `face` is the (H, W) bool region that holds the surface.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import U, kernel
from facesim.models.lighting.stereo.springs import settled
from facesim.models.numerics.linear import pixels
from facesim.models.numerics.order import median

_SMOOTHING = 2.0  # mm: the SD of the blur before the field is differentiated
_TYPICAL_SLOPE = 0.63  # median length of a face's depth gradient about its median
_STEEPEST = 0.1  # the least z of a normal that is believed
_ROUNDS = 10  # of reweighting, which discounts shadow edges and highlights


def integrable_frame(field: Array, face: Array, pitch: float) -> Array:
    """The 3 × 3 transform that makes the field the most nearly integrable (Yuille & Snow 1997).

    It is unique up to a generalised bas-relief transform. `pitch` is a pixel's width in mm.
    """
    from scipy.ndimage import binary_erosion, gaussian_filter

    values = pixels(field, face)
    energy, axes = np.linalg.eigh(values @ values.T / values.shape[1])
    whiten = (axes / np.sqrt(np.maximum(energy, 1e-8 * energy[-1]))).T[::-1]
    white = np.tensordot(whiten, field, 1)
    smooth = gaussian_filter(white * face, _SMOOTHING / pitch, axes=(1, 2)).reshape(3, -1)
    smooth /= np.maximum(_lengths(smooth), 1e-20)
    inner = np.flatnonzero(binary_erosion(face, iterations=1 + int(_SMOOTHING / pitch)))
    here, left, right, up, down = (
        smooth.take(inner + step, 1) for step in (0, -1, 1, -face.shape[1], face.shape[1])
    )
    # With rows a, b, c, the slopes' cross derivatives agree where this is normal to (c×a, c×b).
    terms = np.array([*_crossed(here, down - up), *_crossed(here, right - left)])
    weights, lengths = np.ones(len(inner)), _lengths(terms)
    if not lengths.any():
        return np.asarray(whiten[::-1])
    terms /= lengths + np.mean(lengths)
    for _ in range(_ROUNDS):
        solution = np.linalg.eigh(_moments(terms, weights))[1][:, 0]
        misfit = np.abs(solution @ terms)
        weights = 1 / (1 + (misfit / (2 * median(misfit) + 1e-12)) ** 2)
    c = np.cross(solution[:3], solution[3:])
    frame = np.stack([np.cross(solution[:3], c), np.cross(solution[3:], c), c]) @ whiten
    return np.asarray(frame if median(frame[2] @ values) > 0 else -frame)


@kernel
def _moments(terms: Array, weights: Array) -> Array:
    """The lower triangle of `terms * weights @ terms.T`, which BLAS is slow at for so few rows."""
    moments = np.zeros((len(terms), len(terms)))
    for i in range(len(terms)):
        for j in range(i + 1):
            total = 0.0
            for p in range(U(len(weights))):
                total += terms[i, p] * terms[j, p] * weights[p]
            moments[i, j] = total
    return moments


def _lengths(vectors: Array) -> Array:
    """Along the first axis."""
    return np.asarray(np.sqrt(np.einsum("k...,k...->...", vectors, vectors)))


def _crossed(a: Array, b: Array) -> list[Array]:
    """The cross products of (3, n) vectors."""
    return [a[j] * b[k] - a[k] * b[j] for j, k in ((1, 2), (2, 0), (0, 1))]


def dome_frame(field: Array, face: Array, light: Array) -> Array:
    """The transform that makes the field most like a dome's that faces this (3,) light.

    It is cruder than `integrable_frame`, but uses no derivatives, which misalignment spoils.
    """
    row, column = np.nonzero(face)
    values = field[:, face].T
    outwards = np.stack([column - column.mean(), row.mean() - row], 1)
    sideways = np.linalg.lstsq(values, outwards * (values @ light)[:, None])[0]
    return np.vstack([sideways.T, light])


def typical_relief(field: Array, face: Array) -> Array:
    """The bas-relief transform that makes an integrable field level, convex and face-deep."""
    x, y, z = pixels(field, face)
    slopes = np.stack([x, y]) / np.maximum(z, 1e-3 * np.abs(z).max() + 1e-300)
    tilt = median(slopes)
    slopes -= tilt[:, None]
    row, column = np.nonzero(face)
    outwards = np.sign(slopes[0]) @ (column - column.mean()) - np.sign(slopes[1]) @ (
        row - row.mean()
    )
    scale = np.copysign(_TYPICAL_SLOPE / max(float(median(_lengths(slopes))), 1e-12), outwards)
    return np.array([[scale, 0, -scale * tilt[0]], [0, scale, -scale * tilt[1]], [0, 0, 1]])


def integrate(field: Array, face: Array) -> Array:
    """(H, W) float32 depth in pixels, of mean 0, whose steps are most nearly normal to the field.

    It is NaN off the face. Steep and dark places count least, as their slopes are least sure.
    """
    depth = np.full(face.shape, np.nan, np.float32)
    if not face.any():
        return depth
    albedo = _lengths(field)
    normal = field / np.maximum(albedo, 0.5 * median(albedo[face]) + 1e-300)
    weight, rise = np.zeros((2, 2, *face.shape))
    for axis, here, there in ((0, np.s_[:, :-1], np.s_[:, 1:]), (1, np.s_[:-1], np.s_[1:])):
        facing = np.maximum((normal[2][here] + normal[2][there]) / 2, _STEEPEST)
        weight[axis][here] = facing * (face[here] & face[there])
        rise[axis][here] = (normal[axis][here] + normal[axis][there]) / 2
    rise[0] *= -1  # and not the other, as y runs against the rows
    solved = settled(face, weight * weight, weight * rise)
    depth[face] = solved - solved.mean()
    return depth


def on_surface(field: Array, depth: Array, lights: Array) -> Array:
    """The field with the depth map's normals, and the albedo that best keeps its images.

    `depth` is in pixels, and the images are those under the (n, 3) `lights`. The outline and the
    background, where the depth has no slope, stay as they are.
    """
    down, across = np.gradient(depth)
    normal = np.stack([-across, down, np.ones_like(depth)])
    weighted = np.tensordot(lights.T @ lights, normal, 1)
    gain = (weighted * field).sum(0) / ((weighted * normal).sum(0) + 1e-300)
    return np.where(np.isnan(gain), field, normal * np.maximum(gain, 0))
