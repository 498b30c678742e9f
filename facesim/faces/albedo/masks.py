"""Where things are on a face: masks in the chart, drawn once from a model's landmarks."""

from collections.abc import Mapping

import numpy as np

from facesim.compute.arrays import Array
from facesim.faces.albedo import chart
from facesim.faces.albedo.brush import Layer, enlarge
from facesim.faces.albedo.traits import COARSE
from facesim.seeds import stream

Marks = Mapping[str, Array]
SIDES = {"right": -1, "left": 1}  # the sign of x


def step(value: Array, width: float | Array) -> Array:
    """Rises smoothly from 0 to 1 as the value goes from -width to width."""
    t = np.clip(value / (2 * width) + 0.5, 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def bump(value: Array, width: float | Array) -> Array:
    return np.asarray(np.exp(-np.minimum((value / width) ** 2, 30)))


def noise(name: str, shape: tuple[int, ...], cell: tuple[float, float]) -> Array:
    """A fixed pattern of SD 1, whose features are `cell` rows and columns in size."""
    small = [int(length / size) + 2 for length, size in zip(shape, cell, strict=True)]
    large = np.empty((*shape, 1), np.float32)
    enlarge(stream(0, "albedo pattern", name).standard_normal((*small, 1), np.float32), large)
    return np.asarray(large[..., 0] / large.std())


class Patch:
    """The texels of a rectangle of the chart: `x` is (1, columns) and `y` is (rows, 1)."""

    def __init__(self, low: Array, high: Array) -> None:
        self.left, right = chart.column(np.array([low[0], high[0]])).astype(int).tolist()
        self.top, bottom = chart.row(np.array([high[1], low[1]])).astype(int).tolist()
        self.x, self.y = chart.X[None, self.left : right + 1], chart.Y[self.top : bottom + 1, None]
        self.shape = self.y.size, self.x.size

    def layer(self, mask: Array) -> Layer:
        return Layer.trimmed(mask, self.top, self.left)


def eye(marks: Marks, side: str) -> dict[str, Layer]:
    inner, outer = (marks[f"eye_{side}_{end}"] for end in ("inner", "outer"))
    patch = Patch(marks[f"eye_{side}"] - [30, 18], marks[f"eye_{side}"] + [30, 14])
    x, y = patch.x, patch.y
    along = (x - inner[0]) / (outer[0] - inner[0])  # 0 at the inner corner, 1 at the outer

    def lid(which: str) -> Array:
        """A lid's height: the chord, plus an arch that steepens towards the corners."""
        points = np.array([marks[f"eye_{side}_{which}_{end}"] for end in ("inner", "outer")])
        at = (points[:, 0] - inner[0]) / (outer[0] - inner[0])
        t = np.clip(along, 0, 1)
        rise = (points[:, 1] - inner[1] - at * (outer[1] - inner[1])) / (at * (1 - at)) ** 0.75
        arch = (t * (1 - t)) ** 0.75 * np.interp(t, at, rise)
        return np.asarray(inner[1] + t * (outer[1] - inner[1]) + arch)

    top, bottom = lid("top"), lid("bottom")
    above, below, upper = y - top, bottom - y, step(y - (top + bottom) / 2, 0.4)
    strands = 1 + 0.22 * noise(f"lashes {side}", patch.shape, (8, 1.3))
    span = step(along - 0.1, 0.14) * step(1.03 - along, 0.05)
    fullness = 0.55 + 0.6 * np.clip(along, 0, 0.8)
    fold = inner[1] + 3.2 + 5.2 * (1 - ((along - 0.56) / 0.6) ** 2)
    bag = bottom.min() - 5.0 + 7 * (along - 0.55) ** 2
    spokes = np.arctan2(y - outer[1], SIDES[side] * (x - outer[0]) + 5)
    masks = {
        "lid rim": step(0.7 - above, 0.6)
        * step(0.8 - below, 0.6)
        * step(0.56 - abs(along - 0.48), 0.04),
        "lashes": span * upper * step(1.0 * fullness - above, 0.7),
        "long lashes": span * upper * step(2.0 * fullness * strands - above, 1.2),
        "lower lashes": span
        * (1 - upper)
        * strands
        * step(along - 0.3, 0.35)
        * bump(below - 1.2, 1.2),
        "upper lid": upper * bump(np.maximum(above, 0), 4.5) * bump(along - 0.6, 0.62) ** 2,
        "lower lid": (1 - upper) * bump(below - 1.5, 3.2) * bump(along - 0.6, 0.62) ** 2,
        "outer corner": bump(along - 1.0, 0.17) * bump(y - outer[1], 3.2),
        "lid fold": bump(y - fold, 0.8) * step(0.52 - abs(along - 0.56), 0.18),
        "wrinkles": (bump(y - bag, 0.6) + 0.6 * bump(y - bag - 2.4, 0.4)) * bump(along - 0.5, 0.42)
        + 0.7 * np.cos(spokes * 8) ** 8 * bump(along - 1.25, 0.17) * bump(spokes, 0.8),
    }
    return {name: patch.layer(np.clip(mask, 0, 1)) for name, mask in masks.items()}


def lips(marks: Marks) -> dict[str, Layer]:
    right, left = marks["mouth_right"], marks["mouth_left"]
    patch = Patch(right - [6, 20], left + np.array([6, 20]))
    x, y = patch.x, patch.y

    def outline(*names: str) -> Array:
        """Straight between the landmarks, then rounded."""
        points = np.array([right, *(marks[name] for name in names), left])
        height = np.pad(np.interp(x[0], *points.T), 6, "edge")
        return np.convolve(height, np.hanning(13) / np.hanning(13).sum(), "valid")[None]

    order = ("_right_2", "_right_1", "", "_left_1", "_left_2")
    top, bottom = (outline(*(f"lip_{lip}{k}" for k in order)) for lip in ("top", "bottom"))
    top = top - 0.7 * bump(x - marks["lip_top"][0], 3.0)  # the notch of the Cupid's bow
    inner = [
        [f"mouth_inner_{lip}{k}" for k in ("_right", "", "_left")] for lip in ("top", "bottom")
    ]
    seam = (outline(*inner[0]) + outline(*inner[1])) / 2
    from_corner = np.minimum(x - right[0], left[0] - x)
    # The red of the lips narrows and fades before the corners, where only their seam goes on.
    taper = 0.4 + 0.6 * step(from_corner - 7, 12)
    top, bottom = seam + taper * (top - seam), seam + taper * (bottom - seam)
    rough = 0.2 * noise("lip border", patch.shape, (5, 5))
    both = step(from_corner - 2.5, 4.5) * step(top - y + rough - 0.1, 1.6)
    both = both * step(y - bottom - 0.8 + rough, 2.6)
    masks = {
        "lips": both,
        "upper lip": both * step(y - seam, 0.5),
        "inner lip": both * bump(y - seam + 2, 3.4) * bump(x, 0.6 * left[0]),
        "lip lines": both * noise("lip lines", patch.shape, (10, 2.5)),
        "lip seam": step(from_corner + 0.3, 1.5) * bump(y - seam, 0.9),
        "mouth corners": bump(from_corner - 0.5, 3.2) * bump(y - seam + 0.4, 2.4),
    }
    return {name: patch.layer(mask) for name, mask in masks.items()}


def forehead_lines(marks: Marks) -> Layer:
    brow = marks["brow_left_3"][1]
    patch = Patch(np.array([-55, brow + 2]), np.array([55, brow + 40]))
    height = patch.y - brow + 0.002 * patch.x**2 + 0.9 * np.cos(patch.x / 9)
    lines = sum(bump(height - level, 0.9) for level in (11, 19, 27.5))
    broken = np.clip(0.7 + 0.35 * noise("forehead", patch.shape, (8, 45)), 0, 1)
    return patch.layer(lines * broken * bump(patch.x**2, 38**2))


def beard(marks: Marks, x: Array, y: Array) -> Array:
    side, corner, chin = abs(x), marks["mouth_left"], marks["chin"][1]
    nose, lip = marks["subnasale"][1], marks["lip_bottom"][1]
    edge = np.interp(
        side, [0, 18, corner[0] + 8, 62, 95, 112], nose + np.array([-2, -2, -13, -8, 12, 38])
    )
    inside = step(edge - y, 3.5 + 0.09 * side) * step(118 - side, 12) * step(y - chin + 22, 12)
    mouth = step(1.05 - np.hypot(x / corner[0], (y - corner[1]) / (corner[1] - lip)), 0.15)
    bare = 0.7 * bump(side - 16, 9) * bump(y - lip + 5, 7) + 0.3 * step(side - 50, 20)
    return np.asarray(inside * (1 - 0.6 * mouth) * (1 - bare))


def regions(marks: Marks) -> dict[str, Layer]:
    """Broad masks on the COARSE grid."""
    x = chart.X.reshape(COARSE[1], -1).mean(1)[None]
    y = chart.Y.reshape(COARSE[0], -1).mean(1)[:, None]

    def blob(centre: Array, wide: float, high: float) -> Array:
        return np.asarray(bump(abs(x) - centre[0], wide) * bump(y - centre[1], high))

    eye, inner, corner = marks["eye_left"], marks["eye_left_inner"], marks["mouth_left"]
    wing = marks["nostril_left_2"]
    fold = np.interp(
        -y,
        [-wing[1] - 8, -wing[1] + 6, -corner[1] + 4],
        [wing[0] + 5, corner[0] + 2, corner[0] + 8],
    )
    masks = {
        "cheeks": blob(eye + np.array([10, -32]), 22, 18),
        "nose": blob(marks["nose_tip"] + [0, 4], 15, 18),
        "chin and ears": 0.5 * blob(marks["chin"] + [0, 14], 18, 12)
        + 1.2 * blob(np.array([138, -15]), 16, 32),
        "nose wings": blob(wing + np.array([5, 3]), 4.5, 6) + blob(wing - np.array([5, 0]), 8, 3),
        "eye rings": blob(eye + np.array([2, -1]), 19, 10)
        + 0.5 * blob(inner + np.array([3, -7]), 9, 6),
        "under the brows": blob(inner + np.array([2, 9]), 10, 8)
        + 0.8 * blob(eye + np.array([10, 9]), 17, 8),
        "around the mouth": blob(corner, 13, 14)
        + 0.7 * blob(marks["lip_bottom"] - [0, 5], 22, 7)
        + 0.7 * blob(marks["lip_top"] + [10, 5], 16, 7),
        "forehead": blob(np.array([0, 55]), 70, 32),
        "cheek folds": bump(abs(x) - fold, 2.2) * bump(y - (wing[1] + corner[1]) / 2 - 2, 14),
        "tear troughs": bump(y - eye[1] + 6 + 0.55 * (abs(x) - inner[0]), 2.4)
        * bump(abs(x) - inner[0] - 8, 11),
        "beard": beard(marks, x, y),
        "moustache": beard(marks, x, y) * bump(x**2, 32**2),
    }
    return {name: Layer.trimmed(mask, 0, 0) for name, mask in masks.items()}


def evenness() -> Array:
    """(rows, columns): 1 where texels are small, falling where they would stretch a pattern."""
    wide, high = np.gradient(chart.X)[None], -np.gradient(chart.Y)[:, None]
    return np.asarray(np.minimum(0.6 / np.maximum(wide, high), 1) ** 1.3)
