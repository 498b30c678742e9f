"""Nearest neighbour, for models that turn each image into a feature vector."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from facesim.compute.arrays import Array
from facesim.models.base import FirstPass, Representation, Training
from facesim.models.numerics.face_rows import DISTANCE, PRODUCT, FaceRows
from facesim.models.numerics.linear import (
    first_copies,
    in_blocks,
    numbered,
    pictures,
    standardized,
    unit_rows,
)
from facesim.models.sharing import already, shared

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
    stored: FaceRows  # the training images' features, of length 1
    learnt: Pictures

    @classmethod
    def of(
        cls, training: Training, describe: Describe, learnt: Pictures = lambda face: {}
    ) -> "Gallery":
        rows = unit_rows(describe(training.images))
        return cls(describe, FaceRows.of(PRODUCT, rows, training.labels), learnt)

    def features(self, images: Array) -> Array:
        return self.describe(images)

    def score(self, probes: Array) -> Array:
        return self.stored.scores(unit_rows(self.features(probes)))

    def first_pass(self) -> FirstPass | None:
        return self.stored.first_pass(lambda probes: unit_rows(self.features(probes)))


@dataclass(frozen=True, eq=False)
class NearestNeighbour:
    """Scores a face by minus the squared distance to its nearest training image."""

    mask: Array
    projection: Array | None  # (k, P) from standardised pixels to features; None keeps the pixels
    stored: FaceRows  # the training images' features

    metric: ClassVar[str] = "euclidean"

    @classmethod
    def of(
        cls, mask: Array, rows: Array, labels: Array, projection: Array | None = None
    ) -> "NearestNeighbour":
        """From the (N, P) standardised training images."""
        if projection is not None:
            features = in_blocks(lambda some: some @ projection.T, rows, len(projection))
            rows = features[first_copies(rows)]
        return cls(mask, projection, FaceRows.of(DISTANCE, rows, labels))

    def features(self, images: Array) -> Array:
        """(n, H, W) → (n, k): where these images lie in the gallery's space."""
        if (axes := self.projection) is None:
            return standardized(images, self.mask)
        if (rows := already(standardized, images, self.mask)) is not None:
            return in_blocks(lambda some: some @ axes.T, rows, len(axes))
        return in_blocks(lambda some: standardized(some, self.mask) @ axes.T, images, len(axes))

    def basis_images(self, face: int) -> Array:
        """(k, H, W): the projection's axes, which all faces share, or else this face's images."""
        rows = self.stored.of_face(face) if self.projection is None else self.projection
        return pictures(rows, self.mask)

    def score(self, probes: Array) -> Array:
        return self.stored.scores(self._described(probes))

    def first_pass(self) -> FirstPass | None:
        return self.stored.first_pass(self._described)

    def _described(self, probes: Array) -> Array:
        """The features, not to be written to."""
        if self.projection is None:
            return shared(standardized, probes, self.mask)
        return self.features(probes)

    def learnt(self, face: int) -> dict[str, Array]:
        name = "training image" if self.projection is None else "component"
        return numbered(name, self.basis_images(face)[:6])
