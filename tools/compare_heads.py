"""Measures built-in heads against the London Set, for the table in docs/faces.md.

python -m tools.compare_heads LONDON_FOLDER [development|test] [picture.png]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.draw import polygon2mask
from skimage.transform import ThinPlateSplineTransform, warp

from facesim.io.srgb import srgb_from_linear
from facesim.renderers.scene import LUMINANCE
from tools import portraits
from tools.portraits import CAMERA, PIXEL, Portrait

SIDES = {"right": -1, "left": 1}
_ROWS, _COLUMNS = np.indices((CAMERA.size, CAMERA.size))
_OPENING = ("outer", "top_outer", "top_inner", "inner", "bottom_inner", "bottom_outer")


def proportions(portrait: Portrait) -> dict[str, float]:
    """In mm, on a face whose eyes are 63 mm apart."""
    at = {name: point * PIXEL for name, point in portrait.points.items()}

    def wide(name: str) -> float:
        return at[name.format("left")][0] - at[name.format("right")][0]

    def low(*names: str) -> float:
        return float(np.mean([at[name.format(side)][1] for name in names for side in SIDES]))

    eyes = low("eye_{}_inner", "eye_{}_outer")
    top, bottom = (
        low(f"eye_{{}}_{lid}_inner", f"eye_{{}}_{lid}_outer") for lid in ("top", "bottom")
    )
    return {
        "Eye width": (wide("eye_{}_outer") - wide("eye_{}_inner")) / 2,
        "Eye opening": bottom - top,
        "Eye slant": low("eye_{}_inner") - low("eye_{}_outer"),
        "Eyes to base of nose": low("subnasale") - eyes,
        "Eyes to mouth": low("mouth_inner_top") - eyes,
        "Eyes to chin": low("chin") - eyes,
        "Mouth width": wide("mouth_{}"),
        "Upper lip": low("mouth_inner_top") - low("lip_top"),
        "Lower lip": low("lip_bottom") - low("mouth_inner_top"),
        "Mouth corners' droop": low("mouth_{}") - low("mouth_inner_top"),
        "Face width": wide("jaw_{}_8"),
    }


def regions(portrait: Portrait) -> dict[str, np.ndarray]:
    """The (N, 3) colours in each part of the face."""
    at = portrait.points

    def ellipse(centre: np.ndarray, wide: float, high: float) -> np.ndarray:
        return np.hypot((_COLUMNS - centre[0]) / wide, (_ROWS - centre[1]) / high) * PIXEL < 1

    def by_eyes(lid: str, out: float, down: float, wide: float, high: float) -> np.ndarray:
        found = []
        for side, sign in SIDES.items():
            centre = (at[f"eye_{side}_{lid}inner"] + at[f"eye_{side}_{lid}outer"]) / 2
            found.append(ellipse(centre + np.array([sign * out, down]) / PIXEL, wide, high))
        return found[0] | found[1]

    outlines = [[at[f"eye_{side}_{name}"][::-1] for name in _OPENING] for side in SIDES]
    seam = at["mouth_inner_top"]
    masks = {
        "cheek": by_eyes("", 3, 28, 9, 8),
        "eye": np.logical_or(*(polygon2mask(_ROWS.shape, outline) for outline in outlines)),
        "lashes": by_eyes("top_", 2, -0.5, 8, 1.5),
        "upper lid": by_eyes("top_", 0, -4, 9, 2),
        "lower lid": by_eyes("bottom_", 0, 4.5, 10, 2.5),
        "brow": by_eyes("", 0, -18, 16, 8),
        "forehead": by_eyes("", -20, -38, 14, 7),
        "upper lip": ellipse((at["lip_top"] + seam) / 2, 12, 1.5),
        "lower lip": ellipse((at["lip_bottom"] + seam) / 2, 12, 2.5),
        "above the lip": ellipse((at["lip_top"] + at["subnasale"]) / 2, 18, 3),
        "chin": ellipse(0.45 * at["lip_bottom"] + 0.55 * at["chin"], 14, 6),
    }
    return {name: portrait.image[mask] for name, mask in masks.items()}


def colours(portrait: Portrait) -> dict[str, float]:
    """The cheek's linear luminance and hue, and the other parts' as ratios to the cheek's."""
    parts = regions(portrait)
    cheek = np.median(parts["cheek"], 0)
    grey = {name: part @ LUMINANCE / (cheek @ LUMINANCE) for name, part in parts.items()}
    found = {
        "Cheek": cheek @ LUMINANCE,
        "Cheek, red / green": cheek[0] / cheek[1],
        "Cheek, blue / green": cheek[2] / cheek[1],
        "Eye, brightest tenth": np.quantile(grey["eye"], 0.9),
        "Eye, darkest quarter": np.quantile(grey["eye"], 0.25),
        "Brow, darkest quarter": np.quantile(grey["brow"], 0.25),
    }
    for name in [name for name in parts if name not in ("cheek", "eye", "brow")]:
        found[name.capitalize()] = np.median(grey[name])
    for name in ("upper lip", "lower lip"):
        hue = np.median(parts[name], 0) / cheek
        found[f"{name.capitalize()}, red / green"] = hue[0] / hue[1]
        found[f"{name.capitalize()}, blue / green"] = hue[2] / hue[1]
    return found


