"""Matching of local features between views: the viewpoint study's own model.

A view is a set of corners with the patches about them. Two sets are paired by the orthogonal
factor UVᵀ of a matrix that holds each pair's nearness times its likeness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import imaging, threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Recognizer, Training
from facesim.models.numerics.linear import unit_rows
from facesim.models.viewpoint.key_views import key_views, resampled
from facesim.views.camera import CameraSettings

_SCALES = {2.0: 0.45, 2.8: 0.33, 4.0: 0.22}  # mm in a pixel: share of the features
_REACH = 4  # pixels from a patch's centre to its side
_WEAKEST_CORNER = 1e-4  # beside the strongest
_LEAST_SINGULAR = 1e-3  # beside the greatest; smaller values are raised only part of the way
_NEGLIGIBLE = -20.0  # the log of an affinity; denormal numbers would slow the products


@dataclass(frozen=True, eq=False)
class Features:
    """K corners at one scale. Places that no corner fills have a patch of zeros."""

    places: Array  # (..., K, 2) float32 mm right of and above the image's centre
    patches: Array  # (..., K, pixels) float32 of mean 0 and length 1

    @property
    def found(self) -> Array:
        return np.asarray(self.patches.any(-1))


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
    threshold are ours, and the sizes suit a human head. UVᵀ comes from a Newton–Schulz iteration,
    which raises singular values below about a thousandth of the greatest only part of the way to 1.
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

    def fit(self, training: Training) -> Recognizer:
        faces = key_views(training)
        views = [self.describe(key.image, training.camera) for keys in faces for key in keys]
        stored = [
            Features(np.stack([f.places for f in scale]), np.stack([f.patches for f in scale]))
            for scale in zip(*views, strict=True)
        ]
        return StoredViews(self, training.camera, stored, np.array([len(keys) for keys in faces]))

    def describe(self, image: Array, camera: CameraSettings) -> list[Features]:
        """The features of an (H, W) image at each scale."""
        return [
            _corners(resampled(image, camera, pixel), round(share * self.features), camera.width)
            for pixel, share in _SCALES.items()
        ]

    def affinity(self, probe: Features, stored: Features) -> tuple[Array, Array]:
        """(..., K, K) affinities and correlations, with a row for each stored feature."""
        correlation = stored.patches @ probe.patches.T
        weights = np.array([1, self.alpha**0.5], np.float32) / self.distance
        ours, theirs = stored.places * weights, probe.places * weights
        logs = (correlation - 1) / self.similarity
        for axis in range(2):
            logs -= (ours[..., axis, None] - theirs[:, axis]) ** 2
        real = stored.found[..., None] & probe.found & (logs > _NEGLIGIBLE)
        return np.exp(np.maximum(logs, _NEGLIGIBLE)) * real, correlation

    def partners(self, probe: Features, stored: Features) -> Array:
        """(..., K) the probe's feature that each stored one matches, or −1."""
        affinity, correlation = self.affinity(probe, stored)
        pairing = orthogonal_factor(affinity)
        best = pairing.argmax(-1)
        mutual = np.take_along_axis(pairing.argmax(-2), best, -1) == np.arange(best.shape[-1])
        alike = np.take_along_axis(correlation, best[..., None], -1)[..., 0] > self.threshold
        return np.where(mutual & alike, best, -1)

    def matched(self, probe: Sequence[Features], stored: Sequence[Features]) -> Array:
        """(...) the share of each stored view's features that match one of the probe's."""
        pairs = zip(probe, stored, strict=True)
        matches = sum((self.partners(*pair) >= 0).sum(-1) for pair in pairs)
        return np.asarray(matches / np.maximum(sum(scale.found.sum(-1) for scale in stored), 1))


@dataclass(frozen=True, eq=False)
class StoredViews:
    """Scores a face by the share of features that match, averaged over its stored views."""

    model: FeatureMatching
    camera: CameraSettings
    stored: list[Features]  # by scale, over all views, grouped by face
    counts: Array  # (F,) views of each face

    def score(self, probes: Array) -> Array:
        def shares(probe: Array) -> Array:
            features = self.model.describe(probe, self.camera)
            return np.concatenate([self.model.matched(features, block) for block in blocks])

        # A few views at a time, so that their matrices stay in the cache.
        step = max(1, 2**16 // self.stored[0].places.shape[1] ** 2)
        blocks = [
            [Features(f.places[k : k + step], f.patches[k : k + step]) for f in self.stored]
            for k in range(0, self.counts.sum(), step)
        ]
        starts = np.cumsum(self.counts) - self.counts
        return np.asarray(
            np.add.reduceat(np.array(threads.each_without_blas_threads(shares, probes)), starts, 1)
            / self.counts
        )


def orthogonal_factor(matrices: Array) -> Array:
    """UVᵀ of each non-negative (..., K, K) matrix USVᵀ, by scaled Newton–Schulz steps.

    Each step applies a cubic that raises the least singular value 2.6-fold and keeps all below 1.
    That takes only matrix products, which are several times quicker than the decomposition.
    """
    bound = np.sqrt(matrices.sum(-1).max(-1) * matrices.sum(-2).max(-1))  # ≥ the greatest value
    result, least = matrices / np.maximum(bound, 1e-20)[..., None, None], _LEAST_SINGULAR
    while least < 0.99:
        gain = (3 / (1 + least + least**2)) ** 0.5
        # With the copy, NumPy does not take the symmetric product, which is slower at this size.
        factor = (result.mT * (-0.5 * gain**3)) @ result
        np.einsum("...ii->...i", factor)[...] += 1.5 * gain
        result, least = result @ factor, gain * least * (1.5 - 0.5 * (gain * least) ** 2)
    return np.asarray(result)


def _corners(image: Array, most: int, width: float) -> Features:
    """The strongest of Shi and Tomasi's corners, in an image `width` mm across."""
    from scipy.ndimage import maximum_filter

    across, down = imaging.sobel(image)
    products = np.stack([across * across, across * down, down * down])
    xx, xy, yy = imaging.filtered(products, np.ones(3), np.ones(3), mirrored=True)
    strength = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)  # the smaller eigenvalue
    peaks = (strength == maximum_filter(strength, 3)) & (
        strength > _WEAKEST_CORNER * strength.max()
    )
    corners = np.argwhere(peaks[1:-1, 1:-1]) + 1
    corners = corners[np.argsort(-strength[tuple(corners.T)], kind="stable")[:most]]

    side = 2 * _REACH + 1
    places, patches = np.zeros((most, 2), np.float32), np.zeros((most, side**2), np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, _REACH), (side, side))
    cut = windows[tuple(corners.T)].reshape(len(corners), side**2)
    patches[: len(cut)] = unit_rows(cut - cut.mean(1, keepdims=True))
    places[: len(cut)] = (corners[:, ::-1] - (len(image) - 1) / 2) * [1, -1] * width / len(image)
    return Features(places, patches)
