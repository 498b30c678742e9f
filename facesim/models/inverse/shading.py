"""The image that a head makes at the nodes of a chart, and how that changes with each unknown.

The renderers give no derivatives, so fitting has this small renderer of its own. Light is one
distant lamp with its shadows and gloss, ambient light, and fill from the camera's side.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.jit import F, Scalar, Vector, cross, dot, kernel, row
from facesim.models.inverse.picture import TOE

# An image's own unknowns: a turn in radians (3), a shift in mm (2), log magnification, and the
# light, which is the lamp's direction × intensity (3) and then these.
PLACING, LIGHT = 6, 7
AMBIENT, FILL, GLOSS, SHADOW = 3, 4, 5, 6  # the last is the share of the lamp that a shadow stops
OWN = PLACING + LIGHT

_TERMINATOR = 0.1  # the cosine over which the lamp's light fades out
_SHININESS = 24
_CELLS = 128  # along a side of the depth map, which is centred on the head's origin


@kernel
def turned(surface: Array, rotation: Array) -> Array:
    """(M, 6) positions and unit normals in the camera's frame."""
    result = np.empty_like(surface)
    for m in range(len(surface)):
        point, normal = row(surface, m), (surface[m, 3], surface[m, 4], surface[m, 5])
        unit = F(1) / np.sqrt(dot(normal, normal) + F(1e-9))
        for axis in range(3):
            result[m, axis] = dot(row(rotation, axis), point)
            result[m, 3 + axis] = dot(row(rotation, axis), normal) * unit
    return result


