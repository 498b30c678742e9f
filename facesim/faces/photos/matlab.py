"""The MATLAB files in which ORL, PIE, Yale and Yale B circulate: many pictures in one array."""

from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError, naming
from facesim.faces.photos.table import Shot
from facesim.io.files import refuse_pointer

_LABELS = ("gnd", "y", "label", "labels", "id", "ids", "target")  # in lower case
_OLIVETTI = (4096, 400)  # olivettifaces.mat has no labels: ten pictures each of forty people
_SAMPLE = 200  # pictures that their shape is judged by
_LEAST_SIDE = 8  # pixels


def read_matlab(file: Path) -> list[Shot]:
    """A shot for each picture of the file's largest array, in its order."""
    arrays = _arrays(file)
    if not arrays:
        raise InputError(f"{file} holds no array of numbers. Cells and structs are not read.")
    name = max(arrays, key=lambda own: arrays[own].size)
    values = arrays.pop(name)
    pictures, people = _labelled(file, name, values, arrays)
    pictures = _as_codes(pictures, f"{file}: {name}")
    if pictures.ndim == 2:
        pictures = _unflattened(pictures, f"{file}: {name}")
    return [
        Shot(f"{file}, picture {k + 1}", file, str(person), pixels=picture[..., None])
        for k, (person, picture) in enumerate(zip(people, pictures, strict=True))
    ]


def _arrays(file: Path) -> dict[str, Array]:
    """The numeric variables, with their axes in MATLAB's order."""
    import h5py
    from scipy.io import loadmat

    with naming(file):
        refuse_pointer(file)
        if h5py.is_hdf5(file):  # version 7.3
            with h5py.File(file) as top:
                found = {k: np.transpose(v[()]) for k, v in top.items() if hasattr(v, "dtype")}
        else:
            found = loadmat(file)
    return {
        name: np.squeeze(value)
        for name, value in found.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in "uif" and value.size
    }


def _labelled(
    file: Path, name: str, values: Array, others: dict[str, Array]
) -> tuple[Array, Array]:
    """(N, pixels) or (N, H, W) pictures, and the (N,) number of each one's person."""
    whole = {k: v.astype(int) for k, v in others.items() if v.ndim == 1 and (v % 1 == 0).all()}
    ends = (values.shape[0], values.shape[-1]) if values.ndim in (2, 3) else ()
    fitting = [key for key, vector in whole.items() if len(vector) in ends]
    named = [key for key in whole if key.lower() in _LABELS or "label" in key.lower()]
    if len(named) > 1:
        raise InputError(f"{file} holds several sets ({', '.join([name, *others])}): save one "
                         "array of pictures as fea, and its people as gnd.")  # fmt: skip
    if labels := [key for key in named if key in fitting]:
        people = whole[labels[0]]
    elif "nfaces" in whole and whole["nfaces"].sum() in ends:  # a count for each person
        people = np.repeat(np.arange(len(whole["nfaces"])) + 1, whole["nfaces"])
    elif name == "faces" and values.shape == _OLIVETTI:
        people = np.arange(400) // 10 + 1
    elif values.ndim == 4 and values.shape[2] != 3 and not named:  # row, column, picture, person
        height, width, each, count = values.shape
        pictures = values.transpose(3, 2, 0, 1).reshape(-1, height, width)
        return pictures, np.repeat(np.arange(count) + 1, each)
    else:
        raise InputError(f"{file}: nothing says who the grey pictures in {name} {values.shape} "
                         "show. Add gnd, with a person's number for each.")  # fmt: skip
    rows_first = len(people) == len(values) and (
        values.ndim == 2 or len(people) != values.shape[-1]
    )
    return values if rows_first else np.moveaxis(values, -1, 0), people


def _as_codes(values: Array, place: str) -> Array:
    """Grey levels as an image file would hold them, whether stored as 0–1 or as 0–255."""
    if values.dtype in (np.uint8, np.uint16):
        return values
    if not 0 <= values.min() <= values.max() <= 65535:
        raise InputError(f"{place} runs from {values.min():g} to {values.max():g}, so it does not "
                         "hold grey levels. Were they standardised?")  # fmt: skip
    white = next(top for top in (1, 255, 65535) if values.max() <= 1.01 * top)
    return np.asarray(np.round(np.minimum(values / white, 1) * 65535), np.uint16)


def _unflattened(rows: Array, place: str) -> Array:
    """(N, pixels) → (N, H, W). The files do not state a picture's shape, so the pixels must."""
    sample, count = rows[:: -(-len(rows) // _SAMPLE)].astype(np.float32), rows.shape[1]
    sides = range(max(_LEAST_SIDE, int((count / 2) ** 0.5)), int((2 * count) ** 0.5) + 1)

    def step(apart: int) -> float:
        return float(np.abs(sample[:, apart:] - sample[:, :-apart]).mean())

    # A pixel resembles the one that is a whole column on more than it does that one's neighbours.
    heights = [h for h in sides if count % h == 0 and step(h) < min(step(h - 1), step(h + 1))]
    if not heights:
        raise InputError(f"{place}: its {count} numbers for each picture form no image.")
    height = min(heights, key=step)
    by_rows = rows.reshape(len(rows), -1, height)  # as NumPy flattens; MATLAB goes by columns
    mean = by_rows.mean(0)
    plainly_upright = _symmetry(mean) > max(0.5, _symmetry(mean.T))
    return by_rows if plainly_upright else by_rows.transpose(0, 2, 1)


def _symmetry(face: Array) -> float:
    """The correlation of a mean face's detail with its mirror image. The log removes shading."""
    from scipy.ndimage import gaussian_filter

    level = np.log(face + 0.02 * face.max())
    detail = level - gaussian_filter(level, max(face.shape) / 16)
    return float((detail * detail[:, ::-1]).sum() / (detail**2).sum())
