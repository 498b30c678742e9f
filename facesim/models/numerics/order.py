"""Order statistics by one partition, which is several times as fast as NumPy's own."""

import numpy as np

from facesim.compute.arrays import Array


def quantile(values: Array, share: float) -> Array:
    """As `np.quantile` along the last axis, for finite values."""
    place = share * (values.shape[-1] - 1)
    below = int(place)
    parted = np.partition(values, below)
    if place == below:
        return parted[..., below]
    lower, upper = parted[..., below], parted[..., below + 1 :].min(-1)
    return np.asarray(lower + (upper - lower) * (place - below))


def median(values: Array) -> Array:
    return quantile(values, 0.5)
