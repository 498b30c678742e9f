"""Matching of local features between views: the viewpoint study's own model.

A view is a set of corners with the patches about them. Two sets are paired by the orthogonal
factor UVᵀ of a matrix that holds each pair's nearness times its likeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import imaging, threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import F, kernel
from facesim.compute.lanes import WIDTH, load, most, store, where_greater
from facesim.models.base import Recognizer, Training
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import unit_rows
from facesim.models.viewpoint.key_views import key_views, resampled
from facesim.models.viewpoint.orthogonal_factor import DOMINANT, blank, decomposed, peaks
from facesim.views.camera import CameraSettings

_SCALES = {2.0: 0.45, 2.8: 0.33, 4.0: 0.22}  # mm in a pixel: share of the features
_REACH = 4  # pixels from a patch's centre to its side
_PATCH = np.indices((2 * _REACH + 1,) * 2).reshape(2, -1)  # its pixels' rows and columns
_WEAKEST_CORNER = 1e-4  # beside the strongest
_NEGLIGIBLE = -20.0  # the log of an affinity; denormal numbers would slow the products
_FEATURE_BYTES = 4 * (_PATCH.shape[1] + 2)  # a patch and its place
_NOWHERE = 1e6  # mm: the place of a corner that was not found, so that it has no affinity


@dataclass(frozen=True, eq=False)
class Features:
    """K corners at one scale. Places that no corner fills have a patch of zeros."""

    places: Array  # (K, 2) float32 mm right of and above the image's centre
    patches: Array  # (K, pixels) float32 of mean 0 and length 1

    @cached_property
    def found(self) -> Array:
        return np.asarray(self.patches.any(-1))


@dataclass(frozen=True, eq=False)
class Block:
    """The features of up to 16 views at one scale, with a view in each lane."""

    places: Array  # (K, 2, 16) float32
    patches: Array  # (pixels, K × 16) float32

    @classmethod
    def of(cls, views: Sequence[Features]) -> "Block":
        count = max(view.found.sum() for view in views)
        places = np.full((count, 2, WIDTH), _NOWHERE, F)
        patches = np.zeros((views[0].patches.shape[1], count, WIDTH), F)
        for lane, view in enumerate(views):
            own = view.found.sum()
            places[:own, :, lane] = view.places[view.found]
            patches[:, :own, lane] = view.patches[view.found].T
        return cls(places, patches.reshape(len(patches), count * WIDTH))


@documented
@dataclass(frozen=True)
class FeatureMatching:
    """Corners and their patches, matched with those of stored views.

    It stores one view for each group of training poses within 12°, the middle one, and averages
    several lights in that pose.

    1. Shi–Tomasi corners are found at 2, 2.8 and 4 mm a pixel, 200 in all, each with its 9 × 9
       patch.
    2. Within a scale, a stored feature and one of the probe's have the affinity exp(−(Δx² + α Δy²)
       / distance²) · exp(−(1 − r) / similarity), where r is their correlation.
    3. The matrix USVᵀ of affinities is replaced by UVᵀ. A pair matches if its entry is the greatest
       of its row and of its column, and r exceeds `threshold`.
    4. A face scores the share of its features that match, averaged over its stored views.

    The viewpoint paper gives α and the number of features. The detector, scales, widths and
    threshold are ours, and the sizes suit a human head. UVᵀ comes from a rational function that
    raises singular values below about a thousandth of the greatest only part of the way to 1.
    On whole heads, many corners lie on the outline and on the cut edge of the neck.
    """

    features: Annotated[int, Meta(ge=10, le=1000, description="most corners in a view")] = 200
    alpha: Annotated[
        float, Meta(ge=1, le=100, description="weight of the squared vertical distance")
    ] = 3.0
    distance: Annotated[
        float, Meta(ge=1, le=1000, description="mm at which a pair's affinity falls to 1/e")
    ] = 40.0
    similarity: Annotated[
        float, Meta(ge=0.01, le=10, description="loss of correlation at which it falls to 1/e")
    ] = 0.2
    threshold: Annotated[
        float, Meta(ge=0, le=0.99, description="correlation that a match's patches must exceed")
    ] = 0.9

    knows = ("training_poses",)

    @property
    def feature_bytes(self) -> int:
        """A stored view, as every training image is if their poses are far apart."""
        return _FEATURE_BYTES * self.features

    def memory_bytes(self, load: Load) -> Memory:
        # A block's correlations and affinities at the finest scale, and an image's corners.
        each_thread = 8 * WIDTH * (max(_SCALES.values()) * self.features) ** 2 + 3e6
        held = max(load.copy, load.images * self.feature_bytes)
        return Memory(held, 1e3 * load.images, each_thread)

    def fit(self, training: Training) -> Recognizer:
        faces = key_views(training)
        stored, blocks = [key for keys in faces for key in keys], []
        found: list[int] = []
        for first in range(0, len(stored), WIDTH):
            views = [
                self.describe(key.image, training.camera) for key in stored[first : first + WIDTH]
            ]
            blocks.append([Block.of(scale) for scale in zip(*views, strict=True)])
            found += map(_count, views)
        counts = np.array([len(keys) for keys in faces])
        return StoredViews(self, training.camera, blocks, np.array(found), counts)

    def describe(self, image: Array, camera: CameraSettings) -> list[Features]:
        """The features of an (H, W) image at each scale."""
        return [
            _corners(resampled(image, camera, pixel), round(share * self.features), camera.width)
            for pixel, share in _SCALES.items()
        ]

    def partners(self, probe: Features, stored: Features) -> Array:
        """(K,) the probe's feature that each stored one matches, or −1."""
        own = self.partners_in_block(probe, Block.of([stored]))[:, 0]
        result = np.full(len(stored.places), -1)
        result[stored.found] = np.append(np.flatnonzero(probe.found), -1)[own]
        return result

    def partners_in_block(self, probe: Features, block: Block) -> Array:
        """(K, 16) as `partners`, but counting only the probe's features that were found."""
        places, patches = probe.places[probe.found], probe.patches[probe.found]
        correlations = (patches @ block.patches).reshape(len(places), len(block.places), WIDTH)
        weights = F([1, self.alpha]) / F(self.distance**2)
        logs = _log_affinities(places, block.places, weights, correlations, F(self.similarity))
        return _mutual_peaks(np.exp(logs, out=logs), correlations, F(self.threshold))

    def matched(self, probe: Sequence[Features], stored: Sequence[Features]) -> float:
        """The share of a stored view's features that match one of the probe's."""
        pairs = zip(probe, stored, strict=True)
        return sum(int((self.partners(*pair) >= 0).sum()) for pair in pairs) / _count(stored)


