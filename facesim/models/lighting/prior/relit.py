"""A fitted `class_prior`: the faces of one pose under every lamp, and a probe's score for each."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Self

import numpy as np

from facesim.compute.arrays import Array, evenly_spaced
from facesim.compute.jit import kernel
from facesim.compute.threads import each_without_blas_threads
from facesim.lights.geometry import unit_vectors
from facesim.models.base import Estimates, FirstPass
from facesim.models.lighting.contrast import Contrast, Seen, best_correlation, frontal
from facesim.models.lighting.pairs import every_pair, on_all_threads
from facesim.models.lighting.prior.agreement import Probes, Slips, agreement
from facesim.models.lighting.prior.lamps import LAMPS, LightMeter, towards
from facesim.models.lighting.prior.working_frame import WorkingFrame
from facesim.models.numerics.linear import blocks, pixels

MISFIT = 0.03  # SD of what the shading model cannot explain, as a share of an image's RMS
_SLIP = 4.0  # mm that a probe may be out of line
_SLIP_COST = 0.03  # share of the score that each mm of that costs
_BY_FILL = 2.0  # nats for a perfect correlation with the face under fill light
_FLOOR = 0.1  # of a tile's residual, in units of its expected variance
_LIT = 0.1  # of an image's RMS
_FEWEST_BLOCKS = 9  # of 16 tiles, for a third of them to stand for the face


@dataclass(frozen=True, eq=False)
class Relit:
    """Scores a face by how well it explains the probe, once it is lit as the probe is."""

    frame: WorkingFrame
    relit: Array  # (F, L, V, K, 16) each face under every lamp
    spread: Array  # (L, V, K, 16) SD among look-alikes: how far `relit` may be trusted
    meter: LightMeter
    slips: Slips
    contrast: Contrast
    filled: Array  # (F, W) strips of each face's local contrast under frontal light

    @classmethod
    def of(cls, frame: WorkingFrame, relit: Array, spread: Array, meter: LightMeter) -> Self:
        reach = min(_SLIP / frame.pixel_size, 2)
        shifts = np.array(list(product(range(-2, 3), repeat=2)))
        shifts = shifts[np.hypot(*shifts.T) <= reach + 0.5]
        discounts = 1 - _SLIP_COST * frame.pixel_size * np.hypot(*shifts.T)
        places, every = frame.displaced(shifts).astype(np.uint32), np.arange(len(frame.slots))
        slips = Slips(places, discounts.astype(np.float32), every)
        contrast, lamps = Contrast.of(frame.mask, frame.pixel_size), frontal(LAMPS)
        lit = frame.untiled(np.stack([own[lamps].mean(0) for own in relit]))
        filled = contrast.strips(contrast.of_images(lit))
        return cls(frame, relit, spread, meter, slips, contrast, filled)

    def score(self, probes: Array) -> Array:
        exact = partial(self._pairs, self.slips, *self._prepared(probes))
        return every_pair(exact, len(probes), len(self.relit), 1)

    def first_pass(self) -> FirstPass | None:
        """Compares a third of the tiles, in bands across the face.

        Those could miss all that a mostly dark probe shows, so it is scored in full.
        """
        if (count := len(self.slips.blocks)) < _FEWEST_BLOCKS:
            return None
        bands = self.slips._replace(blocks=evenly_spaced(self.slips.blocks[1:-1], -(-count // 3)))

        def estimates(images: Array) -> Estimates:
            probes, seen = self._prepared(images)
            exact, guess = (partial(self._pairs, own, probes, seen) for own in (self.slips, bands))
            lit = (self.frame.rows(probes.pixels) > _LIT).mean(1) > 0.5
            scores = np.empty((len(images), len(self.relit)), np.float32)
            for these, score in (lit, guess), (~lit, exact):
                pairs = np.nonzero(np.broadcast_to(these[:, None], scores.shape))
                scores[pairs] = score(*pairs)
            return Estimates(scores, exact)

        return estimates

    def _prepared(self, probes: Array) -> tuple[Probes, Seen]:
        def prepare(block: slice) -> tuple[Array, ...]:
            images = self.frame.reduced(probes[block])
            rows = self.frame.rows(images)
            lights = self.meter.weights(rows).astype(np.float32)
            floor = self.frame.noise(images) + MISFIT**2 * (rows**2).mean(1) + 1e-9
            variance = np.tensordot(lights, self.spread, 1) ** 2 + floor[:, None, None, None]
            precisions = np.asarray((self.frame.slots >= 0) / variance, np.float32)
            seen = self.contrast.seen(pixels(images, self.frame.mask))
            return images.reshape(len(images), -1), lights, precisions, *seen

        parts = each_without_blas_threads(prepare, blocks(len(probes), 0))
        arrays = [np.concatenate(part) for part in zip(*parts, strict=True)]
        return Probes(*arrays[:3]), Seen(*arrays[3:])

    def _pairs(self, slips: Slips, probes: Probes, seen: Seen, rows: Array, faces: Array) -> Array:
        def scores(rows: Array, faces: Array) -> Array:
            lit = agreement(self.relit, probes, slips, _FLOOR, rows, faces)
            marks = _marks(self.filled, seen, rows, faces)
            return np.asarray(lit + _BY_FILL * marks)

        # Probes that are lit alike read the same parts of the faces, which stay in the cache.
        order = np.lexsort([rows, probes.lights[:, :-1].argmax(1)[rows]])
        found = np.empty(len(rows))
        found[order] = on_all_threads(scores, rows[order], faces[order])
        return found

    def learnt(self, face: int) -> dict[str, Array]:
        sides = {"the front": (0, 0), "the left": (-60, 0), "the right": (60, 0),
                 "above": (0, 60), "below": (0, -60)}  # fmt: skip
        lights = towards(unit_vectors(np.array(list(sides.values()))))
        images = np.tensordot(lights, self.relit[face], 1)
        # A few grazing pixels come out far too bright, and would darken a stretched picture.
        pictures = self.frame.pictures(images.clip(0, np.quantile(images, 0.99)))
        return {f"lit from {side}": x for side, x in zip(sides, pictures, strict=True)}


@kernel
def _marks(filled: Array, seen: Seen, rows: Array, faces: Array) -> Array:
    """For each pair, the best correlation in local contrast, times the probe's fill."""
    marks = np.zeros(len(rows))
    for pair, row in enumerate(rows):
        if seen.fill[row] > 0:
            marks[pair] = seen.fill[row] * best_correlation(filled[faces[pair]], seen, row)
    return marks
