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
STUBBLE = np.array([1.15, 0.95, 0.85])
THIN_SKIN = np.array([0.95, 1.03, 1.0])  # of the lids, which is darker and a little purple

_HAIR = Ramp({-3: (122, 98, 72), -1.5: (70, 54, 43), 0: (46, 38, 35), 1: (35, 31, 30)})
_INTO_CAVITY = np.geomspace([0.9, 0.82, 0.82], [0.16, 0.09, 0.09], chart.RAMP_COLUMNS)
_GREY_HAIR = np.array([0.2, 0.18, 0.16])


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
            lid["lid fold"].tint(texture, np.exp(-0.5 * MELANIN))
            lid["lid rim"].tint(texture, np.exp(-0.25 * BLOOD))
            shade = exp(0.3 * traits.lid_shade + 0.45 * _within(melanin(traits), 0, 1))
            lid["upper lid"].tint(texture, np.exp(-0.45 * shade * THIN_SKIN))
            lid["lower lid"].tint(texture, np.exp(-0.3 * shade * THIN_SKIN))
            lid["outer corner"].tint(texture, np.exp(-0.35 * shade * THIN_SKIN))
            length = _within(0.55 - 0.2 * traits.maleness + 0.14 * traits.lashes, 0, 0.9)
            lid["lower lashes"].cover(texture, 0.4 * hair, 0.65 * length)
            lid["long lashes"].cover(texture, 0.4 * hair, length)
            lid["lashes"].cover(texture, 0.5 * hair, 0.8)
        greying = _within(0.12 * (traits.age - 0.3), 0, 0.3)
        colour = np.minimum(hair + greying * (_GREY_HAIR - hair), 0.3 * skin_colour(traits))
        for brow, own in zip(self._brows, detail["hairs"], strict=True):
            brow.layer(traits, own).cover(texture, colour, 0.96)
        self._eyes.paint(texture, traits)
        texture[-chart.RAMP_ROWS :, -chart.RAMP_COLUMNS :] = skin_colour(traits) * _INTO_CAVITY
        texture[chart.SWATCH] = 1
        return texture

    def _skin(self, skin: Array, traits: Traits, detail: dict[str, Array]) -> None:
        dark = _within(melanin(traits), 0, 1)
        blood = (1 - 0.7 * dark) * BLOOD  # melanin hides it
        male = _within(traits.maleness, 0, 1)
        beard = male * min(0.13 * exp(0.9 * traits.beard), 0.8)
        rings = (0.28 + 0.15 * dark + 0.04 * traits.age) * exp(0.35 * traits.eye_rings)
        absorbed = {
            "cheeks": 0.13 * exp(0.5 * traits.cheeks) * blood - (0.04 + 0.16 * dark) * MELANIN,
            "nose": 0.13 * exp(0.5 * traits.nose_redness) * blood,
            "chin and ears": 0.12 * blood,
            "nose wings": 0.12 * blood + 0.14 * MELANIN,
            "eye rings": min(rings, 0.7) * THIN_SKIN,
            "under the brows": 0.17 * exp(0.4 * traits.lid_shade) * MELANIN,
            "around the mouth": (0.04 + 0.26 * dark + 0.06 * traits.mouth_shade) * MELANIN,
            "forehead": (0.03 + 0.08 * traits.forehead_shade) * MELANIN,
            "cheek folds": _within(0.08 + 0.07 * traits.age, 0, 0.3) * MELANIN,
            "tear troughs": (0.1 + 0.04 * traits.age) * exp(0.4 * traits.eye_rings) * THIN_SKIN,
            "beard": beard * STUBBLE,
            "moustache": beard * min(0.4 * exp(0.6 * traits.moustache), 1) * STUBBLE,
        }
        coarse = np.empty((*COARSE, 3), np.float32)
        coarse[:] = np.tile(skin_colour(traits).astype(np.float32), (COARSE[1], 1))
        for name, region in self._regions.items():
            region.tint(coarse, np.exp(-absorbed[name]))
        uneven = 1 + 0.3 * _within(traits.age, -1, 2)
        blotch, patch = np.empty((2, *COARSE, 1), np.float32)
        mottle = detail["mottle"]
        pigments = (0.03 * blood, mottle[::-1]), (0.035 * MELANIN, mottle)
        fields = zip(detail["patches"], detail["blotches"], pigments, strict=True)
        for broad, small, (pigment, fine) in fields:
            enlarge(small[..., None], blotch)
            # Broad differences of colour are much the same on both sides of a face.
            enlarge((broad + 0.7 * broad[:, ::-1])[..., None], patch)
            field = (1.3 * patch[..., 0] + blotch[..., 0] + 1.1 * fine) * self._coarse_evenness
            Layer(field, 0, 0).tint(coarse, 1 - uneven * pigment)
        np.clip(coarse, 0.005, 0.8, out=coarse)
        enlarge(coarse, skin)
        self._grain.tint(skin, np.exp(-(0.045 + 0.006 * traits.maleness) * MELANIN))
        if beard:
            self._stubble.tint(skin, exp(-min(1.2 * beard, 0.6)))

        freckles, moles = detail["spots"]
        strengths = (1 - 0.7 * dark) * self._sunlit * freckles + moles
        shown = strengths > 0
        spots(skin, self._spots[shown], strengths[shown], MELANIN**2)

    def _mouth(self, texture: Array, traits: Traits) -> None:
        lips, dark = self._lips, _within(melanin(traits), 0, 1)
        blood = 0.5 - 0.48 * dark - 0.04 * traits.maleness - 0.05 * traits.age
        blood *= exp(0.18 * traits.lip_redness)
        shade = 0.26 - 0.06 * dark + 0.08 * traits.lip_darkness
        # The lips lack the skin's yellow, so they are bluer than it whatever their blood.
        absorbed = blood * np.array([0.05, 1, 0.75]) + shade - np.array([0, 0, 0.16])
        lips["lips"].tint(texture, np.exp(-absorbed))
        lips["upper lip"].tint(texture, 0.95 - 0.1 * dark)
        lips["inner lip"].tint(texture, 1.02 + dark * np.array([1.2, 0.75, 0.85]))
        lips["lip lines"].tint(texture, np.array([0.955, 0.935, 0.935]))
        lips["lip seam"].tint(texture, np.array([0.55, 0.42, 0.42]))
        lips["mouth corners"].tint(texture, np.exp(-0.45 * MELANIN))


def _within(value: float, least: float, most: float) -> float:
    return float(min(max(value, least), most))
