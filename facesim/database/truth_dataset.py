"""A whole set's ground truth in memory, labelled as its images are."""

from functools import partial
from typing import get_args

import numpy as np
import xarray as xr

from facesim.compute import parallel
from facesim.compute.arrays import Array
from facesim.cube.coordinates import label_views
from facesim.database.layout import PER_LIGHT
from facesim.database.settings import Map
from facesim.database.truth import truths
from facesim.images.rendered import Rendered
from facesim.jobs.size import require_room, size_of_rendering

_VECTORS = {"normals": "axis", "albedo": "channel"}


def truth_dataset(images: Rendered) -> xr.Dataset:
    """Only shadows vary over `light`, unless the head moves in every image."""
    faces, stride = len(images.faces), 1 if images.moves else len(images.lights)
    scenes = len(images.views) // stride
    held = faces * images.mask.size * (2 * len(images.views) + 32 * scenes)
    require_room([size_of_rendering(images, held)])
    maps: dict[Map, Array] = {}
    marks = []
    for face, own in enumerate(
        parallel.over_faces(partial(_of_face, images, stride), range(faces))
    ):
        marks.append(own.pop("landmarks"))
        for name, values in own.items():
            if face == 0:
                maps[name] = np.empty((faces, *values.shape), values.dtype)
            maps[name][face] = values
    names = list(dict.fromkeys(name for face in marks for name in face[0]))
    places = [[[view.get(n, (np.nan,) * 2) for n in names] for view in face] for face in marks]
    maps["landmarks"] = np.reshape(places, (faces, scenes, len(names), 2))

    variables = {}
    for name in get_args(Map):
        last = ("landmark", "xy") if name == "landmarks" else ("y", "x", _VECTORS.get(name))
        dims = (
            "face",
            "view" if name in PER_LIGHT or images.moves else "scene",
            *filter(None, last),
        )
        variables[name] = xr.Variable(dims, maps[name])
    labels = {"face": list(images.faces), "landmark": names, "xy": ["x", "y"], "axis": list("xyz")}
    by_view = {name: v for name, v in variables.items() if "view" in v.dims}
    truth = label_views(xr.Dataset(by_view, labels), images)
    unlit = {dim: truth.sizes[dim] for dim in images.views.varied if dim != "light"}
    for name, variable in variables.items():
        if name not in by_view:
            truth[name] = (
                variable.unstack(scene=unlit).transpose("face", *unlit, ...)
                if unlit
                else variable.squeeze("scene")
            )
    return truth


def _of_face(images: Rendered, stride: int, face: int) -> dict[Map, Array]:
    """Shadows for every view, and the other maps for every `stride`th."""
    found = list(truths(images, face, np.arange(len(images.views))))
    return {
        name: np.array([truth[name] for truth in found[:: 1 if name in PER_LIGHT else stride]])
        for name in get_args(Map)
    }
