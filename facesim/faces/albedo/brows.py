"""Eyebrows, drawn hair by hair."""

from math import exp

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.imaging import blurred
from facesim.faces.albedo import chart
from facesim.faces.albedo.brush import Layer, hairs
from facesim.faces.albedo.masks import SIDES, Marks, Patch
from facesim.faces.albedo.traits import HAIRS, Traits
from facesim.seeds import stream

_HIGHEST = 22.0  # mm above the eyes; some models put their brow landmarks well above the hair
_HAZE = 4.0  # texels


class Brow:
    """Points are complex: the distance from the midline, plus i times the height."""

    def __init__(self, marks: Marks, side: str) -> None:
        edge = np.array([marks[f"brow_{side}_{k}"] for k in range(1, 6)])
        edge[:, 1] -= max(edge[:, 1].max() - _HIGHEST, 0)
        self._patch = patch = Patch(edge.min(0) - 16, edge.max(0) + 11)
        random = stream(0, "albedo pattern", "brow", side)
        # Roots lie evenly along the brow, and thin out towards its upper and lower edges.
        along = ((np.arange(HAIRS) + 0.5) / HAIRS) ** 1.15
        self._up = 0.5 - random.beta(1.7, 1.7, HAIRS)

        def profile(stops: dict[float, float]) -> Array:
            return np.asarray(np.interp(along, list(stops), list(stops.values())))

        top = np.polynomial.Polynomial.fit(abs(edge[:, 0]), edge[:, 1], 3)
        x = abs(edge[0, 0]) + along * (abs(edge[-1, 0] - edge[0, 0]) - 1.5)
        y, slope = top(x) - 3.4 - 0.9 * np.sin(np.pi * along) - 0.5 * (1 - along), top.deriv()
        self._outward = (1 + 1j * slope(x)) * np.array([1 - along, along])  # inner end, tail
        self._width = profile({0: 0.85, 0.15: 1, 0.6: 0.85, 1: 0.45})
        self._arch = profile({0: -1, 0.65: 1, 1: -0.6})
        self._slant = along - 0.4
        self._ink = self._width * profile({0: 0.25, 0.18: 1, 0.6: 1, 1: 0.5})

        # Hairs stand up at the inner end. Further out, upper and lower ones lean together.
        angle = np.arctan(slope(x + 3)) + profile({0: 1.2, 0.1: 0.7, 0.3: 0.2, 1: 0})
        angle += random.normal(-0.8 * self._up, 0.08)
        length = profile({0: 3.4, 0.25: 5.6, 1: 4.8}) * random.lognormal(0, 0.2, HAIRS)
        self._hair = (
            length * np.exp(1j * angle) * np.array([[-0.25], [0.25 + 0.06j], [0.73 - 0.06j]])
        )

        # The chart is as good as linear around each root.
        def texels(x: Array, y: Array) -> Array:
            return np.stack(
                [chart.column(SIDES[side] * x) - patch.left, chart.row(y) - patch.top], 1
            )

        self._roots = texels(x, y)
        self._texels_per_mm = (texels(x + 2, y + 2) - texels(x - 2, y - 2)) / 4

    def layer(self, traits: Traits, own: Array) -> Layer:
        """`own` is (3, HAIRS): each hair's departure from the average brow."""
        thickness = 8.4 * exp(0.15 * traits.brow_thickness + 0.16 * traits.maleness)
        arch = 0.7 * traits.brow_arch - 0.4 * traits.maleness
        rise = 1.1 * traits.brow_height + 1.4 * traits.brow_slant * self._slant + arch * self._arch
        shift = (
            (1.5 * traits.brow_gap - 0.7 * traits.maleness) * self._outward[0]
            + 1.8 * traits.brow_tail * self._outward[1]
            + 1j * (rise + thickness * self._width * (self._up + 0.07 * own[0]))
        )
        points = shift + self._hair * (1 + (0.08j + 0.02j * traits.maleness) * own[1])
        curves = points.view(float).reshape(3, HAIRS, 2) * self._texels_per_mm + self._roots
        density = exp(0.3 * traits.brow_density + 0.16 * traits.maleness - 0.15 * traits.age)
        depth = np.zeros(self._patch.shape, np.float32)
        hairs(depth, curves, 0.09 * density * thickness * self._ink * np.exp(0.55 * own[2] - 0.09))
        # Fine hairs and the shadows of the others fill in between them.
        depth = 0.75 * depth + 0.35 * blurred(depth, _HAZE)
        return Layer(1 - np.exp(-depth), self._patch.top, self._patch.left)
