"""Heads sampled from ICT-FaceKit (USC Institute for Creative Technologies)."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.base import Location
from facesim.faces.landmarks import POINTS_68
from facesim.faces.meshes.wavefront import read_wavefront
from facesim.faces.morphable.model import Morphable, Template, compacted
from facesim.faces.morphable.model_cache import Arrays, parsed_once
from facesim.faces.morphable.sampled import HeadModel, Sampled
from facesim.io.files import existing

_NEUTRAL = "generic_neutral_mesh.obj"
_MM = 10  # per unit of the files
# The other parts are inside the mouth, under the sclera, or films that would hide the eyes.
_SHOWN = ("M_Face", "M_BackHead", "M_ScleraRight", "M_ScleraLeft")
_IRISES = ("M_IrisRight", "M_IrisLeft")


@dataclass(frozen=True)
class Ict(Sampled):
    path: Location = None

    def model(self) -> HeadModel:
        path = existing(self.path, "faces.path")
        found = sorted(path.rglob(_NEUTRAL)) if path.is_dir() else [path] * (path.name == _NEUTRAL)
        if len(found) != 1:
            raise InputError(f"faces.path: {path} must hold one {_NEUTRAL}, but has {len(found)}.")
        folder = found[0].parent
        count = max(len(list(folder.glob("identity[0-9][0-9][0-9].obj"))), 1)
        modes = [folder / f"identity{k:03d}.obj" for k in range(count)]
        files = [found[0], folder / "vertex_indices.json", *modes]
        for file in files:
            existing(str(file), "faces.path")
        kit = parsed_once("ict2", files, lambda: _parse(*files))
        eyeballs = kit["right_eyeball"], kit["left_eyeball"]
        template = Template(kit["mean"], kit["triangles"], kit["marks"], eyeballs, kit["pupils"])
        return Morphable(template, kit["basis"])


def _parse(neutral: Path, indices: Path, *modes: Path) -> Arrays:
    mean, parts = _read(neutral)
    for name in (*_SHOWN, *_IRISES):
        if name not in parts:
            raise InputError(f"{neutral} has no part {name}. Is it cut short?")
    try:
        marks = np.array(json.loads(indices.read_bytes())["idx_to_landmark_verts"], int)
        used, triangles, index = compacted(np.concatenate([parts[name] for name in _SHOWN]))
        marks = index[marks.reshape(len(POINTS_68))]
    except (ValueError, KeyError, IndexError, TypeError):
        raise InputError(f"{indices} does not list the mesh's 68 landmarks.") from None
    basis = np.empty((len(modes), len(used), 3), np.float32)
    for mode, file in zip(basis, modes, strict=True):
        shape, _ = _read(file)
        if shape.shape != mean.shape:
            raise InputError(f"{file} has {len(shape)} vertices, but {_NEUTRAL} has {len(mean)}.")
        mode[:] = shape[used] - mean[used]
    return {
        "mean": mean[used],
        "basis": basis,
        "triangles": triangles,
        "marks": marks,
        "right_eyeball": index[np.unique(parts["M_ScleraRight"])],
        "left_eyeball": index[np.unique(parts["M_ScleraLeft"])],
        "pupils": np.array([mean[np.unique(parts[name])].mean(0) for name in _IRISES]),
    }


def _read(file: Path) -> tuple[Array, dict[str, Array]]:
    """The vertices in mm, and the triangles of each material."""
    try:
        obj = read_wavefront(file)
    except ValueError as error:
        raise InputError(f"{file} cannot be read: {error}.") from None
    if not len(obj.vertices) or not np.isfinite(obj.vertices).all():
        raise InputError(f"{file} has no vertices, or some that are not finite.")
    return _MM * obj.vertices, {name: obj.corners[own, :, 0] for name, own in obj.materials.items()}
