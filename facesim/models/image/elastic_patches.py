"""Matches patches of fine texture, each free to move a little, and ignores those that disagree.

A shadow spoils only the patches that its edge crosses, and those then count as no evidence
instead of evidence against. A patch takes its best match among all the face's training images.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.jit import kernel
from facesim.compute.threads import each_without_blas_threads
from facesim.errors import CannotTrain
from facesim.models.base import Recognizer, Training
from facesim.models.image.texture import Texture

_SAMPLING = 2.0  # mm between the samples in a patch
_PROBES = 64  # matched at once, so that their products stay in the cache


@documented
@dataclass(frozen=True)
class ElasticPatches:
    """Patches of fine texture, each free to move a little; made for photographs.

    One training image of each face is enough. `experiment=best` puts `tan_triggs` before it.

    1. Each image becomes a field of fine texture: the gradient of its band-passed detail, divided
       by the local contrast. Pores, brows and creases outlast a change of light that reverses the
       shading of the nose.
    2. The probe is cut into overlapping patches of 24 mm. Each takes its best correlation with any
       training image of a face, moving up to 6 mm at a cost of 0.003 per mm².
    3. The face scores the mean over the patches. A negative patch counts as 0, so one that a shadow
       spoils is no evidence against a face.

    It relies on skin texture, so expect less from photographs that were taken on different days or
    are blurred, and from a `camera.size` much under 128. Heads of uniform albedo have no texture:
    use a cone or `class_prior` for them. Its time grows as probes × training images, and a pair
    costs far more than in `correlation`.
    """

    patch: Annotated[float, Meta(ge=8, le=100, description="side of a patch, mm")] = 24.0
    reach: Annotated[float, Meta(ge=0, le=15, description="farthest a patch may move, mm")] = 6.0
    stiffness: Annotated[
        float, Meta(ge=0, le=1, description="correlation that a move costs, per mm²")
    ] = 0.003
    sigma: Annotated[
        float, Meta(ge=0.3, le=10, description="SD of the blur that sets the texture's scale, mm")
    ] = 0.8

    def fit(self, training: Training) -> Recognizer:
        if training.camera.width < self.patch:
            raise CannotTrain(f"needs a frame as wide as its patches of {self.patch:g} mm")
        texture = Texture.of(training.mask, training.camera.width, self.sigma)
        pixel = texture.frame.pixel_size
        radius = round(self.reach / pixel)
        moves = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
        moves = moves[(moves**2).sum(1) <= radius * (radius + 1)]
        places, patches = _layout(texture.frame.mask, self.patch / pixel, _SAMPLING / pixel)
        if not len(patches):
            raise CannotTrain("needs an aperture that holds a patch")
        costs = (self.stiffness * pixel**2 * (moves**2).sum(1)).astype(np.float32)
        features = texture(training.images)
        gallery = [features[own] for own in training.by_face()]
        return _Matcher(texture, gallery, places, patches, moves, costs)


def _layout(mask: Array, patch: float, sampling: float) -> tuple[Array, Array]:
    """Square cells, of which any 2 × 2 make a patch, so overlapping patches share their products.

    Returns the (C, k, 2) row and column of each cell's samples, and each patch's (B, 4) cells.
    """
    step = max(1, round(sampling))
    samples = max(2, round(patch / 2 / step))
    side = samples * step
    tops, lefts = (np.arange(n % side // 2, n - side + 1, side) for n in mask.shape)
    corners = np.stack(np.meshgrid(tops, lefts, indexing="ij"), -1).reshape(-1, 1, 2)
    places = corners + step * np.indices((samples, samples)).reshape(2, -1).T
    grid = np.arange(len(places)).reshape(len(tops), len(lefts))
    patches = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]], -1)
    patches = patches.reshape(-1, 4)
    shown = mask[places[..., 0], places[..., 1]].mean(1)[patches].mean(1)
    used, patches = np.unique(patches[shown >= 0.4], return_inverse=True)
    return places[used], patches.reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class _Matcher:
    texture: Texture
    gallery: list[Array]  # for each face, the (m, h, w, 2) textures of its images
    places: Array  # (C, k, 2)
    patches: Array  # (B, 4)
    moves: Array  # (S, 2) pixels
    costs: Array  # (S,)

    def score(self, probes: Array) -> Array:
        batches = []
        for start in range(0, len(probes), _PROBES):
            features = self.texture(probes[start : start + _PROBES])
            cells = features[:, self.places[..., 0], self.places[..., 1]]
            cells = np.ascontiguousarray(cells.reshape(*cells.shape[:2], -1).swapaxes(0, 1))
            batches.append((np.ascontiguousarray(cells.swapaxes(1, 2)), self._scales(cells)))
        margin = int(self.moves.max())
        moved = self.places[:, None] + self.moves[:, None] + margin
        index = moved[..., 0] * (self.texture.frame.mask.shape[1] + 2 * margin) + moved[..., 1]

        def match(images: Array) -> Array:
            best = [np.zeros_like(scales) for _, scales in batches]
            for image in np.pad(images, ((0, 0), (margin,) * 2, (margin,) * 2, (0, 0))):
                known = image.reshape(-1, 2).take(index, 0).reshape(*index.shape[:2], -1)
                scales = self._scales(known)
                for (cells, own), found in zip(batches, best, strict=True):
                    _improve(known @ cells, self.patches, scales, own, self.costs, found)
            return np.concatenate([found.mean(0) for found in best])

        return np.stack(each_without_blas_threads(match, self.gallery), 1)

    def _scales(self, cells: Array) -> Array:
        """(C, n, 2k) → (B, n): one over each patch's length."""
        return np.asarray((np.vecdot(cells, cells)[self.patches].sum(1) + 1e-3) ** -0.5)


@kernel
def _improve(
    products: Array, patches: Array, by_move: Array, by_probe: Array, costs: Array, best: Array
) -> None:
    """Raises the (B, n) best correlations, given the (C, S, n) products of the cells."""
    for patch in range(len(patches)):
        a, b = products[patches[patch, 0]], products[patches[patch, 1]]
        c, d = products[patches[patch, 2]], products[patches[patch, 3]]
        found, scale = best[patch], by_probe[patch]
        for move in range(len(costs)):
            own, cost = by_move[patch, move], costs[move]
            for k in range(len(found)):
                value = (a[move, k] + b[move, k] + c[move, k] + d[move, k]) * own * scale[k] - cost
                found[k] = value if value > found[k] else found[k]
