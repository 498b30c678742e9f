"""Writes a database a face at a time, so that memory is flat and an interruption costs little."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from facesim.compute import parallel, threads
from facesim.compute.resources import require_disk
from facesim.cube.record import JobRecord
from facesim.database import overview, records
from facesim.database.cues import Cues, cheap_cues
from facesim.database.develop import Developer
from facesim.database.face_files import FaceFiles, batches
from facesim.database.image_files import write_image
from facesim.database.layout import FileLayout
from facesim.database.masks import scrambled
from facesim.database.movies import write_movies
from facesim.database.settings import Export
from facesim.database.workspace import Workspace, claimed
from facesim.faces.photos.database_format import APERTURE, Pixels
from facesim.images.base import ImageSet
from facesim.images.photographed import Photographed
from facesim.io.bars import tqdm
from facesim.io.files import atomic

_bar = partial(tqdm, leave=False, unit="face", disable=None)


@dataclass(frozen=True)
class Written:
    images: int
    pixels: Pixels
    peak: float  # the set's brightest linear value, before the exposure
    resumed: int  # faces that an earlier attempt had finished
    cues: Cues | None

    def __str__(self) -> str:
        pixels, encoding = self.pixels, self.pixels.encoding
        curve = encoding if isinstance(encoding, str) else f"gamma {encoding:g}"
        text = f"{self.images:,} images: {pixels.bits}-bit, {curve}, "
        text += f"exposure {pixels.exposure:.4g}, {pixels.clipped:,} pixels clipped."
        if pixels.clipped and self.peak * pixels.exposure > 1.001:
            text += f" export.exposure=auto would lower the exposure to {1 / self.peak:.4g}."
        if self.cues:
            text += f"\n{self.cues}"
        if self.resumed:
            text += f"\nResumed: {self.resumed:,} faces were already written."
        return text


def write_database(images: ImageSet, export: Export, job: JobRecord, folder: Path) -> Written:
    """The job holds all that decides the images, and nothing else."""
    background, layout = export.backdrop(images.camera.color), FileLayout.of(images, export)
    faces = range(len(images.faces))
    with claimed(folder, job) as space:
        exposure = _auto_exposure(images, space) if export.exposure == "auto" else export.exposure
        developer = Developer(export.bits, export.curve, exposure, background, *_held(images))
        files = FaceFiles(images, layout, developer, export.maps)
        waiting = [face for face in faces if not _is_written(files, space, face)]
        written = _bar(_write_faces(files, space, waiting), "Render", len(waiting))
        for done, face in enumerate(written):
            if done == 0:  # now the size of a face is known
                _require_room_for_faces(folder, layout, face, len(waiting))

        count, peak, clipped = 0, 0.0, 0
        for tally in (space.recall(str(face)) for face in faces):
            count, clipped = count + len(tally["clipped"]), clipped + sum(tally["clipped"])
            peak = max(peak, tally["peak"])
        pixels = Pixels(export.bits, export.curve, exposure, background, clipped)
        if export.masks:
            _write_masks(folder / "masks", images, export, developer)
        if export.movie:
            write_movies(folder, images, layout, export)
        cues = cheap_cues(folder, images, layout, export.curve)
        with atomic(folder / APERTURE) as draft:
            write_image(draft, images.mask * np.uint8(255))
        overview.write_sheet(folder, images, layout)
        overview.write_page(folder, images, layout, pixels)
        records.write_remake(folder, job.config)
        records.write_manifest(
            folder, images, layout, export.maps, lambda face: space.recall(str(face))["clipped"]
        )
        records.write_description(folder, images, pixels, job.config)
    return Written(count, pixels, peak, len(faces) - len(waiting), cues)


def _held(images: ImageSet) -> tuple[bool, bool]:
    """Whether the images may come already clipped at white, and at black."""
    camera = images.camera
    if camera.two_tone and not camera.matches:  # its white is meant
        return False, False
    is_spectral = {"spectrum", "frequencies"} & set(camera.match)
    at_black = camera.contrast is not None or (is_spectral and "histogram" not in camera.match)
    saturates = isinstance(images, Photographed) or images.sensor.bits is not None
    return camera.matches or saturates, bool(at_black)


def _require_room_for_faces(folder: Path, layout: FileLayout, written: int, faces: int) -> None:
    """For so many faces, each of about the size of the one just written."""
    kinds = (folder / kind / layout.faces[written] for kind in ("images", "previews", "truth"))
    each = sum(file.stat().st_size for kind in kinds for file in kind.glob("*"))
    left = max(0, faces - 4 * threads.count())  # the workers may be this far ahead
    require_disk(0.8 * each * left, folder, f"make room, then resume with out={folder}")


def _is_written(files: FaceFiles, space: Workspace, face: int) -> bool:
    if space.recall(str(face)) is None:
        return False
    views = np.flatnonzero(files.images.present[face]).tolist()
    # A power cut can leave a file empty although its face was noted as done.
    paths = (space.folder / files.layout.image(face, view) for view in views)
    return all(path.exists() and path.stat().st_size for path in paths)


def _write_faces(files: FaceFiles, space: Workspace, faces: Sequence[int]) -> Iterator[int]:
    """Yields each face once it is in place."""

    def write(face: int) -> int:
        with space.staged(str(face)) as stage:
            tally = files.write(face, stage)
        space.note(str(face), tally)
        return face

    if not parallel.remote():
        yield from parallel.over_faces(write, faces)
        return
    for face, (tally, contents) in zip(
        faces, parallel.over_faces(files.packed, faces), strict=True
    ):
        with space.staged(str(face)) as stage:
            for name, content in contents.items():
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).write_bytes(content)
        space.note(str(face), tally)
        yield face


def _auto_exposure(images: ImageSet, space: Workspace) -> float:
    if space.recall("exposure") is None:
        faces = range(len(images.faces))
        peaks = parallel.over_faces(partial(_peak, images), faces)
        brightest = max(_bar(peaks, "Find the exposure", len(faces)))
        space.note("exposure", 1 / brightest if brightest > 0 else 1.0)
    return float(space.recall("exposure"))


def _peak(images: ImageSet, face: int) -> float:
    return max(float(images.images(face, views).max()) for views in batches(images, face))


def _write_masks(folder: Path, images: ImageSet, export: Export, developer: Developer) -> None:
    folder.mkdir(exist_ok=True)
    for index, mask in enumerate(scrambled(images, export.masks)):
        with atomic(folder / f"mask_{index:03d}{export.suffix}") as draft:
            write_image(draft, developer.develop(mask, None)[0])
