"""The small, tiled frame in which `class_prior` works."""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.imaging import pixel_shares
from facesim.compute.lanes import WIDTH
from facesim.errors import CannotTrain
from facesim.models.numerics.linear import pixels
from facesim.models.numerics.order import median
from facesim.views.camera import CameraSettings

_LEAST_TILE = 3  # pixels along a side; a smaller one would be explained by its gain and offset
_MEDIAN_TO_SD = 1 / (6 * 0.6745)  # for the size of white noise after two second differences


@dataclass(frozen=True, eq=False)
class WorkingFrame:
    camera: CameraSettings  # of S pixels, with only the framing set
    mask: Array  # (S, S) bool: the pixels that lie wholly inside the experiment's mask
    places: Array  # (P,) their flat indices, tile by tile
    slots: Array  # (V, K, 16) the K pixels of each of V × 16 tiles, among those P; −1 for none
    inner: Array  # (S − 2, S − 2) bool: the pixels whose neighbours are all in the mask
    across: Array  # (S, W) averages columns, or rows

    @classmethod
    def of(cls, camera: CameraSettings, mask: Array, size: int, tile: float) -> "WorkingFrame":
        size = min(size, camera.size)
        across = pixel_shares(camera.size, size)
        mask = across @ mask @ across.T > 0.999
        inner = np.asarray(np.lib.stride_tricks.sliding_window_view(mask, (3, 3)).all((2, 3)))
        if not inner.any():
            raise CannotTrain("needs more pixels on the face (camera.size)")
        side = max(round(tile * size / camera.width), _LEAST_TILE)
        rows, columns = np.nonzero(mask)
        names = rows // side * size + columns // side
        places = np.flatnonzero(mask)[np.argsort(names, kind="stable")]
        counts = np.unique(names, return_counts=True)[1]
        counts = np.pad(counts, (0, -len(counts) % WIDTH))
        slot = np.arange(counts.max())[:, None]
        slots = np.where(slot < counts, np.cumsum(counts) - counts + slot, -1)
        slots = np.ascontiguousarray(slots.reshape(len(slot), -1, WIDTH).swapaxes(0, 1))
        framing = CameraSettings(
            size, camera.width, camera.distance, "none", pivot=camera.pivot, align=camera.align
        )
        return cls(framing, mask, places, slots, inner, across)

    @property
    def pixel_size(self) -> float:
        return self.camera.width / self.camera.size

    def reduced(self, images: Array) -> Array:
        """(n, H, W) → (n, S, S) float32, each of RMS 1 or black, so that gain does not count."""
        small = np.asarray(self.across @ images @ self.across.T * self.mask, np.float32)
        level = np.sqrt((self.rows(small) ** 2).mean(1))
        return np.asarray(small / np.maximum(level, 1e-20)[:, None, None])

    def rows(self, images: Array) -> Array:
        """(n, S, S) → (n, P)."""
        return images.reshape(len(images), -1).take(self.places, 1)

    def displaced(self, shifts: Array) -> Array:
        """(D, V, K, 16) flat indices: the slots moved by each (row, column), within the mask."""
        size, places = len(self.mask), self.places[self.slots]
        rows, columns = np.clip(
            np.divmod(places, size) + shifts[..., None, None, None], 0, size - 1
        ).swapaxes(0, 1)
        return np.where(self.mask[rows, columns], rows * size + columns, places)

    def noise(self, images: Array) -> Array:
        """(n,) the variance of each (S, S) image's white noise, judged by its finest detail."""
        detail = pixels(np.diff(np.diff(images, 2, axis=1), 2, axis=2), self.inner)
        return np.asarray((_MEDIAN_TO_SD * median(np.abs(detail))) ** 2)

    def untiled(self, tiled: Array) -> Array:
        """(n, V, K, 16) → (n, S, S)."""
        small = np.zeros((len(tiled), self.mask.size), np.float32)
        small[:, self.places[self.slots]] = tiled
        return small.reshape(-1, *self.mask.shape)

    def pictures(self, tiled: Array) -> Array:
        """(n, V, K, 16) → (n, H, W), in the experiment's frame."""
        zoom = self.across.shape[1] / len(self.mask)
        return np.asarray(self.across.T @ self.untiled(tiled) @ self.across * zoom**2)
