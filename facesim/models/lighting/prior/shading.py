"""How faces in general shade: example heads that are in no experiment, under lamps all round."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import F, U, kernel
from facesim.compute.lanes import WIDTH, load, most, prefetch, splat, store, zeros
from facesim.faces.builtin import Builtin
from facesim.images.rendered import Rendered
from facesim.lights.base import lights_at
from facesim.models.lighting.prior.lamps import LAMPS
from facesim.renderers.native import Native
from facesim.renderers.scene import Lighting
from facesim.views.camera import CameraSettings
from facesim.views.poses import Pose, poses_at
from facesim.views.table import Views

SEED = -1  # users' seeds are never negative
LEVELS = 255  # stored for a surface that faces the light
_STRETCH = 2048  # numbers that are mixed while they are in the cache
MARGIN = 6  # pixels around the frame, so that examples can be shifted into it


@dataclass(frozen=True, eq=False)
class Examples:
    """M heads in a frame of S × S pixels with its margin, G = S + 2 · MARGIN."""

    table: Array  # (G, G, M, L) uint8: the brightness under each of `LAMPS`, then ambient light
    by_lamp: Array  # (L, G, G, M) the same, for reading a few lamps
    mean: Array  # (L, S, S) float32

    def under(self, weights: Array) -> Array:
        """(n, L) lamp weights → (n, G, G, M) float32 images."""
        flat = self.by_lamp.reshape(len(self.by_lamp), -1)
        images = _mixed(flat, (weights / LEVELS).astype(np.float32))
        return images.reshape(len(weights), *self.table.shape[:3])

    def blended(self, places: Array, shares: Array) -> tuple[Array, Array]:
        """At each of P pixels, K flat places in the table and their shares, both (P, K).

        Returns the (P, L) blend under every lamp, and the variance among the K examples.
        """
        return _blended(self.table.reshape(-1, self.table.shape[-1]), places, shares)


@lru_cache(4)
def examples(camera: CameraSettings, pose: Pose, count: int) -> Examples:
    """Renders so many white built-in heads in this frame, without its aperture or sensor."""
    size = camera.size + 2 * MARGIN
    frame = CameraSettings(
        size,
        camera.width * size / camera.size,
        camera.distance,
        "none",
        pivot=camera.pivot,
        align=camera.align,
    )
    heads, lamps = Builtin(count=count, albedo=1.0).heads(SEED), Lighting.white(LAMPS)
    ambient = Lighting(LAMPS[:1], np.zeros((1, 3)), np.zeros(1, int), ambient=1.0)
    lights = replace(lights_at(np.zeros(2)), lighting=ambient)
    stage = Rendered.of(heads, Views.of(poses_at(np.array(pose)), lights), frame, Native(), SEED)
    by_head = np.empty((count, len(LAMPS) + 1, size, size), np.uint8)

    def render(index: int) -> None:
        head = stage.posed(heads.mesh(index), index, 0)
        images = np.concatenate([Native().render(head, frame.optics, x) for x in (lamps, ambient)])
        by_head[index] = images * LEVELS + 0.5

    threads.each(render, range(count))
    mean = by_head[..., MARGIN:-MARGIN, MARGIN:-MARGIN].mean(0, np.float32) / LEVELS
    by_lamp = np.ascontiguousarray(by_head.transpose(1, 2, 3, 0))
    table = by_head.reshape(size, size, count, -1)  # only its memory is needed now
    for y in range(size):  # a row fits in the cache
        table[y] = by_lamp[:, y].transpose(1, 2, 0)
    return Examples(table, by_lamp, mean)


@kernel
def _mixed(by_lamp: Array, weights: Array) -> Array:
    """`weights @ by_lamp`, where few weights are not 0."""
    images, (rows, lamps) = (
        np.zeros((len(weights), by_lamp.shape[1]), np.float32),
        weights.nonzero(),
    )
    for start in range(0, by_lamp.shape[1], _STRETCH):
        for k in range(len(rows)):
            source, image = by_lamp[lamps[k], start : start + _STRETCH], images[rows[k], start:]
            weight = weights[rows[k], lamps[k]]
            for p in range(len(source)):
                image[p] += weight * F(source[p])
    return images


@kernel
def _blended(table: Array, places: Array, shares: Array) -> tuple[Array, Array]:
    """The lamps must be whole lanes."""
    (pixels, count), lamps, as_floats = places.shape, table.shape[1], table.view(np.float32)
    blends, variances = np.empty((pixels, lamps), np.float32), np.empty((pixels, lamps), np.float32)
    rows = zeros(count, lamps, np.float32)
    for p in range(pixels):
        for k in range(count):
            ahead = places[min(p + 2, pixels - 1), k] * (lamps // 4)
            for at in range(ahead, ahead + lamps // 4 + 1, WIDTH):
                prefetch(as_floats, at)
            source = U(places[p, k])
            for lamp in range(U(lamps)):
                rows[k, lamp] = table[source, lamp]
        for lamp in range(0, lamps, WIDTH):
            blend = summed = squares = splat(0)
            for k in range(count):
                value = load(rows, k * lamps + lamp)
                blend += shares[p, k] * value
                summed += value
                squares += value * value
            spread = most(count * squares - summed * summed, 0)
            store(blends, p * lamps + lamp, most(blend, 0) * (1 / LEVELS))
            store(variances, p * lamps + lamp, spread * (1 / (count * LEVELS) ** 2))
    return blends, variances
