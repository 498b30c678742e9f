"""Distance to each face's three-dimensional linear subspace (Shashua 1992)."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.models.base import FirstPass, Training
from facesim.models.lighting.by_pose import OnePose
from facesim.models.memory import Load, Memory
from facesim.models.numerics.face_rows import FaceRows
from facesim.models.numerics.linear import numbered, pictures, pixels, principal_axes, unit_pixels
from facesim.models.sharing import shared


@documented
@dataclass(frozen=True)
class Subspace(OnePose):
    """Distance to each face's 3D linear subspace (Shashua 1992).

    Without shadows, the images of a matte surface under all distant lights span three dimensions.
    This model takes the three that fit a face's training images best.
    """

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        return Memory(self.fits(load) * 3 * 4 * load.pixels)

    def fit_pose(self, training: Training) -> "Subspaces":
        training.require(3)
        mask, shown = training.mask, training.by_face()
        bases = np.empty((training.faces, 3, np.count_nonzero(mask)), np.float32)

        def fill(face: int) -> None:
            bases[face] = span(pixels(training.images[shown[face]], mask), 3)

        each_without_blas_threads(fill, range(training.faces))
        return Subspaces(mask, bases)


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
    def _rows(self) -> FaceRows:
        return FaceRows.spanning(self.bases)

    def basis_images(self, face: int) -> Array:
        """(k, H, W), orthonormal."""
        return pictures(self.bases[face], self.mask)

    def score(self, probes: Array) -> Array:
        return self._rows.scores(shared(unit_pixels, probes, self.mask))

    def first_pass(self) -> FirstPass | None:
        return self._rows.first_pass(partial(shared, unit_pixels, mask=self.mask))

    def learnt(self, face: int) -> dict[str, Array]:
        return numbered("basis", self.basis_images(face))
