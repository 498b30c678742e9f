"""What the packaged normalizers share: equalisation around them, batching and threads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.ranks import by_rank, quantiles

Floor = Annotated[
    float,
    Meta(ge=1e-4, le=10, description="added to every pixel, as a share of the image's mean"),
]

_BATCH_PIXELS = 2**16  # so that a batch and its temporaries stay in the processor's cache


@dataclass(frozen=True)
class Staged(ABC):
    """What the packaged normalizers share.

    The 18 that carry a short name, such as HE, are those of a published comparison of illumination
    normalizers. It gives formulas but no parameters, so the defaults are ours. They are
    conventional values, and none was tuned on Yale B.

    - `equalize` adds histogram equalisation before, after or both. Before a method that reads only
      ranks, it changes nothing.
    - Sizes are in millimetres on the face, so a result holds at any `camera.size` that resolves
      them. A window is 3 pixels at least. One of over 21 pixels in `local_equalization`,
      `local_matching` or `self_quotient` is sampled at 21 × 21 places, so time grows only with
      area.
    - Every mean, histogram, fit and flow uses only the pixels inside the aperture, so there is no
      halo.
    - Before a logarithm or a division, negative noise is clipped and `floor` is added. So black is
      safe, and the result does not depend on the image's overall brightness.
    - Nothing is learnt from probes. The two matching methods take their histogram from the training
      images, and the others learn nothing.
    - With `camera.color=true`, a model that sees colour gets each channel normalised on its own.
    """

    equalize: Annotated[
        Literal["none", "before", "after", "both"],
        Meta(description="when to equalise the histogram, around this normalizer"),
    ] = "none"

    thread_safe = True

    @property
    def keeps_linear(self) -> bool:
        return False

    @abstractmethod
    def stage(self, frame: Frame, training: Array) -> Transform:
        """The method itself, for a few (n, H, W) float32 images that are 0 outside the mask.

        It may overwrite its input, and may leave any finite value outside the mask.
        """

    def fit(self, training: Array, mask: Array, pixel_size: float) -> Transform:
        if not mask.any():
            raise InputError("The aperture shows no pixel: change camera.width or camera.size.")
        rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
        box = np.s_[..., rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        frame = Frame(np.ascontiguousarray(mask[box], bool), pixel_size)
        before = [equalization(frame)] if self.equalize in ("before", "both") else []
        after = [equalization(frame)] if self.equalize in ("after", "both") else []
        stages = [*before, self.stage(frame, training[box]), *after]

        def transform(images: Array) -> Array:
            result = np.zeros(images.shape, np.float32)
            _run(stages, frame, images[box], result[box])
            return result

        return transform


def equalization(frame: Frame) -> Transform:
    """Replaces each pixel with its quantile in its image."""
    uniform = quantiles(frame).astype(np.float32)
    return lambda images: by_rank(images, frame, uniform)


def _run(stages: list[Transform], frame: Frame, images: Array, result: Array) -> None:
    step = max(1, _BATCH_PIXELS // frame.mask.size)

    def work(span: slice) -> None:
        for start in range(span.start, span.stop, step):
            own = slice(start, min(start + step, span.stop))
            batch = images[own]
            for stage in stages:
                batch = stage(np.multiply(batch, frame.weight, dtype=np.float32, order="C"))
            np.multiply(batch, frame.weight, out=result[own])

    threads.each_without_blas_threads(work, threads.spans(len(images), 2))
