"""Finding and checking the file of a morphable model."""

from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.io.files import existing


def model_file(path: str | None, pattern: str) -> Path:
    """The file that `faces.path` names, or the only one of its kind in that folder."""
    place = existing(path, "faces.path")
    found = sorted(place.rglob(pattern)) if place.is_dir() else [place]
    if len(found) != 1:
        raise InputError(f"faces.path: {place} has {len(found)} {pattern} files: name one file.")
    return found[0]


def check_arrays(file: Path, mean: Array, basis: Array, triangles: Array) -> None:
    """Expects (V, 3), (K, V, 3) and (T, 3)."""
    if mean.shape[1:] != (3,) or basis.shape[1:] != mean.shape or triangles.shape[1:] != (3,):
        shapes = f"mean {mean.shape}, basis {basis.shape}, triangles {triangles.shape}"
        raise InputError(f"{file} has arrays that do not fit together: {shapes}.")
    if not len(triangles) or triangles.min() < 0 or triangles.max() >= len(mean):
        raise InputError(f"{file} has no triangles, or some whose vertices are missing.")
    if not (np.isfinite(mean).all() and np.isfinite(basis).all()):
        raise InputError(f"{file} has values that are not finite.")


def millimetres(file: Path, pupils: Array) -> float:
    """The file's unit in mm: the one that puts the (2, 3) pupils an adult's distance apart."""
    span = float(pupils[1, 0] - pupils[0, 0])
    for unit in (1.0, 10.0, 1000.0):
        if 45 < unit * span < 85:
            return unit
    raise InputError(f"{file} has its eyes {span:.3g} apart along x, which is not in mm, cm or m.")
