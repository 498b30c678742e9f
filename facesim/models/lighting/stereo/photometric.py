"""Photometric stereo with missing data: images ≈ max(0, lights · field).

The field is albedo × normal at each pixel. Without known lights it is found only up to an
invertible 3 × 3 transform, which leaves the illumination cone as it is.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.threads import each_without_blas_threads
from facesim.models.base import Training
from facesim.models.lighting.by_pose import OnePose
from facesim.models.lighting.stereo.alternation import MEASURED, alternated, held_out_error, states
from facesim.models.lighting.stereo.registration import Registration
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import pixels
from facesim.models.numerics.order import quantile

Kept = TypeVar("Kept")

SHADOW_THRESHOLDS = (0.05, 0.1, 0.2, 0.4)  # those tried
_SLACK = 1.1  # the lowest threshold whose error is within this factor of the least is chosen
_SAMPLED_PIXELS = 600  # enough to fix the lights and to choose a threshold


@dataclass(frozen=True, eq=False)
class Factors:
    """What one face's n training images come to."""

    mask: Array  # (H, W) bool, of P pixels
    pitch: float  # mm across a pixel
    calibrated: bool  # the lights were known, so the field is in the camera's frame
    field: Array  # (3, P) float32
    lights: Array  # (n, 3) in the field's frame; mirrored images follow the originals
    shadow: float  # a value up to this share of the same pixel's brightest was missing
    saturation: float  # and so was one from this level; infinite if the images are not clipped


@dataclass(frozen=True)
class Photometric(OnePose):
    """Photometric stereo with missing data, from which these models start.

    A face's images are factored into lights and a field of albedo × normal, by alternating least
    squares. A shadowed or saturated value is missing: it only bounds the fit, from above or below,
    at 3% of the weight of a measured value.

    - `shadow` is automatic unless it is set. The thresholds tried are 5, 10, 20 and 40% of each
      pixel's own brightest value, so that dark skin is not taken for shadow. Each well-lit value is
      predicted from that pixel's other images, and the lowest threshold whose error is within 10%
      of the least is kept.
    - `saturation` is automatic too. Values within 0.5% of the face's brightest are missing if they
      pile up there, as clipping makes them.
    - `line_up` shifts, turns and scales five or more training images of a face to their mean place,
      by their fine detail. The moves are kept only if they halve the energy beyond three
      components, so that shading does not pass for movement. Without this, under nearby lights, a
      head that moves by a millimetre changes its image as much as a light does, and the move takes
      a light's place among the three components.
    - `mirror` adds each image reflected left to right, as Jackson (2002) did. Two images of a face
      are then enough. It assumes a symmetric, centred, frontal face.
    - `known_lights` uses the training lights' directions, at equal intensity, instead of fitting
      them. The cube's `knows` then says `training_lights`.

    The surface is recovered from the field in four steps:

    1. The transform that makes the field integrable leaves only the bas-relief ambiguity.
    2. That is resolved by what faces share: the median slope is zero, the face is convex, and the
       median steepness is 0.63, as in the development heads. `known_lights` makes the first two
       steps needless.
    3. The slopes are integrated by weighted least squares. The depth map's own normals then replace
       the measured ones, and the albedo is fitted to them again.
    4. If that surface loses over 0.2% of the training images' energy, as when the head moved
       between them, step 1 is tried again by likening the face to a dome, and the better surface is
       kept.

    The surface assumes an orthographic camera and distant lights. With `camera.inverted=true` it is
    recovered upside down, as it is shown. Coplanar training lights (`split=meridian`) leave one
    slope unknown, so the cones fail off that plane and the surface means nothing. Under
    `split=extreme`, part of the face is never lit. Without `known_lights`, every face gets the same
    typical relief, so do not compare depths between faces, nor trust them for other objects.
    """

    mirror: Annotated[
        bool, Meta(description="also train on each image reflected left to right")
    ] = False
    known_lights: Annotated[
        bool, Meta(description="be told the directions of the training lights")
    ] = False
    shadow: Annotated[
        Annotated[float, Meta(ge=0, lt=1)] | None,
        Meta(description="shadow up to this share of a pixel's brightest value; null: automatic"),
    ] = None
    saturation: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        Meta(description="saturated from this share of a face's brightest pixel; null: automatic"),
    ] = None
    line_up: Annotated[
        bool, Meta(description="line up a face's training images, if they show that it moved")
    ] = True

    @property
    def knows(self) -> tuple[str, ...]:
        return super().knows + (("training_lights",) if self.known_lights else ())

    def memory_bytes(self, load: Load) -> Memory:
        # The factors and the shape, whose frame has about 1.7 times the pixels of an oval.
        held = self.fits(load) * 40 * load.pixels
        return Memory(held, each_thread=1500 * load.pixels)  # mostly to integrate a surface

    def factorize(self, training: Training) -> list[Factors]:
        """Each face's factors, from its own images alone."""
        return self.for_each_face(training, lambda face, factors: factors)

    def for_each_face(self, training: Training, use: Callable[[int, Factors], Kept]) -> list[Kept]:
        """What `use` keeps of each face's factors, which are then never all held at once."""
        training.require(2 if self.mirror else 3)
        lined_up = Registration.of(training.mask, training.pixel_size) if self.line_up else np.copy
        by_face = training.by_face()

        def kept(face: int) -> Kept:
            own = by_face[face]
            return use(face, self._factors(training, own, lined_up(training.images[own])))

        return each_without_blas_threads(kept, range(training.faces))

    def _factors(self, training: Training, own: Array, images: Array) -> Factors:
        mask = training.mask
        lights = training.given["training_lights"][own] if self.known_lights else None
        if self.mirror:
            images = np.concatenate([images, np.where(mask[:, ::-1], images[..., ::-1], images)])
            lights = None if lights is None else np.concatenate([lights, lights * [-1, 1, 1]])
        found = _factorize(pixels(images, mask), lights, self.shadow, self.saturation)
        return Factors(mask, training.pixel_size, self.known_lights, *found)


