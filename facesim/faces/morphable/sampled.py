"""Drawing heads from a model, and the controls that every such source has."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Protocol

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.align import alignment, finish
from facesim.faces.base import MAX_FACES, Albedo, Align, Count, Heads
from facesim.faces.morphable.filters import Attributes, Filters, matching
from facesim.renderers.scene import Mesh
from facesim.views.expressions import NO_RIG, Mix, Rig

MAX_MORPHS = 101  # so that each has a whole percentage of its own

FaceNumber = Annotated[int, Meta(ge=0, lt=MAX_FACES)]
_Lightness = Annotated[float, Meta(ge=0, le=100)]
Recipe = list[tuple[int, float]]  # a head as (face number, share) pairs


class HeadModel(Protocol):
    """A face is a shape code and a colour code: float32 vectors that are 0 for the average face."""

    def shape(self, seed: int, face: int) -> Array: ...

    def colour(self, seed: int, face: int) -> Array: ...

    def attributes(self, seed: int, face: int) -> dict[str, str | float]:
        """What is known of a face, whether or not its colours are shown."""
        ...

    def colour_attributes(self, seed: int, face: int) -> dict[str, str | float]: ...

    def recoloured(self, colour: Array, lightness: float) -> Array:
        """The colour code with the skin's pigment alone changed, to give this CIE L*."""
        ...

    def head(self, shape: Array, colour: Array | None) -> Mesh:
        """With landmarks. All heads share one `triangles` array."""
        ...


