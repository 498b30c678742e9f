"""Heads sampled from Google's GNM head model (gnm_head.npz)."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.base import Location
from facesim.faces.landmarks import EYE_CENTRES
from facesim.faces.morphable.model import Morphable, Template, compacted
from facesim.faces.morphable.model_cache import UNREADABLE
from facesim.faces.morphable.model_file import check_arrays, millimetres, model_file
from facesim.faces.morphable.sampled import HeadModel, Sampled
from facesim.faces.morphable.transfer import transferred_landmarks
from facesim.renderers.scene import Mesh

_KEYS = ("template_vertex_positions", "vertex_identity_basis", "triangles", "vertex_groups")


@documented
@dataclass(frozen=True)
class Gnm(Sampled):
    """Heads sampled from a local copy of the GNM head model, version 3.

    It reads the template, the identity basis and the vertex groups from `gnm_head.npz`. Corneas,
    teeth and tongue are left out. Weights are taken to be standard normal, which we have not
    confirmed. The unit (mm, cm or m) is the one that puts the pupils 45 to 85 mm apart. Landmarks
    are found by fitting the built-in model to the average head.
    """

    path: Location = None

    def model(self) -> HeadModel:
        file = model_file(self.path, "gnm_head*.npz")
        try:
            with file.open("rb") as stream, np.load(stream) as stored:
                mean, basis, triangles, members = (stored[key] for key in _KEYS)
                groups = dict(zip(stored["vertex_group_names"].astype(str), members, strict=True))
        except (*UNREADABLE, KeyError, TypeError) as error:
            raise InputError(f"{file} is not a GNM head model: {error}") from None
        check_arrays(file, mean, basis, triangles)
        for name in ("skin", "scleras", "irises"):
            if members.shape[1:] != (len(mean),) or not np.any(groups.get(name, 0) > 0.5):
                raise InputError(f"{file} has no vertex group {name}.")

        def within(*names: str) -> Array:
            return np.asarray(np.any([groups[name] > 0.5 for name in names if name in groups], 0))

        # The cornea would hide the iris, and the teeth and tongue are out of sight.
        eyeballs = within("scleras", "irises", "pupils")
        shown = (within("skin", "mouth_sock") | eyeballs) & ~within("eye_exteriors")
        used, triangles, _ = compacted(triangles[shown[triangles].all(1)])
        irises = within("irises")
        middle = mean[irises, 0].mean()
        pupils = np.array([mean[irises & (s * (mean[:, 0] - middle) > 0)].mean(0) for s in (-1, 1)])
        scale = millimetres(file, pupils)
        vertices, eyeballs = (scale * mean[used]).astype(np.float32), eyeballs[used]
        skin = Mesh.grey(vertices, triangles[~eyeballs[triangles].any(1)])
        eyes = dict(zip(EYE_CENTRES, scale * pupils, strict=True))
        marks = transferred_landmarks(replace(skin, landmarks=eyes), file)
        balls = tuple(
            np.flatnonzero(eyeballs & (s * (mean[used, 0] - middle) > 0)) for s in (-1, 1)
        )
        template = Template(vertices, triangles, marks, balls, scale * pupils)
        return Morphable(template, scale * basis[:, used])
