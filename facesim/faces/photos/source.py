"""Any photographs, with a table or without, and the databases that `facesim render` writes.

faces=photos faces.path=FOLDER_OR_TABLE_OR_MAT
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta
from msgspec.structs import asdict

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.faces.base import MAX_FACES, FileCount, Photographs, first
from facesim.faces.left_out import LeftOut
from facesim.faces.photos.copies import without_copies
from facesim.faces.photos.database_format import (
    APERTURE,
    DESCRIPTION,
    Description,
    face_seed,
    many_lamps,
    read_description,
)
from facesim.faces.photos.folders import pictures_in, rows_of_folder
from facesim.faces.photos.framing import Framing
from facesim.faces.photos.matlab import read_matlab
from facesim.faces.photos.table import (
    Shot,
    labelled,
    natural,
    rows_of_table,
    shots_of,
    table_in,
)
from facesim.io.digest import digest, file_digest
from facesim.io.files import existing
from facesim.io.pictures import read_picture
from facesim.io.srgb import Encoding
from facesim.io.tables import refuse_two_spellings
from facesim.lights.base import MAX_LIGHTS, Lights, lights_at, most_frontal, usual_training
from facesim.lights.listed import trained_on_single_lamps
from facesim.views.camera import CameraSettings
from facesim.views.expressions import NEUTRAL, Expressions
from facesim.views.poses import Poses
from facesim.views.table import Views

_LEAST_SHARED = 0.1  # of the aperture, which all the pictures must cover
_MAX_CELLS = 10**8  # faces × views


@documented
@dataclass(frozen=True)
class Photos:
    """Photographs in a folder, in a table, in a MATLAB file or in a stimulus database.

    Where the lights have angles, the default split trains on the six most frontal, or on half of a
    smaller set. docs/photographs.md has the layouts and formats.

    With eye positions, each picture is turned, scaled and shifted so that the eyes are level and 63
    mm apart in the camera's frame. Without them, the pictures are taken as already aligned. Each is
    centred with its longer side across the frame, with no oval unless you set
    `camera.aperture=oval`. Resampling is anti-aliased, in linear light. The models see only the
    pixels that lie inside the aperture and inside every picture, so that no picture's edge can give
    a person away.

    Eye alignment enlarges a turned head, whose eyes are closer together in the picture. So crop
    strong poses yourself, and leave the eye positions out.
    """

    path: Annotated[
        str | None, Meta(description="the images' folder, their table, or a MATLAB file")
    ] = None
    table: Annotated[
        str | None, Meta(description="the table, if it is not the one in the folder")
    ] = None
    count: FileCount = None
    encoding: Annotated[
        Encoding | None,
        Meta(description="srgb, linear or a gamma; null is sRGB, or linear for float files"),
    ] = None
    reframe: Annotated[
        tuple[str, ...],
        Meta(description="camera keys that replace the files' own; those you set, by default"),
    ] = ()
    pattern: Annotated[
        str | None, Meta(description="what the files' names say, such as FACE_LIGHT or */FACE/*")
    ] = None

    def photographs(self, camera: CameraSettings) -> Photographs:
        folder, listing = self._places()
        stored = read_description(folder)
        shots, left_out = self._shots(folder, listing)
        chosen = first(_faces(shots, stored), self.count, folder)
        if face_seed(stored) is None:  # renders may well be alike, as two-tone images can be
            shots, copies = without_copies(shots, set(chosen), folder)
            left_out |= copies
        remaining = {shot.face for shot in shots}
        if not (faces := tuple(face for face in chosen if face in remaining)):
            raise InputError(f"Every picture in {folder} is filed under two people.")
        shots = labelled(shots)
        poses, lights = _poses(shots, stored), _lights(shots, stored)
        states = {"expression": _expressions(shots, stored)} if shots[0].expression else {}
        views = Views.of(poses, lights, **states)
        cells = _cells(shots, faces, views)
        present = np.zeros((len(faces), *views.shape), bool)
        present[tuple(np.array(list(cells)).T)] = True

        encoding, exposure, attributes = self.encoding, 1.0, {}
        if stored:
            if encoding not in (None, stored.pixels.encoding):
                raise InputError(f"faces.encoding cannot be set: {DESCRIPTION} states it.")
            if shots[0].eyes:
                raise InputError(f"{shots[0].place}: a database is aligned, and takes no eyes.")
            encoding, exposure = stored.pixels.encoding, stored.pixels.exposure
            attributes = _attributes(stored.attributes, stored.faces, faces)
            left_out = stored.left_out | left_out
            camera, framing, mask = self._stored_frame(folder, stored, camera)
            framings = dict.fromkeys(cells, framing)
        else:
            camera = replace(camera, **self._unaligned_frame(shots))
            placed = threads.each(lambda shot: _placed(shot, camera), cells.values())
            framings = dict(zip(cells, placed, strict=True))
            mask = _shared_mask(dict(zip(placed, cells.values(), strict=True)), camera)
            lights = replace(lights, own_training=_own_training(lights, present))

        def read(*cell: int) -> Array:
            shot, framing = cells[cell], framings[cell]
            frame = _framed(shot.picture(), shot.file, framing, encoding, camera)
            return frame / np.float32(exposure)

        def contents() -> str:
            files = threads.each(file_digest, [cells[cell].file for cell in sorted(cells)])
            return digest(files, [framings[cell] for cell in sorted(cells)], encoding, exposure)

        found = Photographs(faces, poses, lights, present, camera, mask, read, attributes, contents)
        left_out = {reason: names for reason, names in left_out.items() if names}
        found = replace(found, left_out=left_out, linear=not stored or bool(stored.linear))
        found = replace(found, states=states)
        return _stored_upside_down(found) if stored and stored.inverted else found

    def own_camera(self) -> dict[str, Any]:
        """The camera keys that the files decide, where the user has not."""
        folder, listing = self._places()
        if stored := read_description(folder):
            return {k: v for k, v in asdict(stored.frame).items() if k not in self.reframe}
        is_table = listing is not None and listing.suffix.lower() != ".mat"
        return self._unaligned_frame(self._shots(folder, listing)[0] if is_table else [])

    def _unaligned_frame(self, shots: Sequence[Shot]) -> dict[str, Any]:
        """With no eyes to place it by, the oval would cut a ready-made crop anywhere."""
        has_eyes = any(shot.eyes for shot in shots)
        return {} if has_eyes or "aperture" in self.reframe else {"aperture": "none"}

    def _places(self) -> tuple[Path, Path | None]:
        """The pictures' folder, and the table or MATLAB file that lists them, if any."""
        place = existing(self.path, "faces.path")
        if self.pattern is not None:
            if self.table or place.is_file() or (place / DESCRIPTION).exists():
                raise InputError("faces.pattern takes a table's place: give only a folder with it.")
            return place, None
        if place.is_file():
            if self.table:
                raise InputError("With faces.table, faces.path must be the images' folder.")
            return place.parent, place
        if self.table:
            return place, existing(self.table, "faces.table")
        return place, table_in(place) or _matlab_in(place)

    def _shots(self, folder: Path, listing: Path | None) -> tuple[list[Shot], LeftOut]:
        if listing is None:
            rows, left_out = rows_of_folder(folder, self.pattern)
            return shots_of(rows, folder), left_out
        if listing.suffix.lower() == ".mat":
            return read_matlab(listing), {}
        return shots_of(rows_of_table(listing), folder), {}

    def _stored_frame(
        self, folder: Path, stored: Description, camera: CameraSettings
    ) -> tuple[CameraSettings, Framing, Array]:
        """A database's own frame, but for what the user asked to change."""
        camera = replace(camera, **self.own_camera(), samples=1)
        if camera.align != stored.frame.align:
            raise InputError("A database keeps its camera.align: render it again with this camera.")
        framing = Framing.centred((stored.frame.size,) * 2, camera, stored.frame.width)
        mask = framing.covered(camera.size) & camera.mask
        if camera.aperture in ("oval", stored.frame.aperture):
            file, grey = folder / APERTURE, replace(camera, color=False)
            mask &= _framed(read_picture(file), file, framing, "linear", grey) >= 0.5
        return camera, framing, mask


