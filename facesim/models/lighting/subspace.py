"""Distance to each face's three-dimensional linear subspace (Shashua 1992)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.models.base import Training
from facesim.models.lighting.by_pose import OnePose
from facesim.models.numerics.linear import (
    first_copies,
    in_blocks,
    numbered,
    pictures,
    pixels,
    principal_axes,
    unit_pixels,
)


@documented
@dataclass(frozen=True)
class Subspace(OnePose):
    """Distance to each face's 3D linear subspace (Shashua 1992).

    Without shadows, the images of a matte surface under all distant lights span three dimensions.
    This model takes the three that fit a face's training images best.
    """

    def fit_pose(self, training: Training) -> "Subspaces":
        training.require(3)
        mask = training.mask
        bases = each_without_blas_threads(
            lambda own: span(pixels(training.images[own], mask), 3), training.by_face()
        )
        return Subspaces(mask, np.stack(bases))


def span(rows: Array, rank: int) -> Array:
    """(rank, P): the best orthonormal basis of (n, P) rows, ending in zeros if they span less."""
    basis = np.zeros((rank, rows.shape[1]), np.float32)
    axes = principal_axes(rows / np.float64(max(np.abs(rows).max(), 1e-20)), rank)
    basis[: len(axes)] = axes
    return basis


@dataclass(frozen=True, eq=False)
class Subspaces:
    """Scores a face by minus the share of the probe's energy outside its subspace."""

    mask: Array
    bases: Array  # (F, k, P) orthonormal

    @cached_property
    def _copies(self) -> Array:
        return first_copies(self.bases.reshape(len(self.bases), -1))

    def basis_images(self, face: int) -> Array:
        """(k, H, W), orthonormal."""
        return pictures(self.bases[face], self.mask)

    def score(self, probes: Array) -> Array:
        faces, rank, size = self.bases.shape
        copies = self._copies

        def block(images: Array) -> Array:
            parts = unit_pixels(images, self.mask) @ self.bases.reshape(-1, size).T
            parts = parts.reshape(len(images), faces, rank)
            return np.asarray(np.minimum(np.einsum("nfk,nfk->nf", parts, parts)[:, copies] - 1, 0))

        return in_blocks(block, probes, faces * rank)

    def learnt(self, face: int) -> dict[str, Array]:
        return numbered("basis", self.basis_images(face))
