"""How a sitter holds the head, and moves between one shot and the next.

A movement is made in the image, so a head is still rasterised once for all its lights. Places are
complex numbers x + iy: mm right of and above the frame's centre, in the plane z = 0.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import Camera, Mesh
from facesim.views.camera import EYES
from facesim.views.poses import camera_from_head

_EYES = EYES[:, 0] + 1j * EYES[:, 1]
_SPACING = 16.0  # mm between the bumps of which a warp is the sum, and the SD of each
_KNOTS = np.arange(-11, 12) * _SPACING
_RARE = 4.0  # SDs


def postured(head: Mesh, deviation: float, random: np.random.Generator) -> Mesh:
    """Turns a head about the point between its eyes, by a yaw and a pitch of this SD in degrees."""
    rotation = camera_from_head(np.append(random.normal(0, deviation, 2), 0))
    eyes = [head.landmarks.get(name, np.zeros(3)) for name in ("eye_right", "eye_left")]
    pivot = np.mean(eyes, 0)
    return head.transformed(rotation, pivot - rotation @ pivot)


def reach(error: float, warp: float, width: float) -> float:
    """How far, in mm, such movements are likely to carry anything into a frame of this width."""
    corner = abs(width / 2 * (1 - 1j) - _EYES.mean())
    rigid = error * np.sqrt(0.5 + 2 * (corner / abs(_EYES[1] - _EYES[0])) ** 2)
    return float(_RARE * np.hypot(rigid, warp))


@dataclass(frozen=True, eq=False)
class Movement:
    """What was at the place z goes to gain × z + shift, and from there along a smooth warp."""

    gain: complex
    shift: complex
    bumps: Array  # (2, K, K) float32 mm: x and y, at the knots by y and then by x

    @classmethod
    def draw(cls, error: float, warp: float, random: np.random.Generator) -> Self:
        """As if each eye had been located with an SD of `error` mm. `warp` is an SD in mm too."""
        found = _EYES + random.normal(0, error, (2, 2)) @ [1, 1j]
        gain = (found[1] - found[0]) / (_EYES[1] - _EYES[0])
        bumps = warp * random.standard_normal((2, len(_KNOTS), len(_KNOTS)), np.float32)
        return cls(gain, found[0] - gain * _EYES[0], bumps)

    def after(self, rigid: "Movement") -> Self:
        """This movement of a head that has already made one without a warp."""
        return replace(
            self, gain=self.gain * rigid.gain, shift=self.gain * rigid.shift + self.shift
        )

    def of_mesh(self, mesh: Mesh, camera: Camera) -> Mesh:
        """The mesh whose image this movement makes, for ground truth."""

        def moved(points: Array) -> Array:
            depth = points[:, 2] * abs(self.gain)
            places = points[:, :2] @ [1, 1j] / (1 - points[:, 2] * camera.inverse_distance)
            places = self.gain * places + self.shift
            warp = ((_bump(places.imag) @ self.bumps) * _bump(places.real)).sum(-1)
            places = (places + [1, 1j] @ warp) * (1 - depth * camera.inverse_distance)
            return np.stack([places.real, places.imag, depth], 1)

        marks = moved(np.reshape(list(mesh.landmarks.values()), (-1, 3)))
        landmarks = dict(zip(mesh.landmarks, marks, strict=True))
        return replace(mesh, vertices=moved(mesh.vertices).astype(np.float32), landmarks=landmarks)

    def of_image(self, planes: Array, camera: Camera, out: Array) -> None:
        """Fills `out` (C, size, size) from (C, H, W) planes of the same frame with a margin."""
        from facesim.capture.resampling import resample  # late, as it loads numba

        pitch = camera.width / camera.size
        down, across = _pixel_bumps(camera.size, camera.width)
        warp = down @ (self.bumps / np.float32(pitch) @ across)
        resample(planes, 1 / self.gain, self.shift / pitch, warp, out)


def _bump(places: Array) -> Array:
    """(N, K): each knot's weight at places along one axis. Their squares add up to 1."""
    return np.asarray(np.exp(-0.5 * ((places[:, None] - _KNOTS) / _SPACING) ** 2) / np.pi**0.25)


@lru_cache(maxsize=8)
def _pixel_bumps(size: int, width: float) -> tuple[Array, Array]:
    """The knots' weights on the rows (size, K) and on the columns (K, size)."""
    weights = _bump((np.arange(size) - (size - 1) / 2) * width / size)
    weights = np.where(weights > 1e-6, weights, 0).astype(np.float32)  # tiny floats are slow
    return weights[::-1].copy(), weights.T.copy()
