"""The native back end: compiled shading with exact shadows, and no OpenGL."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.renderers.scene import MATTE, Camera, Effects, Lighting, Mesh


@documented
@dataclass(frozen=True)
class Native:
    """Compiled, on all cores, with exact shadows.

    The head is rasterised once for all lights. Then the shadows of each lamp are found as follows.

    1. The lamp's contour is the edges between a triangle that faces the lamp and one that does not,
       and the mesh's rims. That is a few percent of the edges.
    2. Slide the start of a shadow ray along the camera ray, from the camera to the surface point.
       The number of surfaces that the shadow ray crosses changes only where it sweeps over the
       contour, so a signed count of contour edges is that number, exactly. This is the depth-pass
       count of shadow volumes. It holds for open, self-crossing and badly wound meshes.
    3. An edge counts if it passes through the triangle of camera, lamp and point. In projective
       coordinates about the camera–lamp line, that is two comparisons, whether the lamp and camera
       are near or far.
    4. A small table of how far the contour reaches clears most points at once. The rest are sorted,
       and each edge is tested against one run of them.

    Shadow rays start a little way up the camera ray, on the smooth surface above the facet (after
    Hanika 2021, "Hacking the shadow terminator"). So there is no acne, and a 320-triangle sphere is
    the same with cast shadows on and off. The price is that a shadow falls on that smooth surface,
    so give a boxy mesh hard edges with `faces.crease`. A surface seen from behind is shaded with
    its normal reversed. Images are bit-identical for any `jobs`.
    """

    shadows: Annotated[
        Literal["cast", "attached"], Meta(description="attached leaves cast shadows out")
    ] = "cast"

    effects: ClassVar[tuple[str, ...]] = ("gloss", "scatter", "bounces")

    def render(
        self, mesh: Mesh, camera: Camera, lighting: Lighting, effects: Effects = MATTE
    ) -> Array:
        # Imported late, so that checking a config or reading the cache does not load numba.
        from facesim.renderers.native.series import render_series

        planar = render_series(mesh, camera, lighting, self.shadows == "cast", effects)
        return np.moveaxis(planar, 1, -1) if camera.color else planar[:, 0]
