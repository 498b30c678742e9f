"""Any lighting as weights on a fixed set of lamps, and those weights as an image suggests them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import Scalar, kernel, larger
from facesim.lights.geometry import spiral

LAMPS = spiral(191, 160.0)  # about 14° apart; one more weight is for ambient light
_DIRECTIONS = 3000  # tried for a single source: 3.6° apart
_AXES = 60  # of the images under the lamps, in which several sources are fitted
_DARK = 1e-4  # a lamp that gives less than this share of the brightest's energy is not fitted
_SEVERAL = 0.5  # several sources are assumed if they leave less than this share of the residual


def towards(directions: Array) -> Array:
    """(n, 3) unit vectors → (n, L) weights on the three lamps around each, which add up to it."""
    corners, inverses = _triangles()
    shares = np.einsum("nc,tck->ntk", directions, inverses, optimize=True)
    inside = shares.min(2).argmax(1)
    weights, rows = np.zeros((len(directions), len(LAMPS) + 1)), np.arange(len(directions))
    weights[rows[:, None], corners[inside]] = np.maximum(shares[rows, inside], 0)
    return weights


@cache
def _triangles() -> tuple[Array, Array]:
    from scipy.spatial import ConvexHull

    corners = ConvexHull(LAMPS).simplices
    return corners, np.linalg.inv(LAMPS[corners])


_candidates = cache(lambda: towards(spiral(_DIRECTIONS, 160.0)))


@dataclass(frozen=True, eq=False)
class LightMeter:
    """Fits the lighting of an image, by least squares against a typical face under each lamp."""

    axes: Array  # (A, P) orthonormal
    lamps: Array  # (L, A): the typical face under each lamp, along those axes
    sources: Array  # (C, A): the same under each candidate for a single source

    @classmethod
    def of(cls, typical: Array) -> "LightMeter":
        """From (L, P) images."""
        left, sizes, axes = np.linalg.svd(typical.astype(float), full_matrices=False)
        energy = np.vecdot(typical, typical)[:, None]
        lamps = (left * sizes)[:, :_AXES] * (energy > _DARK * energy.max())
        return cls(axes[:_AXES], lamps, _candidates() @ lamps)

    def weights(self, rows: Array, directions: Array | None = None) -> Array:
        """(n, P) images → (n, L) weights ≥ 0: one source and ambient light, or else several.

        The source lies along the image's row of `directions`, where that is given and not NaN.
        """
        from scipy.optimize import nnls

        seen, energy = rows @ self.axes.T, np.vecdot(rows, rows, dtype=float)
        weights, explained = self._one_source(seen, _candidates(), self.sources)
        if directions is not None:
            for k in np.flatnonzero(~np.isnan(directions).any(1))[:, None]:
                told = towards(directions[k])
                weights[k], explained[k] = self._one_source(seen[k], told, told @ self.lamps)
        outside = energy - np.vecdot(seen, seen)
        for k in np.flatnonzero(outside < _SEVERAL * (energy - explained)):
            free, distance = nnls(self.lamps.T, seen[k], maxiter=50 * len(self.lamps))
            if outside[k] + distance**2 < _SEVERAL * (energy[k] - explained[k]):
                weights[k] = free
        return weights

    def _one_source(self, seen: Array, candidates: Array, sources: Array) -> tuple[Array, Array]:
        """The best of (C, L) candidates plus ambient light, and the energy that they explain."""
        flat = self.lamps[-1]
        shared, level = sources @ flat, flat @ flat + 1e-9
        own = np.vecdot(sources, sources) + 0.01 * _DARK * level
        best, (gain, ambient, explained) = _fits(seen @ sources.T, seen @ flat, own, shared, level)
        weights = candidates[best] * gain[:, None]
        weights[:, -1] = ambient
        return weights, explained


@kernel
def _fits(
    matches: Array, totals: Array, own: Array, shared: Array, level: float
) -> tuple[Array, Array]:
    """Each image's best source; and (3, n) its gain, the ambient light and what they explain.

    The arguments are products: of the images with the sources (n, C) and with the ambient image
    (n,); of the sources with themselves and with that image (C,); and of that with itself.
    """
    best, fits = np.zeros(len(matches), np.int64), np.full((3, len(matches)), -np.inf)
    for n, source in np.ndindex(len(matches), len(own)):
        match, share = matches[n, source], shared[source] / level
        gain: Scalar = (match - share * totals[n]) / (own[source] - share * shared[source])
        ambient: Scalar = totals[n] / level - gain * share
        if gain < 0 or ambient < 0:
            gain, ambient = larger(match / own[source], 0.0), 0.0
        explained = gain * match + ambient * totals[n]
        if explained > fits[2, n]:
            best[n], fits[0, n], fits[1, n], fits[2, n] = source, gain, ambient, explained
    return best, fits
