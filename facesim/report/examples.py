"""The pictures that a report needs, kept beside the cube so that it never renders again."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr

from facesim.analysis import labels
from facesim.compute import threads
from facesim.compute.arrays import Array, evenly_spaced
from facesim.images.base import ImageSet
from facesim.io.srgb import srgb_from_linear
from facesim.lights import geometry
from facesim.renderers.scene import LUMINANCE
from facesim.report.failures import mistakes_by_model, worst_mistakes
from facesim.report.pictures import PictureSet
from facesim.tasks.examiner import Examiner

Shot = tuple[int, int]  # a face and a view
_COLUMNS, _MISTAKES = 10, 4
_DIMMEST = 0.3  # of white, for the highlights in a picture of a mistake


def save_examples(cube: xr.Dataset, examiner: Examiner, folder: Path) -> None:
    """Stimuli, the models' input, their worst mistakes and what they learnt, for one run or job."""
    assert examiner.main is not None
    images, kept = examiner.images, PictureSet()
    single = "job" not in cube.attrs
    # A sweep's report holds every job's pictures, so those are fewer and smaller.
    side, rows = (160, 4) if single else (80, 3)
    everyone = np.asarray(examiner.trained_views.all(0)) & bool(cube["trained"].any())
    columns = _columns(images, everyone)
    grid = [[(face, view) for view in columns] for face in range(min(rows, len(images.faces)))]
    cases = {
        model: _cases(cube.sel(model=model), images, trained)
        for model, trained in zip(examiner.models, examiner.trained_views, strict=True)
        if model not in examiner.main.failures
    }
    wanted = [shot for own in cases.values() for _, shots in own for shot in shots.values()]
    pixels = _fetched(images, [*wanted, *(shot for row in grid for shot in row)])
    exposure = _exposure(np.array([pixels[shot] for row in grid for shot in row]))

    def picture(shot: Shot) -> int:
        return kept.add(srgb_from_linear(exposure * pixels[shot]), side, single)

    @cache
    def brightened(shot: Shot) -> int:
        """The worst mistakes are under the lights that leave a face darkest."""
        highlight = max(float(np.nanquantile(pixels[shot], 0.99)), 1e-6)
        return kept.add(srgb_from_linear(max(exposure, _DIMMEST / highlight) * pixels[shot]), side)

    first = np.nan_to_num([pixels[shot] for shot in grid[0]])
    first = first @ LUMINANCE if first.ndim == 4 else first
    given = examiner.main.normalize(first.copy())
    linear = examiner.normalizer.keeps_linear
    shades = srgb_from_linear(exposure * given) if linear else _stretched(given, images.mask)
    kept.index = {
        "exposure": exposure,
        "views": [{"name": _name(images, v), "trained": bool(everyone[v])} for v in columns],
        "stimuli": {images.faces[row[0][0]]: [picture(s) for s in row] for row in grid},
        "given": [kept.add(image, side, single) for image in shades],
        "normalised": not np.array_equal(given, first),
        "failures": {
            model: [[note, {k: brightened(s) for k, s in shots.items()}] for note, shots in own]
            for model, own in cases.items()
        },
        "brightened": True,
        "mistakes": mistakes_by_model(cube),
        "learnt": {
            model: {
                str(name): kept.add(_stretched(np.asarray(image, float), images.mask), side)
                for name, image in list(recognizer.learnt(0).items())[: 2 * _COLUMNS]
            }
            for model, recognizer in examiner.main.recognizers.items()
            if hasattr(recognizer, "learnt")
        },
    }
    kept.save(folder)


def _columns(images: ImageSet, trained: Array) -> list[int]:
    """A few trained views, then untrained ones from the nearest to the farthest."""
    there = images.present[0]
    taught, others = np.flatnonzero(trained & there), np.flatnonzero(~trained & there)
    if len(taught) and len(others):
        others = others[np.argsort(_apart(images, others, taught).min(1), kind="stable")]
    taught = evenly_spaced(taught, max(3, _COLUMNS - len(others)))
    return [*taught.tolist(), *evenly_spaced(others, _COLUMNS - len(taught)).tolist()]


def _apart(images: ImageSet, first: Array, second: Array) -> Array:
    """(N, M) degrees between views, of light and pose together. Unknown angles count as equal."""
    own, other = images.views.places(first), images.views.places(second)
    lights, poses = images.lights.angles, images.poses.angles
    light = geometry.great_circle(lights[own["light"]], lights[other["light"]])
    turn = np.linalg.norm(poses[own["pose"], None] - poses[other["pose"]], axis=-1)
    return np.asarray(np.nan_to_num(light) + np.nan_to_num(turn))


def _name(images: ImageSet, view: int) -> str:
    names = images.views.labels(view)
    light, angles = names.pop("light"), images.lights.angles[images.views.places(view)["light"]]
    if np.isfinite(angles).all() and light == geometry.label(*angles):
        light = labels.direction(*angles)
    others = [f"{d} {labels.short(d, names[d])}" for d in names if d in images.views.varied]
    return "\n".join([light, *others] if len(images.lights) > 1 or not others else others)


def _cases(cube: xr.Dataset, images: ImageSet, trained: Array) -> list[tuple[str, dict[str, Shot]]]:
    """Each mistake's note, and its pictures by caption. A studied face is in its nearest view."""
    cases = []
    for mistake in worst_mistakes(cube, trained, _MISTAKES):
        shown = mistake.verdict.shown
        shots = {f"probe\n{shown}": (images.faces.index(shown), mistake.view)}
        for role, name in mistake.verdict.studied.items():
            face = images.faces.index(name)
            views = np.flatnonzero(trained & images.present[face])
            nearest = _apart(images, np.array([mistake.view]), views).argmin()
            reference = mistake.verdict.reference
            view = views[nearest] if reference is None else np.flatnonzero(trained)[reference]
            shots[f"{role}\n{name}"] = face, int(view)
        place = _name(images, mistake.view).replace("\n", ", ")
        cases.append((f"{place}: {mistake.verdict.words}", shots))
    return cases


def _fetched(images: ImageSet, shots: Iterable[Shot]) -> dict[Shot, Array]:
    """Each face is asked for once, since most of an image's cost is its head's."""
    views: dict[int, list[int]] = {}
    for face, view in sorted(set(shots)):
        views.setdefault(face, []).append(view)
    stacks = threads.each(lambda face: images.images(face, np.array(views[face])), list(views))
    return {
        (face, view): image
        for face, stack in zip(views, stacks, strict=True)
        for view, image in zip(views[face], stack, strict=True)
    }


def _exposure(stimuli: Array) -> float:
    """A power of two for all of a job's images, which leaves some room for brighter faces."""
    bright = float(np.nanquantile(stimuli[:, ::3, ::3], 0.999))
    if 0.4 < bright < 1.2 or not bright > 0:
        return 1.0
    return float(2 ** np.floor(np.log2(0.8 / bright)))


def _stretched(values: Array, mask: Array) -> Array:
    """An (H, W[, 3]) picture or (N, H, W) of them, from black to white within the mask."""
    shown = np.isfinite(values)
    if values.shape[-2:] == mask.shape:
        shown &= mask
    elif values.shape[:2] == mask.shape:
        shown &= mask[..., None]
    ordered = np.sort(values[shown]) if shown.any() else np.zeros(1)
    low, high = ordered[len(ordered) // 200], ordered[-1 - len(ordered) // 200]
    return np.where(shown, (values - low) / (high - low) if high > low else 0.5, 0)
