"""Heads sampled from ICT-FaceKit (USC Institute for Creative Technologies)."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError, naming
from facesim.faces.albedo.mouth import jaw_colours, with_mouth
from facesim.faces.base import Location
from facesim.faces.landmarks import POINTS_68
from facesim.faces.meshes.wavefront import read_wavefront
from facesim.faces.morphable.eyeballs import keep_outside
from facesim.faces.morphable.model import Morphable, Template, combined, compacted
from facesim.faces.morphable.model_cache import Arrays, parsed_once
from facesim.faces.morphable.sampled import ModelRig, Sampled
from facesim.io.files import existing
from facesim.renderers.scene import Mesh
from facesim.views.expressions import UNITS, Mix

_NEUTRAL = "generic_neutral_mesh.obj"
_MM = 10  # per unit of the files
# The other parts are inside the mouth, under the sclera, or films that would hide the eyes.
_SHOWN = ("M_Face", "M_BackHead", "M_ScleraRight", "M_ScleraLeft")
_MOUTH = ("M_GumsTongue", "M_Teeth")
# By the kit's own numbers for its vertices.
_FACE, _LINING = range(9409), range(11248, 13294)
_JAWS, _FIRST_TOOTH = range(14062, 21451), 17039
_SET_BACK = 2.5  # mm
_IRISES = ("M_IrisRight", "M_IrisLeft")


@documented
@dataclass(frozen=True)
class Ict(Sampled):
    """Heads from the kit in the folder `path`, painted by our albedo model.

    It reads `generic_neutral_mesh.obj`, every `identityNNN.obj`, and the kit's own 68 landmarks
    from `vertex_indices.json`. Expressions also read the kit's shapes, teeth and tongue. Lashes and
    eye films are left out. The text is parsed once and cached, until a file's size or time changes.

    It has been tried on the real files with the first 30 identity modes. A copy with more modes
    gives other faces.
    """

    path: Location = None

    def model(self) -> Morphable:
        files = self._files()
        return _morphable(parsed_once("ict2", files, lambda: _parse(_SHOWN, *files)))

    def rig(self) -> ModelRig:
        files = self._files()
        shapes = [[files[0].with_name(f"{name}.obj") for name in _shapes(unit)] for unit in UNITS]
        every = [file for unit in shapes for file in unit]
        if missing := [file for file in every if not file.is_file()]:
            raise InputError(f"Expressions need the kit's {missing[0].name}, which is not in "
                             f"{missing[0].parent}.")  # fmt: skip
        kit = parsed_once("ict-rig1", files + every, lambda: _parse_rig(files, shapes))
        return _Rig(self.model(), kit)

    def _files(self) -> list[Path]:
        """The neutral head, the landmarks, then the identity modes."""
        path = existing(self.path, "faces.path")
        found = [path] if path.name == _NEUTRAL else sorted(path.rglob(_NEUTRAL))
        if len(found) != 1:
            raise InputError(f"faces.path: {path} must hold one {_NEUTRAL}, but has {len(found)}.")
        folder = found[0].parent
        count = max(len(list(folder.glob("identity[0-9][0-9][0-9].obj"))), 1)
        modes = [folder / f"identity{k:03d}.obj" for k in range(count)]
        files = [found[0], folder / "vertex_indices.json", *modes]
        for file in files:
            existing(str(file), "faces.path")
        return files


class _Rig:
    """The kit's expression shapes, on heads that have its teeth, gums and tongue."""

    def __init__(self, model: Morphable, kit: Arrays) -> None:
        self._whole, self._units = _morphable(kit), kit["units"]
        self.template = template = self._whole.template
        self._inside = inside = np.isin(kit["numbers"], _JAWS)
        self.lining = np.asarray(np.isin(kit["numbers"], _LINING)[template.triangles].all(1))
        self.jaws = inside[template.triangles[:, 0]]
        self._face = np.flatnonzero(np.isin(kit["numbers"], _FACE))
        self._uv = with_mouth(model.uv_of(template), self.lining, self.jaws)
        self._albedo = np.ones_like(template.vertices, np.float32)
        enamel = kit["numbers"][inside] >= _FIRST_TOOTH
        self._albedo[inside] = jaw_colours(template.vertices[inside], enamel)

    def head(self, shape: Array, mix: Mix) -> Mesh:
        units = self._units[[UNITS.index(unit) for unit in mix]]
        resting = self._whole.vertices(shape)
        vertices = combined(resting, units, np.array(list(mix.values())))
        for ball in self.template.eyeballs:
            keep_outside(vertices, resting, ball, self._face)
        # The kit's teeth stand so close to the lips that on many heads they would pass through.
        vertices[self._inside] = vertices[self._inside] * [0.94, 1, 1] - [0, 0, _SET_BACK]
        return replace(self.template.mesh(vertices, 1), albedo=self._albedo, uv=self._uv)


