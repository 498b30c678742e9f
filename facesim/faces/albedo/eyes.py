"""The sclera, iris and pupil, in the chart's strip for eyeballs."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.brush import Layer
from facesim.faces.albedo.chart import EYE_COLUMNS, EYE_ROWS, EYE_TEXEL, SKIN_ROWS
from facesim.faces.albedo.masks import bump, noise, step
from facesim.faces.albedo.traits import Ramp, Traits, melanin

IRIS, PUPIL = 5.8, 2.0  # radii, mm

_SCLERA = Ramp({0: (202, 193, 188), 0.3: (184, 173, 166), 1: (163, 150, 135)})  # by melanin
_BROWN = {-0.6: (76, 58, 43), 0.2: (58, 44, 37), 1.2: (42, 34, 31)}
_BLUE = Ramp({-3: (104, 120, 136), -1.6: (80, 94, 106), -1.1: (82, 84, 72), **_BROWN})
_GREEN = Ramp({-3: (106, 116, 116), -1.6: (82, 88, 78), -1.1: (86, 78, 54), **_BROWN})


class Eyes:
    def __init__(self) -> None:
        x = (np.arange(EYE_COLUMNS) - (EYE_COLUMNS - 1) / 2)[None] * EYE_TEXEL
        y = (np.arange(EYE_ROWS) - (EYE_ROWS - 1) / 2)[:, None] * EYE_TEXEL
        radius, turn = np.hypot(x, y), np.arctan2(y, x) / (2 * np.pi) + 0.5
        polar = noise("iris", (64, 256), (22, 2.5))
        fibres = polar[np.minimum(radius * 9, 63).astype(int), (turn * 255).astype(int)]
        iris = step(IRIS - radius, 0.55)
        veins = bump(noise("veins", radius.shape, (5, 16)), 0.25)
        masks = {
            "corners": step(abs(x) - 11.5, 5.0) * (0.8 + 0.3 * veins),
            # The lashes are paint and cast no shadow, so theirs is painted too.
            "under the lashes": step(0.012 * x**2 - y - 0.6, 3.2),
            "iris": iris,
            "fibres": iris * np.clip(fibres, -2, 2),
            "collar": bump(radius - PUPIL, 1.5 + 0.2 * np.clip(fibres, -2, 2)),
            "limbus": bump(radius - IRIS + 0.2, 0.9),
            "pupil": step(PUPIL - radius, 0.35),
        }
        self._layers = {name: Layer.trimmed(m, SKIN_ROWS, 0) for name, m in masks.items()}

    def paint(self, texture: Array, traits: Traits) -> None:
        layers = self._layers
        sclera = _SCLERA(melanin(traits)) * np.exp(0.08 * traits.sclera)
        texture[SKIN_ROWS:] = np.tile(sclera.astype(np.float32), (texture.shape[1], 1))
        layers["corners"].tint(texture, np.array([0.68, 0.48, 0.45]))
        green = 0.5 + 0.5 * np.tanh(1.5 * traits.iris_hue)
        iris = green * _GREEN(traits.iris_pigment) + (1 - green) * _BLUE(traits.iris_pigment)
        layers["iris"].cover(texture, iris)
        collar = _BLUE(max(traits.iris_pigment, -0.7))
        layers["collar"].cover(texture, collar, 0.5 + 0.4 * np.tanh(traits.iris_ring))
        layers["fibres"].tint(texture, 1.2)
        layers["limbus"].tint(texture, 0.5)
        layers["pupil"].cover(texture, np.full(3, 0.006))
        layers["under the lashes"].tint(texture, np.array([0.52, 0.48, 0.47]))
