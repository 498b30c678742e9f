"""Recognition by relighting, with a prior on how faces in general shade.

Around each pixel of a studied face, the most similar patches of other heads are found under the
training lights. They give that pixel a Gaussian over its brightness under every lamp, which is
conditioned on the training images. A probe is compared with each face, relit as the probe is,
and, as far as fill light shows its marks, with each face lit from the front.
"""

from dataclasses import dataclass
from itertools import product
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute import imaging, threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.compute.lanes import zeros
from facesim.compute.threads import each_without_blas_threads
from facesim.models.base import Recognizer, Training
from facesim.models.lighting.by_pose import BestPose
from facesim.models.lighting.prior.lamps import LAMPS, LightMeter
from facesim.models.lighting.prior.look_alikes import LIGHTS, look_alikes
from facesim.models.lighting.prior.relit import MISFIT, Relit
from facesim.models.lighting.prior.shading import MARGIN, Examples, examples
from facesim.models.lighting.prior.working_frame import WorkingFrame
from facesim.models.memory import Load, Memory

# Lengths are in mm, and brightnesses are shares of an image's RMS.
_REACH = (12.0, 6.0)  # how far a patch is sought, vertically and sideways
_STRETCH = 28.0  # a shift this long doubles a patch's difference
_PATCH = 8.0  # radius
_DETAIL = 6.0  # SD of the blur that is taken from images before patches are compared
_LOOK_ALIKES = 24
_OVAL = 0.6  # the share of the frame that the usual aperture shows


@documented
@dataclass(frozen=True)
class ClassPrior:
    """Relights each face by what it has learnt of how faces in general shade.

    People generalise from one image, from extreme lights and from coplanar lights. A cone cannot,
    because those images do not fix the surface. This model fills the gap with other faces:

    1. It renders 48 white built-in heads in the experiment's frame, under 191 lamps all round and
       under ambient light. Their seed is negative, so they are in no experiment.
    2. It estimates each training image's lighting against their mean: one source and ambient light,
       or several sources if those halve the residual. `known_lights=true` gives it the direction.
    3. Around each pixel of a studied face, it finds the 24 most similar patches of those heads
       under that lighting, up to 12 mm away vertically and 6 mm sideways. The search lets the prior
       fit a face whose mouth or nose lies elsewhere.
    4. These patches, and an unknown albedo, give the pixel a Gaussian over its brightness under
       every lamp. Conditioning on the training images gives the face under every lamp.
    5. It estimates the probe's lighting in the same way, and relights each face to match. Every 8
       mm tile gets its own gain and offset, and pixels count for less where the patches disagreed.
       The score is the log of the variance over the residual, averaged over tiles and halved. The
       probe may shift by up to 4 mm, at 3% of the score for each mm.
    6. As far as the probe's shadows are filled, it adds twice the correlation in local contrast
       with each face lit from the front, as `cone_cast` measures it.

    Its limits:

    - It needs linear images of faces with aligned eyes. Objects and unaligned meshes get a prior
      that does not fit.
    - It does not align the training images with each other, nor turn or scale a probe, so errors
      grow with `camera.jitter`.
    - It learns each studied pose apart and takes the best. It does not turn a face to a new pose.
    - Its prior is of upright heads, and it is not told of `camera.inverted=true`, so inversion
      costs it.
    - It works at 64² pixels at most (`size`), where it holds about 2 MB for each face and pose.
    """

    heads: Annotated[int, Meta(ge=2, le=500, description="built-in heads that it learns from")] = 48
    known_lights: Annotated[
        bool, Meta(description="be told the training lights' directions, where there are any")
    ] = False
    albedo_spread: Annotated[
        float, Meta(ge=0, le=10, description="prior SD of a pixel's albedo, relative to the skin's")
    ] = 0.4
    tile: Annotated[
        float, Meta(ge=1, le=1000, description="mm along a tile that has its own gain and offset")
    ] = 8.0
    size: Annotated[
        int, Meta(ge=16, le=128, description="larger images are averaged down to so many pixels")
    ] = 64

    needs_linear = True
    feature_bytes = 64_000  # a probe's pixels, precisions and contrast

    @property
    def knows(self) -> tuple[str, ...]:
        lights = ("stated_lights",) if self.known_lights else ()
        return ("face_class", "training_poses", *lights)

    def memory_bytes(self, load: Load) -> Memory:
        tiled = 1.16 * min(load.pixels, _OVAL * self.size**2)  # tiles at the rim are part empty
        places = self.heads * (min(self.size, (load.pixels / _OVAL) ** 0.5) + 2 * MARGIN) ** 2
        # The examples under a face's lights, and a share of their two tables.
        each_thread = places * (100 + 2 * (len(LAMPS) + 1) / threads.count())
        return Memory(load.faces * load.poses * 4 * (len(LAMPS) + 1) * tiled, 0, each_thread)

    def fit(self, training: Training) -> Recognizer:
        frame = WorkingFrame.of(training.camera, training.mask, self.size, self.tile)
        poses, group = np.unique(training.given["training_poses"], axis=0, return_inverse=True)
        images = frame.reduced(training.images)
        directions = training.given.get("stated_lights", np.full((len(images), 3), np.nan))
        faces, views = [], []
        for index, pose in enumerate(poses):
            here = group == index
            shown, labels = np.unique(training.labels[here], return_inverse=True)
            heads = examples(frame.camera, tuple(pose.tolist()), self.heads)
            views.append(self._relit(frame, heads, images[here], labels, directions[here]))
            faces.append(shown)
        return BestPose(training.faces, faces, views) if len(views) > 1 else views[0]

    def _relit(
        self, frame: WorkingFrame, heads: Examples, images: Array, labels: Array, directions: Array
    ) -> Relit:
        meter, faces = LightMeter.of(frame.rows(heads.mean)), labels.max() + 1
        relit = zeros(faces, len(heads.mean) * frame.slots.size, np.float32)
        relit = relit.reshape(faces, -1, *frame.slots.shape)

        def learn(face: int) -> Array:
            own = labels == face
            rows = frame.rows(images[own])
            under = heads.under(meter.weights(rows, directions[own]))
            places = _places(frame, images[own], under)
            samples = under.reshape(len(under), -1).take(places, 1)
            shares = _shares(samples, rows, frame.noise(images[own]), self.albedo_spread)
            blend, variance = heads.blended(places, shares)
            relit[face] = np.moveaxis(blend.take(frame.slots, 0), -1, 0)
            return variance

        variance, step = np.zeros((len(frame.places), len(heads.mean))), 4 * threads.count()
        for start in range(0, faces, step):
            variance += sum(each_without_blas_threads(learn, range(faces)[start : start + step]))
        spread = np.sqrt(variance.T[:, frame.slots] / faces)
        return Relit.of(frame, relit, np.ascontiguousarray(spread, np.float32), meter)


