"""Light that leaves the skin away from where a lamp's ray met it: bounced, or scattered inside.

Both are linear in the directly lit image, so what they need of the head is found once for all
images. Both work on the surface that the camera sees.
"""

import numpy as np

from facesim.compute.arrays import Array
from facesim.compute.imaging import blurred, filtered, gaussian_taps
from facesim.compute.jit import F, U, kernel
from facesim.renderers.gbuffer import GBuffer

_PATCH = 2.0  # mm across the patches between which light bounces, if the pixels allow
_SLICES = 12  # directions across the image in which a patch looks for others
_STRIDE = 1.3  # each look is this much further than the last
_FLAT = 0.03  # radians: a patch that rises less above another's plane is taken to lie in it
_DEPTHS = (1.5, 0.9, 0.6)  # how far red, green and blue light scatter, beside luminance


def scatter(images: Array, albedo: Array, deviation: float) -> None:
    """Spreads the light, but not the albedo (C, H, W), of (n, C, H, W) images by an SD in px."""
    for channel, depth in enumerate(_DEPTHS if len(albedo) == 3 else (1.0,)):
        own, taps = albedo[channel], gaussian_taps(deviation * depth)
        gain = own / np.maximum(blurred(own, deviation * depth), F(1e-12))
        for image in images[:, channel]:  # one at a time, which keeps each in the cache
            image[...] = filtered(image, taps, taps, mirrored=True, gain=gain)


def add_bounces(images: Array, albedo: Array, seen: GBuffer, bounces: int) -> None:
    """Adds mutual illumination to (n, C, H, W) matte images of a surface of (C, H, W) albedo."""
    camera = seen.camera
    side = int(np.clip(round(_PATCH * camera.size / camera.width), 1, camera.size))
    number, patches = _patches(seen.pixel, seen.lift, seen.origin, seen.normal, camera.size, side)
    links = _links(number, patches)
    for channel, own in enumerate(albedo):
        # Sums over a patch's pixels become means over the part of it that the surface covers.
        area = patches[:, 6:] / F(camera.samples**2)
        sent = _gathered(images, channel, number, side, len(patches)) / area
        paint = _gathered(albedo[None], channel, number, side, len(patches)) / area
        arrived = np.zeros_like(sent)
        for _ in range(bounces):
            arriving = _transferred(*links, sent)
            arrived += arriving
            sent = arriving * paint
        _spread(arrived, number, side, own, images, channel)


