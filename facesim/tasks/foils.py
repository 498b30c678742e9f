"""Choosing the faces to tell a face from, so that sex and ancestry do not give it away."""

from collections.abc import Mapping

import numpy as np

from facesim.compute.arrays import Array

MATCHED = ("sex", "ancestry")  # the first matters most


def mismatch(attributes: Mapping[str, Array], face: int, others: Array) -> Array:
    """For each other face: 0 if it matches, 1 for another ancestry, 2 for another sex, or 3."""
    found = np.zeros(len(others), int)
    for name in MATCHED:
        values = np.asarray(attributes[name]) if name in attributes else None
        found = 2 * found + (0 if values is None else values[others] != values[face])
    return found


def ring(attributes: Mapping[str, Array], faces: int) -> Array:
    """The first so many faces in a circle, with those of one sex and ancestry side by side."""
    keys = [np.asarray(attributes[name])[:faces] for name in MATCHED if name in attributes]
    return np.lexsort([np.arange(faces), *keys[::-1]])


def neighbours(circle: Array, most: int) -> Array:
    """(faces, K) each face's nearest in the circle, on both sides. So it is their foil as well."""
    steps = [side * step for step in range(1, most // 2 + 1) for side in (1, -1)]
    places = circle.argsort()[:, None] + steps[: len(circle) - 1]
    return np.asarray(circle[places % len(circle)])