def _factorize(
    rows: Array, lights: Array | None, shadow: float | None, saturation: float | None
) -> tuple[Array, Array, float, float]:
    """The field, lights and two thresholds of (n, P) images, given their (n, 3) lights or not.

    The automatic shadow threshold is the lowest under which the well-lit values are predicted
    about best from the other images.
    """
    brightest = float(rows.max())
    ceiling = _clipping(rows, brightest) if saturation is None else saturation * brightest
    peaks = rows.max(0)
    seen = np.flatnonzero(peaks > 0.1 * quantile(peaks, 0.95))
    sample = rows[:, seen[:: max(1, len(seen) // _SAMPLED_PIXELS)]].astype(float, order="C")
    start = np.zeros((len(rows), 3))
    if lights is None:
        leading = np.linalg.eigh(sample @ sample.T)[1][:, :-4:-1]
        start[:, : leading.shape[1]] = leading
    else:
        start[:] = lights
    judged = states(sample, max(SHADOW_THRESHOLDS), ceiling) == MEASURED
    trials = []
    for share in SHADOW_THRESHOLDS if shadow is None else (shadow,):
        state = states(sample, share, ceiling)
        field, found = alternated(sample, state, start, lights is None)
        trials.append((held_out_error(sample, state, found, field, judged), share, found))
    least = min(error for error, _, _ in trials)
    _, share, found = next(trial for trial in trials if trial[0] <= _SLACK * least)
    values = rows.astype(float)
    field, _ = alternated(values, states(values, share, ceiling), found, False)
    return field.astype(np.float32), found, share, ceiling


def _clipping(rows: Array, brightest: float) -> float:
    """The level at which the sensor clipped, which shows as a pile of values at the very top."""
    top = np.count_nonzero(rows >= 0.995 * brightest)
    below = np.count_nonzero(rows >= 0.98 * brightest) - top
    return 0.995 * brightest if top > below + 2 else np.inf
