"""Head models: linear shapes, coloured by our albedo model unless they bring their own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo import traits
from facesim.faces.albedo.cavities import cavities
from facesim.faces.albedo.chart import Chart
from facesim.faces.albedo.painter import Painter
from facesim.faces.landmarks import named
from facesim.faces.morphable.people import Person
from facesim.renderers.scene import Mesh
from facesim.seeds import stream

PLAIN_SKIN = 0.7


@dataclass(frozen=True, eq=False)
class Template:
    """A model's average head, upright and facing +z, and what all its heads share."""

    vertices: Array  # (V, 3) float32 mm
    triangles: Array  # (T, 3) int32
    landmarks: Array  # (68,) the vertices of landmarks.POINTS_68
    eyeballs: tuple[Array, ...] = ()  # the vertices of the right eyeball, and of the left
    pupils: Array | None = None  # (2, 3) mm

    def mesh(self, vertices: Array, albedo: float) -> Mesh:
        mesh = Mesh.grey(vertices, self.triangles, albedo)
        return replace(mesh, landmarks=named(vertices[self.landmarks]))


class Painted:
    """Base of the models that have no colours of their own. A subclass gives the shape."""

    template: Template
    modes: int

    def vertices(self, shape: Array) -> Array:
        raise NotImplementedError

    def person(self, seed: int, face: int) -> Person | None:
        """None if the model does not say whom a shape belongs to."""
        return None

    def attributes(self, seed: int, face: int) -> dict[str, str | float]:
        return {}

    def shape(self, seed: int, face: int) -> Array:
        return stream(seed, "shape", face).standard_normal(self.modes, np.float32)

    def colour(self, seed: int, face: int) -> Array:
        return traits.code(self._traits(seed, face), stream(seed, "skin detail", face))

    def colour_attributes(self, seed: int, face: int) -> dict[str, str | float]:
        return {"skin_lightness": traits.skin_lightness(self._traits(seed, face))}

    def recoloured(self, colour: Array, lightness: float) -> Array:
        return traits.recoloured(colour, lightness)

    def head(self, shape: Array, colour: Array | None) -> Mesh:
        if colour is None:
            return self.template.mesh(self.vertices(shape), PLAIN_SKIN)
        mesh = self.template.mesh(self.vertices(shape), 1)
        return replace(mesh, uv=self._uv, texture=self._painter.paint(colour))

    def uv_of(self, template: Template) -> Array:
        """Texture coordinates for the average head, however it is cut into triangles."""
        assert template.pupils is not None
        eyes = list(zip(template.eyeballs, template.pupils, strict=True))
        head = template.mesh(template.vertices, 1)
        return self._chart.uv(head, eyes, cavities(head))

    def _traits(self, seed: int, face: int) -> traits.Traits:
        return traits.draw(self.person(seed, face), stream(seed, "colouring", face))

    @cached_property
    def _chart(self) -> Chart:
        return Chart(named(self.template.vertices[self.template.landmarks]))

    @cached_property
    def _uv(self) -> Array:
        return self.uv_of(self.template)

    @cached_property
    def _painter(self) -> Painter:
        return Painter(self._chart)


class Morphable(Painted):
    """Shapes that are the template plus modes with standard normal weights."""

    def __init__(self, template: Template, basis: Array) -> None:
        """`basis` is (K, V, 3), in mm per standard deviation."""
        self.template, self.modes = template, len(basis)
        self._basis = np.ascontiguousarray(basis, np.float32)

    def vertices(self, shape: Array) -> Array:
        return combined(self.template.vertices, self._basis, shape)


def combined(mean: Array, basis: Array, weights: Array) -> Array:
    """Not through BLAS, whose sums depend on the number of threads."""
    return np.asarray(mean + np.einsum("k,kvc->vc", weights, basis))


def compacted(triangles: Array) -> tuple[Array, Array, Array]:
    """The vertices in use, the triangles renumbered to them, and each old vertex's new number."""
    used = np.unique(triangles)
    index = np.zeros(used[-1] + 1, np.int32)
    index[used] = np.arange(len(used))
    return used, index[triangles], index
