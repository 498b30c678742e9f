"""Generated maps, which need no file. They are plausible scenes, not measurements."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from facesim.compute.arrays import Array
from facesim.lights.geometry import unit_vectors
from facesim.lights.maps import all_angles, row_edges

SkyName = Literal["overcast", "sunny", "sunset", "shade", "window", "office", "uniform"]

_HEIGHT = 180
_GROUND = np.array([0.22, 0.2, 0.16])  # albedo


def generated(name: SkyName) -> Array:
    """(H, 2H, 3) float32 radiance."""
    return _SKIES[name](all_angles(_HEIGHT)).astype(np.float32)


def _outdoors(sky: Array, angles: Array) -> Array:
    """The sky above the horizon, and below it the matte ground that it lights."""
    height = np.sin(np.radians(angles[..., 1:]))
    falling = sky * np.maximum(height, 0) * np.diff(row_edges(_HEIGHT))[:, None, None]
    return np.where(height > 0, sky, _GROUND * 4 * falling.mean(1).sum(0))


def _overcast(angles: Array) -> Array:
    """Moon and Spencer's sky, three times as bright at the zenith as at the horizon."""
    return _outdoors((1 + 2 * np.sin(np.radians(angles[..., 1:]))) / 3 * np.ones(3), angles)


def _clear(angles: Array, sun: tuple[float, float], beam: Array, glow: Array) -> Array:
    """A blue sky that pales to the horizon, with a `glow` about a sun of irradiance `beam`."""
    haze = np.exp(-np.abs(angles[..., 1:]) / 20)
    cosine = unit_vectors(angles) @ unit_vectors(np.array(sun))
    sky = (1 - haze) * [0.09, 0.14, 0.25] + haze * [0.24, 0.27, 0.31]
    sky += glow * np.exp(8 * (cosine[..., None] - 1))
    row, column = np.unravel_index(cosine.argmax(), cosine.shape)
    sky[row, column] += beam * _HEIGHT / (2 * np.diff(row_edges(_HEIGHT))[row])
    return _outdoors(sky, angles)


def _panel(angles: Array, centre: tuple[float, float], width: float, height: float) -> Array:
    """(H, 2H, 1) bool: a patch of this many degrees of azimuth and elevation."""
    return np.asarray((np.abs(angles - centre) < (width / 2, height / 2)).all(-1, keepdims=True))


def _window(angles: Array) -> Array:
    walls = np.where(angles[..., 1:] > -30, [1.0, 0.95, 0.88], [0.6, 0.5, 0.4])
    return np.where(_panel(angles, (-60, 12), 40, 44), [40.0, 43.0, 48.0], walls)


def _office(angles: Array) -> Array:
    room = np.where(angles[..., 1:] > -20, [1.0, 0.97, 0.9], [0.55, 0.53, 0.5])
    lamps = np.any([_panel(angles, (side, 52), 30, 10) for side in (-125, -35, 35, 125)], 0)
    return np.where(lamps, [60.0, 58.0, 50.0], room)


_SKIES: dict[str, Callable[[Array], Array]] = {
    "overcast": _overcast,
    "sunny": lambda a: _clear(a, (35.5, 40.5), np.array([1.0, 0.94, 0.84]), np.full(3, 0.2)),
    "sunset": lambda a: _clear(
        a, (65.5, 6.5), np.array([1.2, 0.85, 0.55]), np.array([1, 0.6, 0.25])
    ),
    "shade": lambda a: _clear(a, (-20.5, 30.5), np.zeros(3), np.array([0.9, 0.8, 0.6])),
    "window": _window,
    "office": _office,
    "uniform": lambda angles: np.ones((*angles.shape[:2], 3)),
}
