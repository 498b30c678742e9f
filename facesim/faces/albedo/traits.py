"""A face's colour code: named traits, then random fields for its skin and brows.

The average face's code is all 0, so codes can be scaled and mixed.
"""

from math import prod
from typing import NamedTuple

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo.chart import SKIN_ROWS, WIDTH
from facesim.faces.morphable.people import AGES, AVERAGE, Person
from facesim.io.srgb import linear_from_srgb
from facesim.renderers.scene import LUMINANCE

COARSE = SKIN_ROWS // 4, WIDTH // 4  # the grid of the skin's broad colours
BLOTCHES = SKIN_ROWS // 22, WIDTH // 22
PATCHES = SKIN_ROWS // 60, WIDTH // 60
SPOTS, HAIRS = 1500, 520  # places where a spot may be; hairs in a brow

_DETAIL = {
    "mottle": COARSE,
    "blotches": (2, *BLOTCHES),
    "patches": (2, *PATCHES),
    "hairs": (2, 3, HAIRS),
    "spots": (2, SPOTS),  # the darkness of a freckle, and of a mole; last, as `code` expects
}

# For each of people.ANCESTRIES, the mean and SD of melanin (0–1), and of hair and iris pigment.
_MELANIN = np.array([[0.72, 0.25, 0.14], [0.14, 0.09, 0.1]])
_PIGMENT = np.array([[0.8, 0.7, -1.5], [0.3, 0.3, 0.9]])


class Traits(NamedTuple):
    melanin: float  # skin pigment, less the average
    maleness: float  # -1 to 1
    age: float  # -1 to 1 over people.AGES
    hair_pigment: float
    iris_pigment: float
    # The rest are standard normal.
    yellowness: float
    redness: float
    cheeks: float
    nose_redness: float
    eye_rings: float
    lid_shade: float
    mouth_shade: float
    forehead_shade: float
    freckles: float
    beard: float
    moustache: float
    wrinkles: float
    lip_redness: float
    lip_darkness: float
    brow_thickness: float
    brow_density: float
    brow_arch: float
    brow_gap: float
    brow_tail: float
    brow_height: float
    brow_slant: float
    lashes: float
    iris_hue: float
    iris_ring: float
    sclera: float


def draw(person: Person | None, random: np.random.Generator) -> Traits:
    """With no person, the colours are of any ancestry, and of neither sex nor a marked age."""
    person = person or Person(AVERAGE.maleness, Person.draw(random).ancestry, 35.0)
    melanin, hair, iris, *rest = random.standard_normal(len(Traits._fields) - 2).tolist()

    def inherited(table: Array, own: float) -> float:
        return float(((table[0] + own * table[1]) * person.ancestry).sum() - table[0].mean())

    return Traits(
        inherited(_MELANIN, melanin),
        2 * person.maleness - 1,
        (person.age - AVERAGE.age) / (AGES[1] - AVERAGE.age),
        inherited(_PIGMENT, hair),
        inherited(_PIGMENT, iris),
        *rest,
    )


def code(traits: Traits, random: np.random.Generator) -> Array:
    size = sum(prod(shape) for shape in _DETAIL.values())
    detail = random.standard_normal(size, np.float32)
    # Thresholded here, so that a morph fades spots and a caricature deepens them but adds none.
    freckles, moles = detail[-2 * SPOTS :].reshape(2, SPOTS)
    freckled = max(0.1 + 0.22 * (traits.freckles - 0.6) + 0.08 * traits.age, 0.06)
    freckles[:] = freckled * np.maximum(freckles - 0.2, 0)
    moles[:] = np.clip(4 * (moles - 2.95), 0, 1.8)
    return np.concatenate([traits, detail], dtype=np.float32)


def decode(code: Array) -> tuple[Traits, dict[str, Array]]:
    ends = np.cumsum([len(Traits._fields), *(prod(shape) for shape in _DETAIL.values())])
    named, *fields = np.split(code, ends[:-1])
    shapes = zip(_DETAIL.items(), fields, strict=True)
    return Traits(*named.tolist()), {name: field.reshape(shape) for (name, shape), field in shapes}


class Ramp:
    """Linear RGB along one trait, through 8-bit sRGB colours, and constant beyond them."""

    def __init__(self, stops: dict[float, tuple[int, int, int]]) -> None:
        self._at = list(stops)
        self._logs = np.log(linear_from_srgb(np.array(list(stops.values())) / 255)).T

    def __call__(self, value: float) -> Array:
        return np.exp([np.interp(value, self._at, channel) for channel in self._logs])


_SKIN = Ramp(
    {
        -0.2: (228, 196, 184),
        0.0: (218, 183, 168),
        0.2: (205, 167, 146),
        0.4: (188, 147, 121),
        0.6: (157, 118, 93),
        0.8: (118, 88, 69),
        1.0: (80, 61, 52),
    }
)


def melanin(traits: Traits) -> float:
    """From about 0 for the lightest skin to 1 for the darkest."""
    return traits.melanin + float(_MELANIN[0].mean()) + 0.04 * traits.maleness


def skin_colour(traits: Traits) -> Array:
    hue = traits.yellowness * np.array([0, 0, -0.045]) + traits.redness * np.array(
        [0.022, -0.01, 0]
    )
    return np.asarray(_SKIN(melanin(traits)) * np.exp(hue))


def skin_lightness(traits: Traits) -> float:
    """CIE L* of the skin's base colour."""
    return float(116 * np.cbrt((LUMINANCE * skin_colour(traits)).sum()) - 16)


def recoloured(code: Array, lightness: float) -> Array:
    """The code with the melanin that gives the skin this CIE L*."""
    traits, _ = decode(code)
    amounts = traits.melanin - melanin(traits) + np.linspace(1, -0.2, 61)
    lightnesses = [skin_lightness(traits._replace(melanin=amount)) for amount in amounts]
    return np.concatenate(
        [[np.interp(lightness, lightnesses, amounts)], code[1:]], dtype=np.float32
    )
