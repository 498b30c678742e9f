"""How much of a representation's variance is identity, and how much is light.

Features are taken as face + light + rest. Two images that differ in both face and light lie apart
by twice the whole variance, on average. Sharing the face removes identity's part of that, and
sharing the light removes light's. With no image missing, these are the variance components of a
two-way analysis of variance. Unlike shares of the sum of squares, they are 0 without a signal.
"""

import numpy as np

from facesim.compute.arrays import Array


def variance_shares(points: Array, faces: Array, views: Array, scenes: Array) -> Array:
    """(2, F) each face's part in identity's share and in light's, whose means are the shares.

    `points` is (N, D). `faces` (0 … F − 1), `views` and `scenes` number its rows; only images of
    one scene, such as a pose, are paired. The parts are jackknife pseudo-values, so their spread
    is that of the shares over samples of people. They are NaN without two faces and two lights.
    """
    points = points - points.mean(0, dtype=float).astype(points.dtype)
    count = int(faces.max()) + 1
    everyone, same_face, same_view = (
        np.array([np.bincount(faces, term, count) for term in _to_the_others(points, groups)])
        for groups in (scenes, scenes * count + faces, views)
    )
    # (kinds of pair, distances or pairs, F). A pair of two faces is listed under both.
    sums = np.array([same_face, same_view, everyone - same_face - same_view])
    whole = sums.sum(2, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = _shares(whole)
        without = _shares(whole - sums * np.array([1, 2, 2])[:, None, None])
    # With two faces, no pair is left when one is taken out.
    known = np.isfinite(without).all(1, keepdims=True)
    influence = np.where(known, without, 0)
    return np.asarray(shares + (count - 1) * (influence.mean(1, keepdims=True) - influence))


def _shares(sums: Array) -> Array:
    means = np.where(sums[:, 1] > 0, sums[:, 0] / sums[:, 1], np.nan)
    return np.asarray(1 - means[:2] / means[2])


def _to_the_others(points: Array, groups: Array) -> Array:
    """(2, N): each point's summed squared distance to the others of its group, and their number."""
    found = np.empty((2, len(points)))
    for group in np.unique(groups):
        own = points[rows := groups == group]
        own -= own.mean(0, dtype=float).astype(own.dtype)
        lengths = np.vecdot(own, own).astype(float)
        found[0, rows], found[1, rows] = len(own) * lengths + lengths.sum(), len(own) - 1
    return found
