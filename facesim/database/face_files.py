"""The files of one face: its images and their ground truth."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.database.develop import Developer
from facesim.database.image_files import write_image
from facesim.database.layout import FileLayout
from facesim.database.settings import Map
from facesim.database.truth import rendered, truths, write_truth
from facesim.images.base import ImageSet


class Tally(TypedDict):
    peak: float  # the brightest linear value, before the exposure
    clipped: list[int]  # pixels, for each image that the face has


def batches(images: ImageSet, face: int) -> Iterator[Array]:
    """The views that a face has, a few at a time."""
    views = np.flatnonzero(images.present[face])
    step = images.batch_length
    return (views[start : start + step] for start in range(0, len(views), step))


@dataclass(frozen=True)
class FaceFiles:
    images: ImageSet
    layout: FileLayout
    developer: Developer
    maps: tuple[Map, ...]

    def write(self, face: int, root: Path) -> Tally:
        for kind in {"images", self.layout.viewable, *(["truth"] if self.maps else [])}:
            (root / kind / self.layout.faces[face]).mkdir(parents=True)
        peak, clipped = 0.0, []
        for views in batches(self.images, face):
            linear = self.images.images(face, views)
            peak = max(peak, float(linear.max()))
            clipped += self._write_images(root, face, views, linear)
            if self.maps:
                self._write_truth(root, face, views)
        return Tally(peak=peak, clipped=clipped)

    def packed(self, face: int) -> tuple[Tally, dict[str, bytes]]:
        """As `write`, for a worker on a machine that may not see the database's disk."""
        with TemporaryDirectory() as root:
            tally, files = self.write(face, Path(root)), Path(root).glob("*/*/*")
            return tally, {file.relative_to(root).as_posix(): file.read_bytes() for file in files}

    def _write_images(self, root: Path, face: int, views: Array, linear: Array) -> list[int]:
        developer, layout = self.developer, self.layout
        previewer = replace(developer, bits=8, encoding="srgb")
        shown = self.images.coverages(face, views) if developer.needs_coverage else None

        def write(k: int) -> int:
            coverage = self.images.camera.turned(shown[k]) if shown else None
            values, clipped = developer.develop(linear[k], coverage)
            write_image(root / layout.image(face, views[k]), values)
            if layout.viewable != "images":
                preview, _ = previewer.develop(linear[k], coverage)
                write_image(root / layout.preview(face, views[k]), preview)
            return clipped

        return threads.each(write, range(len(views)))

    def _write_truth(self, root: Path, face: int, views: Array) -> None:
        found = truths(rendered(self.images), face, views, self.maps)
        for view, truth in zip(views, found, strict=True):
            for name in self.maps:
                file = root / self.layout.truth(face, view, name)
                if not file.exists():  # a pose's lights share most maps
                    write_truth(file, truth[name])