def eye_contrast(tones: pd.DataFrame) -> pd.Series:
    """The eye's brightest tenth over the cheek at three cheek luminances, from a power law."""
    line = np.polyfit(np.log(tones.Cheek), np.log(tones["Eye, brightest tenth"]), 1)
    cheeks = [0.13, 0.3, 0.5]
    return pd.Series(np.exp(np.polyval(line, np.log(cheeks))), cheeks)


def shape_free(group: list[Portrait]) -> np.ndarray:
    """(N, size, size, 3): the images, warped to the group's mean points."""
    points = np.array([list(portrait.points.values()) for portrait in group])
    splines = [ThinPlateSplineTransform.from_estimate(points.mean(0), own) for own in points]
    return np.array([warp(p.image, spline) for p, spline in zip(group, splines, strict=True)])


def markings(images: np.ndarray) -> dict[str, float]:
    """The SD between people of log luminance over the inner face, in three bands of detail."""
    x, y = ((place - CAMERA.size / 2) * PIXEL for place in (_COLUMNS, _ROWS))
    inside = np.hypot(x / 46, y / 58) < 1
    logs = np.log(np.maximum(images @ LUMINANCE, 0.005))
    blurs = [gaussian_filter(logs, (0, mm / PIXEL, mm / PIXEL))[:, inside] for mm in (1, 3, 9)]
    blurs.append(blurs[-1].mean(1, keepdims=True))
    bands = zip(("1–3 mm", "3–9 mm", "over 9 mm"), blurs, blurs[1:], strict=False)
    return {name: float(np.sqrt((fine - broad).var(0).mean())) for name, fine, broad in bands}


def main(folder: Path, half: str = "test", picture: str | None = None) -> None:
    table = portraits.people(folder, half)
    groups = {
        "London": portraits.photographed(folder, table),
        "Built-in": [portraits.rendered(head) for head in portraits.lookalikes(table, 0)],
    }
    pd.options.display.width, pd.options.display.max_columns = 200, 20
    sizes = {name: pd.DataFrame(map(proportions, group)) for name, group in groups.items()}
    print(pd.concat(sizes).groupby(level=0).agg(["mean", "std"]).stack().T.round(1))
    tones = pd.concat({name: pd.DataFrame(map(colours, group)) for name, group in groups.items()})
    print(tones.groupby(level=0).agg(["mean", "std"]).stack().T.round(2))
    sets = tones.index.get_level_values(0)
    print(tones.Cheek.groupby([np.tile(table.ethnicity, 2), sets]).mean().unstack().round(2))
    print(tones.groupby(level=0).apply(eye_contrast).round(2))
    print(pd.DataFrame({name: markings(shape_free(g)) for name, g in groups.items()}).round(3))
    if picture:
        rows = [np.hstack([p.image[:, 40:-40] for p in group[::7]]) for group in groups.values()]
        Image.fromarray(np.uint8(255 * srgb_from_linear(np.vstack(rows).clip(0, 1)))).save(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
