"""The sclera, iris and pupil, in the chart's strip for eyeballs."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.brush import Layer
from facesim.faces.albedo.chart import EYE_COLUMNS, EYE_ROWS, EYE_TEXEL, SKIN_ROWS
from facesim.faces.albedo.masks import bump, noise, step
from facesim.faces.albedo.traits import Ramp, Traits, melanin

IRIS, PUPIL = 6.0, 1.9  # radii, mm

_SCLERA = Ramp({0: (200, 190, 184), 1: (166, 150, 136)})  # by melanin
_BROWN = {-0.6: (96, 70, 46), 0.2: (68, 46, 33), 1.2: (44, 31, 25)}
_BLUE = Ramp({-3: (126, 148, 166), -1.6: (96, 116, 132), -1.1: (100, 102, 84), **_BROWN})
_GREEN = Ramp({-3: (132, 144, 142), -1.6: (100, 108, 94), -1.1: (108, 96, 60), **_BROWN})


class Eyes:
    def __init__(self) -> None:
        x = (np.arange(EYE_COLUMNS) - (EYE_COLUMNS - 1) / 2)[None] * EYE_TEXEL
        y = (np.arange(EYE_ROWS) - (EYE_ROWS - 1) / 2)[:, None] * EYE_TEXEL
        radius, turn = np.hypot(x, y), np.arctan2(y, x) / (2 * np.pi) + 0.5
        polar = noise("iris", (64, 256), (22, 2.5))
        fibres = polar[np.minimum(radius * 9, 63).astype(int), (turn * 255).astype(int)]
        iris = step(IRIS - radius, 0.4)
        veins = bump(noise("veins", radius.shape, (5, 16)), 0.25)
        masks = {
            "corners": step(abs(x) - 11, 5.5) * (0.8 + 0.3 * veins),
            "iris": iris,
            "fibres": iris * np.clip(fibres, -2, 2),
            "collar": bump(radius - PUPIL, 1.5 + 0.2 * np.clip(fibres, -2, 2)),
            "limbus": bump(radius - IRIS + 0.35, 0.65),
            "pupil": step(PUPIL - radius, 0.25),
        }
        self._layers = {name: Layer.trimmed(m, SKIN_ROWS, 0) for name, m in masks.items()}

    def paint(self, texture: Array, traits: Traits) -> None:
        layers = self._layers
        texture[SKIN_ROWS:] = np.tile(_SCLERA(melanin(traits)), (texture.shape[1], 1)).astype(
            np.float32
        )
        layers["corners"].tint(texture, np.array([0.85, 0.6, 0.56]))
        green = 0.5 + 0.5 * np.tanh(1.5 * traits.iris_hue)
        iris = green * _GREEN(traits.iris_pigment) + (1 - green) * _BLUE(traits.iris_pigment)
        layers["iris"].cover(texture, iris)
        collar = _BLUE(max(traits.iris_pigment, -0.7))
        layers["collar"].cover(texture, collar, 0.5 + 0.4 * np.tanh(traits.iris_ring))
        layers["fibres"].tint(texture, 1.2)
        layers["limbus"].tint(texture, 0.5)
        layers["pupil"].cover(texture, np.full(3, 0.004))
