"""Interpolation among stored views by radial basis functions (after Poggio & Edelman 1990).

Each face has a network with a Gaussian unit on each of its training images, whatever their
lights and poses, weighted so that it answers 1 to all of them.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.models.base import Recognizer, Training
from facesim.models.memory import Load, Memory
from facesim.models.numerics.linear import standardized

_MOST_UNITS = 2**21  # activities held at once, over probes and centres


@documented
@dataclass(frozen=True)
class RBF:
    """Interpolation among stored views, by radial basis functions (after Poggio & Edelman 1990).

    Each face has a network with a Gaussian unit on each of its standardised training images,
    weighted to answer 1 to all of them. The answer nearest 1 wins. The images may differ in pose as
    well as light, which makes this the view-interpolation account of recognition.

    Its input is pixels, and not the original's positions of features, which would be knowledge of
    the probe. On whole heads it therefore mostly compares outlines. The defaults are conventional
    values, not fitted ones.
    """

    width: Annotated[
        float, Meta(ge=0.25, le=10, description="SD of a unit; uncorrelated images are √2 apart")
    ] = 0.5
    ridge: Annotated[
        float, Meta(ge=1e-5, le=100, description="larger values smooth, and do not interpolate")
    ] = 0.001

    def memory_bytes(self, load: Load) -> Memory:
        return Memory(load.copy, load.copy, each_thread=3 * 8 * _MOST_UNITS)

    def fit(self, training: Training) -> Recognizer:
        rows, faces = standardized(training.images, training.mask), training.by_face()
        weights = []
        for own in faces:
            units = _activity(rows[own].astype(float), rows[own], self.width)
            weights.append(
                np.linalg.solve(units + self.ridge * np.eye(len(own)), np.ones(len(own)))
            )
        starts = np.cumsum([0, *map(len, faces[:-1])])
        centres = rows[np.concatenate(faces)]
        return Networks(training.mask, centres, np.concatenate(weights), starts, self.width)


def _activity(rows: Array, centres: Array, width: float) -> Array:
    """(n, N) Gaussians of the distance between rows of length 1."""
    return np.asarray(np.exp(((rows @ centres.T).astype(float) - 1) / width**2))


@dataclass(frozen=True, eq=False)
class Networks:
    """Scores a face by 1 − |1 − its network's answer|."""

    mask: Array
    centres: Array  # (N, P) grouped by face
    weights: Array  # (N,)
    starts: Array  # (F,) each face's first centre
    width: float

    def score(self, probes: Array) -> Array:
        answers = np.empty((len(probes), len(self.starts)))
        rows, step = standardized(probes, self.mask), max(_MOST_UNITS // len(self.centres), 64)
        for first in range(0, len(rows), step):
            units = _activity(rows[first : first + step], self.centres, self.width)
            answers[first : first + step] = np.add.reduceat(units * self.weights, self.starts, 1)
        return np.asarray(np.minimum(answers, 2 - answers))
