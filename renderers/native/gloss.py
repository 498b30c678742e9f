"""Gloss: reflection from a rough dielectric, with GGX microfacets (Walter et al. 2007)."""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, kernel

NARROWEST = 0.01  # α: a smoother surface's highlight would fall between the samples


@kernel
def facing(origin: Array, normal: Array, roughness: Array, nearness: Scalar) -> Array:
    """What the gloss needs of each sample that no lamp changes.

    (5, N): α², the camera's share of Smith's masking, and the unit vector towards the camera.
    `nearness` is 1 / the camera's distance.
    """
    terms = np.empty((5, len(roughness)), F)
    for k in range(len(roughness)):
        x, y, z = -origin[0, k] * nearness, -origin[1, k] * nearness, F(1) - origin[2, k] * nearness
        unit = F(1) / np.sqrt(x * x + y * y + z * z)
        cosine = (normal[0, k] * x + normal[1, k] * y + normal[2, k] * z) * unit
        alpha = max(roughness[k] * roughness[k], F(NARROWEST))
        terms[0, k] = alpha * alpha
        terms[1, k] = F(cosine > 0) / _smith(abs(cosine), alpha * alpha)
        terms[2, k], terms[3, k], terms[4, k] = x * unit, y * unit, z * unit
    return terms


@kernel
def _smith(cosine: Scalar, alpha2: Scalar) -> Scalar:
    """2 cosine / G₁."""
    return cosine + np.sqrt(alpha2 + (F(1) - alpha2) * cosine * cosine)


@kernel
def _fresnel(cosine: Scalar, index: Scalar) -> Scalar:
    """The share of unpolarised light that a smooth surface reflects."""
    g = np.sqrt(index * index - F(1) + cosine * cosine)
    across = (g - cosine) / (g + cosine)
    along = (cosine * (g + cosine) - F(1)) / (cosine * (g - cosine) + F(1))
    return F(0.5) * across * across * (F(1) + along * along)


@kernel
def _lobe(to_lamp: Scalar, to_half: Scalar, alpha2: Scalar) -> Scalar:
    """π D G₁ / (2 n·l), from the normal's cosines with the lamp and the half vector."""
    spread = to_half * to_half * (alpha2 - F(1)) + F(1)
    return alpha2 / (spread * spread * _smith(abs(to_lamp), alpha2))


@kernel
def reflect(
    lamp: Array, origin: Array, normal: Array, terms: Array, index: Scalar, far: bool, light: Array
) -> None:
    """Turns the `light` (N,) that reaches each sample into what its gloss sends to the camera.

    `far` says that lamp and camera are both at infinity, so that one half vector serves all.
    """
    lx, ly, lz, nearness = lamp[0], lamp[1], lamp[2], lamp[3]
    if far:
        length = max(np.sqrt(lx * lx + ly * ly + (lz + F(1)) * (lz + F(1))), F(1e-6))
        fresnel, unit = _fresnel(F(0.5) * length, index), F(1) / length
        for k in range(len(light)):
            to_lamp = normal[0, k] * lx + normal[1, k] * ly + normal[2, k] * lz
            to_half = (to_lamp + normal[2, k]) * unit
            light[k] *= fresnel * terms[1, k] * _lobe(to_lamp, to_half, terms[0, k])
        return
    for k in range(len(light)):
        x, y = lx - origin[0, k] * nearness, ly - origin[1, k] * nearness
        z = lz - origin[2, k] * nearness
        unit = F(1) / np.sqrt(x * x + y * y + z * z)
        to_lamp = (normal[0, k] * x + normal[1, k] * y + normal[2, k] * z) * unit
        x, y, z = x * unit + terms[2, k], y * unit + terms[3, k], z * unit + terms[4, k]
        length = max(np.sqrt(x * x + y * y + z * z), F(1e-6))
        to_half = (normal[0, k] * x + normal[1, k] * y + normal[2, k] * z) / length
        lobe = _lobe(to_lamp, to_half, terms[0, k])
        light[k] *= _fresnel(F(0.5) * length, index) * terms[1, k] * lobe
