"""Finding the projection under which a face's stored points best match a probe.

`alignment` and `linear_combination` share this search. They differ in where their points come
from, and in which projections they allow. A projection is a (2, 4) matrix that takes a point
(x, y, z, 1) to mm right of and above the image's centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import cross, dot, kernel, larger
from facesim.errors import CannotTrain
from facesim.models.geometry_given import Surface
from facesim.models.viewpoint.key_views import KeyView
from facesim.models.viewpoint.sampling import Detail, F, bilinear
from facesim.seeds import stream
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

LEVELS = ((3.5, 1.0), (2.0, 0.6))  # coarse, then fine: mm in a pixel, and blur in pixels
POINTS = 1600  # kept of each face
_POINTS_COARSE = 500
_CANDIDATES = 4  # starts that are refined at the coarse level
_STEPS = 4  # at each level
_UNIT = 50.0  # mm in a unit of the stored points, so that all of a projection's entries are alike
_GRAZING = 0.3  # cosine to the line of sight below which a point counts for nothing
_LEAST_GAIN = 0.3


class Freedom(Protocol):
    """The projections that a model allows of one face."""

    def nearest(self, linear: Array) -> Array:
        """The allowed (..., 2, 3) matrices nearest to these."""
        ...

    def directions(self, linear: Array) -> Array:
        """(n, 2, 3) allowed matrices → (n, 6, 2, 3) that span their allowed changes."""
        ...


@dataclass(frozen=True, eq=False)
class Cloud:
    """A face's points in a random order, so that the first few cover it too."""

    table: Array  # (9, P) float32: place, normal, how squarely it was seen, detail at both levels
    starts: Array  # (S, 2, 4) float32 projections from which to search
    freedom: Freedom

    @classmethod
    def of(
        cls,
        keys: Sequence[KeyView],
        surfaces: Sequence[Surface],
        camera: CameraSettings,
        freedom: Freedom,
    ) -> "Cloud":
        parts = []
        for key, seen in zip(keys, surfaces, strict=True):
            details = [Detail.of(key.image, camera, *level).at(seen.places) for level in LEVELS]
            facing = seen.normals @ key.rotation[2] - _GRAZING
            parts.append(np.column_stack([seen.points, seen.normals, facing, *details])[facing > 0])
        table = stream(0, "cloud").permutation(np.concatenate(parts))[:POINTS]
        if not len(table):
            raise CannotTrain("needs some of every face to show in its training images")
        centre = table[:, :3].mean(0)
        table[:, :3] = (table[:, :3] - centre) / _UNIT
        turns = np.concatenate([[key.rotation for key in keys], _turns()])[:, :2]
        starts = np.dstack([freedom.nearest(turns * _UNIT), turns @ centre])
        return cls(np.ascontiguousarray(table.T, F), starts.astype(F), freedom)

    def align(self, probes: Sequence[Sequence[Detail]]) -> tuple[Array, Array]:
        """For n probes at both levels: (n,) the best correlations, and (n, 2, 4) projections."""
        coarse, fine = ([own[level] for own in probes] for level in range(2))
        tried = np.array([self._match(d, 0, _POINTS_COARSE, self.starts)[1] for d in coarse])
        chosen = self.starts[np.argsort(-tried, 1, kind="stable")[:, :_CANDIDATES]]
        chosen = self._refined(coarse, 0, _POINTS_COARSE, chosen)
        pairs = zip(fine, chosen, strict=True)
        best = np.array(
            [own[self._match(d, 1, _POINTS_COARSE, own)[1].argmax()] for d, own in pairs]
        )
        best = self._refined(fine, 1, POINTS, best[:, None])
        final = [self._match(d, 1, POINTS, own)[0, 0] for d, own in zip(fine, best, strict=True)]
        return np.array(final), best[:, 0]

    def _match(self, probe: Detail, level: int, points: int, projections: Array) -> Array:
        points = min(points, self.table.shape[1])
        return _correlations(probe.pixels, F(probe.zoom), self.table, level, points, projections)

    def _refined(self, probes: list[Detail], level: int, points: int, projections: Array) -> Array:
        """Improves (n, C, 2, 4) projections, C for each probe."""
        points = min(points, self.table.shape[1])
        for _ in range(_STEPS):
            sums = [
                _moments(probe.pixels, F(probe.zoom), self.table, level, points, own)
                for probe, own in zip(probes, projections, strict=True)
            ]
            moved = self._step(projections.reshape(-1, 2, 4), np.vstack(sums), LEVELS[level][0])
            projections = moved.reshape(projections.shape)
        return projections

    def _step(self, projections: Array, sums: Array, longest: float) -> Array:
        """Regresses the stored detail on the probe's and its slopes, to raise their correlation."""
        basis = np.zeros((len(sums), 10, 10))  # six changes, two shifts, the probe's gain, offset
        changes = np.zeros((len(sums), 6, 2, 4))
        changes[..., :3] = self.freedom.directions(projections[..., :3].astype(float))
        basis[:, :6, :8] = changes.reshape(-1, 6, 8)
        basis[:, range(6, 10), [3, 7, 8, 9]] = 1
        normal = basis @ sums[:, :10, :10] @ basis.mT
        damping = 1e-3 * (normal[:, 6, 6] + normal[:, 7, 7]) + 1e-9
        normal += damping[:, None, None] * np.eye(10)
        fitted = (basis.mT @ np.linalg.solve(normal, basis @ sums[:, :10, 10:]))[..., 0]
        step = fitted[:, :8] / np.maximum(fitted[:, 8:9], _LEAST_GAIN)
        step /= np.maximum(np.linalg.norm(step, axis=1, keepdims=True) / longest, 1)
        moved = projections + step.reshape(-1, 2, 4)
        moved[..., :3] = self.freedom.nearest(moved[..., :3])
        return np.asarray(moved, F)