def _stored_upside_down(found: Photographs) -> Photographs:
    """The same images, with a camera that tells the models which way up they are."""
    return replace(
        found,
        camera=replace(found.camera, inverted=not found.camera.inverted),
        mask=found.mask[::-1],
        read=lambda *cell: found.read(*cell)[::-1],
    )


def _matlab_in(folder: Path) -> Path | None:
    """The MATLAB file of a folder that has no pictures."""
    files = sorted(folder.glob("[!.]*.[mM][aA][tT]"))
    if not files or pictures_in(folder)[0]:
        return None
    if len(files) > 1:
        raise InputError(
            f"{folder} has several MATLAB files: name one, as in faces.path={files[0]}"
        )
    return files[0]


def _framed(
    values: Array,
    file: Path,
    framing: Framing,
    encoding: Encoding | None,
    camera: CameraSettings,
) -> Array:
    if values.shape[1::-1] != framing.size:
        raise InputError("{} is not {} × {} pixels.".format(file, *framing.size))
    return framing.framed(values, encoding, camera)


def _in_stored_order(shots: Sequence[Shot], field: str, order: Sequence[str]) -> list[Shot]:
    """A shot for each of a database's faces, poses or lights that its manifest still has."""
    examples = {getattr(shot, field): shot for shot in reversed(shots)}
    if unknown := examples.keys() - {name.rstrip() for name in order}:
        name = min(unknown)
        raise InputError(f"{examples[name].place}: {DESCRIPTION} has no {field} called {name}.")
    return [examples[name.rstrip()] for name in order if name.rstrip() in examples]


