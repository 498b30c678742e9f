"""Nearest neighbour by cosine, for models that turn each image into a feature vector."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.base import Training
from facesim.models.numerics.linear import first_copies, unit_rows

Describe = Callable[[Array], Array]  # n images → (n, D) features, each image on its own
Pictures = Callable[[int], dict[str, Array]]


@dataclass(frozen=True, eq=False)
class Gallery:
    """Scores a face by the largest cosine between the probe and one of its training images."""

    describe: Describe
    features: Array  # (N, D) of length 1, grouped by face
    copies: Array  # (N,) see `first_copies`
    starts: Array  # (F,) each face's first row
    learnt: Pictures

    @classmethod
    def of(
        cls, training: Training, describe: Describe, learnt: Pictures = lambda face: {}
    ) -> "Gallery":
        order = np.argsort(training.labels, kind="stable")
        starts = np.unique(training.labels[order], return_index=True)[1]
        features = np.ascontiguousarray(unit_rows(describe(training.images))[order])
        return cls(describe, features, first_copies(features), starts, learnt)

    def score(self, probes: Array) -> Array:
        cosines = unit_rows(self.describe(probes)) @ self.features.T
        return np.asarray(np.maximum.reduceat(cosines[:, self.copies], self.starts, 1))
