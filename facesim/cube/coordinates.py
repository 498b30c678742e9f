"""Labelling results and images with what is known of each face, pose and light."""

import json
from math import prod
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.faces.left_out import as_attributes
from facesim.images.base import ImageSet
from facesim.lights import geometry
from facesim.lights.base import Lights
from facesim.lights.thesis import is_thesis_grid
from facesim.views.table import Views

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def label_views(data: Labelled, images: ImageSet) -> Labelled:
    """Turns the flat `view` into the views' dimensions. One with a single label is a scalar."""
    views = images.views
    dims = list(views.dimensions)
    data = data.rename(view=dims[0])
    for outer, inner, size in zip(dims, dims[1:], range(1, len(dims)), strict=False):
        split = data.rename({outer: "view"}).coarsen(view=prod(views.shape[size:]))
        data = split.construct(view=(outer, inner))
    coordinates: dict[str, Any] = {}
    for dim, dimension in views.dimensions.items():
        coordinates[dim] = np.array(dimension.labels)
        coordinates |= {name: (dim, values) for name, values in dimension.coordinates.items()}
    faces = slice(data.sizes["face"])  # those that a task leaves out come last
    coordinates |= {name: ("face", np.asarray(v)[faces]) for name, v in images.attributes.items()}
    named = {dim: list(dimension.coordinates) for dim, dimension in views.dimensions.items()}
    data = data.assign_coords(coordinates).assign_attrs(views=json.dumps(named))
    data = data.assign_attrs(as_attributes(images.left_out))
    return data.squeeze([dim for dim in dims if dim not in views.varied])


def training_coordinates(
    trained: Array, condition: Array | None, views: Views
) -> dict[str, xr.Variable]:
    """`trained` and the distances from it, given (M, V) bool, on the dimensions they need.

    `binned` names the one that `distance_bin` rounds.
    """
    binned = "grid_distance" if is_thesis_grid(views.lights) else "distance"
    distances = np.array([_distances(t, views.lights, binned) for t in views.any_by_light(trained)])
    dims, names = ("model", *views.dimensions), ("distance", "grid_distance", "distance_bin")
    found = {"trained": xr.Variable(dims, views.grid(trained)), "binned": xr.Variable((), binned)}
    for name, values in zip(names, distances.swapaxes(0, 1), strict=True):
        found[name] = xr.Variable(("model", "light"), values)
    if condition is not None:
        found["condition"] = xr.Variable(dims[1:], views.grid(condition))
    return {name: _narrowed(variable) for name, variable in found.items()}


def _distances(trained: Array, lights: Lights, binned: str) -> Array:
    """(3, L): the great-circle, grid and binned distance to the nearest trained light."""
    nearest = np.full((2, len(lights)), np.inf)
    for direction in lights.angles[trained, None]:
        measures = (geometry.great_circle, geometry.grid_distance)
        nearest = np.minimum(nearest, [m(lights.angles, direction)[:, 0] for m in measures])
    exact = nearest[0] if binned == "distance" else nearest[1]
    steps = np.maximum(np.floor(exact / lights.step + 0.5), 1)  # bin 0 is for trained lights
    return np.where(trained, 0.0, [*nearest, np.minimum(steps * lights.step, lights.last_bin)])


def _narrowed(variable: xr.Variable) -> xr.Variable:
    """Without the dimensions along which it does not vary, but for the last, `light`."""
    for dim in variable.dims[:-1]:
        if variable.broadcast_equals(first := variable.isel({dim: 0})):
            variable = first
    return variable.copy()
