"""Heads sampled from the Basel Face Model 2017 or 2019 (.h5), in the model's own colours."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.base import Location
from facesim.faces.landmarks import EYE_CENTRES, POINTS_68
from facesim.faces.morphable.model import PLAIN_SKIN, Template, combined
from facesim.faces.morphable.model_file import check_arrays, millimetres, model_file
from facesim.faces.morphable.sampled import HeadModel, Sampled
from facesim.faces.morphable.transfer import transferred_landmarks
from facesim.io.srgb import linear_from_srgb
from facesim.renderers.scene import Mesh
from facesim.seeds import stream

# Our landmarks that the file has under a name of its own.
_OWN = {
    **{f"eye_{side}": f"{side}.eye.pupil.center" for side in ("right", "left")},
    **{f"eye_{side}_inner": f"{side}.eye.corner_inner" for side in ("right", "left")},
    **{f"eye_{side}_outer": f"{side}.eye.corner_outer" for side in ("right", "left")},
    **{f"mouth_{side}": f"{side}.lips.corner" for side in ("right", "left")},
    "nose_tip": "center.nose.tip",
    "subnasale": "center.nose.attachement_to_philtrum",
    "lip_top": "center.lips.upper.outer",
    "lip_bottom": "center.lips.lower.outer",
    "mouth_inner_top": "center.lips.upper.inner",
    "mouth_inner_bottom": "center.lips.lower.inner",
}


@documented
@dataclass(frozen=True)
class Basel(Sampled):
    """Heads sampled from a local copy of the Basel Face Model 2017 or 2019.

    It reads the shape and colour models and the landmarks from the `.h5` file, and leaves
    expression out. The 2009 `.mat` model is not read. Colours are taken to be sRGB, which we have
    not confirmed, and `recolor` does not apply. The eye centres are the file's pupils, and the unit
    (mm, cm or m) is the one that puts them 45 to 85 mm apart. Landmarks that the file does not name
    are found by fitting the built-in model to the average head.
    """

    path: Location = None

    def model(self) -> HeadModel:
        return BaselModel(model_file(self.path, "*.h5"), self.align == "eyes")


class BaselModel:
    def __init__(self, file: Path, aligned: bool) -> None:
        import h5py

        try:
            with h5py.File(file) as stored:
                mean, self._shapes = _gaussian(stored["shape/model"])
                self._mean_colour, self._colours = _gaussian(stored["color/model"])
                triangles = np.ascontiguousarray(stored["shape/representer/cells"][()].T, np.int32)
                text = np.asarray(stored["metadata/landmarks/json"][()])  # one string, or its bytes
            marks = json.loads(text.item() if text.size == 1 else text.tobytes().rstrip(b"\0"))
            places = {mark["id"]: mark["coordinates"] for mark in marks}
        except (OSError, KeyError, ValueError, TypeError) as error:
            raise InputError(f"{file} is not a Basel 2017 or 2019 model: {error}") from None
        check_arrays(file, mean, self._shapes, triangles)
        check_arrays(file, mean, self._colours, triangles)
        if not abs(self._mean_colour.mean()) <= 1:
            raise InputError(f"{file} has colours that are not from 0 to 1.")
        self._own = {
            name: int(np.linalg.norm(mean - places[theirs], axis=1).argmin())
            for name, theirs in _OWN.items()
            if theirs in places
        }
        self._mean, self._triangles = mean, triangles
        self._template: Template | None = None
        if not self._own.keys() >= set(EYE_CENTRES):
            if aligned:
                raise InputError(
                    f"{file} has no landmarks at the pupils ({_OWN['eye_left']}) to align by: "
                    "faces.align=none shows it as it is."
                )
            return
        scale = millimetres(file, np.array([places[_OWN[name]] for name in EYE_CENTRES], float))
        mean *= scale
        self._shapes *= scale
        eyes = {name: mean[self._own[name]] for name in EYE_CENTRES}
        fitted = transferred_landmarks(replace(Mesh.grey(mean, triangles), landmarks=eyes), file)
        merged = [self._own.get(name, at) for name, at in zip(POINTS_68, fitted, strict=True)]
        self._template = Template(mean, triangles, np.array(merged))

    def shape(self, seed: int, face: int) -> Array:
        return stream(seed, "shape", face).standard_normal(len(self._shapes), np.float32)

    def colour(self, seed: int, face: int) -> Array:
        return stream(seed, "colouring", face).standard_normal(len(self._colours), np.float32)

    def attributes(self, seed: int, face: int) -> dict[str, str | float]:
        return {}

    colour_attributes = attributes

    def recoloured(self, colour: Array, lightness: float) -> Array:
        raise InputError("faces.recolor needs our albedo model, and faces=basel has its own.")

    def head(self, shape: Array, colour: Array | None) -> Mesh:
        vertices = combined(self._mean, self._shapes, shape)
        if self._template is None:
            mesh = Mesh.grey(vertices, self._triangles, PLAIN_SKIN)
        else:
            mesh = self._template.mesh(vertices, PLAIN_SKIN)
            pupils = {name: vertices[self._own[name]].astype(float) for name in EYE_CENTRES}
            mesh = replace(mesh, landmarks={**mesh.landmarks, **pupils})
        if colour is None:
            return mesh
        encoded = combined(self._mean_colour, self._colours, colour)
        return replace(mesh, albedo=linear_from_srgb(np.clip(encoded, 0, 1)))


def _gaussian(group: Any) -> tuple[Array, Array]:
    """The mean (V, 3), and the modes (K, V, 3) per standard deviation."""
    basis = np.ascontiguousarray(group["pcaBasis"][()].T, np.float32)
    # Format 0.9 stores unit vectors and 0.8 scaled ones. Normalising first reads both.
    for mode, variance in zip(basis, group["pcaVariance"][()].ravel(), strict=True):
        mode *= np.sqrt(variance / max(np.square(mode, dtype=float).sum(), 1e-300))
    mean = np.asarray(group["mean"][()], np.float32).reshape(-1, 3)
    return mean, basis.reshape(len(basis), -1, 3)
