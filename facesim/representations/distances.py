"""Distances between features."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.models.numerics.linear import unit_rows

METRICS = ("cosine", "correlation", "euclidean")


def dissimilarities(features: Array, metric: str) -> Array:
    """(N, D) → (N, N) float32, symmetric with a diagonal of 0: 1 − cosine, 1 − r, or distance."""
    rows = features.astype(float)
    if metric == "euclidean":
        rows -= rows.mean(0)
        lengths = np.vecdot(rows, rows)
        found = np.sqrt(np.maximum(lengths + lengths[:, None] - 2 * (rows @ rows.T), 0))
    else:
        rows = unit_rows(rows - rows.mean(1, keepdims=True) if metric == "correlation" else rows)
        found = np.maximum(1 - rows @ rows.T, 0)
    np.fill_diagonal(found, 0)
    return np.asarray(found, np.float32)