class ModelRig(Protocol):
    def head(self, shape: Array, mix: Mix) -> Mesh:
        """With an expression. It has landmarks and `uv`, and lacks only the model's texture."""
        ...


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """Heads drawn from a statistical model, which a subclass gives as `model`.

    - `distinctiveness` scales each face's departure from the average, in shape and colour. Above
      about 2, surfaces may cross and colours saturate. A face's attributes describe it at 1.
    - Morphs and caricatures mix the model's parameters, not pictures, so a morph has one sharp pair
      of brows. Its steps are labelled by percentage, from `f003_f007_000` to `f003_f007_100`, and
      the coordinate `morph` runs from 0 to 1. Numeric attributes are interpolated, and words are
      those of the nearer face. In a task with distractors, they are further steps of the same
      morph.
    - A filter, such as `skin_lightness`, keeps the first `count` faces that pass it, under their
      own numbers. One that about 1 face in 3,000 or fewer passes is refused.
    - `recolor` leaves the shape, hair and irises, so a sweep of it varies skin tone alone. `albedo`
      paints the eyes too.
    - Alignment scales a head to put its eyes 63 mm apart, so one with close-set eyes comes out
      large. `align=none` keeps each head's own size.

    Each head is subdivided again for pixels under 0.6 mm, and once more under 0.3 mm, which keeps
    the edges of shadows smooth.

    Except for `basel`, each head is painted by our albedo model, on a 640 × 544 texture with texels
    of about 0.3 mm over the face. It has skin with its mottling, freckles, lines and stubble, lips,
    brows of 520 hairs each, lids, lashes and eyes. The masks for these are drawn once from a
    model's landmarks. `ict` and `gnm` say nothing of whom a shape belongs to, so their colours are
    drawn independently of it, with no stubble and no marked age.
    """

    count: Count = 10
    align: Align = "eyes"
    albedo: Albedo = None
    vary: Annotated[
        Literal["both", "shape", "albedo"],
        Meta(description="what differs between faces; the other is the average face's"),
    ] = "both"
    distinctiveness: Annotated[
        float,
        Meta(ge=-3, le=3, description="0 is the average face, above 1 a caricature, -1 anti-faces"),
    ] = 1.0
    morph: Annotated[
        tuple[FaceNumber, FaceNumber] | None,
        Meta(description="[A,B] makes the faces even steps from face number A to B"),
    ] = None
    skin_lightness: Annotated[
        tuple[_Lightness, _Lightness] | None,
        Meta(description="only faces whose skin has a CIE L* of [least, most]"),
    ] = None
    recolor: Annotated[
        Annotated[float, Meta(ge=30, le=80)] | None,
        Meta(description="gives every face's skin this CIE L*, and changes nothing else"),
    ] = None

    def __post_init__(self) -> None:
        for name, wanted in self.filters().items():
            if self.morph:
                raise InputError(
                    f"faces.morph names its faces, so faces.{name} cannot choose them."
                )
            if not isinstance(wanted, str) and wanted[0] >= wanted[1]:
                raise InputError(f"faces.{name} is a range: give a number, then a greater one.")
        if self.recolor and self.albedo:
            raise InputError("faces.albedo paints over the skin that faces.recolor changes.")
        if self.vary == "albedo" and self.albedo is not None:
            raise InputError("faces.albedo paints over all that faces.vary=albedo varies.")
        if self.morph and self.morph[0] == self.morph[1]:
            raise InputError("faces.morph needs two different faces.")
        if self.morph and not 2 <= self.count <= MAX_MORPHS:
            raise InputError(f"faces.morph needs a faces.count from 2 to {MAX_MORPHS}.")

    def model(self) -> HeadModel:
        raise NotImplementedError

    def rig(self) -> ModelRig:
        raise InputError(NO_RIG)

    def filters(self) -> Filters:
        return {"skin_lightness": self.skin_lightness} if self.skin_lightness else {}

    def heads(self, seed: int) -> Heads:
        model = self.model()

        def describe(face: int) -> Attributes:
            own_colours = self.albedo is None and self.vary != "shape"
            colours = model.colour_attributes(seed, face) if own_colours else {}
            return model.attributes(seed, face) | colours

        labels, recipes = self._recipes(describe)

        def code(draw: Callable[[int, int], Array], index: int, varies: bool) -> Array:
            gain = self.distinctiveness * varies
            parts = [gain * share * draw(seed, face) for face, share in recipes[index]]
            return sum(parts[1:], parts[0])

        def shape_of(index: int) -> Array:
            return code(model.shape, index, self.vary != "albedo")

        def colour_of(index: int) -> Array:
            colour = code(model.colour, index, self.vary != "shape")
            return model.recoloured(colour, self.recolor) if self.recolor else colour

        def mesh(index: int) -> Mesh:
            head = model.head(shape_of(index), None if self.albedo else colour_of(index))
            return finish(head, self.align, self.albedo)

        def rig() -> Rig:
            own = self.rig()

            def expressed(neutral: Mesh, index: int, mix: Mix) -> Mesh:
                shape = shape_of(index)
                head = replace(own.head(shape, mix), texture=neutral.texture)
                if self.align == "eyes":  # by the neutral eyes, so that the skull stays put
                    head = head.transformed(*alignment(model.head(shape, None).landmarks))
                return finish(head, "none", self.albedo)

            return expressed

        rows = [_blended([(describe(face), share) for face, share in parts]) for parts in recipes]
        attributes = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        if self.morph:
            attributes["morph"] = np.array([recipe[1][1] for recipe in recipes])
        if self.recolor:
            colour_of(0)  # a model that cannot be recoloured says so now
            attributes["skin_lightness"] = np.full(len(labels), self.recolor)
        return Heads(labels, mesh, self.align == "eyes", attributes, True, rig=rig, curved=True)

    def _recipes(
        self, describe: Callable[[int], Attributes]
    ) -> tuple[tuple[str, ...], list[Recipe]]:
        if not self.morph:
            faces = matching(describe, self.filters(), self.count)
            return tuple(f"f{face:03d}" for face in faces), [[(face, 1.0)] for face in faces]
        start, end = self.morph
        shares = [step / (self.count - 1) for step in range(self.count)]
        labels = tuple(f"f{start:03d}_f{end:03d}_{round(100 * share):03d}" for share in shares)
        return labels, [[(start, 1 - share), (end, share)] for share in shares]


def _blended(parts: list[tuple[Attributes, float]]) -> Attributes:
    """Numbers are interpolated, and words are those of the face with the larger share."""
    main, _ = max(parts, key=lambda part: part[1])
    return {
        name: value if isinstance(value, str) else sum(float(p[name]) * s for p, s in parts)
        for name, value in main.items()
    }
