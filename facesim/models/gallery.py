"""Nearest neighbour by cosine, for models that turn each image into a feature vector."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.base import Representation, Training
from facesim.models.numerics.linear import first_copies, unit_rows

Describe = Callable[[Array], Array]  # n images → (n, D) features, each image on its own
Pictures = Callable[[int], dict[str, Array]]


def metric_of(model: object) -> str:
    return getattr(model, "metric", "cosine")


def as_compared(model: Representation, features: Array) -> Array:
    """A model's (n, D) features as points whose Euclidean distances order pairs as it does."""
    return compared(features, metric_of(model))


def compared(features: Array, metric: str) -> Array:
    return features if metric == "euclidean" else unit_rows(features)


@dataclass(frozen=True, eq=False)
class Gallery:
    """Scores a face by the largest cosine between the probe and one of its training images."""

    describe: Describe
    stored: Array  # (N, D) the training images' features, of length 1 and grouped by face
    copies: Array  # (N,) see `first_copies`
    starts: Array  # (F,) each face's first row
    learnt: Pictures

    @classmethod
    def of(
        cls, training: Training, describe: Describe, learnt: Pictures = lambda face: {}
    ) -> "Gallery":
        order = np.argsort(training.labels, kind="stable")
        starts = np.unique(training.labels[order], return_index=True)[1]
        stored = np.ascontiguousarray(unit_rows(describe(training.images))[order])
        return cls(describe, stored, first_copies(stored), starts, learnt)

    def features(self, images: Array) -> Array:
        return self.describe(images)

    def score(self, probes: Array) -> Array:
        cosines = unit_rows(self.features(probes)) @ self.stored.T
        return np.asarray(np.maximum.reduceat(cosines[:, self.copies], self.starts, 1))