def _faces(shots: Sequence[Shot], stored: Description | None) -> list[str]:
    if stored:
        return [shot.face for shot in _in_stored_order(shots, "face", stored.faces)]
    return _names(shots, "face")


def _names(shots: Sequence[Shot], field: str) -> list[str]:
    """The faces or expressions that these shots show, in natural order."""
    names = [getattr(shot, field) for shot in shots]
    refuse_two_spellings(field, names, (shot.place for shot in shots))
    return sorted(set(names), key=lambda name: (natural(name), name))


def _poses(shots: Sequence[Shot], stored: Description | None) -> Poses:
    if stored:
        examples = _in_stored_order(shots, "pose", stored.poses)
    else:
        examples = list({shot.pose: shot for shot in shots}.values())
        examples.sort(key=lambda shot: (shot.turn or (), natural(shot.pose)))
    angles = np.array([shot.turn or [np.nan] * 3 for shot in examples])
    return Poses(tuple(shot.pose for shot in examples), angles)


def _expressions(shots: Sequence[Shot], stored: Description | None) -> Expressions:
    if not stored:
        return Expressions(tuple(sorted(_names(shots, "expression"), key=lambda e: e != NEUTRAL)))
    labels = [shot.expression for shot in _in_stored_order(shots, "expression", stored.expressions)]
    known = _attributes(stored.expression_attributes, stored.expressions, labels)
    return Expressions(tuple(labels), known)


