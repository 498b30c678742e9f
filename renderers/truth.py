"""Ground-truth maps of a scene, read at each pixel's centre, whichever back end shades it."""

from dataclasses import dataclass, replace

import numpy as np

from facesim.compute.arrays import Array
from facesim.renderers.dome import DomeLighting
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh


@dataclass(frozen=True, eq=False)
class SurfaceMaps:
    mask: Array  # (H, W) bool: the pixel's centre shows the mesh
    coverage: Array  # (H, W) float32: the share of the pixel's samples that show it
    depth: Array  # (H, W) float32: z in mm, larger is nearer; NaN off the mesh
    normals: Array  # (H, W, 3) float32; 0 off the mesh
    albedo: Array  # (H, W, 3) float32, linear RGB; 0 off the mesh


def surface_maps(mesh: Mesh, camera: Camera) -> SurfaceMaps:
    from facesim.renderers.gbuffer import rasterize  # late, as it loads numba

    seen = rasterize(mesh, replace(camera, samples=1))
    shape, hit = (camera.size, camera.size), seen.hit
    pixel = seen.pixel[hit]

    def spread(values: Array, background: float) -> Array:
        plane = np.full((camera.size**2, *values.shape[1:]), background, np.float32)
        plane[pixel] = values[hit]
        return plane.reshape(shape + values.shape[1:])

    depth = spread(seen.origin[2] - seen.lift, np.nan)
    fine = seen if camera.samples == 1 else rasterize(mesh, camera)
    hits = np.bincount(fine.pixel[fine.hit], minlength=camera.size**2)
    coverage = (hits / camera.samples**2).astype(np.float32).reshape(shape)
    return SurfaceMaps(
        ~np.isnan(depth), coverage, depth, spread(seen.normal.T, 0), spread(seen.albedo.T, 0)
    )


def shadow_masks(mesh: Mesh, camera: Camera, lighting: Lighting) -> tuple[Array, Array]:
    """(attached, cast), each (len(lighting), H, W) bool.

    Attached: the surface faces away from all the image's lamps. Cast: it faces some, and all
    of those are hidden from it.
    """
    camera, white = replace(camera, samples=1, color=False), mesh.painted(1.0)
    lighting = lighting.as_lamps() if isinstance(lighting, DomeLighting) else lighting
    lighting = replace(lighting, ambient=0.0)
    facing = Native("attached").render(white, camera, lighting) > 0
    reached = Native("cast").render(white, camera, lighting) > 0
    return surface_maps(white, camera).mask & ~facing, facing & ~reached
