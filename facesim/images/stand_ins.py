"""Heads that take the place of photographed people, so that renders can be judged."""

from dataclasses import replace

import numpy as np

from facesim.capture.settings import Capture
from facesim.errors import InputError
from facesim.faces.base import Heads
from facesim.images.base import ImageSet
from facesim.images.rendered import Rendered
from facesim.lights.geometry import unit_vectors
from facesim.renderers.scene import Lighting, Renderer
from facesim.views.table import Views


def stand_ins(
    photographs: ImageSet, heads: Heads, renderer: Renderer, capture: Capture, seed: int
) -> Rendered:
    """The heads under the photographs' lights, in their poses, frame and mask."""
    lights, poses = photographs.lights, photographs.poses
    if "expression" in photographs.views.varied:
        raise InputError("Renders cannot copy photographed expressions: keep one in the table.")
    if lights.diffuse.any():
        raise InputError(
            f"Renders copy single lamps, and {lights.labels[int(lights.diffuse.argmax())]} is "
            "natural light."
        )
    if (unknown := np.isnan(lights.angles).any(1)).any():
        raise InputError(
            f"Renders need each light's azimuth and elevation, and "
            f"{lights.labels[int(unknown.argmax())]} has none."
        )
    lights = replace(lights, lighting=Lighting.white(unit_vectors(lights.angles)))
    views = Views.of(replace(poses, angles=np.nan_to_num(poses.angles)), lights)
    images = Rendered.of(heads, views, photographs.camera, renderer, seed, capture)
    return replace(images, mask=photographs.mask)
