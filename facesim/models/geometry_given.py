"""The true geometry of the training images, for models that declare it in `knows`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import CannotTrain
from facesim.faces.landmarks import POINTS_68
from facesim.images.base import ImageSet
from facesim.images.rendered import Rendered
from facesim.renderers.scene import Camera
from facesim.renderers.truth import surface_maps
from facesim.views.poses import camera_from_head

FEWEST_LANDMARKS = 10
_SURFACE_PIXELS = 96  # along a side of the frame


@dataclass(frozen=True, eq=False)
class Surface:
    """P points that one image shows, in the frame of the unturned head, from its pivot."""

    points: Array  # (P, 3) mm
    normals: Array  # (P, 3)
    places: Array  # (P, 2) where the upright image shows them: mm right of and above its centre


def landmarks(images: ImageSet, faces: Array, views: Array) -> Array:
    """(N, K, 2) column and row of those of the 68 landmarks that every face has, hidden or not."""
    if not isinstance(images, Rendered):
        raise CannotTrain("needs facial landmarks, which photographs lack")
    marks: dict[tuple[int, int], dict[str, Array]] = {}
    for face in np.unique(faces):
        own = np.unique(views[faces == face])
        meshes = [mesh for mesh, lit in images.scenes(face, own) for _ in range(len(lit))]
        marks |= {(face, v): dict(mesh.landmarks) for v, mesh in zip(own, meshes, strict=True)}
    names = [name for name in POINTS_68 if all(name in own for own in marks.values())]
    if len(names) < FEWEST_LANDMARKS:
        raise CannotTrain(f"needs at least {FEWEST_LANDMARKS} of the 68 facial landmarks on every "
                          f"face, and these faces share {len(names)}")  # fmt: skip
    points = [[marks[key][name] for name in names] for key in zip(faces, views, strict=True)]
    return images.camera.project(np.array(points))


def surfaces(images: ImageSet, faces: Array, views: Array) -> list[Callable[[], Surface]]:
    """For each of N images, a function that gives the surface that it shows."""
    if not isinstance(images, Rendered):
        raise CannotTrain("needs the true 3D shapes, which photographs lack")
    if images.camera.align != "eyes":
        raise CannotTrain("needs heads that only turn, and camera.align=five_points moves them")
    return [partial(_surface, images, *key) for key in zip(faces, views, strict=True)]


def _surface(images: Rendered, face: int, view: int) -> Surface:
    camera = images.camera
    optics = Camera(_SURFACE_PIXELS, camera.width, camera.distance)
    maps = surface_maps(images.posed(images.heads.mesh(face), face, view), optics)
    under = ((np.arange(optics.size) + 0.5) * camera.size / optics.size).astype(int)
    rows, columns = np.nonzero(maps.mask & images.mask[np.ix_(under, under)])
    places = (np.stack([columns, rows], 1) - (optics.size - 1) / 2) * [1, -1]
    places *= optics.width / optics.size
    depth = maps.depth[rows, columns, None]
    pivot = camera.pivot if images.heads.aligned else 0.0
    points = np.hstack([places * (1 - depth * optics.inverse_distance), depth + pivot])
    turn = camera_from_head(images.poses.angles[images.views.places(view)["pose"]])
    return Surface(points @ turn, maps.normals[rows, columns] @ turn, places)
