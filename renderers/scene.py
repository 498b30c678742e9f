"""What every back end is given.

Millimetres; +x is image right, +y up, +z towards the camera, which looks at the origin.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol, Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # of linear sRGB primaries


class SceneError(InputError):
    """The back end cannot render this scene as asked. The message names the setting."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """A triangle mesh, wound anticlockwise when seen from outside. It may be open.

    The albedo at a point is the interpolated vertex albedo, times the texture if there is one.
    Vertices are shared across UV seams, so that normals stay smooth there. `roughness` is glTF's:
    the square root of the gloss's microfacet width α. Where it is None or NaN, the capture decides.
    """

    vertices: Array  # (V, 3) float32, mm
    triangles: Array  # (T, 3) int32
    albedo: Array  # (V, 3) float32, linear RGB
    uv: Array | None = None  # (T, 3, 2) float32 per corner; (0, 0) is the texture's bottom left
    texture: Array | None = None  # (H, W, 3) float32, linear RGB, row 0 on top; bilinear, repeating
    landmarks: Mapping[str, Array] = field(default_factory=dict)  # name → (3,) mm
    roughness: Array | None = None  # (V,) float32, 0–1; matte images ignore it

    @classmethod
    def grey(cls, vertices: Array, triangles: Array, albedo: float = 1.0) -> Self:
        """A mesh of uniform albedo, from arrays of any numeric type."""
        return cls(
            np.ascontiguousarray(vertices, np.float32),
            np.ascontiguousarray(triangles, np.int32),
            np.full((len(vertices), 3), albedo, np.float32),
        )

    def painted(self, albedo: float) -> Self:
        return replace(self, albedo=np.full_like(self.albedo, albedo), uv=None, texture=None)

    def transformed(self, linear: Array, shift: Array) -> Self:
        """Moves every point x, landmarks included, to `linear @ x + shift`."""
        moved = self.vertices @ linear.T.astype(np.float32) + shift.astype(np.float32)
        landmarks = {name: linear @ point + shift for name, point in self.landmarks.items()}
        return replace(self, vertices=moved, landmarks=landmarks)


@dataclass(frozen=True, eq=False)
class Camera:
    size: int  # pixels along each side
    width: float  # mm across the frame, in the plane z = 0
    distance: float | None = None  # of the pinhole from the origin, mm; None is orthographic
    samples: int = 1  # per pixel side, on a regular grid, averaged
    color: bool = False
    aperture: Array | None = None  # (size, size) bool; pixels outside it are 0

    @property
    def inverse_distance(self) -> float:
        return 0.0 if self.distance is None else 1.0 / self.distance

    def project(self, points: Array) -> Array:
        """(..., 3) mm → (..., 2) as (column, row), where the first pixel's centre is (0, 0)."""
        scale = self.size / self.width / (1 - points[..., 2:] * self.inverse_distance)
        return np.asarray(points[..., :2] * scale * [1, -1] + (self.size - 1) / 2)


@dataclass(frozen=True, eq=False)
class Lighting:
    """The point lamps of a series of images. An image is the sum of its lamps and the ambient.

    A lamp adds albedo × colour × max(0, n·l) × visibility. A near lamp stands at
    `distance × direction`, and falls off with the inverse square from `colour` at the origin.
    Ambient light adds albedo × ambient and casts no shadow. A grey camera records the luminance
    of the colour image.
    """

    directions: Array  # (N, 3) unit vectors from the origin towards each lamp
    colors: Array  # (N, 3) linear RGB, intensity included
    image: Array  # (N,) the image that each lamp lights: ascending from 0, with no gaps
    distance: float | None = None  # mm; None is infinity
    ambient: float = 0.0

    @classmethod
    def white(cls, directions: Array, distance: float | None = None) -> Self:
        """One image for each direction, lit at intensity 1."""
        directions = np.asarray(directions, float).reshape(-1, 3)
        return cls(directions, np.ones_like(directions), np.arange(len(directions)), distance)

    def __len__(self) -> int:
        return int(self.image[-1]) + 1

    @property
    def inverse_distance(self) -> float:
        return 0.0 if self.distance is None else 1.0 / self.distance

    def then(self, other: "Lighting") -> Self:
        """These images, followed by those of another's lamps."""
        return replace(
            self,
            directions=np.concatenate([self.directions, other.directions]),
            colors=np.concatenate([self.colors, other.colors]),
            image=np.concatenate([self.image, other.image + len(self)]),
        )

    def take(self, images: Array) -> Self:
        """The lighting of the images with these ascending indices."""
        kept = np.isin(self.image, images)
        image = np.searchsorted(images, self.image[kept])
        return replace(
            self, directions=self.directions[kept], colors=self.colors[kept], image=image
        )


@dataclass(frozen=True)
class Effects:
    """What light does beyond Lambert's law. Images stay sums of the images of single lamps."""

    gloss: float = 0.0  # reflectance at normal incidence of a coat with the mesh's `roughness`
    scatter: float = 0.0  # mm: the SD of the spread of light under the surface
    bounces: int = 0  # reflections between matte surfaces

    @property
    def refractive_index(self) -> float:
        return float((1 + self.gloss**0.5) / (1 - self.gloss**0.5))

    def require(self, renderer: "Renderer") -> None:
        """Raises SceneError if the back end lacks any of those that are on."""
        lacking = [name for name, on in vars(self).items() if on and name not in renderer.effects]
        if lacking:
            keys = " ".join(f"capture.{name}=0" for name in lacking)
            raise SceneError(
                f"renderer={type(renderer).__name__.lower()} has no {' or '.join(lacking)}: "
                f"set {keys}, or use renderer=native."
            )


MATTE = Effects()


class Renderer(Protocol):
    effects: ClassVar[tuple[str, ...]]  # the fields of Effects that it honours

    def render(
        self, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects = MATTE
    ) -> Array:
        """Linear float32 images (len(lighting), size, size), with a last axis of 3 in colour.

        Any layout in memory will do, and colour planes that lie apart are the fastest to work on.
        The background is 0. A surface seen from behind is shaded with its normal reversed.
        Raises SceneError for anything that the back end cannot honour.
        """
        ...