def _places(frame: WorkingFrame, images: Array, under: Array) -> Array:
    """(P, K) flat places in the (n, G, G, M) examples that look like each pixel of the images."""
    rows = frame.rows(images).astype(float)
    mixtures = np.linalg.eigh(rows @ rows.T)[1].T[-LIGHTS:].astype(np.float32)  # the principal ones
    mask, pixel, side = frame.mask.astype(np.float32), frame.pixel_size, under.shape[1]
    sigma = float(np.clip(_DETAIL / pixel, 1, 20))
    images, under = np.tensordot(mixtures, images, 1), np.tensordot(mixtures, under, 1)
    cover = np.maximum(imaging.blurred(mask, sigma), 1e-6)
    details = images - imaging.blurred(images, sigma) / cover
    blur = imaging.filtered(np.eye(side), imaging.gaussian_taps(sigma), np.ones(1), mirrored=True)
    under -= blur @ (blur @ under.reshape(len(under), side, -1)).reshape(under.shape)
    down, across, radius = (int(np.clip(round(x / pixel), 2, MARGIN)) for x in (*_REACH, _PATCH))
    shifts = np.array(list(product(range(-down, down + 1), range(-across, across + 1))))
    shifts = shifts[np.argsort((shifts**2).sum(1), kind="stable")]
    costs = 1 + (shifts**2).sum(1) * (pixel / _STRETCH) ** 2
    found = look_alikes(details, frame.mask, under, shifts + MARGIN, costs, radius, _LOOK_ALIKES)
    return found.reshape(-1, _LOOK_ALIKES)[frame.places]


def _shares(samples: Array, rows: Array, noise: Array, albedo_spread: float) -> Array:
    """(P, K) the blend of each pixel's look-alikes that is its posterior mean.

    `samples` (n, P, K) are the look-alikes under the lights of the (n, P) training images, whose
    noise has these (n,) variances. One more factor, the albedo, scales their mean.
    """
    count, mean = samples.shape[2], samples.mean(2, keepdims=True)
    variance = noise + MISFIT**2 * (rows**2).mean(1)
    weight = 1 / np.sqrt(variance + 1e-6 * variance.max() + 1e-30)[:, None, None]
    loads = np.concatenate([(samples - mean) / count**0.5, albedo_spread * mean], 2) * weight
    loads = loads.transpose(1, 0, 2).astype(float)
    surprise = ((rows[..., None] - mean) * weight).transpose(1, 0, 2)
    if len(rows) <= count:  # the same posterior, through the smaller system
        factors = loads.mT @ np.linalg.solve(loads @ loads.mT + np.eye(len(rows)), surprise)
    else:
        factors = np.linalg.solve(loads.mT @ loads + np.eye(count + 1), loads.mT @ surprise)
    shape, albedo = factors[:, :count, 0] / count**0.5, 1 + albedo_spread * factors[:, count]
    return np.asarray(albedo / count + shape - shape.mean(1, keepdims=True), np.float32)