@dataclass(frozen=True, eq=False)
class StoredViews:
    """Scores a face by the share of features that match, averaged over its stored views."""

    model: FeatureMatching
    camera: CameraSettings
    blocks: list[list[Block]]  # for each 16 views, by scale; the views are grouped by face
    found: Array  # (V,) features in each view
    counts: Array  # (F,) views of each face

    def score(self, probes: Array) -> Array:
        starts = np.cumsum(self.counts) - self.counts

        def shares(probe: Array) -> Array:
            features = self.model.describe(probe, self.camera)
            matches = np.zeros((len(self.blocks), WIDTH), int)
            for own, scales in zip(matches, self.blocks, strict=True):
                for pair in zip(features, scales, strict=True):
                    own += (self.model.partners_in_block(*pair) >= 0).sum(0)
            by_view = matches.ravel()[: len(self.found)] / self.found
            return np.asarray(np.add.reduceat(by_view, starts) / self.counts)

        return np.array(threads.each_without_blas_threads(shares, probes))


def _count(view: Sequence[Features]) -> int:
    """The features at all scales, or 1 if there are none, so that it can divide."""
    return max(sum(int(scale.found.sum()) for scale in view), 1)


@kernel
def _log_affinities(
    probe: Array, stored: Array, weights: Array, correlations: Array, similarity: float
) -> Array:
    """Between (n, 2) and (K, 2, 16) places: (n, K, 16) in a `blank` whose margin is −inf."""
    logs = blank(len(probe), len(stored))
    logs[len(probe) :], logs[:, len(stored) :] = -np.inf, -np.inf
    across, up, gain = weights[0], weights[1], F(1) / similarity
    for row in range(len(probe)):
        x, y = probe[row, 0], probe[row, 1]
        for k in range(len(stored)):
            dx, dy = load(stored, 2 * k * WIDTH) - x, load(stored, (2 * k + 1) * WIDTH) - y
            unlike = 1 - load(correlations, (row * len(stored) + k) * WIDTH)
            log = 0 - gain * unlike - across * dx * dx - up * dy * dy
            at = (row * logs.shape[1] + k) * WIDTH
            store(logs, at, where_greater(log, _NEGLIGIBLE, log, -np.inf))
    return logs


