"""Operations that map each grey level to another, wherever it is in the image."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.ranks import by_rank, quantiles, typical_levels
from facesim.normalizers.stages import Floor, Staged, equalization


@documented
@dataclass(frozen=True)
class HistogramEqualization(Staged):
    """Each pixel becomes its quantile in the image (HE).

    Ranks are exact, not binned, and ties share one.
    """

    def stage(self, frame: Frame, training: Array) -> Transform:
        return equalization(frame)


@documented
@dataclass(frozen=True)
class HistogramMatching(Staged):
    """Gives each image the training images' mean histogram (HM)."""

    def stage(self, frame: Frame, training: Array) -> Transform:
        levels = typical_levels(training, frame, quantiles(frame))
        return lambda images: by_rank(images, frame, levels)


@documented
@dataclass(frozen=True)
class HistogramStretching(Staged):
    """Maps the 1st to the 99th percentile onto 0–1, and clips the rest (HS)."""

    saturate: Annotated[
        float, Meta(ge=0, le=49, description="percentage of pixels clipped at each end")
    ] = 1.0

    def stage(self, frame: Frame, training: Array) -> Transform:
        clipped = int(self.saturate / 100 * len(frame.places))

        def transform(images: Array) -> Array:
            ordered = frame.ordered(images)[..., None, None]
            low, high = ordered[:, clipped], ordered[:, -1 - clipped]
            images -= low
            np.clip(images, 0, high - low, out=images)
            images /= np.maximum(high - low, 1e-30)
            return images

        return transform


@documented
@dataclass(frozen=True)
class NormalDistribution(Staged):
    """Gives each image a standard normal histogram (ND)."""

    method: Annotated[
        Literal["ranks", "moments"],
        Meta(description="ranks makes the histogram normal; moments sets only mean 0 and SD 1"),
    ] = "ranks"

    def stage(self, frame: Frame, training: Array) -> Transform:
        if self.method == "moments":
            return lambda images: _standardized(images, frame)

        from scipy.special import ndtri

        scores = ndtri(quantiles(frame)).astype(np.float32)
        return lambda images: by_rank(images, frame, scores)


@documented
@dataclass(frozen=True)
class Log(Staged):
    """The logarithm of each pixel (LOG)."""

    floor: Floor = 0.02

    def stage(self, frame: Frame, training: Array) -> Transform:
        def transform(images: Array) -> Array:
            light = frame.relative(images, self.floor)
            return np.asarray(np.log(light, out=light))

        return transform


def _standardized(images: Array, frame: Frame) -> Array:
    # Subtracting one of its own pixels first leaves a flat image exactly 0.
    images -= images.reshape(len(images), -1)[:, frame.places[0], None, None] * frame.weight
    images -= frame.mean(images) * frame.weight
    return np.asarray(images / np.maximum(np.sqrt(frame.mean(images**2)), 1e-18))