def _lights(shots: Sequence[Shot], stored: Description | None) -> Lights:
    if stored:
        examples = _in_stored_order(shots, "light", [light.name for light in stored.lights])
    else:
        examples = list({shot.light: shot for shot in shots}.values())
        examples.sort(key=lambda shot: (shot.direction or (), natural(shot.light)))
    if len(examples) > MAX_LIGHTS:
        raise InputError(f"The photographs have {len(examples)} lights; {MAX_LIGHTS} is the most.")
    angles = np.array([shot.direction or [np.nan] * 2 for shot in examples])
    lights = lights_at(angles, [shot.light for shot in examples])
    subset = np.where(np.isnan(angles[:, 0]), 0, lights.subset)
    if stored:
        known = {light.name.rstrip(): light for light in stored.lights}
        subset = np.array([known[name].subset for name in lights.labels])
        trained = np.array([known[name].trained for name in lights.labels])
        step, last = stored.distance_step, stored.last_distance_bin or np.inf
        each = [known[name].traits for name in lights.labels]
        traits = {key: np.array([own.get(key, np.nan) for own in each]) for key in each[0]}
        lights = replace(lights, own_training=trained, step=step, last_bin=last, traits=traits)
    listed = [subset[k] if shot.subset is None else shot.subset for k, shot in enumerate(examples)]
    lights = replace(lights, subset=np.array(listed))
    if stored:  # the first release could store a split that trained on several lamps
        several = np.isin(lights.labels, list(many_lamps(stored)))
        if (several & lights.own_training).any():
            return trained_on_single_lamps(lights, several)
    return lights


def _own_training(lights: Lights, present: Array) -> Array:
    """The six most frontal lights and their ties; with no angles, the first that all faces have."""
    if known := np.count_nonzero(~np.isnan(lights.eccentricity)):
        return most_frontal(lights.eccentricity, usual_training(int(known)))
    shared = np.flatnonzero(present.reshape(len(present), -1, len(lights)).any(1).all(0))
    return np.isin(np.arange(len(lights)), shared[: usual_training(len(shared))])


def _cells(
    shots: Sequence[Shot], faces: Sequence[str], views: Views
) -> dict[tuple[int, ...], Shot]:
    """The shot at each face and place among the views, without the faces past `faces.count`."""
    axes = {"face": faces} | {dim: own.labels for dim, own in views.dimensions.items()}
    if len(faces) > MAX_FACES or len(faces) * len(views) > _MAX_CELLS:
        sizes = " × ".join(f"{len(labels)} {dim}s" for dim, labels in axes.items())
        raise InputError(f"{sizes} is too many. Does every photograph have angles of its own?")
    places = [{name: index for index, name in enumerate(names)} for names in axes.values()]
    return {
        tuple(own[name] for own, name in zip(places, (shot.face, *shot.view), strict=True)): shot
        for shot in shots
        if shot.face in places[0]
    }


def _attributes(
    stored: Mapping[str, Sequence[Any]], labels: Sequence[str], chosen: Sequence[str]
) -> dict[str, Array]:
    """From lists with a value for each label, those of the chosen labels."""
    index = {label.rstrip(): k for k, label in enumerate(labels)}
    kept = [index[label] for label in chosen]
    return {
        name: np.array([np.nan if value is None else value for value in values])[kept]
        for name, values in stored.items()
    }


def _placed(shot: Shot, camera: CameraSettings) -> Framing:
    width, height = size = shot.size()
    if not shot.eyes:
        return Framing.centred(size, camera, camera.width)
    if not all(0 <= eye.real <= width and 0 <= eye.imag <= height for eye in shot.eyes):
        raise InputError(f"{shot.place}: an eye is outside the {width} × {height} picture.")
    return Framing.by_eyes(shot.eyes, size, camera)


def _shared_mask(shots: dict[Framing, Shot], camera: CameraSettings) -> Array:
    """The pixels that every picture covers, so that no picture's edge can give its face away."""
    mask = camera.mask.copy()
    for framing, shot in shots.items():
        mask &= framing.covered(camera.size)
        if mask.sum() < _LEAST_SHARED * camera.mask.sum():
            raise InputError(f"{shot.place}: the pictures up to this one share under a tenth of "
                             "the frame. Check its eyes, or lower camera.width.")  # fmt: skip
    return mask
