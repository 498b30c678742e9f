"""Subtracts the polynomial surface that fits the image best (Ko, Kim & Byun 2002)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.polynomial.legendre import legvander

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import F, kernel
from facesim.normalizers.base import Transform
from facesim.normalizers.frame import Frame
from facesim.normalizers.stages import Staged

_ROUNDING = 1e-5  # of the fit in float32, relative to the image


@documented
@dataclass(frozen=True)
class LinearRegression(Staged):
    """Subtracts the least-squares plane (LREG).

    Lamps still add up after it, but negative pixels do not mean shadow: no cone can follow.
    """

    degree: ClassVar[int] = 1

    def stage(self, frame: Frame, training: Array) -> Transform:
        down, across, solver = _least_squares(frame, self.degree)
        rows, columns = down.T.copy(), across.T.copy()

        def transform(images: Array) -> Array:
            moments = (rows @ images @ across).reshape(len(images), 1, -1)
            terms = moments @ solver
            profiles = (terms.reshape(len(images), len(rows), -1) @ columns).astype(np.float32)
            energy = _subtract(images, down, profiles, frame.weight)
            # A perfect fit leaves rounding error, which a model would scale up to a pattern.
            images[energy <= _ROUNDING**2 * np.vecdot(terms, moments)[:, 0]] = 0
            return images

        return transform


@documented
@dataclass(frozen=True)
class QuadraticRegression(LinearRegression):
    """Subtracts the least-squares quadratic surface (QDREG)."""

    degree = 2


@documented
@dataclass(frozen=True)
class CubicRegression(LinearRegression):
    """Subtracts the least-squares cubic surface (CBREG)."""

    degree = 3


@kernel
def _subtract(images: Array, down: Array, profiles: Array, weight: Array) -> Array:
    """Subtracts down (H, k) @ profiles (n, k, W) in one pass; gives the energy left in the mask."""
    energy = np.zeros(len(images))
    for n in range(len(images)):
        for y in range(len(down)):
            for k in range(down.shape[1]):
                height = down[y, k]
                for x in range(images.shape[2]):
                    images[n, y, x] -= height * profiles[n, k, x]
            left = F(0)
            for x in range(images.shape[2]):
                left += weight[y, x] * images[n, y, x] * images[n, y, x]
            energy[n] += left
    return energy


def _least_squares(frame: Frame, degree: int) -> tuple[Array, Array, Array]:
    """Polynomials in y (H, k) and x (W, k), and the (k², k²) map from moments to coefficients.

    Each term is a product of one of each, so no array of all the terms at all the pixels is needed.
    """
    down, across = (legvander(np.linspace(-1, 1, side), degree) for side in frame.mask.shape)
    gram = np.einsum(
        "ya,yc,yx,xb,xd->abcd", down, down, frame.weight, across, across, optimize=True
    )
    used = np.indices((degree + 1,) * 2).sum(0).ravel() <= degree
    gram = gram.reshape(len(used), -1) * np.outer(used, used)
    solver = np.linalg.pinv(gram, 1e-8, hermitian=True)  # a mask of a few pixels spans fewer terms
    return np.ascontiguousarray(down, np.float32), np.ascontiguousarray(across, np.float32), solver
