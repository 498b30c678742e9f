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
    """Compiled, on all cores, with exact shadows."""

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
        return np.ascontiguousarray(np.moveaxis(planar, 1, -1)) if camera.color else planar[:, 0]
