"""A fitted head, as users get it."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.meshes.export import write_head
from facesim.lights.geometry import angles_of, unit_vectors
from facesim.models.inverse.fitting import Fit, Sight
from facesim.models.inverse.likeness import mirrored, own_albedo
from facesim.models.inverse.prior import SHAPE_MODES, prior
from facesim.models.inverse.search import Placing
from facesim.models.inverse.shading import AMBIENT
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.renderers.truth import surface_maps
from facesim.views.poses import camera_from_head

_MIRRORED = 0.1  # the weight of the other side, which so counts only where this one is hidden
_UNSEEN = 0.1  # mm² of picture under which a node keeps the model's albedo
_PIVOT = np.array([0, 0, -40.0])  # mm: turning about this keeps a face in a close frame


@dataclass(frozen=True, eq=False)
class FittedHead:
    """A head, with the pose and light of the first image that it was fitted to.

    One image cannot tell a head's size from its distance, nor its albedo from the lamp's
    intensity, so the eyes are about 63 mm apart and the intensity is 1.
    """

    shape: Array  # (K,) standard normal weights of the prior's modes
    albedo: Array  # (side, side) over the chart
    placing: Placing
    lamp: Array  # (3,) unit vector towards the light
    ambient: float
    size: int  # pixels along a side of the image

    @classmethod
    def of(cls, fit: Fit, sights: list[Sight], size: int) -> Self:
        chart, scene = sights[0].chart, fit.scenes[0]
        marks, seen = mirrored(*own_albedo(sights), _MIRRORED)
        modelled = chart.spread(np.log(chart.albedo_of(fit.code[SHAPE_MODES:])))
        power = float(np.linalg.norm(scene.light[:3])) + 1e-6
        albedo = power * scene.picture.level * np.exp(modelled + marks * seen / (seen + _UNSEEN))
        ambient = float(scene.light[AMBIENT]) / power
        return cls(fit.code[:SHAPE_MODES], albedo, scene.placing, scene.lamp, ambient, size)

    @property
    def pose(self) -> Array:
        """Yaw, pitch and roll in degrees."""
        return self.placing.angles

    @property
    def light(self) -> Array:
        """Azimuth and elevation in degrees, from the camera."""
        return angles_of(self.lamp)

    def mesh(self) -> Mesh:
        """The whole head in mm, facing +z, with grey vertex colours and landmarks."""
        return prior().mesh(self.shape, self.albedo)

    def export(self, path: str | PathLike[str]) -> None:
        """Writes the mesh to this OBJ file, and its landmarks to a CSV file of the same name."""
        file = Path(path).expanduser()
        if file.suffix != ".obj":
            raise InputError(f"A head is exported as an OBJ file: end {file.name} in .obj.")
        file.parent.mkdir(parents=True, exist_ok=True)
        write_head(self.mesh(), file.parent, file.stem)

    def render(
        self,
        pose: tuple[float, float, float] | None = None,
        light: tuple[float, float] | None = None,
    ) -> Array:
        """The (H, W) image in this (yaw, pitch, roll) under this (azimuth, elevation), in degrees.

        Either is the fitted one if it is left out.
        """
        lamp = self.lamp[None] if light is None else unit_vectors(np.array([light]))
        lighting = Lighting(lamp, np.ones((1, 3)), np.zeros(1, int), ambient=self.ambient)
        return np.asarray(Native().render(self._placed(pose), self._camera, lighting)[0])

    def depth(self) -> Array:
        """(H, W) in mm at the fitted pose; larger is nearer, and the background is NaN."""
        return surface_maps(self._placed(None), self._camera).depth

    def pictures(self) -> dict[str, Array]:
        """For the report."""
        maps = surface_maps(self._placed(None), self._camera)
        return {
            "fitted": self.render(),
            "depth": np.nan_to_num(maps.depth - np.fmin.reduce(maps.depth, None)),
            "albedo": maps.albedo[..., 0],
            "lit from the left": self.render(light=(-60, 20)),
            "turned 40°": self.render((40, 0, 0), (20, 20)),
        }

    @property
    def _camera(self) -> Camera:
        return Camera(self.size, self.placing.width, samples=2)

    def _placed(self, pose: tuple[float, float, float] | None) -> Mesh:
        placing = self.placing
        rotation = placing.rotation if pose is None else camera_from_head(np.array(pose))
        shift = np.r_[placing.centre * placing.width, 0] + (placing.rotation - rotation) @ _PIVOT
        return self.mesh().transformed(rotation, shift)
