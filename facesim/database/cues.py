"""How well a database's faces can be named without seeing a face: by brightness, say."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from facesim.compute import threads
from facesim.compute.arrays import Array, evenly_spaced
from facesim.database.layout import FileLayout
from facesim.images.base import ImageSet
from facesim.images.rendered import Rendered
from facesim.io.pictures import linear_picture, read_picture
from facesim.io.srgb import Encoding
from facesim.renderers.scene import LUMINANCE
from facesim.seeds import stream

_FACES, _VIEWS = 24, 12  # at most, so that a large set is not read a second time
_OUTLINE_CELLS = 32  # along a side
# The observer's noise, without which it would name faces by rounding errors: the SD of a
# logarithm of the mean, and of a cell's coverage.
_NOISE = {"mean luminance": 0.002, "mean colour": 0.002, "outline": 0.02}
_DRAWS = 10  # of that noise


@dataclass(frozen=True)
class Cues:
    faces: int  # that were looked at
    named: dict[str, float]  # by cue, the share of their images that it names rightly

    def __str__(self) -> str:
        shares = ", ".join(f"{cue} {share:.0%}" for cue, share in self.named.items())
        among = f"among {self.faces} faces (chance {1 / self.faces:.0%})"
        return f"Named by one cue alone, {among}: {shares}."


def cheap_cues(
    folder: Path, images: ImageSet, layout: FileLayout, encoding: Encoding
) -> Cues | None:
    """Measured on the written files. None unless two faces share two views."""
    faces = range(min(len(images.faces), _FACES))
    shared = np.flatnonzero(images.present[: len(faces)].all(0))
    if len(faces) < 2 or len(shared) < 2:
        return None
    views = evenly_spaced(shared, _VIEWS)

    def measure(face: int) -> tuple[Array, Array]:
        means, outlines = [], []
        for view, upright in zip(views, images.coverages(face, views), strict=True):
            coverage = np.ascontiguousarray(images.camera.turned(upright), np.float32)
            picture = linear_picture(read_picture(folder / layout.image(face, view)), encoding)
            inside = coverage == coverage.max()  # the rim is partly background
            means.append(picture[inside].mean(0, dtype=float))
            cells = Image.fromarray(coverage).resize((_OUTLINE_CELLS,) * 2, Image.Resampling.BOX)
            outlines.append(np.asarray(cells).ravel())
        return np.maximum(means, 1e-6), np.array(outlines)

    means, outlines = map(np.array, zip(*threads.each(measure, faces), strict=True))
    luminance = (means @ LUMINANCE)[..., None] if images.camera.color else means
    features = {"mean luminance": np.log(luminance)}
    if images.camera.color:
        features["mean colour"] = np.log(means[..., ::2] / means[..., 1:2])
    if isinstance(images, Rendered):
        features["outline"] = outlines
    random = stream(images.seed, "cues")
    named = {
        cue: np.mean([share_named(random.normal(own, _NOISE[cue])) for _ in range(_DRAWS)])
        for cue, own in features.items()
    }
    return Cues(len(faces), {cue: float(share) for cue, share in named.items()})


def share_named(features: Array) -> float:
    """How often (faces, views, D) features lie nearest their own face's mean over other views.

    The observer knows the view: each view's mean over the faces is taken off first.
    """
    faces, views = features.shape[:2]
    centred = features - features.mean(0)
    others = (centred.sum(1, keepdims=True) - centred) / (views - 1)
    nearness = 2 * np.einsum("fvd,gvd->fvg", centred, others) - (others**2).sum(-1).T
    return float((nearness.argmax(-1) == np.arange(faces)[:, None]).mean())
