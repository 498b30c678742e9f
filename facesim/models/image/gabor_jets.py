"""Gabor jets on a rigid grid (after Lades et al. 1993), compared by their mean cosine."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import CannotTrain
from facesim.models.base import Recognizer, Training
from facesim.models.gallery import Gallery
from facesim.models.memory import Load, Memory

_BATCH_PIXELS = 2**17


@documented
@dataclass(frozen=True)
class GaborJets:
    """Nearest neighbour among grids of Gabor jets (after Lades et al. 1993).

    A jet holds the magnitudes of 5 scales × 8 orientations, with an envelope of one wavelength, at
    one node of a 10 × 10 grid. A face scores the mean cosine between jets, for its best image. The
    grid is rigid: there is no elastic graph matching, because the faces are aligned. The defaults
    are conventional values, not fitted ones.
    """

    grid: Annotated[int, Meta(ge=1, le=32, description="nodes along each side")] = 10
    scales: Annotated[int, Meta(ge=1, le=10, description="wavelengths, half an octave apart")] = 5
    orientations: Annotated[int, Meta(ge=2, le=16, description="over 180°")] = 8
    wavelength: Annotated[
        Annotated[float, Meta(ge=0.01, le=1000)] | None,
        Meta(description="the shortest, in mm; null is 1/32 of the frame and at least 3 pixels"),
    ] = None

    @property
    def feature_bytes(self) -> int:
        return 4 * self.grid**2 * self.scales * self.orientations

    def memory_bytes(self, load: Load) -> Memory:
        jets = load.images * self.feature_bytes
        return Memory(jets, fitting=jets)

    def fit(self, training: Training) -> Recognizer:
        bank = self.bank(training.mask, training.pixel_size)

        def describe(images: Array) -> Array:
            jets = bank.jets(images)
            jets /= np.maximum(np.linalg.norm(jets, axis=2, keepdims=True), 1e-20)
            return jets.reshape(len(images), -1)

        return Gallery.of(training, describe)

    def bank(self, mask: Array, pixel_size: float) -> "Bank":
        shortest = self.wavelength / pixel_size if self.wavelength else max(len(mask) / 32, 3)
        if shortest < 2:
            raise CannotTrain(f"needs a wavelength of 2 pixels ({2 * pixel_size:.3g} mm) or more")
        wavelengths = shortest * np.sqrt(2) ** np.arange(self.scales)
        angles = np.pi * np.arange(self.orientations) / self.orientations
        rows, columns = (_nodes(shown, self.grid) for shown in np.nonzero(mask))
        down = _waves(rows, mask.shape[0], wavelengths, np.sin(angles))
        across = _waves(columns, mask.shape[1], wavelengths, np.cos(angles))
        return Bank(mask, rows, columns, down, across)


def _nodes(shown: Array, count: int) -> Array:
    """`count` pixel indices, spread evenly over the range of these."""
    first, last = shown.min(), shown.max()
    return np.asarray(first + (np.arange(count) + 0.5) * (last + 1 - first) / count, int)


def _waves(nodes: Array, length: int, wavelengths: Array, share: Array) -> Array:
    """(scales × orientations, nodes, length): one axis's factor of each kernel at each node.

    The envelope's SD is one wavelength, which leaves a response of e^(−2π²) to uniform light.
    """
    cycles = (np.arange(length) - nodes[:, None]) / wavelengths[:, None, None, None]
    waves = np.exp(-(cycles**2) / 2 + 2j * np.pi * share[:, None, None] * cycles)
    waves[np.abs(waves) < 1e-9] = 0  # subnormal numbers are slow
    waves /= wavelengths[:, None, None, None]
    return np.asarray(waves.reshape(-1, len(nodes), length), np.complex64)


@dataclass(frozen=True, eq=False)
class Bank:
    """K Gabor kernels at G × G nodes. Each is separable, so filtering is two matrix products."""

    mask: Array
    rows: Array  # (G,) the nodes' places
    columns: Array  # (G,)
    down: Array  # (K, G, H) complex
    across: Array  # (K, G, W) complex

    def jets(self, images: Array) -> Array:
        """(n, nodes inside the aperture, K) magnitudes."""
        kernels, grid, width = self.across.shape
        across = np.concatenate([self.across.real, self.across.imag], 1).reshape(-1, width)
        down = np.concatenate([self.down.real, self.down.imag], 1).transpose(0, 2, 1)
        inside = self.mask[np.ix_(self.rows, self.columns)].ravel()
        step = max(1, _BATCH_PIXELS // self.mask.size)

        def batch(start: int) -> Array:
            part = images[start : start + step]
            # Centred, so that the aperture's rim is as weak an edge as it can be.
            part = (part - part[:, self.mask].mean(1)[:, None, None]) * self.mask
            half = (across @ part.reshape(-1, width).T).reshape(kernels, -1, len(self.mask))
            both = (half @ down).reshape(kernels, 2, grid, len(part), 2, grid)
            real = both[:, 0, :, :, 0] - both[:, 1, :, :, 1]
            imaginary = both[:, 0, :, :, 1] + both[:, 1, :, :, 0]
            size = np.sqrt(real**2 + imaginary**2).transpose(2, 3, 1, 0)
            return np.asarray(size.reshape(len(part), -1, kernels)[:, inside])

        return np.concatenate(threads.each(batch, range(0, len(images), step)))
