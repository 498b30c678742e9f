"""The split that leaves nothing out."""

from dataclasses import dataclass

import numpy as np

from facesim.images.base import ImageSet
from facesim.splits.base import Selection


@dataclass(frozen=True)
class Every:
    """Every view. In `task=match`, each is then a reference."""

    def select(self, images: ImageSet) -> Selection:
        return Selection(np.array(True))
