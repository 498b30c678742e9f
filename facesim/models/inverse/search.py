"""The first guess: where in the frame a head is, how large, and roughly how it is turned.

An image's edges are correlated with the mean edges of built-in heads in each pose and under each
of a few lamps, at every place and at several sizes.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from math import isqrt
from typing import Self

import numpy as np

from facesim.compute import imaging
from facesim.compute.arrays import Array
from facesim.faces.builtin import Builtin, mean_head
from facesim.faces.morphable.model_cache import Arrays
from facesim.lights.geometry import spiral
from facesim.models.inverse.picture import TOE, Picture
from facesim.models.inverse.prior import SEED, kept_on_disk, relevance
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.views.camera import CameraSettings
from facesim.views.poses import camera_from_head

_CELL, _FINE = 7.5, 2  # mm across a cell, and pixels along its side when edges are found
_WINDOW, _GRID = 28, 64  # cells along a template, and along the grid that it slides over
_YAWS, _PITCHES, _ROLLS = range(0, 91, 15), range(-45, 46, 15), (0, -18, 18)
_LAMPS = spiral(16, 95.0)
_HEADS = 6  # rendered in each pose
_RANK = 96  # of the templates
_PLACES = 40  # the most face-like, at which every template is tried
_WEAK = 0.05  # a change of lightness across a pixel that counts as half an edge
_BROAD = 0.7  # share of a template's broad pattern that is dropped, as any shaded blob has it
_WIDTHS = tuple(140 * 1.14 ** np.arange(9))  # mm across the frame, besides the stated width
_UNSTATED = 0.8  # what is left of a match at one of those
_UNUSUAL = (90.0, 40.0, 18.0)  # a yaw, pitch or roll that costs a tenth of a match
_SURE = 4.8  # a match at the stated width that ends the search
_DISTINCT = 22.0  # degrees between guesses


@dataclass(frozen=True, eq=False)
class Placing:
    """How a head appears: its point x is seen at (rotation @ x)[:2] / width + centre."""

    rotation: Array  # (3, 3)
    centre: Array  # (2,) in frame widths from the frame's centre, to the right and upwards
    width: float  # mm across the frame

    @property
    def angles(self) -> Array:
        """Yaw, pitch and roll in degrees."""
        (a, _, _), (b, _, _), (c, d, e) = self.rotation
        return np.degrees([np.arctan2(-c, np.hypot(a, b)), np.arctan2(-d, e), np.arctan2(b, a)])


@dataclass(frozen=True, eq=False)
class FirstGuesser:
    """For the images of one frame."""

    widths: list[float]  # mm; the stated one is first
    gains: list[Array]  # per width, (poses, places): makes up for what the frame hides

    @classmethod
    def of(cls, mask: Array, camera: CameraSettings) -> Self:
        """An aperture means that faces were framed. Without one, the stated width may be wrong."""
        from scipy.fft import rfft2

        stated = float(np.clip(camera.width, 60, _WIDTHS[-1]))
        widths = [stated]
        if camera.aperture == "none":
            widths += [width for width in _WIDTHS if abs(np.log(width / stated)) > 0.06]
        spectra = _spectra(_templates()["energy"])
        gains: list[Array] = []
        usual = 1 - ((_templates()["poses"] / _UNUSUAL) ** 2).sum(1, keepdims=True) / 10
        for width in widths:
            cells = round(width / _CELL)
            shown = _slid(spectra * rfft2(imaging.resized(mask, (cells,) * 2), (_GRID,) * 2), cells)
            gains.append((_UNSTATED if gains else 1) * usual / np.sqrt(shown + 0.15))
        return cls(widths, gains)

    def guesses(self, picture: Picture, count: int) -> list[tuple[float, Placing]]:
        """The best few that differ in pose, each with how well it matches."""
        found = [_best_places(picture, self.widths[0], self.gains[0])]
        if found[0][0].max() < _SURE:
            others = zip(self.widths[1:], self.gains[1:], strict=True)
            found += [_best_places(picture, width, gains) for width, gains in others]
        table, poses = np.array(found), _templates()["poses"]
        match, x, y, width = table[table[:, 0].argmax(0), :, np.arange(len(poses))].T
        guesses = []
        for _ in range(count):
            best = match.argmax()
            rotation, centre = camera_from_head(poses[best]), np.array([x[best], y[best]])
            guesses.append((float(match[best]), Placing(rotation, centre, float(width[best]))))
            match[np.linalg.norm(poses - poses[best], axis=1) < _DISTINCT] = -np.inf
        return guesses


def _best_places(picture: Picture, width: float, gains: Array) -> Array:
    """(4, poses): each pose's best match under any lamp, its x and y, and the frame's width."""
    from scipy.fft import rfft2

    stored, cells = _templates(), round(width / _CELL)
    values, mask = imaging.resized(np.stack([picture.values, picture.mask]), (_FINE * cells,) * 2)
    edges = rfft2(_pooled(_edges(values, mask)), (_GRID, _GRID))
    products = sum(own * seen for own, seen in zip(stored["spectra"], edges, strict=True))
    parts = _slid(np.asarray(products), cells)
    likely = np.argsort((parts**2).sum(0))[-_PLACES:]
    matches = (stored["mixtures"] @ parts[:, likely]).reshape(len(_LAMPS), len(gains), -1)
    match, side = matches.max(0) * gains[:, likely], isqrt(gains.shape[1])
    row, column = np.array(np.divmod(likely[match.argmax(1)], side)) - (side - 1) / 2
    return np.stack([match.max(1), column / cells, -row / cells, np.full(len(row), cells * _CELL)])


def _edges(images: Array, mask: Array) -> Array:
    """(…, 4, H, W): the cosine and sine of each edge's direction and of twice that, by strength."""
    root = np.sqrt(images / np.maximum(mask, 1e-3) + np.float32(TOE))
    across, down = (slope / 8 for slope in imaging.sobel(root))
    inside = imaging.filtered(mask, np.ones(3), np.ones(3)) > 8.5
    gain = inside / np.sqrt(across**2 + down**2 + np.float32(_WEAK**2))
    across, down = across * gain, down * gain
    return np.stack([across, down, across**2 - down**2, 2 * across * down], -3)


