"""One mesh under a series of lights: rasterise once, then shade and shadow for each lamp."""

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, kernel
from facesim.renderers.gbuffer import rasterize
from facesim.renderers.native import contours, gloss, indirect, shading, shadows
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
        albedo, gains = np.einsum("c,cn->n", LUMINANCE, albedo)[None], gains[:, :1]
    elif not camera.color:
        gains = gains * LUMINANCE
    gains = np.ascontiguousarray(gains, F)
    images = np.empty((len(lighting), 3 if camera.color else 1, camera.size, camera.size), F)
    # Gloss is kept apart until the end, because it neither scatters nor takes the albedo's colour.
    sheen = np.zeros_like(images if effects.gloss else images[:0])
    terms = gloss.facing(seen.origin, seen.normal, seen.roughness, F(camera.inverse_distance))
    far = not (camera.distance or lighting.distance)

    lamps = np.column_stack(
        [lighting.directions, np.full(len(gains) - 1, lighting.inverse_distance)]
    )
    edges = edges_of(triangles if cast else triangles[:0], len(vertices))
    radius = 1.75 * float(max(vertices.max(), -vertices.min(), 1e-6))  # above √3, for the corners
    eye = np.array([0, 0, 1, camera.inverse_distance])
    charts = charts_for(lamps, eye, shading.bounds(seen.origin), radius)
    u_cells = 64 * int(np.clip(np.sqrt(len(seen.lift)) // 48, 1, 16))
    shares = min(threads.count(), len(images))

    def render_share(share: int) -> None:
        # Whole images, so that their lamps add in one order; interleaved, to even out the work.
        own = np.flatnonzero(lighting.image % shares == share)
        _render(
            (vertices, triangles, edges, seen.planes),
            (seen.origin, seen.normal, albedo, seen.spans, parts),
            (lamps[own].astype(F), gains[own], lighting.image[own].astype(np.int64)),
            (charts.matrices[own], charts.count[own] * cast, charts.camera_may_be_shaded[own]),
            (terms, F(effects.refractive_index), far, sheen),
            u_cells,
            images,
        )

    threads.each(render_share, range(shares))
    for image in images if lighting.ambient else ():
        shading.expose(np.ones_like(seen.lift), albedo, gains[-1], seen.spans, parts, image)
    if effects.bounces or effects.scatter:
        paint = np.zeros_like(images[0])
        mix = np.ones(len(albedo)) if len(albedo) == len(paint) else LUMINANCE
        shading.expose(np.ones_like(seen.lift), albedo, F(mix / parts), seen.spans, parts, paint)
        if effects.bounces:
            indirect.add_bounces(images, paint, seen, effects.bounces)
        if effects.scatter:
            indirect.scatter(images, paint, effects.scatter * camera.size / camera.width)
    if effects.gloss:
        images += sheen
    return images


@kernel
def _render(
    surface: tuple[Array, Array, Array, Array],
    samples: tuple[Array, Array, Array, Array, int],
    lighting: tuple[Array, Array, Array],
    charts: tuple[Array, Array, Array],
    coat: tuple[Array, Scalar, bool, Array],
    u_cells: int,
    images: Array,
) -> None:
    vertices, triangles, edges, planes = surface
    origin, normal, albedo, spans, parts = samples
    lamps, gains, image_of = lighting
    matrices, chart_count, camera_may_be_shaded = charts
    terms, index, far, sheen = coat
    white = np.ones((len(albedo), len(terms[0])), F)
    size, room = origin.shape[1], len(edges) + 1
    light, suspects, places = np.empty(size, F), np.empty(size, np.uint32), np.empty((3, size), F)
    facing, turning = np.empty(len(triangles), np.uint32), np.empty((2, room), np.uint32)
    contour = np.empty(room, np.uint32)
    skyline = np.empty((shadows.S_CELLS, u_cells), F)
    groups = -(-len(lamps) // contours.GROUP)
    group, turning_count = -(-len(lamps) // groups), 0
    for lamp in range(len(lamps)):
        bit = lamp % group
        if bit == 0 and len(edges):
            together = lamps[lamp : lamp + group]
            turning_count = contours.turning_edges(planes, edges, together, facing, turning)
        own = contour[: contours.contour_of(bit, turning, turning_count, contour)]
        shading.irradiance(lamps[lamp], origin, normal, light)
        for k in range(chart_count[lamp]):
            chart, surfaces = matrices[lamp, k], 0
            segments = contours.chart_contour(chart, vertices, edges, own, facing, bit)
            shadows.draw_skyline(segments, skyline)
            if camera_may_be_shaded[lamp]:
                surfaces = contours.surfaces_before_camera(chart, vertices, triangles)
            if surfaces:  # then even a sample with no contour in the way is in shadow
                skyline.fill(np.inf)
            found = shadows.find_suspects(chart, origin, light, skyline, suspects, places)
            shadows.darken(
                segments, suspects[:found], places, surfaces, shadows.FINE * u_cells, light
            )
        image = images[image_of[lamp]]
        if lamp == 0 or image_of[lamp] != image_of[lamp - 1]:
            pixels = image.reshape(-1)
            for k in range(len(pixels)):
                pixels[k] = 0
        shading.expose(light, albedo, gains[lamp], spans, parts, image)
        if len(sheen):
            gloss.reflect(lamps[lamp], origin, normal, terms, index, far, light)
            shading.expose(light, white, gains[lamp], spans, parts, sheen[image_of[lamp]])
