"""The self-quotient image, whose Gaussian keeps to one side of an edge (Wang, Li & Wang 2004)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import average
from facesim.normalizers.frame import Frame
from facesim.normalizers.local import Width
from facesim.normalizers.retinex import Quotient
from facesim.normalizers.window import BLOCK, Window

_TIE = 1e-5  # pixels this close to the window's mean count as above it, whatever the rounding


@documented
@dataclass(frozen=True)
class SelfQuotient(Quotient):
    """Retinex with Gaussians that keep to one side of an edge (SLFQUO; Wang et al. 2004).

    Each window is cut at its mean, and the Gaussian keeps to the side with more pixels.
    """

    windows: Annotated[
        tuple[Width, ...], Meta(min_length=1, max_length=10, description="side of each window, mm")
    ] = (3.0, 5.0, 11.0, 15.0)

    def illuminations(self, frame: Frame) -> list[Transform]:
        return [_one_sided_gaussian(Window.of(frame, width)) for width in self.windows]


def _one_sided_gaussian(window: Window) -> Transform:
    """Cuts each window at its mean, and takes the Gaussian mean of the side with more pixels."""
    taps = np.exp(-2 * (window.lattice / (window.lattice[-1] + 0.5)) ** 2)  # SD: a quarter side
    weights, steps = np.outer(taps, taps).ravel().astype(np.float32), window.steps
    mean = average(window.frame, window.taps)

    def smooth(images: Array) -> Array:
        flat, result = window.blank(len(images))
        np.multiply(mean(images), 1 - _TIE, out=result)
        _larger_side(window.padded(images), steps, weights, flat)
        return result

    return smooth


@kernel
def _larger_side(padded: Array, steps: Array, weights: Array, result: Array) -> None:
    """Replaces each threshold in `result` with the weighted mean of its window's larger side."""
    one, zero = np.float32(1), np.float32(0)
    sign, total, mass = np.empty((3, BLOCK), np.float32)
    for image in range(len(padded)):
        for start in range(0, result.shape[1], BLOCK):
            cut = result[image, start : start + BLOCK]
            sign[:], total[:], mass[:] = 0, 0, 0  # if the sign stays 0, both sides are kept
            for step in steps:
                near = padded[image, start + step :]
                for x in range(len(cut)):
                    sign[x] += (one if near[x] >= cut[x] else zero) - (
                        one if near[x] < cut[x] else zero
                    )
            for k in range(len(steps)):
                near, weight = padded[image, start + steps[k] :], weights[k]
                for x in range(len(cut)):
                    value = near[x]
                    kept = (value - cut[x]) * sign[x] >= zero
                    total[x] += weight * (value if kept else zero)
                    mass[x] += weight if kept else zero
            for x in range(len(cut)):
                cut[x] = total[x] / max(mass[x], np.float32(1e-20))
