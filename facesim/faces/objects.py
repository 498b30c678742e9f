"""Novel objects, after Bülthoff & Edelman (1992): a class of which no observer has experience.

faces=objects faces.kind=paperclip camera=head
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.faces.base import Albedo, Count, Heads
from facesim.faces.morphable.model import PLAIN_SKIN
from facesim.renderers.scene import Mesh
from facesim.seeds import stream

RADIUS = 120.0  # mm from the origin to an object's farthest point: it fits camera=head in any pose
_BODY = 0.6  # an amoeboid's radius between its protrusions, as a share of RADIUS
_WIRE = 6.0  # mm, a paperclip's half thickness


@documented
@dataclass(frozen=True)
class Objects:
    """Novel objects, after Bülthoff & Edelman (1992): amoeboids or paperclips, seen whole.

    An amoeboid is a ball with protrusions of random place, height and width. A paperclip is a wire
    12 mm thick, bent by 60° to 120° between straight segments of one length.

    Objects are a uniform grey, centred on the origin, and reach 120 mm from it. They are seen with
    `camera=head` unless you choose another, so their outline is a cue. The tips and joints are
    landmarks, named `point_0`, `point_1` and so on.
    """

    count: Count = 10
    kind: Annotated[
        Literal["amoeboid", "paperclip"],
        Meta(description="a ball with protrusions, or a bent wire"),
    ] = "amoeboid"
    parts: Annotated[
        Annotated[int, Meta(ge=2, le=50)] | None,
        Meta(description="protrusions or straight segments; null is 14 or 7"),
    ] = None
    albedo: Albedo = None

    def heads(self, seed: int) -> Heads:
        def mesh(index: int) -> Mesh:
            random = stream(seed, self.kind, index)
            if self.kind == "amoeboid":
                vertices, triangles, marks = _amoeboid(random, self.parts or 14)
            else:
                vertices, triangles, marks = _paperclip(random, self.parts or 7)
            grey = Mesh.grey(vertices, triangles, self.albedo or PLAIN_SKIN)
            landmarks = {f"point_{k}": point for k, point in enumerate(marks)}
            return Mesh(grey.vertices, grey.triangles, grey.albedo, landmarks=landmarks)

        return Heads(
            tuple(f"{self.kind[0]}{k:03d}" for k in range(self.count)), mesh, aligned=False
        )


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


@cache
def _ball() -> tuple[Array, Array]:
    from trimesh.creation import icosphere

    ball = icosphere(5)
    return np.array(ball.vertices), np.array(ball.faces)


def _amoeboid(random: np.random.Generator, bumps: int) -> tuple[Array, Array, Array]:
    """Vertices, triangles, and the tips of the protrusions."""
    axes = _unit(random.standard_normal((bumps, 3)))
    heights, widths = random.uniform(0.4, 1, bumps), np.radians(random.uniform(9, 20, bumps))
    sphere, triangles = _ball()
    directions = np.vstack([sphere, axes])
    cosines = np.einsum("vc,bc->vb", directions, axes)
    swelling = (heights * np.exp((cosines - 1) / widths**2)).sum(1)
    points = directions * RADIUS * (_BODY + (1 - _BODY) * swelling / swelling.max())[:, None]
    return points[:-bumps], triangles, points[-bumps:]


def _paperclip(random: np.random.Generator, segments: int) -> tuple[Array, Array, Array]:
    """Vertices, triangles, and the ends of the segments, which bend by 60–120° at each joint."""
    steps = [_unit(random.standard_normal(3))]
    for bend in np.radians(random.uniform(60, 120, segments - 1)):
        aside = _unit(np.cross(steps[-1], random.standard_normal(3)))
        steps.append(np.cos(bend) * steps[-1] + np.sin(bend) * aside)
    joints = np.cumsum([np.zeros(3), *steps], 0)
    joints -= joints.mean(0)
    joints *= (RADIUS - _WIRE) / np.linalg.norm(joints, axis=1).max()

    # A capsule for each segment: rings from pole to pole, with the halves at its two ends.
    sides, rings = 24, 14
    latitude = np.concatenate([np.linspace(-np.pi / 2, 0, 7), np.linspace(0, np.pi / 2, 7)])
    turn = np.arange(sides) * 2 * np.pi / sides
    ring, side = np.indices((rings - 1, sides)).reshape(2, -1)
    a, b = ring * sides + side, ring * sides + (side + 1) % sides
    capsule = np.vstack([np.c_[a, b, b + sides], np.c_[a, b + sides, a + sides]])
    pieces = []
    for start, end, along in zip(joints, joints[1:], steps, strict=False):
        across = _unit(np.cross(along, np.eye(3)[np.abs(along).argmin()]))
        circle = np.outer(np.cos(turn), across) + np.outer(np.sin(turn), np.cross(along, across))
        centres = np.repeat([start, end], rings // 2, 0) + _WIRE * np.outer(np.sin(latitude), along)
        pieces.append(centres[:, None] + _WIRE * np.cos(latitude)[:, None, None] * circle)
    triangles = capsule + rings * sides * np.arange(segments)[:, None, None]
    return np.reshape(pieces, (-1, 3)), triangles.reshape(-1, 3), joints
