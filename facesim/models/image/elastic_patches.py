"""Matches patches of fine texture, each free to move a little, and ignores those that disagree.

A shadow spoils only the patches that its edge crosses, and those then count as no evidence
instead of evidence against. A patch takes its best match among all the face's training images.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.errors import CannotTrain
from facesim.models.base import Estimates, FirstPass, Recognizer, Training
from facesim.models.image.sliding import ProbeTerms, Sliding, groups_of
from facesim.models.image.texture import Texture, side_of
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import in_blocks
from facesim.models.search import no_leader

_SAMPLING = 2.0  # mm between the samples in a patch
_PROBES = 1024  # that all threads match at once, so that a studied image is seldom transformed
_PAIRS = 256  # that one thread matches at once

Studied = TypeVar("Studied")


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

    feature_bytes = 50_000  # a probe's samples, twice

    def memory_bytes(self, load: Load) -> Memory:
        textures = load.images * 8 * side_of(load.camera.size, load.camera.width) ** 2
        # A face's terms, and a share of those of the probes.
        return Memory(textures, each_thread=10e6 + 100e6 / threads.count())

    def fit(self, training: Training) -> Recognizer:
        if training.camera.width < self.patch:
            raise CannotTrain(f"needs a frame as wide as its patches of {self.patch:g} mm")
        texture = Texture.of(training.mask, training.camera.width, self.sigma)
        pixel = texture.frame.pixel_size
        radius = round(self.reach / pixel)
        moves = np.indices((2 * radius + 1,) * 2).reshape(2, -1).T - radius
        moves = moves[(moves**2).sum(1) <= radius * (radius + 1)]
        step = max(1, round(_SAMPLING / pixel))
        places, patches = _layout(texture.frame.mask, self.patch / pixel, step)
        if not len(patches):
            raise CannotTrain("needs an aperture that holds a patch")
        costs = self.stiffness * pixel**2 * (moves**2).sum(1)
        gallery = [texture(training.images[own]) for own in training.by_face()]
        return StudiedTextures(texture, Sliding.of(places, step, patches, moves, costs), gallery)


def _layout(mask: Array, patch: float, step: int) -> tuple[Array, Array]:
    """Square cells, of which any 2 × 2 make a patch, so overlapping patches share their products.

    Returns the (C, k, k, 2) row and column of each cell's samples, and each patch's (B, 4) cells.
    """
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
    return places[used].reshape(-1, samples, samples, 2), patches.reshape(-1, 4)


@dataclass(frozen=True, eq=False)
class StudiedTextures:
    texture: Texture
    sliding: Sliding
    gallery: list[Array]  # for each face, the (m, h, w, 2) textures of its images

    def score(self, probes: Array) -> Array:
        return self._for_each(self._samples(probes), self.sliding.scores, self.gallery).T

    def first_pass(self) -> FirstPass | None:
        """Matches only the few images of each face that stand for its others."""
        chosen = each_without_blas_threads(self._representatives, range(len(self.gallery)))
        images = [own[k] for own, some in zip(self.gallery, chosen, strict=True) for k in some]
        if 2 * len(images) > sum(map(len, self.gallery)):
            return None
        firsts = np.cumsum([0, *map(len, chosen[:-1])])
        groups = groups_of(images)

        def apart(seen: ProbeTerms, group: list[Array]) -> Array:
            return self.sliding.scores_apart(seen, np.stack(group))

        def estimates(probes: Array) -> Estimates:
            samples = self._samples(probes)
            best = np.maximum.reduceat(self._for_each(samples, apart, groups), firsts)
            scores = np.ascontiguousarray(best.T)
            if (unsure := no_leader(scores)).any():
                scores[unsure] = self.score(probes[unsure])
            return Estimates(scores, partial(self._pairs, samples))

        return estimates

    def _representatives(self, face: int) -> list[int]:
        """Few images, such that each of the face's is more like one of them than like a stranger.

        That is, it scores over halfway from what another face's image does to 1.
        """
        own, stranger = self.gallery[face], self.gallery[face - 1][:1]
        seen = self.sliding.probes(self.sliding.samples(np.concatenate([own, stranger])))
        scores = self.sliding.scores_apart(seen, own)
        likeness, enough = scores[:, :-1], (scores[:, -1].mean() + 1) / 2
        np.fill_diagonal(likeness, 1)  # even a blank image stands for itself
        chosen, left = [], np.ones(len(own), bool)
        while left.any():
            chosen.append(int(likeness[:, left].sum(1).argmax()))
            left &= likeness[chosen[-1]] < min(enough, 1)
            likeness[chosen[-1]] = -1
        return chosen

    def _samples(self, probes: Array) -> Array:
        return in_blocks(lambda some: self.sliding.samples(self.texture(some)), probes, 0)

    def _for_each(
        self, samples: Array, match: Callable[[ProbeTerms, Studied], Array], studied: list[Studied]
    ) -> Array:
        """The rows that `match` gives for each of `studied`, with a column for every probe."""
        parts = []
        for some in np.array_split(samples, -(-len(samples) // _PROBES)):
            seen = self.sliding.probes(some)
            parts.append(np.vstack(each_without_blas_threads(partial(match, seen), studied)))
        return np.hstack(parts)

    def _pairs(self, samples: Array, rows: Array, faces: Array) -> Array:
        def match(pairs: Array) -> Array:
            seen = self.sliding.probes(samples[rows[pairs]])
            return self.sliding.scores(seen, self.gallery[faces[pairs[0]]])

        starts = np.flatnonzero(np.diff(faces, prepend=-1) | (np.arange(len(faces)) % _PAIRS == 0))
        groups = np.split(np.arange(len(faces)), starts[1:])
        return np.concatenate(each_without_blas_threads(match, groups))
