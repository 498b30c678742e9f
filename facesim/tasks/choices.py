"""Forced choices that follow from the similarities of pairs. A tie shares its credit.

Each function takes (…, K) or (V, R, M, K) similarities of V probes to R references. Along K, the
probe shows the reference's own face and then its foils. It gives the share of right choices.
"""

import numpy as np

from facesim.compute.arrays import Array, known_mean
from facesim.compute.jit import F, exact_kernel, larger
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
    onward = among[..., 1:].transpose(2, 1, 0, 3).copy()  # (M, second, third, foils)
    home = back[references].transpose(2, 0, 1, 3).copy()  # (M, first, third, foils)
    onward[:, views, views] = home[:, views, views] = np.nan  # three different views
    for model, pairs in enumerate(zip(onward, home, strict=True)):
        own = among[:, :, model, 0].copy()
        own[views, views] = np.nan
        found[references, :, model] = _mean_credit(own, *(p.reshape(len(views), -1) for p in pairs))
    return found


@exact_kernel
def _mean_credit(own: Array, onward: Array, home: Array) -> Array:
    """(second, first): the known mean of `credit(own[second, first], onward[second], home[first])`.

    The triples grow as the cube of the views, so they are counted and never stored.
    """
    found = np.empty(own.shape)
    for second, first in np.ndindex(own.shape):
        right, sixths, trials = own[second, first], 0, 0
        slack = F(TOLERANCE) * abs(right)
        for third in range(onward.shape[1]):
            one, other = onward[second, third], home[first, third]
            known = not np.isnan(right + one + other)
            ties = int(abs(one - right) <= slack) + int(abs(other - right) <= slack)
            share = 6 if ties == 0 else 4 - ties  # 1, ½ or ⅓
            sixths += share if known & (larger(one, other) <= right + slack) else 0
            trials += known
        found[second, first] = sixths / (6 * trials) if trials else np.nan
    return found
