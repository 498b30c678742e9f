"""What trial lists are made from: a database's files, and a split of its views."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.photos.database_format import MANIFEST, Pixels, read_description
from facesim.images.base import ImageSet
from facesim.io.srgb import encode
from facesim.io.tables import read_table, write_table
from facesim.jobs.settings import Settings
from facesim.psychophysics.heads import Recipe
from facesim.splits.base import select

Trial = dict[str, object]  # one row of a list


@dataclass(frozen=True, eq=False)
class Material:
    folder: Path
    images: ImageSet
    files: dict[tuple[str, ...], str]  # by face and the labels that vary; relative to the folder
    trained: Array  # (V,) bool
    condition: Array | None  # (V,) str
    heads: Recipe | None  # that the database was made from
    background: str  # of the images, as #rrggbb

    @classmethod
    def of(cls, folder: Path, settings: Settings) -> Self:
        """`settings` must read this folder as photographs."""
        stored = read_description(folder)
        if not stored:  # people would see whole files, and the models aligned faces in an oval
            raise InputError(f"{folder} is not a database. Make one of these photographs: facesim "
                             f"render faces=photos faces.path={folder}")  # fmt: skip
        if stored.pixels.bits != 8:
            raise InputError(f"{folder} holds {stored.pixels.bits}-bit images, and PsychoPy loads "
                             "files at 8 bits: render it with export.bits=8.")  # fmt: skip
        images = settings.image_set()
        for label in (
            *images.faces,
            *(name for own in images.views.dimensions.values() for name in own.labels),
        ):
            if label.startswith("[") and label.endswith("]"):
                raise InputError(f"PsychoPy would run the name {label} as Python: rename it.")
        keys = "face", *images.views.varied
        rows = read_table(folder / MANIFEST, ("file", *keys))
        files = {tuple(map(row.text, keys)): row.text("file") for row in rows}
        split = select(settings.split, images, 0)
        return cls(
            folder,
            images,
            files,
            split.trained,
            split.condition,
            Recipe.of_database(folder),
            _background(stored.pixels),
        )

    @cached_property
    def mask(self) -> str | None:
        files = self.folder.glob("masks/[!.]*.png")
        return min((relative(file, self.folder) for file in files), default=None)

    def studied(self, face: int) -> Array:
        """The trained views that a face has an image in."""
        views = np.flatnonzero(self.trained & self.images.present[face])
        if not len(views):
            raise InputError(
                f"The face {self.images.faces[face]} has no image in the training set."
            )
        return views

    def trial(self, phase: str, face: int, view: int) -> Trial:
        """The columns that say what a trial shows."""
        return {"phase": phase, **self._described(face, view)}

    @cached_property
    def _described(self) -> Callable[[int, int], Trial]:
        """Every participant is shown the same images."""
        return cache(self._describe)

    def _describe(self, face: int, view: int) -> Trial:
        views, name = self.images.views, self.images.faces[face]
        labels = views.labels(view)
        row: Trial = {"file": self.files[name, *map(labels.__getitem__, views.varied)]}
        row |= {"face": name, **labels}
        row |= {angle: views.column(angle, view).item() for angle in ("azimuth", "elevation")}
        row["trained"] = int(self.trained[view])
        if self.condition is not None:
            row["condition"] = str(self.condition[view])
        if self.heads:
            row["heads"] = str(self.heads)
        return row


def _background(pixels: Pixels) -> str:
    if pixels.background == "transparent":
        return "#808080"
    levels = np.round(255 * encode(np.array(pixels.background), pixels.encoding))
    return "#" + bytes(levels.astype(np.uint8)).hex()


def relative(path: Path, database: Path) -> str:
    """A path as an experiment that is saved in the database's folder finds it."""
    path, database = path.absolute(), database.absolute()
    return (path.relative_to(database) if path.is_relative_to(database) else path).as_posix()


def write_list(path: Path, trials: list[Trial]) -> None:
    write_table(path, list(trials[0]), (list(trial.values()) for trial in trials))
