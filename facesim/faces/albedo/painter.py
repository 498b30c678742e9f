"""From a colour code to a texture."""

from math import exp

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo import chart, masks
from facesim.faces.albedo.brows import Brow
from facesim.faces.albedo.brush import Layer, enlarge, spots
from facesim.faces.albedo.eyes import Eyes
from facesim.faces.albedo.traits import COARSE, SPOTS, Ramp, Traits, decode, melanin, skin_colour
from facesim.seeds import stream

# How much a unit of each pigment lowers log red, green and blue.
BLOOD = np.array([0.15, 1.0, 0.85])
MELANIN = np.array([0.8, 1.0, 1.15])
STUBBLE = np.array([1.15, 0.92, 0.72])

_HAIR = Ramp({-3: (150, 118, 80), -1.5: (92, 66, 46), 0: (48, 36, 30), 1: (27, 23, 22)})
_INTO_CAVITY = np.geomspace([0.9, 0.82, 0.82], [0.16, 0.09, 0.09], chart.RAMP_COLUMNS)
_GREY_HAIR = np.array([0.25, 0.23, 0.21])


class Painter:
    """Holds the masks of one model, so that a head needs only its colours applied."""

    def __init__(self, layout: chart.Chart) -> None:
        marks, even = layout.marks, masks.evenness()
        self._regions = masks.regions(marks)
        self._coarse_evenness = even[::4, ::4].copy()
        grain = masks.noise("pores", even.shape, (1.4, 1.6)) * even
        self._grain = Layer(grain, 0, 0)
        chin = masks.Patch(np.array([-120, -140]), np.array([120, -20]))
        roots = np.maximum(masks.noise("stubble", chin.shape, (1.3, 1.2)), 0) - 0.4
        roots *= even[chin.top :, chin.left :][: chin.shape[0], : chin.shape[1]]
        self._stubble = chin.layer(masks.beard(marks, chin.x, chin.y) * np.minimum(roots, 1.5))
        self._lips = masks.lips(marks)
        self._forehead = masks.forehead_lines(marks)
        self._lids = [masks.eye(marks, side) for side in masks.SIDES]
        self._brows = [Brow(marks, side) for side in masks.SIDES]
        self._eyes = Eyes()

        random = stream(0, "albedo pattern", "spots")
        x, y = random.normal([0, -20], [40, 36], (SPOTS, 2)).T
        radius = random.uniform(0.6, 1.4, SPOTS)
        wide = (chart.column(x + radius) - chart.column(x - radius)) / 2
        high = (chart.row(y - radius) - chart.row(y + radius)) / 2
        self._spots = np.stack([chart.column(x), chart.row(y), wide, high], 1)
        self._sunlit = masks.bump(x, 55) * masks.bump(y + 20, 30) + 0.15

    def paint(self, code: Array) -> Array:
        """(rows, columns, 3) float32 linear RGB."""
        traits, detail = decode(code)
        texture = np.empty((chart.SKIN_ROWS + chart.EYE_ROWS, chart.WIDTH, 3), np.float32)
        self._skin(texture[: chart.SKIN_ROWS], traits, detail)
        self._mouth(texture, traits)
        hair = _HAIR(traits.hair_pigment)
        lines = _within(0.05 + 0.09 * traits.age + 0.025 * traits.wrinkles, 0, 0.3)
        self._forehead.tint(texture, np.exp(-0.8 * lines * MELANIN))
        for lid in self._lids:
            lid["wrinkles"].tint(texture, np.exp(-1.2 * lines * MELANIN))
            lid["lid fold"].tint(texture, np.exp(-0.28 * MELANIN))
            lid["lid rim"].tint(texture, np.exp(-0.35 * BLOOD))
            length = _within(0.42 - 0.22 * traits.maleness + 0.12 * traits.lashes, 0, 0.9)
            lid["long lashes"].cover(texture, 0.4 * hair, length)
            lid["lashes"].cover(texture, 0.3 * hair, 0.88)
        greying = _within(0.12 * (traits.age - 0.3), 0, 0.3)
        colour = np.minimum(hair + greying * (_GREY_HAIR - hair), 0.3 * skin_colour(traits))
        for brow, own in zip(self._brows, detail["hairs"], strict=True):
            brow.layer(traits, own).cover(texture, colour, 0.96)
        self._eyes.paint(texture, traits)
        texture[-chart.RAMP_ROWS :, -chart.RAMP_COLUMNS :] = skin_colour(traits) * _INTO_CAVITY
        return texture

    def _skin(self, skin: Array, traits: Traits, detail: dict[str, Array]) -> None:
        dark = _within(melanin(traits), 0, 1)
        blood = (1 - 0.7 * dark) * BLOOD  # melanin hides it
        beard = _within(0.14 * traits.maleness * exp(0.5 * traits.beard), 0, 0.45)
        rings = (0.17 + 0.2 * dark + 0.04 * traits.age) * exp(0.3 * traits.eye_rings)
        absorbed = {
            "cheeks": 0.15 * exp(0.35 * traits.cheeks) * blood - 0.08 * dark * MELANIN,
            "nose and ears": 0.12 * blood,
            "eye rings": 0.05 * blood + min(rings, 0.7) * MELANIN,
            "around the mouth": (0.02 + 0.14 * dark) * MELANIN,
            "forehead": 0.08 * dark * MELANIN,
            "cheek folds": _within(0.05 + 0.07 * traits.age, 0, 0.3) * MELANIN,
            "beard": beard * STUBBLE,
        }
        coarse = np.empty((*COARSE, 3), np.float32)
        coarse[:] = np.tile(skin_colour(traits).astype(np.float32), (COARSE[1], 1))
        for name, region in self._regions.items():
            region.tint(coarse, np.exp(-absorbed[name]))
        uneven = 1 + 0.3 * _within(traits.age, -1, 2)
        blotch, mottle = np.empty((*COARSE, 1), np.float32), detail["mottle"]
        pigments = (0.035 * blood, mottle[::-1]), (0.025 * MELANIN, mottle)
        for small, (pigment, fine) in zip(detail["blotches"], pigments, strict=True):
            enlarge(small[..., None], blotch)
            field = (blotch[..., 0] + 0.75 * fine) * self._coarse_evenness
            Layer(field, 0, 0).tint(coarse, 1 - uneven * pigment)
        np.clip(coarse, 0.005, 0.8, out=coarse)
        enlarge(coarse, skin)
        self._grain.tint(skin, np.exp(-(0.032 + 0.004 * traits.maleness) * MELANIN))
        if beard:
            self._stubble.tint(skin, np.exp(-0.7 * beard))

        freckles, moles = detail["spots"]
        strengths = (1 - 0.7 * dark) * self._sunlit * freckles + moles
        shown = strengths > 0
        spots(skin, self._spots[shown], strengths[shown], MELANIN**2)

    def _mouth(self, texture: Array, traits: Traits) -> None:
        lips, dark = self._lips, _within(melanin(traits), 0, 1)
        blood = 0.35 - 0.2 * dark - 0.04 * traits.maleness - 0.05 * traits.age
        shade = 0.15 + 0.2 * dark + 0.05 * traits.lip_darkness
        absorbed = blood * np.exp(0.16 * traits.lip_redness) * np.array([0.1, 1, 0.66]) + shade
        lips["lips"].tint(texture, np.exp(-np.maximum(absorbed, 0)))
        lips["upper lip"].tint(texture, 0.92 - 0.14 * dark)
        lips["inner lip"].tint(texture, 1 + dark * np.array([0.5, 0.25, 0.3]))
        lips["lip lines"].tint(texture, np.array([0.965, 0.945, 0.945]))
        lips["lip seam"].tint(texture, np.array([0.4, 0.28, 0.28]))


def _within(value: float, least: float, most: float) -> float:
    return float(min(max(value, least), most))
