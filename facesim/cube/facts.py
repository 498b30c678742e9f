"""What a cube's attributes say of it. They are plain data: nothing that they name is imported."""

import json
import re
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import xarray as xr

from facesim.capture.settings import IDEAL
from facesim.cube.record import StoredJob

_VERSION_1_VIEWS = {
    "pose": ["yaw", "pitch", "roll"],
    "light": ["azimuth", "elevation", "eccentricity", "subset"],
}


def config_of(cube: xr.Dataset) -> dict[str, Any]:
    return dict(json.loads(cube.attrs.get("config", "{}")))


def jobs_of(cube: xr.Dataset) -> list[StoredJob]:
    """Each job of a sweep, with its whole config; or the one run, which has no labels."""
    if "jobs" in cube.attrs:
        return msgspec.json.decode(cube.attrs["jobs"], type=list[StoredJob])
    digests = json.loads(cube.attrs.get("digests", "{}"))
    return [StoredJob("", {}, config_of(cube), digests, cube.attrs.get("same_people"))]


def swept(cube: xr.Dataset) -> list[str]:
    """The swept dimensions that the cube still has."""
    return [dim for dim in json.loads(cube.attrs.get("swept", "[]")) if dim in cube.dims]


def seed_dims(cube: xr.Dataset) -> list[str]:
    """The swept dimensions that repeat an experiment with other random draws."""
    return [dim for dim in ("seed", "split_seed") if dim in cube.dims]


def swept_settings(cube: xr.Dataset) -> list[str]:
    """The other swept dimensions, which results keep apart."""
    return [dim for dim in swept(cube) if dim not in seed_dims(cube)]


def view_coordinates(cube: xr.Dataset) -> dict[str, list[str]]:
    """Each way in which views differ, be it a dimension or a scalar here, with its coordinates."""
    return dict(json.loads(cube.attrs["views"])) if "views" in cube.attrs else _VERSION_1_VIEWS


def view_dims(cube: xr.Dataset) -> list[str]:
    """Those of the cube's dimensions that tell views apart."""
    return [dim for dim in view_coordinates(cube) if dim in cube.dims]


def pooled_dims(cube: xr.Dataset) -> list[str]:
    """The dimensions that a result is averaged over unless it is asked for by them."""
    return [dim for dim in (*seed_dims(cube), "face", *view_coordinates(cube)) if dim in cube.dims]


def held_configs(cube: xr.Dataset) -> list[dict[str, Any]]:
    """The configs of the jobs that a selection has not taken from the cube."""
    return [
        job.config
        for job in jobs_of(cube)
        if all(label in np.ravel(cube.coords.get(dim, label)) for dim, label in job.labels.items())
    ]


def captures(cube: xr.Dataset) -> list[str]:
    """The names of the captures of the jobs that the cube still holds; none for photographs."""
    return list(dict.fromkeys(capture_name(own) for own in held_configs(cube) if "renderer" in own))


def capture_name(config: Mapping[str, Any]) -> str:
    """The option that rendered images were made with. Format version 1 had only the ideal one."""
    name, keys = config.get("choices", {}).get("capture", "ideal"), config.get("capture", {})
    added = [key for key, off in vars(IDEAL).items() if keys.get(key, off) != off]
    return f"ideal plus {', '.join(added)}" if name == "ideal" and added else str(name)


def same_people(cube: xr.Dataset) -> xr.Variable:
    """Whether a face's label means one person under every seed; by job, if the jobs differ."""
    jobs = jobs_of(cube)
    fixed = [job for job in jobs if _has_same_people(job, cube)]
    if len(fixed) == len(jobs):
        return xr.Variable((), True)
    same = xr.Variable((), False)
    for job in fixed:
        here = xr.Variable((), True)
        for dim, label in job.labels.items():
            if dim not in seed_dims(cube) and dim in cube.coords:
                here = here & xr.Variable(cube[dim].dims, cube[dim].values == label)
        same = same | here
    return same


def _has_same_people(job: StoredJob, cube: xr.Dataset) -> bool:
    if job.same_people is not None:
        return bool(job.same_people)
    # Format version 1 does not say. These are the face sources of the release that wrote it.
    target = str(job.config.get("faces", {}).get("_target_", ""))
    if target.startswith("facesim.faces."):
        return target.split(".")[2] in ("meshes", "photos", "yaleb")
    return not all(re.fullmatch(r"f\d+", str(face)) for face in np.ravel(cube["face"]))
