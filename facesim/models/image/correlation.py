"""Nearest neighbour by normalised correlation (Brunelli & Poggio 1993)."""

from dataclasses import dataclass

from facesim.models.base import Training
from facesim.models.gallery import NearestNeighbour
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import standardized


@dataclass(frozen=True)
class Correlation:
    """Nearest image by normalised correlation (Brunelli & Poggio 1993).

    Every image is given mean 0 and length 1. A face scores minus the squared distance to its
    nearest training image, which is 2r − 2 for a correlation r.
    """

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        return Memory(load.copy)

    def fit(self, training: Training) -> NearestNeighbour:
        rows = standardized(training.images, training.mask)
        return NearestNeighbour.of(training.mask, rows, training.labels)