@kernel
def exposed(surface: Array, direction: Array, spacing: float) -> Array:
    """(M,) from 0 to 1: how clear each node's line is in this unit direction, by a depth map."""
    towards = direction[0], direction[1], direction[2]
    flat = np.sqrt(towards[0] ** 2 + towards[2] ** 2)
    across = (towards[2] / flat, F(0), -towards[0] / flat) if flat > 1e-4 else (F(1), F(0), F(0))
    up, cell = cross(towards, across), F(1.1 * spacing)
    nearest, clear = np.full((_CELLS, _CELLS), F(-1e6)), np.empty(len(surface), F)
    for m in range(len(surface)):
        point = row(surface, m)
        i, j = int(_place(point, up, cell)), int(_place(point, across, cell))
        depth = dot(point, towards)
        for k in range(4):
            nearest[i + k // 2, j + k % 2] = max(nearest[i + k // 2, j + k % 2], depth)
    for m in range(len(surface)):
        lift = F(1.3) * cell  # along the normal, so that a slope does not hide itself
        x, y, z = row(surface, m)
        point = x + lift * surface[m, 3], y + lift * surface[m, 4], z + lift * surface[m, 5]
        v, u, total = _place(point, up, cell), _place(point, across, cell), F(0)
        for k in range(4):
            i, j = int(v) + k // 2, int(u) + k % 2
            behind = (nearest[i, j] - dot(point, towards)) / cell
            total += (1 - abs(v - i)) * (1 - abs(u - j)) * min(max(1.5 - behind, 0), 1)
        clear[m] = total
    return clear


@kernel
def _place(point: Vector, axis: Vector, cell: Scalar) -> Scalar:
    return min(max(dot(point, axis) / cell + F(_CELLS / 2), F(0)), F(_CELLS - 2))


@kernel
def sampled(planes: Array, surface: Array, centre: Array, width: float) -> Array:
    """(M, C) of an (S, S, C) picture, bilinearly, where each node appears. 0 beyond the frame."""
    size, result = len(planes), np.zeros((len(surface), planes.shape[2]), F)
    for m in range(len(surface)):
        x = (centre[0] + surface[m, 0] / width + 0.5) * size - 0.5
        y = (0.5 - centre[1] - surface[m, 1] / width) * size - 0.5
        if 0 <= x < size - 1 and 0 <= y < size - 1:
            i, j = int(y), int(x)
            down, across = F(y - i), F(x - j)
            for c in range(planes.shape[2]):
                top = planes[i, j, c] + across * (planes[i, j + 1, c] - planes[i, j, c])
                low = planes[i + 1, j, c] + across * (planes[i + 1, j + 1, c] - planes[i + 1, j, c])
                result[m, c] = top + down * (low - top)
    return result


@kernel
def shaded(surface: Array, albedo: Array, lit: Array, light: Array) -> Array:
    """(M, 5 + LIGHT): each node's lightness, and its derivatives by the log albedo, the normal's
    three parts and the light's. `lit` is `exposed` towards the lamp.
    """
    result = np.empty((len(surface), 5 + LIGHT), F)
    lamp = light[0], light[1], light[2]
    power = np.sqrt(dot(lamp, lamp)) + F(1e-6)
    half = lamp[0], lamp[1], lamp[2] + power
    unit, soft = F(1) / np.sqrt(dot(half, half) + F(1e-12)), F(_TERMINATOR) * power
    for m in range(len(surface)):
        normal = surface[m, 3], surface[m, 4], surface[m, 5]
        facing, reach = dot(normal, lamp), F(1) - light[SHADOW] * (F(1) - lit[m])
        root = np.sqrt(facing * facing + soft * soft)
        direct, rate = (facing + root) / F(2), (F(1) + facing / root) / F(2)
        mirrored = max(dot(normal, half) * unit, F(1e-1))
        lobe = mirrored**_SHININESS * reach
        matte = albedo[m] * max(direct * reach + light[AMBIENT] + light[FILL] * normal[2], F(0))
        value = np.sqrt(matte + light[GLOSS] * lobe + F(TOE))
        gain = F(0.5) / value
        by_lamp = gain * albedo[m] * rate * reach
        by_half = gain * light[GLOSS] * F(_SHININESS) * lobe / mirrored * unit
        result[m, 0], result[m, 1] = value, gain * matte
        by_softness = gain * albedo[m] * reach * F(_TERMINATOR**2 / 2) / root
        by_fill = gain * albedo[m] * light[FILL]
        along = by_lamp * facing + by_half * dot(normal, half) + by_fill * normal[2]
        for axis in range(3):  # a normal can only tip, not lengthen
            result[m, 2 + axis] = by_lamp * lamp[axis] + by_half * half[axis] - along * normal[axis]
            result[m, 5 + axis] = by_lamp * normal[axis] + by_softness * lamp[axis]
        result[m, 4] += by_fill
        result[m, 5 + AMBIENT] = gain * albedo[m]
        result[m, 5 + FILL] = gain * albedo[m] * normal[2]
        result[m, 5 + GLOSS] = gain * lobe
        result[m, 5 + SHADOW] = -gain * albedo[m] * direct * (F(1) - lit[m])
    return result


@kernel
def equations(
    nodes: Array,
    weights: Array,
    misfits: Array,
    slopes: Array,
    shade: Array,
    surface: Array,
    rotation: Array,
    shape_modes: Array,
    albedo_modes: Array,
) -> Array:
    """(n, OWN + K + A + 1) for these n nodes: how each unknown lessens the misfit, then the misfit.

    The other arrays are over all M nodes. `slopes` (M, 2) are the picture's, per mm, and `shade` is
    from `shaded`. Each row is multiplied by the square root of its weight.
    """
    shapes, albedos = shape_modes.shape[2], albedo_modes.shape[1]
    rows, back = np.empty((len(nodes), OWN + shapes + albedos + 1), F), rotation.T.copy()
    for n in range(len(nodes)):
        m, line = nodes[n], rows[n]
        scale = np.sqrt(weights[m])
        point, normal = row(surface, m), (surface[m, 3], surface[m, 4], surface[m, 5])
        move = -scale * slopes[m, 0], -scale * slopes[m, 1], F(0)
        tip = scale * shade[m, 2], scale * shade[m, 3], scale * shade[m, 4]
        swing, spin = cross(point, move), cross(normal, tip)
        for axis in range(3):
            line[axis] = swing[axis] + spin[axis]
        line[3], line[4], line[5] = move[0], move[1], dot(point, move)
        for k in range(LIGHT):
            line[PLACING + k] = scale * shade[m, 5 + k]
        a, b, c = dot(row(back, 0), move), dot(row(back, 1), move), dot(row(back, 2), move)
        d, e, f = dot(row(back, 0), tip), dot(row(back, 1), tip), dot(row(back, 2), tip)
        modes, by_shape, by_albedo = shape_modes[m], line[OWN:], line[OWN + shapes :]
        for k in range(shapes):
            moved = a * modes[0, k] + b * modes[1, k] + c * modes[2, k]
            by_shape[k] = moved + d * modes[3, k] + e * modes[4, k] + f * modes[5, k]
        for k in range(albedos):
            by_albedo[k] = scale * shade[m, 1] * albedo_modes[m, k]
        line[-1] = scale * misfits[m]
    return rows


@kernel
def outline(surface: Array, spacing: float) -> Array:
    """The nodes that appear farthest to the left and to the right, in each band of the image."""
    ends = np.full((_CELLS, 2), -1)
    for m in range(len(surface)):
        band = int(_place(row(surface, m), (F(0), F(1), F(0)), F(1.3 * spacing)))
        if ends[band, 0] < 0 or surface[m, 0] < surface[ends[band, 0], 0]:
            ends[band, 0] = m
        if ends[band, 1] < 0 or surface[m, 0] > surface[ends[band, 1], 0]:
            ends[band, 1] = m
    return ends.ravel()
