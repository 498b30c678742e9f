"""What a mesh shows from the front, which is all that finding a face goes by.

So it does not matter how the mesh is cut into triangles, or what is hidden inside it.
"""

from dataclasses import dataclass

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.scene import LUMINANCE, Camera, Mesh
from facesim.renderers.truth import surface_maps

_WIDTH = 180.0  # mm: an aligned face, with room to be misplaced
_BEHIND = -100.0  # mm: what lies further back is seen through a hole, or is no part of the face
# Half a pixel right, left, up and down, whose differences change smoothly as a point moves.
_PROBES = np.array([[[0.5, 0]], [[-0.5, 0]], [[0, -0.5]], [[0, 0.5]]])
_DARKEST = 0.01  # albedo below which a texture's differences are noise


@dataclass(frozen=True, eq=False)
class Similarity:
    """x → linear @ x + shift, where `linear` is a rotation times one scale."""

    linear: Array
    shift: Array

    @property
    def scale(self) -> float:
        return float(np.cbrt(np.linalg.det(self.linear)))

    def then(self, other: "Similarity") -> "Similarity":
        return Similarity(other.linear @ self.linear, other.linear @ self.shift + other.shift)

    def inverse(self) -> "Similarity":
        back = np.linalg.inv(self.linear)
        return Similarity(back, -back @ self.shift)

    def points(self, points: Array) -> Array:
        return np.asarray(points @ self.linear.T + self.shift)

    def apply(self, mesh: Mesh) -> Mesh:
        return mesh.transformed(self.linear, self.shift)


class View:
    """Four blurred maps of a roughly aligned head: depth, the normal's x and y, and shade.

    Shade is log albedo less that of its surroundings, so it is 0 all over a plain mesh.
    """

    def __init__(self, mesh: Mesh, blur: float) -> None:
        """`blur` is the Gaussian's SD in mm."""
        from scipy.ndimage import gaussian_filter, uniform_filter

        size = round(_WIDTH / min(0.9 * blur, 2.0))
        self._step = _WIDTH / size
        seen = surface_maps(mesh, Camera(size, _WIDTH, color=True))
        shown = (seen.depth > _BEHIND).astype(np.float32)
        shade = np.log(seen.albedo @ LUMINANCE + _DARKEST) * shown
        around = uniform_filter(np.stack([shade, shown]), 13, axes=(1, 2))
        shade = np.tanh(shade - around[0] / np.maximum(around[1], 1e-3))
        maps = [np.nan_to_num(seen.depth), seen.normals[..., 0], seen.normals[..., 1], shade]
        sums = np.stack([*maps, shown]) * shown
        sums = gaussian_filter(sums, blur / self._step, axes=(1, 2), truncate=3)
        self._maps = np.dstack([*sums[:4] / np.maximum(sums[4], 1e-3), sums[4]])

    def at(self, points: Array) -> tuple[Array, Array, Array]:
        """At the x and y of (N, 3) points: the maps (N, 4), their change with x and y in mm
        (N, 4, 2), and how surely the mesh is there (N,), from 0 to 1.
        """
        size = len(self._maps)
        places = points[:, :2] * [1, -1] / self._step + (size - 1) / 2
        inside = ((places > 1) & (places < size - 2)).all(1)
        probes = np.clip(places, 1, size - 2) + _PROBES
        cells = probes.astype(int)
        across, down = np.moveaxis((probes - cells).astype(np.float32)[..., None], 2, 0)
        first, flat = cells[..., 1] * size + cells[..., 0], self._maps.reshape(-1, 5)
        a, b, c, d = (flat.take(first + offset, 0) for offset in (0, 1, size, size + 1))
        upper, lower = a + across * (b - a), c + across * (d - c)
        right, left, above, below = upper + down * (lower - upper)
        values = (right + left + above + below) / 4
        slopes = np.stack([right - left, above - below], -1) / self._step
        return values[:, :4], slopes[:, :4], np.clip(4 * values[:, 4] - 3, 0, 1) * inside
