"""A map as lamps: its small bright sources where they are, and the rest spread over a dome.

Light is counted as a lamp's colour is: radiance × solid angle / π. A map of radiance 1 therefore
holds 4, and gives a matte surface its albedo.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.lights.geometry import angles_of, spiral, unit_vectors
from facesim.lights.maps import all_angles, pixel_angles, row_edges
from facesim.renderers.scene import LUMINANCE

_ROWS = 64  # of the coarse map that holds what is not a source
_BRIGHT = 8.0  # a source's pixels are this many times as bright as the rest of the map
_MOST_LAMPS = 32  # for a map's sources
_SHARP = np.radians(0.25)  # a lamp's spread × its share of the light, below which it is not split
_WIDE = np.radians(6.0)  # pixels that are spread more widely are better served by the dome


@dataclass(frozen=True, eq=False)
class Sky:
    directions: Array  # (S, 3) of the lamps that stand for the sources
    colors: Array  # (S, 3)
    rest: Array  # (_ROWS, 2 × _ROWS, 3) the light in each pixel of a coarse map

    @classmethod
    def of(cls, radiance: Array) -> Self:
        """From an (H, 2H, 3) map, which is overwritten."""
        height = len(radiance)
        per_radiance = 2 * np.diff(row_edges(height)) / height  # (H,) a pixel's solid angle / π
        luminance = radiance @ LUMINANCE
        background = luminance.sum(1, dtype=float) @ per_radiance
        for _ in range(3):  # a sun raises the mean, and would hide the lesser sources
            bright = luminance > _BRIGHT * background / 4
            background = luminance.sum(1, float, where=~bright) @ per_radiance
        rows, columns = np.nonzero(bright)
        directions = unit_vectors(pixel_angles(height, rows, columns))
        light = radiance[rows, columns] * per_radiance[rows, None]
        lamps = np.zeros((0, 2, 3))
        for group in _sources(directions, light @ LUMINANCE, background):
            # A surface that faces the whole group gets exactly the light that its pixels give.
            length = np.linalg.norm(group.mean)
            lamp = group.mean / length, light[group.pixels].sum(0) * length
            lamps = np.append(lamps, [lamp], 0)
            radiance[rows[group.pixels], columns[group.pixels]] = 0
        down = 4 * _overlaps(row_edges(_ROWS), row_edges(height)).astype(np.float32)
        across = _overlaps(*(np.linspace(0, 1, 2 * count + 1) for count in (_ROWS, height)))
        return cls(lamps[:, 0], lamps[:, 1], across @ np.tensordot(down, radiance, 1))

    def _luminances(self) -> tuple[Array, Array]:
        """(N, 3) directions and (N,) luminances of the lamps and the coarse pixels."""
        light = np.concatenate([self.colors, self.rest.reshape(-1, 3)]) @ LUMINANCE
        return np.concatenate([self.directions, _coarse_directions()]), light

    def flow(self) -> Array:
        """(3,) the mean direction of the light: of length 1 for a point, and 0 if it is even."""
        directions, light = self._luminances()
        return np.asarray(light @ directions / light.sum())

    def brightest(self) -> float:
        """The luminance of a white matte surface that is turned to catch the most light."""
        directions, light = self._luminances()
        normals = spiral(32)
        for _ in range(6):  # each turns towards the light that it sees, which can only gain
            caught = ((normals @ directions.T > 0) * light) @ directions
            levels = np.linalg.norm(caught, axis=1, keepdims=True)
            normals = caught / np.maximum(levels, 1e-300)
        return float(levels.max())

    def turned_lamps(self, degrees: float) -> Array:
        """(S, 3) the lamps' directions, with this much added to their azimuths."""
        return unit_vectors(angles_of(self.directions) + np.array([degrees, 0]))

    def turned_weights(self, degrees: float, lamps: int) -> Array:
        """(lamps, 3) the rest of the light, turned likewise, on the dome `spiral(lamps)`."""
        whole, part = divmod(degrees * _ROWS / 180, 1)
        before, after = (np.roll(self.rest, -int(whole) - step, 1) for step in (0, 1))
        return np.asarray(_to_dome(lamps) @ (before + part * (after - before)).reshape(-1, 3))


class _Group:
    """Some of the bright pixels, for which one lamp may stand."""

    def __init__(self, pixels: Array, directions: Array, light: Array) -> None:
        self.pixels, self.light = pixels, light[pixels].sum()
        self.mean = light[pixels] @ directions[pixels] / self.light
        offsets = directions[pixels] - self.mean
        variances, axes = np.linalg.eigh((offsets.T * light[pixels]) @ offsets / self.light)
        self.spread = np.sqrt(max(variances.sum(), 0))  # radians, RMS
        self.beyond = offsets @ axes[:, -1] > 0  # one half of it, along its length


def _sources(directions: Array, light: Array, background: float) -> list[_Group]:
    """Halves whichever group blurs shadows the most, until all are sharp or lamps run out."""
    if not len(light):
        return []

    def blur(group: _Group) -> float:
        return float(group.spread * group.light / (group.light + background))

    groups = [_Group(np.arange(len(light)), directions, light)]
    while len(groups) < _MOST_LAMPS and blur(worst := max(groups, key=blur)) > _SHARP:
        groups.remove(worst)
        halves = worst.pixels[worst.beyond], worst.pixels[~worst.beyond]
        groups += [_Group(half, directions, light) for half in halves]
    return [group for group in groups if group.spread < _WIDE]


def _overlaps(new: Array, old: Array) -> Array:
    """(N, M): the length that each of N intervals shares with each of M, given their edges."""
    shared = np.minimum(new[1:, None], old[1:]) - np.maximum(new[:-1, None], old[:-1])
    return np.asarray(np.maximum(shared, 0))


@cache
def _coarse_directions() -> Array:
    return unit_vectors(all_angles(_ROWS)).reshape(-1, 3)


@cache
def _to_dome(lamps: int) -> Any:
    """Sparse (lamps, coarse pixels): each pixel's light is shared by the three lamps around it."""
    from scipy.sparse import csr_array
    from scipy.spatial import ConvexHull

    dome, pixels = spiral(lamps), _coarse_directions()
    hull = ConvexHull(dome)
    nearness = hull.equations[:, :3] / -hull.equations[:, 3:]  # times a ray: 1 / distance to a face
    crossed = np.concatenate([(part @ nearness.T).argmax(1) for part in np.split(pixels, _ROWS)])
    corners = hull.simplices[crossed]
    shares = np.linalg.solve(dome[corners].swapaxes(1, 2), pixels[..., None])[..., 0].clip(0)
    shares /= shares.sum(1, keepdims=True)
    places = corners.ravel(), np.repeat(np.arange(len(pixels)), 3)
    return csr_array((shares.ravel(), places), (lamps, len(pixels)))
