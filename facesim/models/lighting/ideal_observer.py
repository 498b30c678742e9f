"""The Bayesian observer that knows the true heads and the noise, but not the light or the pose."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import CannotTrain, InputError
from facesim.models.base import Recognizer, Training
from facesim.models.knowledge import TrueHeads

_LEAST_NOISE = 1e-3  # stands for none: the nearest image then decides
_CONCENTRATION = 2.0
_BATCH = 2**22  # likelihoods in memory at once


@documented
@dataclass(frozen=True)
class IdealObserver:
    """The Bayesian ceiling, which knows the true heads and the noise, but not the light or pose.

    For a probe x, with I(f, v) the noiseless image of head f in view v, the score is log P(f | x),
    where P(f | x) ∝ Σ P(v) exp(−‖x − I(f, v)‖² / 2σ²). The sum runs over the experiment's own poses
    and lights. With `prior=uniform`, which is the true prior, no model can be more accurate over
    all the views, except by sampling error. It ignores the training images, so it is the same for
    every split. With no noise it picks the nearest image.

    In the yes/no tasks its posterior includes the distractors, and is its evidence: the probability
    that the probe shows the target in `same_different`, and any studied face in `old_new`.

    It is refused where it would not be ideal: for photographs, after a normalizer, and with
    `camera.jitter` or `camera.bits`, or a capture's movement, shot noise or bits. It holds every
    image of the experiment, up to 4 GiB.
    """

    prior: Annotated[
        Literal["uniform", "above"],
        Meta(description="over the experiment's lights; uniform is the true one"),
    ] = "uniform"
    concentration: Annotated[
        Annotated[float, Meta(ge=0, le=1000)] | None,
        Meta(description="above weighs a light by exp(this × sin elevation); null is 2"),
    ] = None

    knows = ("true_heads", "noise")
    sees_color = True
    log_posterior = True

    def __post_init__(self) -> None:
        if self.prior == "uniform" and self.concentration is not None:
            raise InputError("The ideal observer's concentration needs prior=above.")

    def fit(self, training: Training) -> Recognizer:
        truth: TrueHeads = training.given["true_heads"]
        if not np.array_equal(training.images[0], truth.first_recorded):
            raise CannotTrain("needs the camera's own pixels, so normalizer=none")
        log_prior = np.zeros(len(truth.elevations))
        if self.prior == "above":
            strength = _CONCENTRATION if self.concentration is None else self.concentration
            log_prior = strength * np.sin(np.radians(truth.elevations))
        variance = max(training.given["noise"] or _LEAST_NOISE, 1e-9) ** 2
        energy = np.array([(own.astype(float) ** 2).sum(1) for own in truth.images])
        return Posterior(training.mask, truth, log_prior - energy / (2 * variance), variance)


@dataclass(frozen=True, eq=False)
class Posterior:
    """Scores a face by its log posterior among all the experiment's heads, distractors included."""

    mask: Array
    truth: TrueHeads
    offset: Array  # (heads, views): the terms of the log joint that do not depend on the probe
    variance: float

    def score(self, probes: Array) -> Array:
        rows = probes[:, self.mask].reshape(len(probes), -1)
        templates = self.truth.images.reshape(self.offset.size, -1)
        step = max(1, _BATCH // self.offset.size)
        evidence = []
        for start in range(0, len(rows), step):
            match = (rows[start : start + step] @ templates.T).astype(float) / self.variance
            evidence.append(_log_sum(match.reshape(-1, *self.offset.shape) + self.offset))
        by_head = np.concatenate(evidence)
        return np.asarray((by_head - _log_sum(by_head)[:, None])[:, self.truth.studied])


def _log_sum(logs: Array) -> Array:
    """log Σ exp over the last axis."""
    top = logs.max(-1, keepdims=True)
    return np.asarray(top[..., 0] + np.log(np.exp(logs - top).sum(-1)))
