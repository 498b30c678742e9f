"""Gamma, a difference of Gaussians and robust contrast equalisation (Tan & Triggs 2010)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.errors import InputError
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Staged

_ROUNDING = 1e-6  # of a blur of values near 1, which the contrast stage must not amplify


@documented
@dataclass(frozen=True)
class TanTriggs(Staged):
    """Gamma, a difference of Gaussians and contrast equalisation (Tan & Triggs)."""

    gamma: Annotated[float, Meta(ge=0.01, le=1, description="exponent applied first")] = 0.2
    inner: Annotated[float, Meta(ge=0, le=100, description="SD of the narrow Gaussian, mm")] = 1.0
    outer: Annotated[float, Meta(ge=0.1, le=200, description="SD of the wide Gaussian, mm")] = 2.0
    alpha: Annotated[
        float, Meta(ge=0.05, le=2, description="exponent of the mean that measures contrast")
    ] = 0.1
    tau: Annotated[float, Meta(ge=1, le=100, description="the output's largest size")] = 10.0

    def __post_init__(self) -> None:
        if self.inner >= self.outer:
            raise InputError("normalizer.inner must be less than normalizer.outer.")

    def stage(self, frame: Frame, training: Array) -> Transform:
        narrow, wide = gaussian(frame, self.inner), gaussian(frame, self.outer)

        def transform(images: Array) -> Array:
            light = _power(frame.relative(images), self.gamma)
            detail, size = narrow(light), wide(light)
            _difference(detail.ravel(), size.ravel())
            # Both of the paper's divisions are by a mean of |detail|^α, the second one clipped.
            size = _power(size, self.alpha)
            np.minimum(size, frame.mean(size) * self.tau**self.alpha, out=size)
            detail *= 1 / (self.tau * np.maximum(frame.mean(size) ** (1 / self.alpha), 1e-30))
            np.tanh(detail, out=detail)
            detail *= self.tau
            return detail

        return transform


@kernel
def _difference(narrow: Array, wide: Array) -> None:
    """Leaves their difference in `narrow`, and its size in `wide`."""
    for k in range(len(narrow)):
        detail = narrow[k] - wide[k]
        narrow[k] = detail if abs(detail) > np.float32(_ROUNDING) else np.float32(0)
        wide[k] = abs(narrow[k])


def _power(values: Array, exponent: float) -> Array:
    """In place, for values ≥ 0. NumPy vectorises log and exp on more processors than power."""
    with np.errstate(divide="ignore"):  # 0 goes to −∞ and back
        np.log(values, out=values)
    values *= exponent
    return np.asarray(np.exp(values, out=values))
