"""Placing photographs in the camera's frame.

Places are complex numbers, column + row × i, in pixels from a picture's top left corner.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image

from facesim.compute.arrays import Array
from facesim.io.pictures import linear_picture
from facesim.io.srgb import Encoding
from facesim.renderers.scene import LUMINANCE
from facesim.views.camera import CameraSettings

_SLACK = 1e-6  # pixels


@dataclass(frozen=True)
class Framing:
    """The frame's place z shows the picture's place origin + z × step."""

    origin: complex
    step: complex
    size: tuple[int, int]  # the picture's width and height

    @classmethod
    def by_eyes(
        cls, eyes: tuple[complex, complex], size: tuple[int, int], camera: CameraSettings
    ) -> Self:
        """Puts the two eyes, image left first, where an aligned head has them."""
        left, right = (camera.optics.project(camera.eyes) + 0.5) @ [1, 1j]
        step = complex((eyes[1] - eyes[0]) / (right - left))
        return cls(complex(eyes[0] - left * step), step, size)

    @classmethod
    def centred(cls, size: tuple[int, int], camera: CameraSettings, width: float) -> Self:
        """Centres a picture whose longer side spans `width` mm."""
        step = max(size) / camera.size * (camera.width / width)
        return cls((complex(*size) - (1 + 1j) * camera.size * step) / 2, step, size)

    def covered(self, pixels: int) -> Array:
        """(pixels, pixels) bool: the frame's pixels that lie wholly in the picture."""
        edges = np.arange(pixels + 1)
        corners = self.origin + (edges + 1j * edges[:, None]) * self.step
        width, height = self.size
        inside = np.abs(corners.real - width / 2) <= width / 2 + _SLACK
        inside &= np.abs(corners.imag - height / 2) <= height / 2 + _SLACK
        return np.asarray(inside[1:, 1:] & inside[1:, :-1] & inside[:-1, 1:] & inside[:-1, :-1])

    def framed(self, values: Array, encoding: Encoding | None, camera: CameraSettings) -> Array:
        """Stored (H, W, C) values → the linear (size, size[, 3]) frame; junk where not covered."""
        if self == Framing(0, 1, (camera.size, camera.size)):
            frame = _in_channels(linear_picture(values, encoding), camera.color)
        else:
            # Only the part in view is decoded: a face may fill a fraction of a large photograph.
            corners = self.origin + camera.size * self.step * np.array([0, 1, 1j, 1 + 1j])
            places, margin = np.stack([corners.real, corners.imag]), abs(self.step) + 2
            start = np.clip(places.min(1) - margin, 0, np.subtract(self.size, 1)).astype(int)
            stop = np.clip(places.max(1) + margin, start + 1, self.size).astype(int)
            part = linear_picture(values[start[1] : stop[1], start[0] : stop[0]], encoding)
            within = replace(self, origin=self.origin - complex(*start))
            planes = np.moveaxis(_in_channels(part, camera.color), -1, 0)
            frame = np.stack([within._resampled(plane, camera.size) for plane in planes], -1)
        return np.repeat(frame, 3 // frame.shape[-1], -1) if camera.color else frame[..., 0]

    def _resampled(self, plane: Array, pixels: int) -> Array:
        """Levels the picture at its own scale, then scales it with anti-aliasing."""
        zoom, origin = abs(self.step), self.origin
        turn, side = self.step / zoom, pixels * zoom
        if abs(turn - 1) > _SLACK:
            rows = (turn.real, -turn.imag, origin.real, turn.imag, turn.real, origin.imag)
            square = (int(side) + 1, int(side) + 1)
            level = Image.fromarray(plane).transform(
                square, Image.Transform.AFFINE, rows, Image.Resampling.BILINEAR
            )
            plane, origin = np.asarray(level), 0j
        # The window of whole frame pixels that the plane covers, and its box in the plane.
        corner, extent = np.array([origin.real, origin.imag]), plane.shape[::-1]
        start = np.clip(np.ceil(-corner / zoom - _SLACK), 0, pixels).astype(int)
        stop = np.clip((extent - corner) / zoom + _SLACK, start, pixels).astype(int)
        (left, top), (right, bottom) = np.clip(corner + np.stack([start, stop]) * zoom, 0, extent)
        frame = np.zeros((pixels, pixels), np.float32)
        window = frame[start[1] : stop[1], start[0] : stop[0]]
        if window.size:
            shape, box = (window.shape[1], window.shape[0]), (left, top, right, bottom)
            scaled = Image.fromarray(plane).resize(shape, Image.Resampling.BILINEAR, box)
            window[...] = np.asarray(scaled)
        return frame


def _in_channels(linear: Array, color: bool) -> Array:
    return linear if color or linear.shape[-1] == 1 else (linear @ LUMINANCE)[..., None]
