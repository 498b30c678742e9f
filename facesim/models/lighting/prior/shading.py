"""How faces in general shade: example heads that are in no experiment, under lamps all round."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.jit import kernel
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
MARGIN = 6  # pixels around the frame, so that examples can be shifted into it


@dataclass(frozen=True, eq=False)
class Examples:
    """M heads in a frame of S × S pixels with its margin, G = S + 2 · MARGIN."""

    table: Array  # (M, G, G, L) uint8: the brightness under each of `LAMPS`, then ambient light
    mean: Array  # (L, S, S) float32

    def under(self, weights: Array) -> Array:
        """(n, L) lamp weights → (n, M, G, G) float32 images."""
        used = np.flatnonzero(weights.any(0))
        flat = self.table.reshape(-1, self.table.shape[-1])
        images = (weights[:, used] / LEVELS).astype(np.float32) @ flat.take(used, 1).T
        return np.asarray(images.reshape(len(weights), *self.table.shape[:3]))

    def blended(self, places: Array, shares: Array) -> tuple[Array, Array]:
        """At each of P pixels, K flat places in the table and their shares, both (P, K).

        Returns the (L, P) blend under every lamp, and the variance among the K examples.
        """
        blend, variance = _blended(self.table.reshape(-1, self.table.shape[-1]), places, shares)
        return np.maximum(blend.T, 0) / LEVELS, np.maximum(variance.T, 0) / LEVELS**2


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
    table = np.empty((count, size, size, len(LAMPS) + 1), np.uint8)

    def render(index: int) -> None:
        head = stage.posed(heads.mesh(index), index, 0)
        images = np.concatenate([Native().render(head, frame.optics, x) for x in (lamps, ambient)])
        table[index] = (images * LEVELS + 0.5).transpose(1, 2, 0)

    threads.each(render, range(count))
    mean = table[:, MARGIN:-MARGIN, MARGIN:-MARGIN].mean(0, np.float32) / LEVELS
    return Examples(table, np.ascontiguousarray(mean.transpose(2, 0, 1)))


@kernel
def _blended(table: Array, places: Array, shares: Array) -> tuple[Array, Array]:
    lamps, part = table.shape[1], np.float32(1 / places.shape[1])
    blends = np.zeros((len(places), lamps), np.float32)
    variances, mean = np.zeros(blends.shape, np.float32), np.zeros(lamps, np.float32)
    for p in range(len(places)):
        blend, variance = blends[p], variances[p]
        for k in range(places.shape[1]):
            row, share = table[places[p, k]], shares[p, k]
            for lamp in range(lamps):
                value = np.float32(row[lamp])
                blend[lamp] += share * value
                mean[lamp] += part * value
                variance[lamp] += part * value * value
        for lamp in range(lamps):
            variance[lamp] -= mean[lamp] * mean[lamp]
            mean[lamp] = 0
    return blends, variances
