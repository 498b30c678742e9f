"""A map of light directions: Mollweide's equal-area projection, with a tile for each light."""

from functools import lru_cache

import numpy as np

from facesim.compute.arrays import Array
from facesim.lights import geometry

_THETA = np.linspace(-np.pi / 2, np.pi / 2, 721)
_ELEVATION = np.degrees(np.arcsin(np.clip((2 * _THETA + np.sin(2 * _THETA)) / np.pi, -1, 1)))
_LARGEST_TILE = 20.0  # radius in degrees, so that no light speaks for directions far from it
_CORNERS = 24


def project(azimuth: Array | float, elevation: Array | float) -> Array:
    """(…, 2) map positions. The front is a disc of radius 90, and x = azimuth where y = 0."""
    theta = np.interp(elevation, _ELEVATION, _THETA)
    return np.stack(np.broadcast_arrays(azimuth * np.cos(theta), 90 * np.sin(theta)), -1)


def graticule(azimuths: Array) -> list[Array]:
    """Meridians at these ascending azimuths, and parallels between the outer two every 30°."""
    meridians = [project(azimuth, _ELEVATION[::20]) for azimuth in azimuths]
    return meridians + [project(azimuths[[0, -1]], elevation) for elevation in range(-60, 61, 30)]


@lru_cache(maxsize=8)
def tiles(directions: tuple[tuple[float, float], ...]) -> list[Array]:
    """For each distinct (azimuth, elevation), the outline of the region nearest to it."""
    angles = np.array(directions)
    centres = geometry.unit_vectors(angles)
    rights = geometry.unit_vectors(np.stack([angles[:, 0] + 90, 0 * angles[:, 0]], -1))
    nearest = [np.sort(centres @ centre)[-2:][0] for centre in centres] if len(angles) > 1 else [0]
    spacing = np.degrees(np.arccos(np.clip(np.quantile(nearest, 0.1), -1, 1)))
    reach = np.tan(np.radians(min(0.72 * spacing, _LARGEST_TILE)))  # covers a square grid's corners
    disc = (reach * np.exp(2j * np.pi * np.arange(_CORNERS) / _CORNERS)).tolist()
    margin = min(spacing / 2, _LARGEST_TILE)  # trims a grid's outer tiles to a straight edge
    first = np.maximum(angles.min(0) - margin, [-180, -90])
    last = np.minimum(angles.max(0) + margin, [180, 90])
    outlines = []
    for centre, right, (azimuth, _) in zip(centres, rights, angles, strict=True):
        # In the plane that touches the sphere at the light, each border is a straight line.
        frame = np.stack([right, np.cross(centre, right), centre])
        x, y, z = frame @ centres.T
        near = np.argsort(-z)[1:40]
        corners = disc
        for other in near[z[near] > np.cos(2 * np.arctan(reach))]:
            corners = _cut(corners, complex(x[other], y[other]), float(1 - z[other]))
        flat = np.array(corners)
        rays = np.stack([flat.real, flat.imag, np.ones(len(flat))], -1) @ frame
        around, up = geometry.angles_of(rays / np.linalg.norm(rays, axis=1, keepdims=True)).T
        around = azimuth + (around - azimuth + 180) % 360 - 180
        outlines.append(project(around.clip(first[0], last[0]), up.clip(first[1], last[1])))
    return outlines


def _cut(corners: list[complex], normal: complex, limit: float) -> list[complex]:
    """The part of a convex polygon where the dot product with `normal` is at most `limit`."""
    excess = [(corner * normal.conjugate()).real - limit for corner in corners]
    kept = []
    for i, corner in enumerate(corners):
        if (excess[i] > 0) != (excess[i - 1] > 0):
            kept.append(
                corner + (corners[i - 1] - corner) * excess[i] / (excess[i] - excess[i - 1])
            )
        if excess[i] <= 0:
            kept.append(corner)
    return kept
