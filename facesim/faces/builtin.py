"""The built-in heads, baked by tools/bake_head.py from the CC0 MakeHuman assets."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.align import align_eyes
from facesim.faces.morphable import eyeballs
from facesim.faces.morphable.builtin_rig import BuiltinRig
from facesim.faces.morphable.filters import Filters
from facesim.faces.morphable.model import Painted, Template
from facesim.faces.morphable.people import AGES, AVERAGE, Person
from facesim.faces.morphable.sampled import HeadModel, ModelRig, Sampled
from facesim.renderers.scene import Mesh
from facesim.seeds import stream

ASSET = Path(__file__).parent / "data/head.npz"
_OUTWARD = 1.2  # mm from an eyeball's pole to its pupil, without which the eyes look crossed


class BuiltinModel(Painted):
    """A linear model of a coarse cage, whose lids are fitted to eyeballs before it is subdivided.

    The first modes are the templates of `Person`, and the rest have normal weights.
    """

    def __init__(self) -> None:
        from scipy.sparse import csr_array

        with np.load(ASSET) as file:
            baked = dict(file)
        self._modes = csr_array(baked["modes"].astype(np.float32)).T
        self._average = AVERAGE.template_weights()
        self._cage = baked["cage"]
        parts = tuple(baked[f"subdivide_{part}"] for part in ("weights", "columns", "starts"))
        skin = len(parts[2]) - 1
        self._subdivide = csr_array(parts, (skin, len(self._cage)))
        self.lids = baked["lids"]
        reach = np.linalg.norm(self._cage[:-2] - self._cage[-2:, None], axis=2)
        self.near_eyes = [np.flatnonzero(row < 2 * eyeballs.RADIUS) for row in reach]
        self.ball, ball_triangles = eyeballs.sphere()
        self.modes = self._modes.shape[1]
        mean = self.vertices(np.zeros(self.modes, np.float32))
        balls = skin + np.arange(2 * len(self.ball)).reshape(2, -1)
        triangles = np.concatenate([baked["triangles"], *balls[:, ball_triangles]], dtype=np.int32)
        marks = baked["landmarks"]
        pupils = mean[balls[:, 0]] + [[-_OUTWARD, 0, 0], [_OUTWARD, 0, 0]]
        self.template = Template(mean, triangles, marks, tuple(balls), pupils)

    def person(self, seed: int, face: int) -> Person:
        return Person.draw(stream(seed, "person", face))

    def attributes(self, seed: int, face: int) -> dict[str, str | float]:
        return self.person(seed, face).attributes()

    def shape(self, seed: int, face: int) -> Array:
        templates = self.person(seed, face).template_weights() - self._average
        own = stream(seed, "shape", face).standard_normal(self.modes - len(templates))
        return np.concatenate([templates, own], dtype=np.float32)

    def spreads(self) -> Array:
        """Roughly, the standard deviation of each mode's weight."""
        return np.where(np.arange(self.modes) < len(self._average), 0.15, 1).astype(np.float32)

    def vertices(self, shape: Array) -> Array:
        cage, centres = self.cage(shape)
        return np.concatenate([self._subdivide @ cage, *(self.ball + centre for centre in centres)])

    def weights(self, shape: Array) -> Array:
        """Of the baked modes."""
        weights = shape.copy()
        weights[: len(self._average)] += self._average
        return weights

    def cage(self, shape: Array) -> tuple[Array, list[Array]]:
        """The cage with its lids on the eyeballs, and the centres of the right and the left one."""
        cage = self._cage + (self._modes @ self.weights(shape)).reshape(-1, 3)
        eyes = zip(cage[-2:], self.lids, self.near_eyes, strict=True)
        return cage, [eyeballs.seat(cage, *eye) for eye in eyes]


builtin_model = cache(BuiltinModel)


@cache
def builtin_rig() -> BuiltinRig:
    return BuiltinRig(builtin_model())


_Age = Annotated[float, Meta(ge=0, le=150)]


@documented
@dataclass(frozen=True, kw_only=True)
class Builtin(Sampled):
    """Our own heads. `sex`, `age` and `ancestry` keep only the faces that have them.

    A head is a closed cage cut from the MakeHuman base mesh. It is mixed from 12 templates
    (ancestry × sex × age) and 120 further modes with independent normal weights: the face's
    outline, brows, eyes, nose, mouth, cheeks, chin, ears and slight asymmetries. The lids are then
    fitted to spherical eyeballs, and the cage is subdivided once, to 28,000 triangles.
    `tools/bake_head.py` makes the asset.

    The sexes are equally likely, and age is uniform from 20 to 70 years. `ancestry` is the largest
    of `ancestry_african`, `ancestry_asian` and `ancestry_european`, which are shares that sum to 1.
    Colours follow all three attributes. The landmarks are model-labelled. With `align=none`, the
    origin is between the eyeballs.
    """

    sex: Annotated[Literal["female", "male"] | None, Meta(description="only such faces")] = None
    age: Annotated[
        tuple[_Age, _Age] | None, Meta(description="only faces of [least, most] years, in 20–70")
    ] = None
    ancestry: Annotated[
        Literal["african", "asian", "european"] | None,
        Meta(description="only faces whose largest share is this"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.age and (self.age[1] <= AGES[0] or self.age[0] >= AGES[1]):
            raise InputError(f"faces.age: the heads are {AGES[0]:g} to {AGES[1]:g} years old.")

    def filters(self) -> Filters:
        own = {"sex": self.sex, "age": self.age, "ancestry": self.ancestry}
        return {**{name: wanted for name, wanted in own.items() if wanted}, **super().filters()}

    def model(self) -> HeadModel:
        return builtin_model()

    def rig(self) -> ModelRig:
        return builtin_rig()


def mean_head() -> Mesh:
    """The average built-in head, aligned, with its colours and landmarks."""
    return align_eyes(Builtin(count=1, distinctiveness=0, align="none").heads(0).mesh(0))
