"""Leaves the images as they are."""

from dataclasses import dataclass

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Staged


@documented
@dataclass(frozen=True)
class Unchanged(Staged):
    """The images as they are."""

    @property
    def keeps_linear(self) -> bool:
        return self.equalize == "none"

    def stage(self, frame: Frame, training: Array) -> Transform:
        return lambda images: images

    def fit(self, training: Array, mask: Array, pixel_size: float) -> Transform:
        if self.keeps_linear:
            return lambda images: images
        return super().fit(training, mask, pixel_size)
