"""Nearest neighbour among linear discriminants (Belhumeur, Hespanha & Kriegman 1997)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Training
from facesim.models.gallery import NearestNeighbour
from facesim.models.memory import Load, Memory
from facesim.models.numerics.eigen import leading_bytes, leading_vectors
from facesim.models.numerics.linear import standardized, unit_rows

_RIDGE = 1e-9  # on the scatter; it orders the directions in which no face varies


@documented
@dataclass(frozen=True)
class Fisherfaces:
    """Nearest image among linear discriminants (Belhumeur, Hespanha & Kriegman 1997).

    It needs two images of each face. It keeps (images − faces) principal components, found as for
    `eigenfaces`, and then (faces − 1) discriminants of length 1. With six images a face, the limits
    `components` and `discriminants` apply beyond 200 faces, and keep the fit from growing as
    faces³. Raise them for the uncapped method. Components with under about 1e-7 of the first's
    variance are left out, as small noiseless images have many that hold next to nothing.
    """

    components: Annotated[
        int, Meta(ge=1, le=10_000, description="most principal components; also ≤ images − faces")
    ] = 1000
    discriminants: Annotated[
        int, Meta(ge=1, le=10_000, description="most discriminants; also ≤ faces − 1")
    ] = 200

    thread_safe = True

    def memory_bytes(self, load: Load) -> Memory:
        fitting = load.copy + leading_bytes(load.images, load.pixels, self.components)
        return Memory(load.faces * 50 * self.discriminants, fitting)

    def fit(self, training: Training) -> NearestNeighbour:
        training.require(2)
        rows = standardized(training.images, training.mask)
        mean = rows.mean(0, dtype=float).astype(np.float32)
        rows -= mean  # in place and back again, as a copy would double the memory
        projection = self._discriminants(rows, training)
        rows += mean
        return NearestNeighbour.of(training.mask, rows, training.labels, projection)

    def _discriminants(self, centred: Array, training: Training) -> Array:
        """(k, P) float32, from the (N, P) centred training images."""
        count = min(self.components, len(centred) - training.faces)
        energy, vectors = leading_vectors(centred, count)
        # Whitened, the total scatter is the identity, so the discriminants are the principal
        # axes of the faces' means, and no generalised eigenproblem is needed.
        whiten = 1 / np.sqrt(energy + _RIDGE)
        means = np.array([vectors[own].sum(0) / np.sqrt(len(own)) for own in training.by_face()])
        wanted = min(self.discriminants, training.faces - 1)
        axes = np.linalg.svd(means * np.sqrt(energy) * whiten, full_matrices=False).Vh[:wanted]
        mixtures = (unit_rows(axes * whiten) / np.sqrt(energy)).astype(vectors.dtype) @ vectors.T
        return np.asarray(mixtures.astype(np.float32) @ centred)
