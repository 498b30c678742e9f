"""Recognition by inferring the scene, after Blanz & Vetter (1999, 2003).

A head, a pose and a light are fitted to each face's training images, and to each probe. A face
scores by how much likelier one head is than two, and by the marks that the two fits share.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array, evenly_spaced
from facesim.compute.documented import documented
from facesim.compute.threads import each_without_blas_threads
from facesim.errors import InputError
from facesim.io.digest import digest
from facesim.models.base import Estimates, FirstPass, Training
from facesim.models.inverse.fitting import Fit, Sight, fitted
from facesim.models.inverse.head import FittedHead
from facesim.models.inverse.likeness import Likeness, RoughLikenesses
from facesim.models.inverse.picture import Picture
from facesim.models.inverse.prior import prior
from facesim.models.inverse.search import FirstGuesser
from facesim.models.memory import Load, Memory
from facesim.views.camera import CameraSettings

_REMEMBERED = 1024  # probes whose fits are kept, as task=match shows each many times


@documented
@dataclass(frozen=True)
class InverseGraphics:
    """Infers the 3D head, pose and light of every image, and compares the heads.

    It follows Blanz & Vetter (1999, 2003), and can recognise a face in a new pose and light from
    one picture. It also compares two images, for `task=match` and `facesim pairs`.

    1. The prior has 80 modes of shape and 16 of albedo, from built-in heads that are in no
       experiment, with smooth bulges added. It is learnt on first use, and cached until the heads
       change.
    2. The first guess correlates the image's edges with those heads' edges, at yaws up to 90° and
       pitches up to 45°. Without an aperture, frames 140 to 400 mm wide are tried too.
    3. The fit takes Gauss-Newton steps on the head, its pose and size, and one lamp with shadows,
       gloss and ambient light. It also matches the outline against a black or white background. Up
       to `images` training images of a face share one head, and more are thinned evenly.
    4. The person's own marks, which the prior cannot express, stay in the albedo. Hidden parts take
       those of the other side.
    5. The score is the log of how much likelier it is that one head, turned and relit, explains
       both images than that two do, in a Gaussian approximation about each fit. It adds 15 times
       the correlation of their marks.

    It sees linear luminance and ignores overall brightness. It assumes an orthographic camera, one
    lamp, a neutral expression and an upright face, so inversion defeats it. It is unreliable on
    photographs under oblique light, where `class_prior` or `cone_cast` suits frontal faces better.
    Every image costs a fit, so it is far slower than the image-based models.
    """

    images: Annotated[
        int, Meta(ge=1, le=100, description="most training images of a face that are fitted")
    ] = 6

    knows = ("face_class",)
    needs_linear = True

    def memory_bytes(self, load: Load) -> Memory:
        # A head, its likeness, what the first pass keeps of that, and one training image.
        held = load.faces * (185e3 + 5 * load.pixels)
        # The prior and the templates, the remembered probes, and each image that is fitted.
        return Memory(held, each_thread=50e6 + 105e3 * _REMEMBERED + 3e6 * self.images)

    def fit(self, training: Training) -> "FittedHeads":
        prior()  # learnt here, and not by each thread
        frame = _frame(np.asarray(training.mask, bool).tobytes(), training.camera)

        def learn(own: Array) -> tuple[FittedHead, Likeness]:
            fit, sights = frame.fitted(training.images[evenly_spaced(own, self.images)])
            return FittedHead.of(fit, sights, len(frame.mask)), Likeness.of(fit, sights)

        faces = training.by_face()
        heads, likenesses = zip(*each_without_blas_threads(learn, faces), strict=True)
        return FittedHeads(frame, heads, likenesses, training.images[[own[0] for own in faces]])


@dataclass(frozen=True, eq=False)
class Fitter:
    """What all the images of an experiment share."""

    mask: Array
    search: FirstGuesser
    name: str  # a digest of both

    def fitted(self, images: Array) -> tuple[Fit, list[Sight]]:
        """One head for all these (n, H, W) images."""
        fit = fitted([Picture.of(image, self.mask) for image in images], self.search)
        return fit, fit.sights(prior().fine)

    def likeness(self, image: Array) -> Likeness:
        kept = _kept(digest(self.name, image))
        if not kept:
            kept.append(Likeness.of(*self.fitted(image[None])))
        return kept[0]


@lru_cache(2)
def _frame(mask_bytes: bytes, camera: CameraSettings) -> Fitter:
    mask = np.frombuffer(mask_bytes, bool).reshape(camera.size, camera.size)
    return Fitter(mask, FirstGuesser.of(mask, camera), digest(mask, camera.width, camera.aperture))


@lru_cache(_REMEMBERED)
def _kept(key: str) -> list[Likeness]:
    """Where one image's likeness is kept. It is empty at first."""
    return []


@dataclass(frozen=True, eq=False)
class FittedHeads:
    frame: Fitter
    heads: tuple[FittedHead, ...]
    likenesses: tuple[Likeness, ...]
    first_images: Array  # (F, H, W)

    def score(self, probes: Array) -> Array:
        def scores(probe: Array) -> list[float]:
            seen = self.frame.likeness(probe)
            return [seen.similarity(known) for known in self.likenesses]

        return np.reshape(each_without_blas_threads(scores, probes), (-1, len(self.heads)))

    def first_pass(self) -> FirstPass:
        rough = RoughLikenesses.of(self.likenesses)

        def estimate(probes: Array) -> Estimates:
            seen = each_without_blas_threads(self.frame.likeness, probes)

            def exact(rows: Array, faces: Array) -> Array:
                pairs = zip(rows, faces, strict=True)
                return np.array(
                    each_without_blas_threads(
                        lambda pair: seen[pair[0]].similarity(self.likenesses[pair[1]]), pairs
                    )
                )

            scores = each_without_blas_threads(rough.similarities, seen)
            return Estimates(np.array(scores, np.float32), exact)

        return estimate

    def head(self, face: int) -> FittedHead:
        """The head that was fitted to a face's training images."""
        return self.heads[face]

    def analyse(self, image: Array) -> FittedHead:
        """The head, pose and light that explain any (H, W) image in the training images' frame."""
        image, shape = np.asarray(image, np.float32), self.frame.mask.shape
        if image.shape != shape or not np.isfinite(image).all():
            raise InputError(f"analyse needs one image of shape {shape}, with finite values.")
        return FittedHead.of(*self.frame.fitted(image[None]), len(image))

    def learnt(self, face: int) -> dict[str, Array]:
        pictures = {"training image": self.first_images[face]} | self.heads[face].pictures()
        return {name: picture * self.frame.mask for name, picture in pictures.items()}