@dataclass(frozen=True, eq=False)
class Clouds:
    """Scores a face by the correlation of its points with the probe, at the best projection."""

    camera: CameraSettings
    faces: Sequence[Cloud]

    def score(self, probes: Array) -> Array:
        def block(images: Array) -> Array:
            details = [[Detail.of(x, self.camera, *level) for level in LEVELS] for x in images]
            return np.stack([cloud.align(details)[0] for cloud in self.faces], 1)

        return np.concatenate(
            threads.each_without_blas_threads(block, np.array_split(probes, -(-len(probes) // 32)))
        )


@cache
def _turns() -> Array:
    """(S, 3, 3) poses 7.5° apart. They miss the multiples of 15°, so as to favour no usual view."""
    yaws, pitches = np.arange(-78.75, 80, 7.5), np.arange(-48.75, 50, 7.5)
    return np.array([camera_from_head(np.array([y, p, 0])) for y in yaws for p in pitches])


@kernel
def _look(pixels: Array, zoom: F, table: Array, m: Array, weights: Array, found: Array) -> None:
    """Under one projection, fills the first points' weights and what `bilinear` finds of them.

    A point's weight is how squarely it was seen in training, times how squarely it is seen now.
    """
    a, b = (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2])
    sight, right, up = cross(a, b), m[0, 3], m[1, 3]
    scale = F(1) / (np.sqrt(dot(sight, sight)) + F(1e-9))
    x, y = np.empty(len(weights), F), np.empty(len(weights), F)
    for p in range(len(weights)):
        point = table[0, p], table[1, p], table[2, p]
        x[p], y[p] = dot(a, point) + right, dot(b, point) + up
    for p in range(len(weights)):
        facing = scale * dot(sight, (table[3, p], table[4, p], table[5, p]))
        weights[p] = larger(facing - F(_GRAZING), F(0)) * table[6, p]
    bilinear(pixels, zoom, x, y, found)


@kernel
def _correlations(
    pixels: Array, zoom: F, table: Array, level: int, points: int, projections: Array
) -> Array:
    """(2, S) weighted correlations; and those times the fourth root of their total weight, which
    tells a true match from a few points that agree by chance.
    """
    result = np.empty((2, len(projections)))
    weights, found, stored = np.empty(points, F), np.empty((3, points), F), table[7 + level]
    for s in range(len(projections)):
        _look(pixels, zoom, table, projections[s], weights, found)
        n, a, b, aa, bb, ab = F(1e-9), F(0), F(0), F(0), F(0), F(0)
        for p in range(points):
            w, u, v = weights[p], found[0, p], stored[p]
            n, a, b = n + w, a + w * u, b + w * v
            aa, bb, ab = aa + w * u * u, bb + w * v * v, ab + w * u * v
        r = (ab - a * b / n) / np.sqrt(abs((aa - a * a / n) * (bb - b * b / n)) + 1e-9)
        result[0, s], result[1, s] = r, r * n**0.25
    return result


@kernel
def _moments(
    pixels: Array, zoom: F, table: Array, level: int, points: int, projections: Array
) -> Array:
    """(S, 11, 11) weighted products of the slopes by the 8 entries, the probe, 1 and the stored."""
    terms, sums = np.empty((11, points), F), np.empty((len(projections), 11, 11))
    weights, found = np.empty(points, F), np.empty((3, points), F)
    for s in range(len(projections)):
        _look(pixels, zoom, table, projections[s], weights, found)
        for k in range(8):
            slope = found[1 + k // 4]
            for p in range(points):
                terms[k, p] = slope[p] if k % 4 == 3 else slope[p] * table[k % 4, p]
        for p in range(points):
            terms[8, p], terms[9, p], terms[10, p] = found[0, p], F(1), table[7 + level, p]
        for i in range(11):
            for j in range(i + 1):
                total = F(0)
                for p in range(points):
                    total += weights[p] * terms[i, p] * terms[j, p]
                sums[s, i, j] = sums[s, j, i] = total
    return sums
