"""What a split is."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.images.base import ImageSet


@dataclass(frozen=True, eq=False)
class Selection:
    """Arrays that broadcast to the views' shape: (L,) over lights, (P, 1) over poses, and so on."""

    trained: Array  # bool
    condition: Array | None = None  # str: the design's name for each view, such as "inter"


class Split(Protocol):
    def select(self, images: ImageSet) -> Selection:
        """Chooses by the set's labels and angles, and never looks at a pixel."""
        ...


def select(split: Split, images: ImageSet, studied: int) -> Selection:
    """The split's choice as (V,) arrays. Each of the first `studied` faces must have an image."""
    chosen, views = split.select(images), images.views
    trained = views.flat(chosen.trained)
    if not trained.any():
        raise InputError("The training set is empty: choose a split, or set split.train.")
    unseen = np.flatnonzero(~images.present[:studied, trained].any(1))
    if unseen.size:
        raise InputError(f"The face {images.faces[unseen[0]]} has no image in the training set.")
    return Selection(trained, None if chosen.condition is None else views.flat(chosen.condition))
