"""A face's surface and albedo from its photometric field, and images of it under new lights."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.lights.geometry import unit_vectors
from facesim.models.lighting.stereo.integrability import (
    dome_frame,
    integrable_frame,
    integrate,
    on_surface,
    typical_relief,
)
from facesim.models.lighting.stereo.photometric import Factors
from facesim.models.numerics.linear import pictures
from facesim.models.numerics.order import quantile
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh

Shadows = Literal["cast", "attached"]

_SHOWN_LIGHTS = ((-70, 0), (0, 60), (70, -30))
_DARKEST = 0.05  # of the bright parts of the mean image: anything darker may be background
_MOST_LOST = 0.002  # of the training images' energy; a surface that loses more is in doubt
_GAP = 8.0  # mm: half the width of the widest dark notch, such as an eyebrow, that is face


@dataclass(frozen=True, eq=False)
class Shape:
    """A recovered surface, seen orthographically. Off the face, the field is 0."""

    field: Array  # (3, H, W) float32: albedo × normal
    depth: Array  # (H, W) float32, mm about its own mean, larger is nearer; NaN off the face
    pitch: float  # mm across a pixel

    @classmethod
    def of(cls, factors: Factors) -> "Shape":
        mask, pitch, lights = factors.mask, factors.pitch, factors.lights
        field = pictures(factors.field, mask).astype(float)
        face = _outline(pictures(lights.mean(0) @ factors.field, mask), mask, pitch)
        field, images = field * face, np.tensordot(lights, field * face, 1)

        def seen_from(frame: Array) -> tuple[float, Shape]:
            """The share of the training images that a surface loses, and the surface."""
            sources, turned = lights @ np.linalg.pinv(frame), np.tensordot(frame, field, 1)
            depth = integrate(turned, face)
            turned = on_surface(turned, depth, sources)
            lost = ((np.tensordot(sources, turned, 1) - images) ** 2).sum()
            turned *= np.linalg.norm(sources, axis=1).mean()  # for lights of mean intensity 1
            shape = cls(turned.astype(np.float32), pitch * depth, pitch)
            return lost / max((images**2).sum(), 1e-300), shape

        def levelled(frame: Array) -> Array:
            return np.asarray(typical_relief(np.tensordot(frame, field, 1), face) @ frame)

        if factors.calibrated or not face.any():
            return seen_from(np.eye(3))[1]
        trials = [seen_from(levelled(integrable_frame(field, face, pitch)))]
        if trials[0][0] > _MOST_LOST:
            trials.append(seen_from(levelled(dome_frame(field, face, lights.mean(0)))))
        return min(trials, key=lambda trial: trial[0])[1]

    @property
    def albedo(self) -> Array:
        """(H, W), for training lights of intensity 1."""
        return np.asarray(np.linalg.norm(self.field, axis=0))

    @property
    def normals(self) -> Array:
        """(H, W, 3) unit vectors."""
        return np.moveaxis(self.field / np.maximum(self.albedo, 1e-20), 0, -1)

    def resized(self, size: int) -> "Shape":
        """In a frame of this many pixels a side."""
        face = ~np.isnan(self.depth)
        planes = np.stack([*self.field, np.where(face, self.depth, 0), face])
        *field, depth, cover = imaging.resized(planes, (size, size))
        depth = np.divide(depth, cover, out=np.full_like(depth, np.nan), where=cover > 0.5)
        return Shape(np.stack(field), depth, self.pitch * len(face) / size)

    def mesh(self) -> Mesh:
        """The depth map as triangles, with a vertex at each pixel's centre."""
        white = self._white_mesh()
        return replace(white, albedo=white.albedo * self.albedo[~np.isnan(self.depth)][:, None])

    def _white_mesh(self) -> Mesh:
        size, face = len(self.depth), ~np.isnan(self.depth)
        row, column = np.nonzero(face)
        place = (np.stack([column, size - 1 - row], 1) - (size - 1) / 2) * self.pitch
        index = np.full(face.shape, -1, np.int32)
        index[face] = np.arange(len(row))
        a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
        corners = np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)
        whole = np.minimum(np.minimum(corners[:, 0], corners[:, 1]), corners[:, 2]) >= 0
        return Mesh.grey(np.c_[place, self.depth[face]], corners.compress(whole, 0))

    def visibility(self, directions: Array) -> Array:
        """(n, H, W) bool: where each of (n, 3) distant lights reaches the surface."""
        mesh, camera = self._white_mesh(), Camera(len(self.depth), len(self.depth) * self.pitch)
        if not len(mesh.triangles):
            return np.ones((len(directions), *self.depth.shape), bool)
        # A last lamp, at the camera, shows which pixels the surface covers.
        lighting = Lighting.white(np.vstack([directions, [0, 0, 1]]))
        lit = Native("cast").render(mesh, camera, lighting) > 0
        return np.asarray(np.logical_or(lit[:-1], ~lit[-1], out=lit[:-1]))

    def lit(self, directions: Array, shadows: Shadows = "cast") -> Array:
        """(n, H, W) images under (n, 3) distant lights of intensity 1."""
        images = np.maximum(np.tensordot(directions.astype(np.float32), self.field, 1), 0)
        return np.asarray(images * self.visibility(directions) if shadows == "cast" else images)

    def relight(self, azimuth: float, elevation: float, shadows: Shadows = "cast") -> Array:
        """The (H, W) image under a light at these angles in degrees."""
        return np.asarray(self.lit(unit_vectors(np.array([[azimuth, elevation]])), shadows)[0])

    def maps(self) -> dict[str, Array]:
        """The depth and albedo for the report, with the farthest depth as background."""
        relief = self.depth - np.fmin.reduce(self.depth, None)
        return {"depth": np.nan_to_num(relief), "albedo": self.albedo}

    def relit(self, shadows: Shadows) -> dict[str, Array]:
        """A few relit images for the report."""
        images = self.lit(unit_vectors(np.array(_SHOWN_LIGHTS)), shadows)
        return {f"relit at {at}": image for at, image in zip(_SHOWN_LIGHTS, images, strict=True)}


def _outline(mean_image: Array, mask: Array, pitch: float) -> Array:
    """(H, W) bool: what is lit, less specks of noise, with its dark features filled in."""
    from scipy import ndimage

    lit = mean_image > _DARKEST * quantile(mean_image[mask], 0.99)
    lit = ndimage.binary_opening(lit, np.ones((3, 3)))
    if not lit.any():
        return np.asarray(lit)
    far = mask & (ndimage.distance_transform_edt(~lit) > _GAP / pitch)
    if not far.any():
        return mask
    closed = ndimage.distance_transform_edt(~far) > _GAP / pitch
    return np.asarray(ndimage.binary_fill_holes(closed & mask) & mask)
