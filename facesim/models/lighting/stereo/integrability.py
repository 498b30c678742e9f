"""From a photometric field in an unknown frame to a surface.

Fields are (3, H, W), and `face` is the (H, W) bool region that holds the surface.
"""

import numpy as np

from facesim.compute.arrays import Array

_SMOOTHING = 2.0  # mm: the SD of the blur before the field is differentiated
_TYPICAL_SLOPE = 0.63  # median length of a face's depth gradient about its median
_STEEPEST = 0.1  # the least z of a normal that is believed
_ROUNDS = 10  # of reweighting, which discounts shadow edges and highlights


def integrable_frame(field: Array, face: Array, pitch: float) -> Array:
    """The 3 × 3 transform that makes the field the most nearly integrable (Yuille & Snow 1997).

    It is unique up to a generalised bas-relief transform. `pitch` is a pixel's width in mm.
    """
    from scipy.ndimage import binary_erosion, gaussian_filter

    moments = field[:, face] @ field[:, face].T / face.sum()
    energy, axes = np.linalg.eigh(moments)
    whiten = (axes / np.sqrt(np.maximum(energy, 1e-8 * energy[-1]))).T[::-1]
    white = np.tensordot(whiten, field, 1)
    smooth = gaussian_filter(white * face, _SMOOTHING / pitch, axes=(1, 2))
    smooth /= np.maximum(np.linalg.norm(smooth, axis=0), 1e-20)
    inner = binary_erosion(face, iterations=1 + int(_SMOOTHING / pitch))
    down, across = (slope[:, inner].T for slope in np.gradient(smooth, axis=(1, 2)))
    here = smooth[:, inner].T
    # With rows a, b, c, the slopes' cross derivatives agree where this is normal to (c×a, c×b).
    terms = np.c_[np.cross(here, down), np.cross(here, across)]
    weights, lengths = np.ones(len(terms)), np.linalg.norm(terms, axis=1)
    if not lengths.any():
        return np.asarray(whiten[::-1])
    terms /= (lengths + np.mean(lengths))[:, None]
    for _ in range(_ROUNDS):
        solution = np.linalg.eigh(terms.T * weights @ terms)[1][:, 0]
        misfit = np.abs(terms @ solution)
        weights = 1 / (1 + (misfit / (2 * np.median(misfit) + 1e-12)) ** 2)
    c = np.cross(solution[:3], solution[3:])
    frame = np.stack([np.cross(solution[:3], c), np.cross(solution[3:], c), c]) @ whiten
    return np.asarray(frame if np.median(frame[2] @ field[:, face]) > 0 else -frame)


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
    x, y, z = field[:, face]
    slopes = np.stack([x, y]) / np.maximum(z, 1e-3 * np.abs(z).max() + 1e-300)
    tilt = np.median(slopes, 1)
    slopes -= tilt[:, None]
    row, column = np.nonzero(face)
    outwards = np.sign(slopes[0]) @ (column - column.mean()) - np.sign(slopes[1]) @ (
        row - row.mean()
    )
    scale = np.copysign(_TYPICAL_SLOPE / max(np.median(np.hypot(*slopes)), 1e-12), outwards)
    return np.array([[scale, 0, -scale * tilt[0]], [0, scale, -scale * tilt[1]], [0, 0, 1]])


def integrate(field: Array, face: Array) -> Array:
    """(H, W) float32 depth in pixels, of mean 0, whose steps are most nearly normal to the field.

    It is NaN off the face. Steep and dark places count least, as their slopes are least sure.
    """
    from scipy.sparse import coo_array, eye_array
    from scipy.sparse.linalg import splu

    depth = np.full(face.shape, np.nan, np.float32)
    if not face.any():
        return depth
    albedo = np.linalg.norm(field, axis=0)
    normal = field / np.maximum(albedo, 0.5 * np.median(albedo[face]) + 1e-300)
    index = np.cumsum(face).reshape(face.shape) - 1
    starts, ends, facing, rise = [], [], [], []
    for axis, here, there in ((0, np.s_[:, :-1], np.s_[:, 1:]), (1, np.s_[1:], np.s_[:-1])):
        both = face[here] & face[there]
        starts.append(index[here][both])
        ends.append(index[there][both])
        facing.append((normal[2][here] + normal[2][there])[both] / 2)
        rise.append(-(normal[axis][here] + normal[axis][there])[both] / 2)
    weight = np.maximum(np.concatenate(facing), _STEEPEST)
    places = np.tile(np.arange(len(weight)), 2), np.concatenate(ends + starts)
    steps = coo_array((np.r_[weight, -weight], places), (len(weight), face.sum())).tocsc()
    system = (steps.T @ steps + 1e-9 * eye_array(face.sum())).tocsc()
    solved = splu(system, "MMD_AT_PLUS_A", 0).solve(steps.T @ np.concatenate(rise))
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
