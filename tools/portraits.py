"""Portraits of the London Set, and of built-in heads of the same sex, age and ancestry.

Both come in one frame and with the same points, so that one function measures either.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from skimage.transform import SimilarityTransform, warp

from facesim.faces.builtin import Builtin
from facesim.io.pictures import linear_picture, read_picture
from facesim.lights.geometry import unit_vectors
from facesim.renderers.native import Native
from facesim.renderers.scene import Camera, Lighting, Mesh
from facesim.views.camera import EYES

# About the photographs' own scale. Their camera's distance is not published.
CAMERA = Camera(320, 190.0, distance=1500.0, samples=2, color=True)
PIXEL = CAMERA.width / CAMERA.size  # mm

# Our landmarks as means of the set's points, for the person's right side and then the left.
_PAIRED = {
    "eye_{}_outer": ([18], [27]),
    "eye_{}_top_outer": ([19, 20], [26, 25]),
    "eye_{}_top_inner": ([21, 20], [24, 25]),
    "eye_{}_inner": ([22], [23]),
    "eye_{}_bottom_inner": ([30, 29], [31, 32]),
    "eye_{}_bottom_outer": ([28, 29], [33, 32]),
    "mouth_{}": ([87], [93]),
    "lip_top_{}_1": ([89], [91]),
    "lip_bottom_{}_1": ([105], [107]),
    "jaw_{}_8": ([109], [112]),
    "jaw_{}_5": ([111, 125], [114, 133]),
}
_MIDLINE = {
    "subnasale": [55],
    "lip_top": [90],
    "mouth_inner_top": [96],
    "lip_bottom": [106],
    "chin": [129],
}
POINTS = _MIDLINE | {
    name.format(side): own[k]
    for name, own in _PAIRED.items()
    for k, side in enumerate(("right", "left"))
}
# The least and greatest share of one ancestry in the heads that stand for each of the set's groups.
_ANCESTRY = {
    "white": ("european", 0.9, 1),
    "black": ("african", 0.9, 1),
    "east_asian": ("asian", 0.9, 1),
    "west_asian": ("european", 0.4, 0.7),
    "east_asian/white": ("asian", 0.4, 0.7),
}


@dataclass(frozen=True, eq=False)
class Portrait:
    image: np.ndarray  # (size, size, 3) linear RGB, in CAMERA's frame
    points: dict[str, np.ndarray]  # POINTS, as (column, row)


def people(folder: Path, half: str) -> pd.DataFrame:
    """`development` is every other person of each sex and group, and `test` is the rest."""
    table = pd.read_csv(folder / "faces.csv", dtype={"face": str})
    table = table.sort_values(["ethnicity", "gender", "face"]).fillna({"age": 26})
    return table[{"development": slice(0, None, 2), "test": slice(1, None, 2)}[half]]


def photographed(folder: Path, table: pd.DataFrame) -> list[Portrait]:
    marked = pd.read_csv(folder / "landmarks/points.csv", dtype={"face": str})
    portraits = []
    for face, file in zip(table.face, table.file, strict=True):
        points = marked[marked.face == face].sort_values("point")[["x", "y"]].to_numpy()
        eyes = np.array([points[[18, 22]].mean(0), points[[23, 27]].mean(0)])
        framing = SimilarityTransform.from_estimate(eyes, CAMERA.project(EYES))
        picture = linear_picture(read_picture(folder / file), "srgb")
        image = warp(picture, framing.inverse, output_shape=(CAMERA.size,) * 2, order=3)
        points = framing(points)
        portraits.append(Portrait(image, {name: points[at].mean(0) for name, at in POINTS.items()}))
    return portraits


def lookalikes(table: pd.DataFrame, seed: int) -> list[Mesh]:
    """For each person, a head of the same sex and ancestry, and of the nearest age."""
    heads = Builtin(count=1500).heads(seed)
    unused, chosen = pd.DataFrame(heads.attributes), []
    for person in table.itertuples():
        ancestry, least, most = _ANCESTRY[person.ethnicity]
        alike = (unused.sex == person.gender) & unused[f"ancestry_{ancestry}"].between(least, most)
        chosen.append((unused.age[alike] - person.age).abs().idxmin())
        unused = unused.drop(chosen[-1])
    return [heads.mesh(index) for index in chosen]


def studio() -> Lighting:
    """A soft source above the camera and a weaker one below: the light that best explains the
    shading of the development half's mean face."""
    above = [(azimuth, up) for azimuth in (-45, -25, -8, 8, 25, 45) for up in (22, 32, 45)]
    below = [(azimuth, up) for azimuth in (-30, -10, 10, 30) for up in (-40, -25)]
    shares = np.repeat([0.86 / len(above), 0.38 / len(below)], [len(above), len(below)])
    lamps = unit_vectors(np.array(above + below))
    return Lighting(lamps, np.outer(shares, np.ones(3)), np.zeros(len(lamps), int), ambient=0.05)


def rendered(head: Mesh) -> Portrait:
    [image] = Native().render(head, CAMERA, studio())
    return Portrait(image, {name: CAMERA.project(head.landmarks[name]) for name in POINTS})