def _pooled(edges: Array) -> Array:
    return imaging.resized(imaging.blurred(edges, 0.6), (edges.shape[-1] // _FINE,) * 2)


def _spectra(templates: Array) -> Array:
    from scipy.fft import rfft2

    return np.asarray(rfft2(templates.astype(np.float32), (_GRID, _GRID)).conj())


def _slid(products: Array, cells: int) -> Array:
    """(n, places) correlations, with the template's centre over the middle 70% of the frame."""
    from scipy.fft import ifft, irfft

    margin = round(0.15 * cells)
    places = (np.arange(margin, cells - margin + 1) - _WINDOW // 2) % _GRID
    slid = irfft(ifft(products, axis=1).take(places, 1), _GRID).take(places, 2)
    return np.asarray(slid.reshape(len(slid), -1))


@cache
def _templates() -> Arrays:
    stored = kept_on_disk("head-templates", _learn)
    return stored | {"spectra": _spectra(stored["components"].swapaxes(0, 1).copy())}


def _learn() -> Arrays:
    """The principal components of the templates, and their mixture for each lamp and pose."""
    from scipy.sparse.linalg import svds

    sampled, region = Builtin(count=_HEADS).heads(SEED), mean_head().painted(1)
    heads = [sampled.mesh(k).painted(0.3) if k % 3 == 1 else sampled.mesh(k) for k in range(_HEADS)]
    region = replace(region, albedo=region.albedo * relevance(region.vertices)[:, None])
    poses, templates = [], []
    for yaw, pitch in product(_YAWS, _PITCHES):
        edges = _mean_edges(heads, region, camera_from_head(np.array([yaw, pitch, 0])))
        for roll in _ROLLS:
            template = _pooled(_rolled(edges, roll))
            poses.append((yaw, pitch, roll))
            templates.append(template)
            if yaw:
                poses.append((-yaw, pitch, -roll))
                templates.append(
                    template[..., ::-1] * np.array([-1, 1, 1, -1], np.float32)[:, None, None]
                )
    stack = np.stack(templates, 1)
    stack -= np.float32(_BROAD) * imaging.blurred(stack, 1.5)
    rows = stack.reshape(len(_LAMPS) * len(poses), -1)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows /= lengths + 0.2 * lengths.mean()  # a head lit from behind shows too little to go by
    components = svds(rows, _RANK, v0=np.ones(min(rows.shape), np.float32))[2]
    energy = (stack**2).sum((0, 2))
    return {
        "poses": np.array(poses, float),
        "energy": energy / energy.sum((1, 2), keepdims=True),
        "mixtures": rows @ components.T,
        "components": components.reshape(_RANK, *stack.shape[2:]),
    }


def _mean_edges(heads: list[Mesh], region: Mesh, rotation: Array) -> Array:
    """(lamps, 4, H, W) of the heads so turned, within the part that is white on `region`."""
    from scipy.ndimage import maximum_filter

    camera, turn = Camera(_FINE * _WINDOW, _CELL * _WINDOW, samples=2), (rotation, np.zeros(3))
    lamps, glow = (
        Lighting.white(_LAMPS),
        Lighting(_LAMPS[:1], np.zeros((1, 3)), np.zeros(1, int), ambient=1.0),
    )
    images = np.stack([Native().render(head.transformed(*turn), camera, lamps) for head in heads])
    images *= images.sum((2, 3), keepdims=True) / ((images**2).sum((2, 3), keepdims=True) + 1e-9)
    [window] = Native("attached").render(region.transformed(*turn), camera, glow)
    edges = _edges(images, np.ones_like(window)).mean(0)
    return np.asarray(edges * imaging.blurred(maximum_filter(window, 5), 1))


def _rolled(edges: Array, degrees: float) -> Array:
    """(n, 4, H, W) edges, turned anticlockwise."""
    spin, size = complex(np.exp(1j * np.radians(degrees))), edges.shape[-1]
    middle = (size - 1) / 2 * (1 + 1j)
    moved = imaging.warped(edges.reshape(-1, size, size), middle * (1 - spin), spin)
    x, y, u, v = moved.reshape(edges.shape).swapaxes(0, 1)
    once, twice = (x + 1j * y) / spin, (u + 1j * v) / spin**2
    return np.stack([once.real, once.imag, twice.real, twice.imag], 1)
