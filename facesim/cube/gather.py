"""Joining the cubes of a sweep's jobs by label."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import view_coordinates, view_dims
from facesim.cube.record import UNFINISHED, Record
from facesim.faces import left_out
from facesim.views.table import RESTING

# These describe a job, not a light or a model, so a job lends them to no other.
_OF_THE_JOB = {"trained", "distance", "grid_distance", "distance_bin", "condition", "failure"}
_ERROR_LENGTH = 300

Axes = dict[str, dict[Any, int]]  # the place of each label on each dimension


def gather(
    record: Record, cubes: Mapping[str, xr.Dataset], errors: Mapping[str, str]
) -> xr.Dataset:
    """One cube from at least one job's. Both mappings go by job name.

    A cell that does not exist is NaN, "" or False. A coordinate gains only the swept dimensions
    along which it varies.
    """
    swept = list(record.jobs[0].labels)
    done = [job for job in record.jobs if job.name in cubes]
    parts = [cubes[job.name] for job in done]
    views = max(map(view_coordinates, parts), key=len)
    parts = [_with_views(part, views) for part in parts]
    for dim in {dim for part in parts for dim in view_dims(part)}:
        parts = [part if dim in part.dims else _expanded(part, dim) for part in parts]
    axes: Axes = {}
    for dim in dict.fromkeys(str(dim) for part in parts for dim in part.dims):
        axes[dim] = _places([x for p in parts if dim in p.dims for x in p[dim].values.tolist()])
    axes |= {dim: _places([job.labels[dim] for job in record.jobs]) for dim in swept}
    own = [
        {str(dim): [axes[str(dim)][x] for x in part[dim].values.tolist()] for dim in part.dims}
        | {dim: [axes[dim][job.labels[dim]]] for dim in swept}
        for job, part in zip(done, parts, strict=True)
    ]
    data, coordinates = {}, {dim: xr.Variable(dim, list(labels)) for dim, labels in axes.items()}
    for name in dict.fromkeys(str(n) for part in parts for n in part.variables if n not in axes):
        pieces = [
            (p.variables[name], at) for p, at in zip(parts, own, strict=True) if name in p.variables
        ]
        if any(name in part.data_vars for part in parts):
            data[name] = _joined(pieces, axes, swept)
        else:
            coordinates[name] = _coordinate(name, pieces, own, axes, swept)
    causes = {
        j.name: "" if j.name in cubes else errors.get(j.name, UNFINISHED) for j in record.jobs
    }
    if any(causes.values()):
        error = np.full([len(axes[dim]) for dim in swept], "", object)
        for job in record.jobs:
            error[tuple(axes[d][job.labels[d]] for d in swept)] = causes[job.name][:_ERROR_LENGTH]
        coordinates["error"] = xr.Variable(swept, error.astype(str))
    return xr.Dataset(data, coordinates, _attributes(record, parts, causes))


def _places(labels: Sequence[Any]) -> dict[Any, int]:
    return {label: place for place, label in enumerate(dict.fromkeys(labels))}


def _with_views(cube: xr.Dataset, views: Mapping[str, list[str]]) -> xr.Dataset:
    """With the resting label of each way in which only other jobs' views differ."""
    own = view_coordinates(cube)
    if not (lacking := views.keys() - own.keys()):
        return cube
    scalars = {name: RESTING[dim][name] for dim in lacking for name in (dim, *views[dim])}
    return cube.assign_coords(scalars).assign_attrs(views=json.dumps({**views, **own}))


def _expanded(cube: xr.Dataset, dim: str) -> xr.Dataset:
    """With a view's scalar label as a dimension."""
    views = view_coordinates(cube)
    own = {name: (dim, [cube[name].item()]) for name in views[dim]}
    wider = {n: v.expand_dims(dim) for n, v in cube.data_vars.items() if "light" in v.dims}
    wide = cube.drop_vars([*wider, *own]).drop_vars(dim).assign_coords({dim: [cube[dim].item()]})
    wide = wide.assign({name: v.variable for name, v in wider.items()}).assign_coords(own)
    return wide.transpose("face", *views, "model", ..., missing_dims="ignore")


