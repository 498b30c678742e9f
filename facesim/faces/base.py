"""What a face source gives, and the keys that sources share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal, Protocol, TypeVar

from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.left_out import LeftOut
from facesim.lights.base import Lights
from facesim.renderers.scene import Mesh
from facesim.views.camera import CameraSettings
from facesim.views.expressions import Expressions, Rig
from facesim.views.poses import Poses

MAX_FACES = 100_000

Count = Annotated[int, Meta(ge=1, le=MAX_FACES, description="number of faces")]
FileCount = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_FACES)] | None,
    Meta(description="use the first so many faces; null is all"),
]
Location = Annotated[str | None, Meta(description="where the data are")]
Align = Annotated[Literal["eyes", "none"], Meta(description="none keeps the source's coordinates")]
Albedo = Annotated[
    Annotated[float, Meta(gt=0, le=1)] | None,
    Meta(description="paints every head this grey; null keeps its colours"),
]

Item = TypeVar("Item")


@dataclass(frozen=True, eq=False)
class Heads:
    """F heads, each made only when it is asked for. `mesh` may be called from several threads."""

    labels: tuple[str, ...]
    mesh: Callable[[int], Mesh]  # ready to render: aligned and painted
    aligned: bool  # the eyes are at camera.EYES
    attributes: Mapping[str, Array] = field(default_factory=dict)  # each (F,); coordinates on face
    sampled: bool | None = None  # other people under another seed; None: if labelled f000, f001, …
    digest: Callable[[], str] | None = None  # of what was read; None: of the files under its keys
    rig: Callable[[], Rig] | None = None  # loads what gives these heads expressions
    curved: bool = False  # the triangles stand for a smooth surface, so large images refine them


@dataclass(frozen=True, eq=False)
class Photographs:
    """Pictures of F faces, which bring their own poses and lights."""

    labels: tuple[str, ...]
    poses: Poses
    lights: Lights
    present: Array  # (F, P, L) bool, with an axis before P for each of `states`
    camera: CameraSettings  # the frame that `read` fills
    mask: Array  # (size, size) bool: inside the aperture and the pictures; upright, as `read` is
    read: Callable[..., Array]  # an index into `present` → linear float32 (size, size[, 3])
    attributes: Mapping[str, Array] = field(default_factory=dict)
    digest: Callable[[], str] | None = None  # as for Heads
    left_out: LeftOut = field(default_factory=dict)
    linear: bool = True  # False if the files were thresholded or matched, say
    states: Mapping[str, Expressions] = field(default_factory=dict)  # further dimensions of views


class HeadSource(Protocol):
    def heads(self, seed: int) -> Heads: ...


class PhotoSource(Protocol):
    def photographs(self, camera: CameraSettings) -> Photographs: ...


def numbered(count: int) -> tuple[str, ...]:
    return tuple(f"f{index:03d}" for index in range(count))


def first(items: Sequence[Item], count: int | None, place: object) -> Sequence[Item]:
    """The first `faces.count` of the faces found in a place."""
    if count is not None and count > len(items):
        raise InputError(
            f"{count} faces are needed (faces.count, and any task.distractors), "
            f"but {place} has {len(items)}."
        )
    return items[:count]
