"""Forced choices that follow from the similarities of pairs. A tie shares its credit.

Each function takes (…, K) or (V, R, M, K) similarities of V probes to R references. Along K, the
probe shows the reference's own face and then its foils. It gives the share of right choices.
"""

import numpy as np

from facesim.compute.arrays import Array, known_mean
from facesim.tasks.identify import TOLERANCE


def credit(right: Array, *wrong: Array) -> Array:
    """1 where `right` is the most alike, and 0 where another is. NaN where any is missing."""
    slack = TOLERANCE * np.abs(right)
    ties = sum(np.abs(other - right) <= slack for other in wrong)
    beaten = np.logical_or.reduce([other > right + slack for other in wrong])
    return np.where(np.isnan(right + sum(wrong)), np.nan, ~beaten / (1 + ties))


def two_alternative(similarity: Array) -> Array:
    """Which of two probes, in one view, shows the reference's face? Chance is ½."""
    return known_mean(credit(similarity[..., :1], similarity[..., 1:]), -1)


def match_to_sample(similarity: Array) -> Array:
    """The same with all the foils at once. Chance is 1 / K."""
    return credit(*np.moveaxis(similarity, -1, 0))


def odd_one_out(similarity: Array, back: Array, references: Array) -> Array:
    """Three images in three views: which shows another face? Chance is ⅓.

    One face is in the reference's view and the probe's, and a foil in any third reference view.
    The answer is the image outside the most alike pair. `back` is (V, R, M, K − 1): this face as
    the probe against each foil as the reference, so that each image is the first of one pair.
    `references` are the (R,) reference views; a probe in any other view gives NaN.
    """
    found = np.full(similarity.shape[:-1], np.nan)
    among, views = similarity[references], np.arange(len(references))
    for first, view in enumerate(references):
        own = among[:, first, :, :1]  # (second, M, 1): from the first image to the second
        onward = among[..., 1:]  # (third, second, M, foils)
        home = back[view][:, None]  # (third, 1, M, foils)
        right = credit(own, onward, np.broadcast_to(home, onward.shape))
        right[first] = right[:, first] = right[views, views] = np.nan  # three different views
        found[references, first] = known_mean(right, (0, -1))
    return found