Piece = tuple[xr.Variable, dict[str, list[int]]]  # one job's variable, and where it goes


def _joined(pieces: Sequence[Piece], axes: Axes, swept: list[str]) -> xr.Variable:
    widest = max((variable for variable, _ in pieces), key=lambda variable: variable.ndim)
    dims = list(dict.fromkeys(str(d) for v in [widest, *(v for v, _ in pieces)] for d in v.dims))
    arrays = [variable.set_dims(dims).values for variable, _ in pieces]
    arrays = [array.astype(str) if array.dtype.kind in "OT" else array for array in arrays]
    dtype = np.result_type(*{array.dtype for array in arrays})
    blank: Any = {"U": "", "b": False}.get(dtype.kind, np.nan)
    # Swept dimensions lead in memory, so that each job's cells are one block.
    shape = [len(axes[dim]) for dim in swept + dims]
    joined = np.full(shape, blank, float if dtype.kind in "iu" else dtype)
    for array, (_, at) in zip(arrays, pieces, strict=True):
        job: Any = (*(at[dim][0] for dim in swept), ...)
        block = joined[job]
        places = [at.get(dim, list(range(len(axes[dim])))) for dim in dims]
        whole = all(p == list(range(n)) for p, n in zip(places, block.shape, strict=True))
        block[... if whole else np.ix_(*places)] = array
    return xr.Variable(swept + dims, joined, widest.attrs).transpose(*dims, *swept)


def _coordinate(
    name: str, pieces: list[Piece], jobs: list[dict[str, list[int]]], axes: Axes, swept: list[str]
) -> xr.Variable:
    joined = _joined(pieces, axes, swept)
    if name in _OF_THE_JOB or joined.dtype == bool:
        marks = [(xr.Variable((), True), at) for at in jobs]
    else:
        marks = [(xr.Variable(v.dims, np.ones(v.shape, bool)), at) for v, at in pieces]
    dims, values = list(joined.dims), joined.values
    known = _joined(marks, axes, swept).set_dims(dict(joined.sizes)).values
    for dim in swept:
        axis = dims.index(dim)
        first = np.take_along_axis(values, known.argmax(axis, keepdims=True), axis)
        if (_same(values, first) | ~known).all():
            values, known = first.squeeze(axis), known.any(axis)
            dims.remove(dim)
    if all(v.dtype.kind in "iu" for v, _ in pieces) and not np.isnan(values).any():
        values = values.astype(pieces[0][0].dtype)
    return xr.Variable(dims, values, joined.attrs)


def _same(a: Array, b: Array) -> Array:
    return np.asarray((a == b) | ((a != a) & (b != b)))


def _attributes(
    record: Record, parts: Sequence[xr.Dataset], causes: Mapping[str, str]
) -> dict[str, Any]:
    config = _shared([job.config for job in record.jobs])
    config["choices"] = config.get("choices", {}) | {"experiment": record.experiment}
    jobs = [msgspec.to_builtins(job) | {"error": causes[job.name]} for job in record.jobs]
    kept = {
        key: value
        for key, value in parts[0].attrs.items()
        if key.endswith(("version", "versions"))
        or all(np.array_equal(value, part.attrs.get(key, ())) for part in parts)
    }
    own = {"config": config, "swept": list(record.jobs[0].labels), "jobs": jobs}
    kept = {key: value for key, value in kept.items() if key != "job"}
    kept |= left_out.as_attributes(left_out.from_attributes(part.attrs for part in parts))
    return kept | {key: json.dumps(value) for key, value in own.items()}


def _shared(nodes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The settings on which all the jobs agree."""
    shared = {}
    for key, value in nodes[0].items():
        if all(isinstance(node.get(key), dict) for node in nodes):
            shared[key] = _shared([node[key] for node in nodes])
        elif all(key in node and node[key] == value for node in nodes):
            shared[key] = value
    return shared
