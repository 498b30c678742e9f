"""Where each image of a set goes in its database. No name can leave the folder or clash."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.database.settings import Export, Map
from facesim.images.base import ImageSet

_PORTABLE = re.compile(r"[a-z0-9][a-z0-9_+.-]{0,63}(?<!\.)", re.IGNORECASE | re.ASCII)
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # on Windows
PER_LIGHT = ("attached", "cast")


def file_names(labels: Sequence[str]) -> tuple[str, ...]:
    """Each label if every system allows it as a name; else its plain letters, ~ and its index."""
    uses = Counter(label.lower() for label in labels)
    return tuple(
        label
        if _PORTABLE.fullmatch(label) and not _RESERVED.match(label) and uses[label.lower()] == 1
        else f"{re.sub('[^A-Za-z0-9]+', '_', label).strip('_')[:40] or 'x'}~{index}"
        for index, label in enumerate(labels)
    )


@dataclass(frozen=True)
class FileLayout:
    """Paths are relative to the database, with forward slashes."""

    faces: tuple[str, ...]  # a folder's name for each
    views: tuple[str, ...]  # a file's stem for each
    scenes: tuple[str, ...]  # for each view, the stem of the maps that do not depend on its light
    suffix: str

    @classmethod
    def of(cls, images: ImageSet, export: Export) -> Self:
        table, numbers = images.views, images.views.scenes()
        views = file_names([table.name(view, "_") for view in range(len(table))])
        unlit = [dim for dim in table.dimensions if dim == "pose" or dim in table.varied[:-1]]
        firsts = np.unique(numbers, return_index=True)[1]
        by_scene = file_names(
            ["_".join(map(table.labels(view).__getitem__, unlit)) for view in firsts]
        )
        scenes = views if images.moves else tuple(by_scene[number] for number in numbers)
        return cls(file_names(images.faces), views, scenes, export.suffix)

    @property
    def viewable(self) -> str:
        """The folder whose files a browser can show."""
        return "images" if self.suffix == ".png" else "previews"

    def image(self, face: int, view: int) -> str:
        return f"images/{self.faces[face]}/{self.views[view]}{self.suffix}"

    def preview(self, face: int, view: int) -> str:
        return f"{self.viewable}/{self.faces[face]}/{self.views[view]}.png"

    def truth(self, face: int, view: int, name: Map) -> str:
        if name in PER_LIGHT:
            return f"truth/{self.faces[face]}/{self.views[view]}_{name}.png"
        suffix = ".csv" if name == "landmarks" else ".tif"
        return f"truth/{self.faces[face]}/{self.scenes[view]}_{name}{suffix}"
