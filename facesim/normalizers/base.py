"""What a normalizer is."""

from collections.abc import Callable
from typing import Protocol

from facesim.compute.arrays import Array

Transform = Callable[[Array], Array]


class Normalizer(Protocol):
    @property
    def keeps_linear(self) -> bool:
        """Whether the images of two lamps still add up to the image of both."""
        ...

    def fit(self, training: Array, mask: Array, pixel_size: float) -> Transform:
        """Learns from (N, H, W) training images, with the (H, W) mask and the mm per pixel.

        The result maps (n, H, W) float32 to new images of the same shape, each one on its own,
        finite, and 0 outside the mask.
        """
        ...
