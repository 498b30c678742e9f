"""Drawing heads from a model, and the controls that every such source has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.align import finish
from facesim.faces.base import MAX_FACES, Albedo, Align, Count, Heads, numbered
from facesim.renderers.scene import Mesh

MAX_MORPHS = 101  # so that each has a whole percentage of its own

FaceNumber = Annotated[int, Meta(ge=0, lt=MAX_FACES)]
Recipe = list[tuple[int, float]]  # a head as (face number, share) pairs


class HeadModel(Protocol):
    """A face is a shape code and a colour code: float32 vectors that are 0 for the average face."""

    def shape(self, seed: int, face: int) -> Array: ...

    def colour(self, seed: int, face: int) -> Array: ...

    def attributes(self, seed: int, face: int) -> dict[str, str | float]:
        """What is known of a face, whether or not its colours are shown."""
        ...

    def colour_attributes(self, seed: int, face: int) -> dict[str, str | float]: ...

    def head(self, shape: Array, colour: Array | None) -> Mesh:
        """With landmarks. All heads share one `triangles` array."""
        ...


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """Base of the sources that draw heads from a model. A subclass gives `model`."""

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

    def __post_init__(self) -> None:
        if self.vary == "albedo" and self.albedo is not None:
            raise InputError("faces.albedo paints over all that faces.vary=albedo varies.")
        if self.morph and self.morph[0] == self.morph[1]:
            raise InputError("faces.morph needs two different faces.")
        if self.morph and not 2 <= self.count <= MAX_MORPHS:
            raise InputError(f"faces.morph needs a faces.count from 2 to {MAX_MORPHS}.")

    def model(self) -> HeadModel:
        raise NotImplementedError

    def heads(self, seed: int) -> Heads:
        model = self.model()
        labels, recipes = self._recipes()

        def code(draw: Callable[[int, int], Array], index: int, varies: bool) -> Array:
            gain = self.distinctiveness * varies
            parts = [gain * share * draw(seed, face) for face, share in recipes[index]]
            return sum(parts[1:], parts[0])

        def mesh(index: int) -> Mesh:
            shape = code(model.shape, index, self.vary != "albedo")
            colour = None if self.albedo else code(model.colour, index, self.vary != "shape")
            return finish(model.head(shape, colour), self.align, self.albedo)

        def describe(face: int) -> dict[str, str | float]:
            own_colours = self.albedo is None and self.vary != "shape"
            colours = model.colour_attributes(seed, face) if own_colours else {}
            return model.attributes(seed, face) | colours

        rows = [_blended([(describe(face), share) for face, share in parts]) for parts in recipes]
        attributes = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        if self.morph:
            attributes["morph"] = np.array([recipe[1][1] for recipe in recipes])
        return Heads(labels, mesh, self.align == "eyes", attributes, sampled=True)

    def _recipes(self) -> tuple[tuple[str, ...], list[Recipe]]:
        if not self.morph:
            return numbered(self.count), [[(face, 1.0)] for face in range(self.count)]
        start, end = self.morph
        shares = [step / (self.count - 1) for step in range(self.count)]
        labels = tuple(f"f{start:03d}_f{end:03d}_{round(100 * share):03d}" for share in shares)
        return labels, [[(start, 1 - share), (end, share)] for share in shares]


def _blended(parts: list[tuple[dict[str, str | float], float]]) -> dict[str, str | float]:
    """Numbers are interpolated, and words are those of the face with the larger share."""
    main, _ = max(parts, key=lambda part: part[1])
    return {
        name: value if isinstance(value, str) else sum(float(p[name]) * s for p, s in parts)
        for name, value in main.items()
    }
