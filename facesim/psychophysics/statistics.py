"""Statistics of a within-subject design. `scores` is (participants, levels) throughout."""

from typing import Any

import numpy as np
import pandas as pd

from facesim.compute.arrays import Array, known_mean
from facesim.seeds import stream

_HALVINGS = 200  # random splits behind a noise ceiling
FEWEST_LEVELS = 5  # over four, unrelated curves give every r equally often
LOWEST_CEILING = 0.5  # below it, three quarters of the mean curve's variance is noise
FLAT = 1e-9  # an SD below this is rounding error


def within_subject_error(scores: pd.DataFrame) -> pd.Series:
    """Each level's standard error once every participant's own mean is taken out.

    This is Cousineau's normalisation with Morey's correction for the number of levels.
    """
    levels = scores.shape[1]
    correction = np.sqrt(levels / (levels - 1)) if levels > 1 else np.nan
    return scores.sub(scores.mean(axis=1), axis=0).sem() * correction


def repeated_measures(scores: Array) -> dict[str, float]:
    """One-way ANOVA, with Greenhouse and Geisser's ε and the p that it corrects."""
    from scipy.special import fdtrc

    people, levels = scores.shape
    df1, df2 = levels - 1, (levels - 1) * (people - 1)
    residual = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    if residual.std() < FLAT:
        return {"df1": df1, "df2": df2}  # F would divide by zero
    ratio = people * scores.mean(0).var(ddof=1) / ((residual**2).sum() / df2)
    products = residual.T @ residual
    epsilon = np.trace(products) ** 2 / (df1 * (products**2).sum())
    return {
        "df1": df1,
        "df2": df2,
        "F": ratio,
        "p": fdtrc(df1, df2, ratio),
        "epsilon": epsilon,
        "p_corrected": fdtrc(epsilon * df1, epsilon * df2, ratio),
    }


def complete(scores: Array) -> Array:
    """The levels that anyone has, and the participants who have them all."""
    scores = scores[:, ~np.isnan(scores).all(0)]
    return np.asarray(scores[~np.isnan(scores).any(1)])


def linear_trend(scores: Array, levels: Array) -> dict[str, float]:
    """The linear contrast, on its own error term: whether participants' slopes differ from 0."""
    from scipy.stats import ttest_1samp

    centred = levels - levels.mean()
    slopes = scores @ centred / (centred @ centred)
    result = {"df1": 1, "df2": len(scores) - 1, "slope": slopes.mean()}
    if slopes.std() < FLAT:
        return result
    t, p = ttest_1samp(slopes, 0)
    return result | {"F": t**2, "p": p, "p_corrected": p}  # one contrast is always spherical


def pearson(first: Array, second: Array) -> float:
    """r over the levels that both have; NaN if they are fewer than three, or if either is flat."""
    return float(pearsons(first[None], second[None])[0])


def pearsons(first: Array, second: Array) -> Array:
    """`pearson` of each pair of rows."""
    both = ~np.isnan(first + second)
    count = np.maximum(both.sum(1), 1)
    x, y = (both * (v - (v.sum(1) / count)[:, None]) for v in np.where(both, [first, second], 0))
    sds = np.sqrt(np.square([x, y]).sum(-1) / count)
    defined = (count >= 3) & (sds.min(0) >= FLAT)
    return np.asarray(
        np.clip((x * y).sum(1) / count / np.where(defined, sds.prod(0), np.nan), -1, 1)
    )


def noise_ceiling(scores: Array) -> float:
    """The r that the true curve would have with these participants' mean curve.

    It is the square root of the mean's reliability: the r between random halves of the
    participants, stepped up to the whole group by Spearman and Brown's formula.
    """
    if min(scores.shape) < 2:
        return np.nan
    orders = stream(0, "noise ceiling").random((_HALVINGS, len(scores))).argsort()
    first, second = (known_mean(half, 1) for half in np.array_split(scores[orders], 2, axis=1))
    halves = pd.Series(pearsons(first, second))
    r = np.clip(halves.mean(), 0, 1)
    return float(np.sqrt(2 * r / (1 + r)))


def doubt(scores: Array, ceiling: float) -> str:
    """Why a correlation with these participants' mean curve would mean nothing; "" if it would.

    Over a few levels, noise alone often gives a high ceiling. So the levels must also differ.
    """
    if scores.shape[1] < FEWEST_LEVELS:
        return f"fewer than {FEWEST_LEVELS} levels"
    whole = complete(scores)
    flat = len(whole) > 1 and repeated_measures(whole).get("p", 0) > 0.05
    return "people show no reliable pattern" if flat or ceiling < LOWEST_CEILING else ""


def agreement(both_right: Any, first_right: Any, second_right: Any) -> tuple[Any, Any]:
    """How far two observers agree beyond chance, and how far they could. Cohen's κ is the ratio.

    The arguments are shares of the same trials.
    """
    chance = first_right * second_right
    return 2 * (both_right - chance), first_right + second_right - 2 * chance