@kernel
def _patches(
    pixel: Array, lift: Array, origin: Array, normal: Array, size: int, side: int
) -> tuple[Array, Array]:
    """A grid of the patches' numbers, −1 for none, and (P, 7): place, normal and sample count."""
    cells = -(-size // side)
    sums = np.zeros((cells * cells, 7), F)
    cell_of = (np.arange(size * size) // size // side) * cells + np.arange(
        size * size
    ) % size // side
    for k in range(len(lift)):
        if lift[k] > 0:
            cell = U(cell_of[U(pixel[k])])
            for axis in range(3):
                sums[cell, axis] += origin[axis, k]
                sums[cell, 3 + axis] += normal[axis, k]
            sums[cell, 6] += 1
    number, count = np.full(cells * cells, -1, np.int32), 0
    for cell in range(len(sums)):
        if sums[cell, 6]:
            length = np.sqrt(sums[cell, 3] ** 2 + sums[cell, 4] ** 2 + sums[cell, 5] ** 2) + 1e-9
            for axis in range(3):
                sums[count, axis] = sums[cell, axis] / sums[cell, 6]
                sums[count, 3 + axis] = sums[cell, 3 + axis] / length
            sums[count, 6], number[cell] = sums[cell, 6], count
            count += 1
    return number.reshape(cells, cells), sums[:count]


@kernel
def _links(number: Array, patches: Array) -> tuple[Array, Array, Array]:
    """Form factors as sparse rows: starts, senders and shares.

    A patch looks outwards along each slice of its sky. Whenever the horizon rises, the patch
    that raised it fills the wedge between the old horizon and the new.
    """
    cells = len(number)
    looks = int(np.log(cells) / np.log(_STRIDE)) + 2
    reach = np.empty(looks, F)
    reach[0] = 1
    for k in range(1, looks):
        reach[k] = max(reach[k - 1] + 1, reach[k - 1] * _STRIDE)
    # Neighbours look along different slices, so that interpolation averages their errors.
    turns = (np.arange(4 * _SLICES) + 0.5) * (2 * np.pi / (4 * _SLICES))
    rights, downs = np.cos(turns).astype(F), np.sin(turns).astype(F)
    starts = np.zeros(len(patches) + 1, np.uint32)
    senders = np.empty(len(patches) * _SLICES * looks, np.uint32)
    shares, count = np.empty(len(senders), F), 0
    for i in range(cells):
        for j in range(cells):
            own = number[i, j]
            if own < 0:
                continue
            px, py, pz = patches[own, 0], patches[own, 1], patches[own, 2]
            nx, ny, nz = patches[own, 3], patches[own, 4], max(patches[own, 5], F(0.02))
            for turn in range(2 * (j % 2) + (i + j) % 2, 4 * _SLICES, 4):
                right, down = rights[turn], downs[turn]
                lean = nx * right - ny * down
                # The horizon as (out, up) in the slice; at first it is the patch's own plane.
                unit = F(1) / np.sqrt(lean * lean + nz * nz)
                out, up = nz * unit, -lean * unit
                for far in reach:
                    y, x = F(i) + F(0.5) + far * down, F(j) + F(0.5) + far * right
                    if not (0 <= y < cells and 0 <= x < cells):
                        break
                    other = number[np.int32(y), np.int32(x)]
                    if other < 0:
                        continue
                    dx, dy = patches[other, 0] - px, patches[other, 1] - py
                    dz = patches[other, 2] - pz
                    along = dx * right - dy * down
                    # The patch lies a little off the slice: slide it there along our own plane.
                    dz += (nx * dx + ny * dy - lean * along) / nz
                    if along <= 0 or dz * out - along * up <= F(_FLAT) * along:
                        continue
                    unit = F(1) / np.sqrt(along * along + dz * dz)
                    new_out, new_up = along * unit, dz * unit
                    angle = np.sqrt((new_out - out) ** 2 + (new_up - up) ** 2)
                    middle_out, middle_up = out + new_out, up + new_up
                    cosine = (lean * middle_out + nz * middle_up) * middle_out
                    cosine /= middle_out * middle_out + middle_up * middle_up
                    senders[count], shares[count] = other, cosine * angle * F(2 / _SLICES)
                    out, up, count = new_out, new_up, count + 1
            starts[own + 1] = count
    return starts, senders[:count], shares[:count]


@kernel
def _gathered(images: Array, channel: int, number: Array, side: int, count: int) -> Array:
    """(P, n): the sum of a channel of each of (n, C, H, W) images over each patch."""
    sums, line = np.zeros((count, len(images)), F), np.empty(len(number) * side, F)
    size = images.shape[2]
    for index in range(len(images)):
        for i in range(len(number)):
            line[:] = 0
            for y in range(i * side, min(i * side + side, size)):
                for x in range(size):
                    line[x] += images[index, U(channel), U(y), x]
            for j in range(len(number)):
                if number[i, j] >= 0:
                    total = F(0)
                    for x in range(j * side, j * side + side):
                        total += line[U(x)]
                    sums[U(number[i, j]), index] = total
    return sums


@kernel
def _transferred(starts: Array, senders: Array, shares: Array, sent: Array) -> Array:
    """(P, n) irradiance from the (P, n) brightness of the patches."""
    arriving = np.zeros_like(sent)
    for own in range(len(sent)):
        for link in range(starts[own], starts[own + 1]):
            other, share = senders[link], shares[link]
            for index in range(sent.shape[1]):
                arriving[own, index] += share * sent[other, index]
    return arriving


@kernel
def _spread(
    arrived: Array, number: Array, side: int, albedo: Array, images: Array, channel: int
) -> None:
    """Adds albedo (H, W) × (P, n) irradiance, interpolated between patches, to a channel."""
    cells, size = len(number), len(albedo)
    places = np.minimum(np.maximum((np.arange(size) + 0.5) / side - 0.5, 0), cells - 1)
    before, after = places.astype(np.uint32), (places % 1).astype(F)
    line, rows = np.zeros(cells + 1, F), np.zeros((cells + 1, size), F)
    gain = np.zeros((size, size), F)
    for index in range(-1, len(images)):  # the first round finds how much of a pixel patches cover
        for i in range(cells):
            for j in range(cells):
                own = number[i, j]
                line[j] = F(0) if own < 0 else F(1) if index < 0 else arrived[U(own), index]
            for x in range(size):
                left = line[before[x]]
                rows[i, x] = left + after[x] * (line[before[x] + U(1)] - left)
        for y in range(size):
            upper, lower, share = rows[before[y]], rows[before[y] + U(1)], after[y]
            if index < 0:
                for x in range(size):
                    covered = upper[x] + share * (lower[x] - upper[x])
                    gain[y, x] = albedo[y, x] / max(covered, F(1e-6))
            else:
                pixels = images[index, channel, y]
                for x in range(size):
                    pixels[x] += gain[y, x] * (upper[x] + share * (lower[x] - upper[x]))
