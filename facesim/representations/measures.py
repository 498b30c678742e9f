"""The measures of a representation, as variables of a cube."""

from collections.abc import Iterable

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array

SHARES = ("identity_variance", "light_variance")
ERRORS = ("light_error", "light_error_by_chance")


def measured_features(
    models: Iterable[tuple[Array, Array]], scenes: Array, directions: Array
) -> xr.Dataset:
    """SHARES over (face, model), and ERRORS in degrees over (face, view, model).

    Each model gives an (F, V) bool of the images that count, and their (N, D) points in that order.
    `scenes` (V,) is equal for views that differ only in light, whose (V, 3) direction may be NaN.
    """
    # These load numba, which reading a cube's SHARES and ERRORS does not need.
    from facesim.representations.decoding import light_errors
    from facesim.representations.variance import variance_shares

    parts = []
    for counted, points in models:
        shares, errors = np.full((2, len(counted)), np.nan), np.full((2, *counted.shape), np.nan)
        faces, views = np.nonzero(counted)
        if len(faces):
            seen, numbers = np.unique(faces, return_inverse=True)
            shares[:, seen] = variance_shares(points, numbers, views, scenes[views])
            errors[:, counted] = light_errors(points, numbers, directions[views])
        variables = {
            name: xr.Variable("face", own) for name, own in zip(SHARES, shares, strict=True)
        }
        for name, own in zip(ERRORS, errors, strict=True):
            variables[name] = xr.Variable(("face", "view"), own)
        parts.append(xr.Dataset(variables))
    return xr.concat(parts, "model").transpose("face", "view", "model")
