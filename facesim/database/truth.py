"""Ground truth of rendered images, as arrays and as files."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np

from facesim.compute.arrays import Array
from facesim.database.image_files import write_image
from facesim.database.layout import PER_LIGHT
from facesim.database.settings import Map
from facesim.errors import InputError
from facesim.images.base import ImageSet
from facesim.images.rendered import Rendered
from facesim.io.tables import write_table

Truth = dict[Map, Any]  # (H, W[, 3]) maps; the landmarks are name → (column, row)


def rendered(images: ImageSet) -> Rendered:
    if not isinstance(images, Rendered):
        raise InputError("Photographs have no ground truth: it needs rendered heads.")
    return images


def truths(
    images: Rendered, face: int, views: Array, names: Collection[Map] = get_args(Map)
) -> Iterator[Truth]:
    """The truth of each of these ascending views, the same way up as its image."""
    from facesim.renderers.truth import shadow_masks, surface_maps  # which loads numba

    camera = images.camera
    for mesh, lighting in images.scenes(face, views):
        surface = surface_maps(mesh, camera.optics)
        shared: Truth = {}
        for name in names:
            if name == "landmarks":
                shared[name] = {key: camera.project(at) for key, at in mesh.landmarks.items()}
            elif name not in PER_LIGHT:
                shared[name] = camera.turned(getattr(surface, name))
        if not set(names) & set(PER_LIGHT):
            yield from [shared] * len(lighting)
            continue
        for attached, cast in zip(*shadow_masks(mesh, camera.optics, lighting), strict=True):
            yield shared | {"attached": camera.turned(attached), "cast": camera.turned(cast)}


def write_truth(file: Path, value: Any) -> None:
    if isinstance(value, dict):
        rows = ([name, *place.round(3)] for name, place in value.items())
        write_table(file, ("landmark", "x", "y"), rows)
    else:
        write_image(file, value * np.uint8(255) if value.dtype == bool else value)