def _morphable(kit: Arrays) -> Morphable:
    eyeballs = kit["right_eyeball"], kit["left_eyeball"]
    template = Template(kit["mean"], kit["triangles"], kit["marks"], eyeballs, kit["pupils"])
    return Morphable(template, kit["basis"])


def _shapes(unit: str) -> list[str]:
    """The kit's shapes that add up to a unit."""
    if unit in ("browInnerUp", "cheekPuff"):
        return [f"{unit}_L", f"{unit}_R"]
    if unit.removesuffix("Left").removesuffix("Right") in ("jaw", "mouth"):  # a direction
        return [unit]
    return [unit.replace("Left", "_L").replace("Right", "_R")]


def _parse_rig(files: list[Path], shapes: list[list[Path]]) -> Arrays:
    kit = _parse((*_SHOWN, *_MOUTH), *files)
    mean, _ = _read(files[0])
    units = [sum(_offsets(file, mean) for file in unit) for unit in shapes]
    return kit | {"units": np.array(units, np.float32)[:, kit["numbers"]]}


def _parse(shown: tuple[str, ...], neutral: Path, indices: Path, *modes: Path) -> Arrays:
    mean, parts = _read(neutral)
    for name in (*shown, *_IRISES):
        if name not in parts:
            raise InputError(f"{neutral} has no part {name}. Is it cut short?")
    try:
        marks = np.array(json.loads(indices.read_bytes())["idx_to_landmark_verts"], int)
        used, triangles, index = compacted(np.concatenate([parts[name] for name in shown]))
        marks = index[marks.reshape(len(POINTS_68))]
    except (ValueError, KeyError, IndexError, TypeError):
        raise InputError(f"{indices} does not list the mesh's 68 landmarks.") from None
    basis = np.empty((len(modes), len(used), 3), np.float32)
    for mode, file in zip(basis, modes, strict=True):
        mode[:] = _offsets(file, mean)[used]
    return {
        "numbers": used,
        "mean": mean[used],
        "basis": basis,
        "triangles": triangles,
        "marks": marks,
        "right_eyeball": index[np.unique(parts["M_ScleraRight"])],
        "left_eyeball": index[np.unique(parts["M_ScleraLeft"])],
        "pupils": np.array([mean[np.unique(parts[name])].mean(0) for name in _IRISES]),
    }


def _offsets(file: Path, mean: Array) -> Array:
    shape, _ = _read(file)
    if shape.shape != mean.shape:
        raise InputError(f"{file} has {len(shape)} vertices, but {_NEUTRAL} has {len(mean)}.")
    return np.asarray(shape - mean)


def _read(file: Path) -> tuple[Array, dict[str, Array]]:
    """The vertices in mm, and the triangles of each material."""
    with naming(file):
        obj = read_wavefront(file)
    if not len(obj.vertices) or not np.isfinite(obj.vertices).all():
        raise InputError(f"{file} has no vertices, or some that are not finite.")
    return _MM * obj.vertices, {name: obj.corners[own, :, 0] for name, own in obj.materials.items()}
