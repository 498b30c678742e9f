"""Lines up one face's images, as photometric stereo assumes that they are.

Under nearby lights, a head that moved by a millimetre changes its image as much as a light does,
and the move then takes a light's place among the three components.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.models.numerics.linear import pixels
from facesim.normalizers.base import Transform
from facesim.normalizers.filters import gaussian, gradient
from facesim.normalizers.frame import Frame

_FINE, _COARSE = 1.5, 5.0  # mm: SDs of the two blurs whose ratio leaves detail and not shading
_RIM = 4.0  # mm inside the aperture that are not compared, as a move takes them out of it
_FEWEST_IMAGES, _FEWEST_PIXELS = 5, 100  # with fewer, rank 3 is no test of a move
_STEPS = 8
_SETTLED = 0.05  # mm: a step this short is the last
# Shares of the energy beyond rank 3 that may be left: for moves to be sought, and to be kept.
_WORTH_TRYING, _WORTH_KEEPING = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Registration:
    frame: Frame
    inner: Array  # (H, W) bool: the Q pixels that are compared
    places: Array  # (2, Q) their rows and columns, about the centre
    fine: Transform
    coarse: Transform

    @classmethod
    def of(cls, mask: Array, pitch: float) -> Self:
        """`pitch` is a pixel's width in mm."""
        frame, whole = Frame(mask, pitch), Frame(np.ones_like(mask), pitch)
        inner = mask & (gaussian(whole, _RIM)(frame.weight[None])[0] > 0.85)
        places = np.array(np.nonzero(inner), np.float32) - (len(mask) - 1) / 2
        return cls(frame, inner, places, gaussian(frame, _FINE), gaussian(frame, _COARSE))

    def __call__(self, images: Array) -> Array:
        """(n, H, W) images shifted, turned and scaled to their mean place, or else the same array.

        Shading and shadows can pass for a move, so one is believed only if it makes the images
        much more nearly of rank 3. That is judged after a blur, as interpolation lessens noise.
        """
        if len(images) < _FEWEST_IMAGES or self.places.shape[1] < _FEWEST_PIXELS:
            return images
        smooth = self.fine(self.frame.relative(np.array(images, np.float32)))
        rows, effects = pixels(smooth, self.inner).astype(float), self._effects(smooth)
        gram, shared = rows @ rows.T, rows @ effects.T
        before = _beyond_rank_3(gram)
        unexplained = gram - shared @ np.linalg.pinv(effects @ effects.T) @ shared.T
        if _beyond_rank_3(unexplained) >= _WORTH_TRYING * before:
            return images
        moves = self._moves(smooth / (self.coarse(smooth) + np.float32(0.1)))
        rows = pixels(self._moved(smooth, moves), self.inner).astype(float)
        if _beyond_rank_3(rows @ rows.T) >= _WORTH_KEEPING * before:
            return images
        # Interpolation overshoots, which would hide the level at which the sensor clipped.
        return np.asarray(np.minimum(self._moved(images, moves), images.max()))

    def _effects(self, images: Array) -> Array:
        """(4, Q) how the mean image changes with the real and imaginary parts of a move."""
        row, column = self.places
        slopes = gradient(images.mean(0, keepdims=True), self.frame)
        across, down = (pixels(slope, self.inner)[0] for slope in slopes)
        scaling, turning = across * column + down * row, down * column - across * row
        return np.array([across, down, scaling, turning], float)

    def _moves(self, detail: Array) -> Array:
        """(n, 2) complex a and b, of mean 0: pixel z, about the centre, moves by a + b · z."""
        moves, moved = np.zeros((len(detail), 2), complex), detail
        for _ in range(_STEPS):  # of Gauss-Newton
            effects, misfit = self._effects(moved), pixels(moved.mean(0) - moved, self.inner)
            step = np.linalg.pinv(effects @ effects.T) @ (effects @ misfit.T)
            moves += (step[::2] + 1j * step[1::2]).T
            if np.abs(step[:2]).max() * self.frame.pixel_size < _SETTLED:
                break
            moved = self._moved(detail, moves)
        return moves

    def _moved(self, images: Array, moves: Array) -> Array:
        """A pixel that would come from outside the mask keeps its value."""
        mask, weight = self.frame.mask, self.frame.weight
        result, centre = np.array(images, np.float32), (len(mask) - 1) / 2 * (1 + 1j)
        for image, (a, b) in zip(result, moves, strict=True):
            value, cover = imaging.warped(np.stack([image, weight]), a - b * centre, 1 + b)
            np.divide(value, cover, out=image, where=mask & (cover > 0.5))
        return result


def _beyond_rank_3(gram: Array) -> float:
    """The images' energy outside their three leading components, and no less than rounding."""
    return float(max(np.linalg.eigvalsh(gram)[:-3].sum(), 1e-10 * np.trace(gram)))
