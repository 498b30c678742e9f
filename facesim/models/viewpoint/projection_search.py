"""Finding the projection under which a face's stored points best match a probe.

`alignment` and `linear_combination` share this search. They differ in where their points come
from, and in which projections they allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from facesim.compute import lanes, threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, kernel
from facesim.errors import CannotTrain
from facesim.models.geometry_given import Surface
from facesim.models.memory import Load, Memory
from facesim.models.viewpoint.freedom import Freedom, constrain
from facesim.models.viewpoint.key_views import KeyView
from facesim.models.viewpoint.projected import GRAZING, improve, match, merits, room_for
from facesim.models.viewpoint.sampling import Detail
from facesim.seeds import stream
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

LEVELS = ((3.5, 1.0), (2.0, 0.6))  # coarse, then fine: mm in a pixel, and blur in pixels
POINTS = 1600  # kept of each face
_POINTS_COARSE = 500
_CANDIDATES = 4  # starts that are refined at the coarse level
_STEPS = 4  # at each level
_UNIT = 50.0  # mm in a unit of the stored points, so that all of a projection's entries are alike
_BATCH = 96  # probes that share the work of placing a face's points under each start


class ProjectionMemory:
    """What a model that uses this search declares of its memory."""

    def memory_bytes(self, load: Load) -> Memory:
        face = 32 * (POINTS + 2 * _POINTS_COARSE + len(_turns())) + 4000  # its tables and starts
        # A batch of probes, in a frame that holds a whole head.
        return Memory(load.faces * face, each_thread=600e3 * _BATCH)


@dataclass(frozen=True, eq=False)
class ProbeDetail:
    """The detail of n images at both levels."""

    paired: tuple[Array, ...]  # (n, side, side, 2) float32, as `Detail.paired`
    zooms: tuple[float, ...]  # pixels in a mm
    in_lanes: Array  # (⌈n / 16⌉, side, side, 16) the coarse level again

    @classmethod
    def of(cls, images: Array, camera: CameraSettings) -> "ProbeDetail":
        paired, zooms = [], []
        for level in LEVELS:
            details = [Detail.of(image, camera, *level) for image in images]
            paired.append(np.array([detail.paired for detail in details], F))
            zooms.append(F(details[0].zoom))
        blocks, side = -(-len(images) // lanes.WIDTH), paired[0].shape[1]
        in_lanes = lanes.zeros(blocks * side**2, lanes.WIDTH, F).reshape(blocks, side, side, -1)
        for index, image in enumerate(paired[0][..., 0]):
            in_lanes[index // lanes.WIDTH, ..., index % lanes.WIDTH] = image
        return cls(tuple(paired), tuple(zooms), in_lanes)


@dataclass(frozen=True, eq=False)
class Cloud:
    """A face's points, as `projected` takes them."""

    tables: tuple[Array, Array, Array]  # a few at the coarse level, those at the fine, and all
    starts: Array  # (S, 2, 4) float32 projections from which to search
    freedom: Freedom

    @classmethod
    def of(
        cls,
        keys: Sequence[KeyView],
        surfaces: Sequence[Surface],
        camera: CameraSettings,
        freedom: Freedom,
    ) -> "Cloud":
        parts = []
        for key, seen in zip(keys, surfaces, strict=True):
            details = [Detail.of(key.image, camera, *level).at(seen.places) for level in LEVELS]
            facing = seen.normals @ key.rotation[2] - GRAZING
            parts.append(np.column_stack([seen.points, seen.normals, facing, *details])[facing > 0])
        table = stream(0, "cloud").permutation(np.concatenate(parts))[:POINTS]
        if not len(table):
            raise CannotTrain("needs some of every face to show in its training images")
        centre = table[:, :3].mean(0)
        table[:, :3] = (table[:, :3] - centre) / _UNIT
        turns = np.concatenate([[key.rotation for key in keys], _turns()])[:, :2]
        starts = _constrained(freedom, np.dstack([turns * _UNIT, turns @ centre]))
        few = table[:_POINTS_COARSE]
        return cls((_table(few, 0), _table(few, 1), _table(table, 1)), starts, freedom)

    def align(self, probes: ProbeDetail) -> tuple[Array, Array]:
        """(n,) the best correlations, and their (n, 2, 4) projections."""
        tried = merits(probes.in_lanes, probes.zooms[0], self.tables[0], self.starts)
        return _refined(probes.paired, probes.zooms, self.tables, self.freedom, self.starts, tried)


@dataclass(frozen=True, eq=False)
class Clouds:
    """Scores a face by the correlation of its points with the probe, at the best projection."""

    camera: CameraSettings
    faces: Sequence[Cloud]

    def score(self, probes: Array) -> Array:
        def block(images: Array) -> Array:
            seen = ProbeDetail.of(images, self.camera)
            return np.stack([cloud.align(seen)[0] for cloud in self.faces], 1)

        rounds = -(-len(probes) // (_BATCH * threads.count()))
        parts = [probes[span] for span in threads.spans(len(probes), rounds)]
        return np.concatenate(threads.each_without_blas_threads(block, parts))


@cache
def _turns() -> Array:
    """(S, 3, 3) poses 7.5° apart. They miss the multiples of 15°, so as to favour no usual view."""
    yaws, pitches = np.arange(-78.75, 80, 7.5), np.arange(-48.75, 50, 7.5)
    return np.array([camera_from_head(np.array([y, p, 0])) for y in yaws for p in pitches])


def _table(points: Array, level: int) -> Array:
    """(8, P) from (points, 9), with one level's detail. Points of no weight fill the last lanes."""
    table = lanes.zeros(8, lanes.padded(len(points)), F)
    table[:, : len(points)] = points[:, [*range(7), 7 + level]].T
    return table


@kernel
def _constrained(freedom: Freedom, projections: Array) -> Array:
    for projection in projections:
        constrain(freedom, projection)
    return projections.astype(F)


@kernel
def _refined(
    probes: tuple[Array, ...],
    zooms: tuple[float, ...],
    tables: tuple[Array, Array, Array],
    freedom: Freedom,
    starts: Array,
    tried: Array,
) -> tuple[Array, Array]:
    """As `Cloud.align`, from the (n, S) merits of the starts, which it overwrites."""
    count, room = len(probes[0]), room_for(tables[2].shape[1])
    correlations, projections = np.empty(count), np.empty((count, 2, 4), F)
    for n in range(count):
        coarse, fine, best, best_merit = probes[0][n], probes[1][n], starts[0].copy(), -np.inf
        for _ in range(_CANDIDATES):
            start = tried[n].argmax()
            projection, tried[n, start] = starts[start].copy(), -np.inf
            for _ in range(_STEPS):
                improve(coarse, zooms[0], tables[0], projection, room, freedom, LEVELS[0][0])
            merit = match(fine, zooms[1], tables[1], projection, room)[1]
            if merit > best_merit:
                best, best_merit = projection, merit
        for _ in range(_STEPS):
            improve(fine, zooms[1], tables[2], best, room, freedom, LEVELS[1][0])
        correlations[n] = match(fine, zooms[1], tables[2], best, room)[0]
        for k in range(8):
            projections[n].flat[k] = best.flat[k]
    return correlations, projections
