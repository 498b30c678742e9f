"""Which charts a report shows, with their captions, for each choice of the swept values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import TypeVar

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import ranks
from facesim.analysis.counts import searched
from facesim.analysis.matching import light_map
from facesim.analysis.measures import by_light, chance, is_matching, measured
from facesim.analysis.plots.confusions import confusions, confusions_of
from facesim.analysis.plots.curves import curves
from facesim.analysis.plots.layers import layers
from facesim.analysis.plots.maps import heatmap, sphere
from facesim.analysis.summary import Summary
from facesim.cube.facts import swept, swept_settings, view_dims
from facesim.cube.record import entry_of
from facesim.report.slots import Place

Result = TypeVar("Result", xr.Dataset, xr.DataArray)
_MOST_PANELS = 24  # of a figure that shows a whole sweep
_RANKS = 10


_RANGES = "95% intervals"
_AT_THE_CRITERION = {
    "d_prime": "Sensitivity (d′) at each model's criterion",
    "hit_rate": "How often each model said yes to targets",
    "false_alarm_rate": "How often each model said yes to distractors",
}


@dataclass(frozen=True, eq=False)
class ReportFigure:
    section: str
    stem: str  # of its file's name
    place: Place
    draw: Callable[[], Figure]
    caption: str


def figures_of(summary: Summary) -> Iterator[ReportFigure]:
    """Those of the whole sweep, and those of each setting. None is drawn yet."""
    trained = "_trained" if summary.include_trained else ""
    tail = ("" if summary.measure == "accuracy" else f"_{summary.measure}") + trained
    yield from _curves(summary, tail)
    yield from (_light_maps if is_matching(summary.cube) else _spheres)(summary, tail)
    for rate in summary.measures:
        if rate in _AT_THE_CRITERION:
            axis = next(iter(summary.along), None)
            result = measured(summary.cube, rate, axis, summary.include_trained)
            caption = f"{_AT_THE_CRITERION[rate]}, with {_RANGES}."
            for place, part in slices(result, swept_settings(summary.cube), result[rate]):
                draw = partial(curves, part, rate, axis)
                stem = "curves_d_prime" if rate == "d_prime" else rate
                yield ReportFigure("curves", stem + trained, place, draw, caption)
    if "accuracy" in summary.measures:
        yield from _ranks(summary, tail)
        yield from _confusions(summary, tail)
        if not summary.include_trained:
            yield from _layers(summary.cube)


def _layers(cube: xr.Dataset) -> Iterator[ReportFigure]:
    caption = f"Each model and layer on the untrained views, with {_RANGES}."
    if "light_error" in cube:
        caption += " The light was decoded for unseen faces; the dotted line is a blind guess."
    elif all(entry_of(model) == model for model in cube["model"].values):
        return
    settings = swept_settings(cube)
    if prod(cube.sizes[dim] for dim in settings) <= _MOST_PANELS:
        section = "sweep" if settings else "curves"  # it shows all the settings at once
        yield ReportFigure(section, "layers", {}, partial(layers, cube), caption)


def _curves(summary: Summary, tail: str) -> Iterator[ReportFigure]:
    cube, measure, settings = summary.cube, summary.measure, swept_settings(summary.cube)
    overall, guess = summary.overall[measure], chance(cube, measure)
    dotted = "" if guess is None else " The dotted line is chance."

    def plot(result: xr.Dataset, axis: str | None) -> Callable[[], Figure]:
        return partial(curves, result, measure, axis, chance=guess)

    if settings:
        longest = max(settings, key=lambda dim: cube.sizes[dim])
        if prod(cube.sizes[dim] for dim in settings if dim != longest) <= _MOST_PANELS:
            draw = plot(_with_results(overall, measure, settings), longest)
            caption = f"{summary.title}, with {_RANGES}.{dotted}"
            yield ReportFigure("sweep", f"sweep{tail}", {}, draw, caption)
    along: dict[str | None, xr.Dataset] = dict(summary.along.items()) or {None: overall}
    for number, (axis, result) in enumerate(along.items()):
        caption = f"{summary.heading(axis)}, with {_RANGES}.{dotted}"
        stem = (f"{axis}s" if number else "curves") + tail
        if settings and axis and prod(cube.sizes[dim] for dim in settings) <= _MOST_PANELS:
            draw = plot(_with_results(result, measure, settings), axis)
            yield ReportFigure("sweep", f"sweep_{stem}", {}, draw, caption)
        for place, part in slices(result, settings, result[measure]):
            yield ReportFigure("curves", stem, place, plot(part, axis), caption)


def _light_maps(summary: Summary, tail: str) -> Iterator[ReportFigure]:
    if summary.cube.sizes.get("light", 1) == 1:
        return
    values = light_map(summary.cube, summary.measure)
    caption = "Each cell is a pair of lights: the first image's down, and the second's across."
    for place, shown in slices(values, swept_settings(summary.cube), values):
        shown = shown.dropna("model", how="all")
        draw = partial(heatmap, shown, "light", "reference_light")
        yield ReportFigure("light_map", f"light_map{tail}", place, draw, caption)


def _spheres(summary: Summary, tail: str) -> Iterator[ReportFigure]:
    cube = summary.cube
    if cube.sizes.get("light", 1) == 1 or cube["azimuth"].isnull().all():
        return
    values, trained = by_light(cube, summary.measure)
    caption = (
        "Each tile is a light, seen from the camera on an equal-area map: right of centre "
        "lights the image's right. White dots mark the trained lights."
    )
    chosen = [d for d in (*swept(cube), *view_dims(cube)) if d in values.dims and d != "light"]
    for place, shown in slices(values, chosen, values):
        if shown["azimuth"].variable.where(shown.variable.notnull()).notnull().any():
            marks = trained.isel(place, missing_dims="ignore")
            draw = partial(sphere, *_trained_models(shown, marks))
            yield ReportFigure("sphere", f"sphere{tail}", place, draw, caption)


def _ranks(summary: Summary, tail: str) -> Iterator[ReportFigure]:
    cube, trained = summary.cube, summary.include_trained
    estimated = ""
    if searched(cube):
        estimated = " Where a model searched, ranks beyond its best candidates are estimates."
    result = ranks.cumulative_match(cube, None, _RANKS, include_trained=trained)
    caption = f"Cumulative match: how often the true face had this rank or better, with {_RANGES}."
    for place, part in slices(result, swept_settings(cube), result["accuracy"]):
        draw = partial(curves, part, "accuracy", "top")
        yield ReportFigure("curves", f"cumulative_match{tail}", place, draw, caption + estimated)
    result = ranks.by_gallery_size(cube, include_trained=trained)
    caption = (
        f"Accuracy in random smaller galleries, worked out from the true face's rank, with "
        f"{_RANGES}. No model was trained again: one that learns from all the faces together, as "
        "Eigenfaces and Fisherfaces do, can score otherwise in a real smaller run."
    )
    for place, part in slices(result, swept_settings(cube), result["accuracy"]):
        known = _with_results(part, "accuracy", ["gallery_size"])
        if known.sizes["gallery_size"] > 1:
            draw = partial(curves, known, "accuracy", "gallery_size")
            yield ReportFigure("curves", f"gallery_size{tail}", place, draw, caption + estimated)


def _confusions(summary: Summary, tail: str) -> Iterator[ReportFigure]:
    cube, views = summary.cube, "trained" if summary.include_trained else "untrained"
    result = confusions_of(cube, summary.include_trained)
    if "pair" in result.dims:
        caption = (
            f"Each model's commonest mistakes on the {views} views. A name that recurs on the "
            "right is a face that draws others' probes. Ties are left out."
        )
        ran = cube.variables["correct"].max(["face", *view_dims(cube)])
        dims, result = ["model"], result.assign(filled=ran)
    else:
        caption = (
            f"Where each face's probes went, on the {views} views. Right answers lie on the "
            "diagonal, and a dark column is a face that draws others' probes. Ties share their "
            "credit."
        )
        dims, result = ["model", "face", "candidate"], result.assign(filled=result["share"])
    for place, part in slices(result, swept(cube), result["filled"]):
        draw = partial(confusions, _with_results(part, "filled", dims))
        yield ReportFigure("confusion", f"confusion{tail}", place, draw, caption)


def _with_results(result: xr.Dataset, measure: str, dims: list[str]) -> xr.Dataset:
    """Without the labels of `dims` that have none, such as the tasks that have another measure."""
    known = result[measure].variable.notnull()
    return result.isel({dim: known.any(set(known.dims) - {dim}).values for dim in dims})


def slices(result: Result, dims: list[str], values: xr.DataArray) -> Iterator[tuple[Place, Result]]:
    """The result at each place along `dims` where `values` is not all NaN."""
    filled = values.variable.notnull().any([dim for dim in values.dims if dim not in dims])
    for index in np.argwhere(filled.transpose(*dims).values).tolist():
        place = dict(zip(dims, index, strict=True))
        yield place, result.isel(place)


def _trained_models(values: xr.DataArray, marks: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    kept = {"model": values.variable.notnull().any("light").values}
    return values.isel(kept), marks.isel(kept, missing_dims="ignore")
