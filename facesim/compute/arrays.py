"""The type of every array, and what NumPy lacks. Shapes and units are stated where used."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def evenly_spaced(items: Array, most: int) -> Array:
    """At most so many of the items, in order, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return items.take(places, 0)


def known_mean(values: Array, axis: int | tuple[int, ...]) -> Array:
    """`np.nanmean`, without its warning where every value is NaN."""
    counts = (~np.isnan(values)).sum(axis)
    return np.asarray(np.nansum(values, axis) / np.where(counts, counts, np.nan))
