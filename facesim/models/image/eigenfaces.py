"""Nearest neighbour among principal components (Turk & Pentland 1991)."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from facesim.compute.documented import documented
from facesim.errors import CannotTrain
from facesim.models.base import Training
from facesim.models.gallery import NearestNeighbour
from facesim.models.memory import Load, Memory
from facesim.models.numerics.eigen import leading_bytes
from facesim.models.numerics.linear import principal_axes, standardized


@documented
@dataclass(frozen=True)
class Eigenfaces:
    """Nearest image among principal components (Turk & Pentland 1991).

    Every image is given mean 0 and length 1, and is projected onto the leading components of the
    training images. A face scores minus the squared distance to its nearest training image there.
    `eigenfaces_drop3` skips the first three components, which mostly follow the light.

    The components come from a whole decomposition up to 300 training images, or 2,000 when 100 or
    more are wanted. Beyond that, a block Krylov iteration runs until every component's residual is
    under 0.1% of its eigenvalue.
    """

    components: Annotated[int, Meta(ge=1, le=10_000, description="most components kept")] = 20
    drop: Annotated[int, Meta(ge=0, le=100, description="leading components left out")] = 0

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        fitting = load.copy + leading_bytes(load.images, load.pixels, self.drop + self.components)
        return Memory(load.faces * 50 * self.components, fitting)

    def fit(self, training: Training) -> NearestNeighbour:
        rows = standardized(training.images, training.mask)
        if len(rows) < self.drop + 2:
            raise CannotTrain(f"needs {self.drop + 2} training images in all, and has {len(rows)}")
        mean = rows.mean(0)
        rows -= mean  # in place and back again, which is quicker than a copy
        axes = principal_axes(rows, self.drop + self.components)
        rows += mean
        return NearestNeighbour.of(training.mask, rows, training.labels, axes[self.drop :])
