"""One mesh under a series of lights: rasterise once, then shade and shadow for each lamp."""

from typing import NamedTuple, Self

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, kernel
from facesim.compute.lanes import WIDTH, aligned
from facesim.compute.picking import Whole
from facesim.renderers.gbuffer import rasterize
from facesim.renderers.native import contours, gloss, indirect, shading, shadows, skyline
from facesim.renderers.native.charts import charts_for
from facesim.renderers.scene import LUMINANCE, Camera, Effects, Lighting, Mesh
from facesim.renderers.surface import arrays, edges_of, refuse_inside


def render_series(
    mesh: Mesh, camera: Camera, lighting: Lighting, cast: bool, effects: Effects
) -> Array:
    """(images, 3 or 1, size, size) float32."""
    refuse_inside(mesh, camera, lighting)
    vertices, triangles = arrays(mesh)
    seen = rasterize(mesh, camera, glossy=effects.gloss > 0)
    parts = camera.samples**2
    albedo, gains = seen.albedo, np.vstack([lighting.colors, np.full(3, lighting.ambient)]) / parts
    if not camera.color and (gains == gains[:, :1]).all():  # white light: one channel will do
        grey = aligned(1, len(seen.lift))
        np.einsum("c,cn->n", LUMINANCE, albedo, out=grey[0])
        albedo, gains = grey, gains[:, :1]
    elif not camera.color:
        gains = gains * LUMINANCE
    gains = np.ascontiguousarray(gains, F)
    images = np.empty((len(lighting), 3 if camera.color else 1, camera.size, camera.size), F)
    coat = None
    if effects.gloss:
        # It is kept apart until the end, because it neither scatters nor takes the albedo's colour.
        terms = gloss.facing(seen.origin, seen.normal, seen.roughness, F(camera.inverse_distance))
        far = not (camera.distance or lighting.distance)
        coat = terms, F(effects.refractive_index), far, np.ones_like(albedo), np.empty_like(images)

    lamps = np.column_stack(
        [lighting.directions, np.full(len(gains) - 1, lighting.inverse_distance)]
    )
    edges = edges_of(triangles if cast else triangles[:0], len(vertices))
    radius = 1.75 * float(max(vertices.max(), -vertices.min(), 1e-6))  # above √3, for the corners
    eye = np.array([0, 0, 1, camera.inverse_distance])
    box = np.empty((2, 3))
    shading.bounds(seen.origin, box)
    charts = charts_for(lamps, eye, box, radius)
    shares = min(threads.count(), len(images))

    def render_share(share: int) -> None:
        # Whole images, so that their lamps add in one order; interleaved, to even out the work.
        own = np.flatnonzero(lighting.image % shares == share)
        _render(
            (vertices, triangles, edges, seen.planes),
            (seen.origin, seen.normal, albedo, seen.spans, parts, box[0, 2]),
            (lamps[own].astype(F), gains[own], lighting.image[own].astype(np.int64)),
            (charts.matrices[own], charts.count[own] * cast, charts.camera_may_be_shaded[own]),
            coat,
            _Scratch.of(len(seen.lift), seen.planes.shape[1], len(edges)),
            images,
        )

    threads.each(render_share, range(shares))

    def glow(gain: Array, adds: bool, image: Array) -> None:
        shading.expose(np.ones_like(seen.lift), albedo, gain, seen.spans, parts, adds, image)

    for image in images if lighting.ambient else ():
        glow(gains[-1], True, image)
    if effects.bounces or effects.scatter:
        paint = np.empty_like(images[0])
        mix = np.ones(len(albedo)) if len(albedo) == len(paint) else LUMINANCE
        glow(F(mix / parts), False, paint)
        if effects.bounces:
            indirect.add_bounces(images, paint, seen, effects.bounces)
        if effects.scatter:
            indirect.scatter(images, paint, effects.scatter * camera.size / camera.width)
    if coat:
        images += coat[-1]
    return images


class _Scratch(NamedTuple):
    """What one thread writes anew for each lamp, or each group of lamps."""

    light: Array
    suspects: Array
    heights: Array
    facing: Array
    listed: Array
    turns: Array
    ends: Array
    segments: Array

    @classmethod
    def of(cls, samples: int, triangles: int, edges: int) -> Self:
        u_cells, room = 64 * min(max(int(samples**0.5) // 48, 1), 16), edges + WIDTH
        return cls(
            light=aligned(samples),
            suspects=np.empty(samples + WIDTH, np.uint32),
            heights=aligned(skyline.S_CELLS, u_cells),
            facing=np.empty(triangles, np.uint32),
            listed=np.empty(room, np.uint32),
            turns=aligned(room),
            ends=aligned(room, 8),
            segments=aligned(7 * room),
        )


@kernel
def _render(
    surface: tuple[Array, Array, Array, Array],
    samples: tuple[Array, Array, Array, Array, int, float],
    lighting: tuple[Array, Array, Array],
    charts: tuple[Array, Array, Array],
    coat: tuple[Array, Scalar, bool, Array, Array] | None,
    scratch: _Scratch,
    images: Array,
) -> None:
    vertices, triangles, edges, planes = surface
    origin, normal, albedo, spans, parts, deepest = samples
    lamps, gains, image_of = lighting
    matrices, chart_count, camera_may_be_shaded = charts
    light, suspects, heights, facing, listed, turns, ends, room = scratch
    groups = -(-len(lamps) // contours.GROUP)
    group, turning = -(-len(lamps) // groups), Whole(0)
    for lamp in range(len(lamps)):
        if lamp % group == 0 and len(edges):
            together = lamps[lamp : lamp + group]
            contours.facing_lamps(planes, together, facing)
            turning = contours.turning_edges(
                vertices, edges, facing, together, deepest, (listed, turns, ends)
            )
        bit = 1 << lamp % group
        length = contours.contour_of(bit, turns, turning, listed)
        shading.irradiance(lamps[lamp], origin, normal, light)
        for k in range(chart_count[lamp]):
            chart, surfaces = matrices[lamp, k], Whole(0)
            if camera_may_be_shaded[lamp]:
                surfaces = contours.surfaces_before_camera(chart, vertices, triangles)
            segments = contours.chart_contour(chart, ends, listed, length, bit, room)
            skyline.draw_skyline(segments, surfaces, heights)
            count = skyline.find_suspects(chart, origin, light, heights, suspects)
            bins = shadows.FINE * heights.shape[1]
            shadows.darken(chart, segments, surfaces, origin, suspects, count, bins, light)
        image, adds = image_of[lamp], lamp > 0 and image_of[lamp] == image_of[lamp - 1]
        shading.expose(light, albedo, gains[lamp], spans, parts, adds, images[image])
        if coat is not None:  # numba leaves this out, and the gloss uncompiled, for None
            terms, index, far, white, sheen = coat
            gloss.reflect(lamps[lamp], origin, normal, terms, index, far, light)
            shading.expose(light, white, gains[lamp], spans, parts, adds, sheen[image])
