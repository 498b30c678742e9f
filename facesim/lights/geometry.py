"""Directions as (azimuth, elevation) in degrees, and their names."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array

Direction = tuple[Annotated[float, Meta(ge=-360, le=360)], Annotated[float, Meta(ge=-90, le=90)]]


def unit_vectors(angles: Array) -> Array:
    """(..., 2) azimuth and elevation → (..., 3)."""
    azimuth, elevation = np.moveaxis(np.radians(angles), -1, 0)
    level = np.cos(elevation)
    return np.stack([np.sin(azimuth) * level, np.sin(elevation), np.cos(azimuth) * level], -1)


def angles_of(vectors: Array) -> Array:
    """(..., 3) of any length → (..., 2) azimuth and elevation."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    radians = np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], -1)
    return np.asarray(radians * (180 / np.pi))


def canonical(angles: Array) -> Array:
    """(N, 2) with azimuth in (−180, 180], rounded to the 0.01° that a label keeps."""
    azimuth, elevation = np.round(np.asarray(angles, float).reshape(-1, 2), 2).T
    return np.asarray(np.round(np.stack([180 - (180 - azimuth) % 360, elevation], -1), 2) + 0.0)


def signed(degrees: float) -> str:
    """+045, or +045.25 if there is a fraction."""
    return f"{degrees + 0.0:+07.2f}".rstrip("0").rstrip(".")


def label(azimuth: float, elevation: float) -> str:
    return f"az{signed(azimuth)}_el{signed(elevation)}"


def great_circle(first: Array, second: Array) -> Array:
    """(N, M) degrees between (N, 2) and (M, 2) directions."""
    cosine = unit_vectors(first) @ unit_vectors(second).T
    return np.asarray(np.round(np.degrees(np.arccos(np.clip(cosine, -1, 1))), 4))


def grid_distance(first: Array, second: Array) -> Array:
    """(N, M) Euclidean distances in azimuth and elevation, the short way round."""
    offset = first[:, None] - second[None]
    return np.asarray(np.hypot((offset[..., 0] + 180) % 360 - 180, offset[..., 1]))


def spiral(count: int, cap: float = 180.0) -> Array:
    """(count, 3) unit vectors spread evenly within `cap` degrees of +z: a Fibonacci lattice."""
    index = np.arange(count)
    return on_cap((index + 0.5) / count, index * (3 - np.sqrt(5)) / 2, cap)


def on_cap(area: Array, turn: Array, cap: float) -> Array:
    """Maps the unit square onto the cap about +z, preserving area."""
    z = 1 - area * (1 - np.cos(np.radians(cap)))
    radius, angle = np.sqrt(1 - z * z), 2 * np.pi * turn
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), z], -1)