@kernel
def _mutual_peaks(affinities: Array, correlations: Array, threshold: float) -> Array:
    """(K, 16) the row that each column matches, or −1.

    Few features are alike enough to match at all, and only their lines of UVᵀ are worked out.
    """
    rows, columns = correlations.shape[:2]
    greatest = np.zeros((columns, WIDTH), F)
    for row in range(rows):
        for at in range(0, greatest.size, WIDTH):
            store(greatest, at, most(load(greatest, at), load(correlations[row], at)))
    hopeful = greatest > threshold
    if not hopeful.any():
        return np.full(hopeful.shape, -1)
    parts, doubtful = decomposed(affinities, rows, columns), np.zeros((rows, WIDTH), np.bool_)
    partners, heights = peaks(parts, 1, hopeful)
    for (column, lane), row in np.ndenumerate(partners):
        if row < 0 or correlations[row, column, lane] <= threshold:
            partners[column, lane] = -1
        elif heights[column, lane] < DOMINANT:
            doubtful[row, lane] = True
    returned, _ = peaks(parts, 0, doubtful)
    for (column, lane), row in np.ndenumerate(partners):
        if row >= 0 and doubtful[row, lane] and returned[row, lane] != column:
            partners[column, lane] = -1
    return partners


def _corners(image: Array, count: int, width: float) -> Features:
    """The strongest of Shi and Tomasi's corners, in a square image `width` mm across."""
    across, down = imaging.sobel(image)
    products = np.stack([across * across, across * down, down * down])
    xx, xy, yy = imaging.filtered(products, np.ones(3), np.ones(3), mirrored=True)
    strength = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)  # the smaller eigenvalue
    tallest = np.maximum(np.maximum(strength[:-2], strength[2:]), strength[1:-1])
    tallest = np.maximum(np.maximum(tallest[:, :-2], tallest[:, 2:]), tallest[:, 1:-1])  # of 3 × 3
    maxima = (strength[1:-1, 1:-1] == tallest) & (tallest > _WEAKEST_CORNER * strength.max())
    corners = np.argwhere(maxima) + 1
    corners = corners[np.argsort(-strength[tuple(corners.T)], kind="stable")[:count]]

    places, patches = np.zeros((count, 2), F), np.zeros((count, _PATCH.shape[1]), F)
    framed = np.zeros((len(image) + 2 * _REACH,) * 2, F)
    framed[_REACH:-_REACH, _REACH:-_REACH] = image
    steps = np.array([len(framed), 1])
    cut = framed.take((corners @ steps)[:, None] + steps @ _PATCH)
    patches[: len(cut)] = unit_rows(cut - cut.mean(1, keepdims=True))
    places[: len(cut)] = (corners[:, ::-1] - (len(image) - 1) / 2) * [1, -1] * width / len(image)
    return Features(places, patches)
