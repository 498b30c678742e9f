"""A measure against a coordinate, with a line for each label of another."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.plots.grid import Axis, GridFigure
from facesim.analysis.plots.panels import (
    Panels,
    marked,
    measure_axis,
    name_axis,
    round_numbers,
)
from facesim.compute.arrays import Array

_CHANCE: dict[str, Any] = {"color": "#555555", "lw": 0.9, "ls": ":"}


def curves(
    result: xr.Dataset,
    measure: str,
    x: str | None,
    hue: str = "model",
    chance: float | None = None,
    figure: GridFigure | None = None,
) -> Figure:
    """`measure` along `x`, between `low` and `high` if given. Names get bars, and numbers bands."""
    x = x or hue
    if hue not in result.dims:
        result = result.expand_dims(hue if hue in result.coords else {hue: [""]})
    if hue == x:  # one point each, on the diagonal of labels × labels
        result = result.rename({hue: "point"}).assign_coords({hue: result[hue].values})
        diagonal = np.eye(result.sizes[hue], dtype=bool)
        result = result.where(xr.DataArray(diagonal, dims=(hue, "point")))
    along = "point" if hue == x else x
    joined = result[along].dtype.kind in "fiu" and hue != x and result.sizes[along] > 1
    result = result.sortby(along) if joined else result
    ends = [result[end if end in result else measure].variable for end in (measure, "low", "high")]
    values = labels.factor(measure) * xr.Variable.concat(ends, "end")
    panels = Panels.of(result, values, (hue, "end", along))

    names, places = [labels.text(name) for name in result[hue].values], result[along].values
    positions = places.astype(float) if joined else np.arange(len(places))
    by_size = joined and x == "gallery_size"  # whose axis is logarithmic, and whose chance falls
    positions = np.log10(positions) if by_size else positions
    dodge = np.linspace(-0.4, 0.4, len(names) + 2)[1:-1] * (not joined and hue != x)
    if joined:  # a little apart, so that no marker hides another at a ceiling
        dodge = np.linspace(-1, 1, len(names) + 2)[1:-1] * min(
            np.ptp(positions) / 40, np.diff(positions).min() / 5
        )
    keyed = [name for name in names if name and hue != x]
    needed = 0.0 if joined else len(places) * max(16.0, 5.0 * len(keyed))  # points of width
    most = 4 if needed < 150 else 2 if needed < 280 else 1
    width, height = (325.0, 190.0) if len(panels.titles) == 1 else (260.0, 135.0)
    size = min(max(width, needed), 760 / panels.columns(most)), height
    x_axis = _number_axis(x, positions) if joined else name_axis(x, places, size[0])
    x_axis = replace(x_axis, label=labels.title(x, result))
    if by_size:
        x_axis = replace(x_axis, ticks=_size_ticks(places))
    y_axis = measure_axis(measure, values.values, 0.03)

    grid, lines = panels.grid(figure, x_axis, y_axis, size, most), {}
    for axes, block in zip(grid.axes, panels.blocks, strict=True):
        axes.hlines([*y_axis.ticks], *x_axis.limits, color=style.FAINT, lw=0.5, zorder=0)
        if by_size:
            powers = np.linspace(*positions[[0, -1]])
            axes.plot(powers, 100 / 10**powers, **_CHANCE)
        elif chance is not None:
            axes.axhline(chance * labels.factor(measure), **_CHANCE)
        for index, (name, own) in enumerate(zip(names, block, strict=True)):
            if not (known := ~np.isnan(own[0])).any():
                continue
            look, at = style.look(index), positions[known] + dodge[index]
            if joined and known.sum() > 1:
                opacity = min(0.14, 0.8 / len(names))  # so that bands together hide no line
                ranges = axes.fill_between(at, *own[1:, known], fc=look.color, alpha=opacity, lw=0)
            else:
                ranges = axes.vlines(at, *own[1:, known], color=look.color, lw=1)
            line = look.line if joined else look.line | {"linestyle": "none"}
            [lines[name]] = axes.plot(at, own[0, known], label=style.literal(name), **line)
            for artist in (ranges, lines[name]):
                style.of_model(artist, name if hue == "model" else None)
    grid.key = {name: lines[name] for name in keyed if name in lines}
    if "low" in result and result["low"].notnull().any():
        level = result.attrs.get("level", 0.95)
        grid.note = f"{'Bands' if joined else 'Bars'}: {level:.0%} intervals. "
    if chance is not None or by_size:
        grid.note += "Dotted: chance."
    return grid.laid_out()


def _number_axis(name: str, places: Array) -> Axis:
    first, last = places.min(), places.max()
    margin, ticks = (last - first or 1.0) / 20, places
    if len(places) > 12 or (np.diff(places) < 1.4 * margin).any():
        ticks = round_numbers(first, last)
        ticks = ticks[(ticks >= first - margin) & (ticks <= last + margin)]
    return Axis(labels.title(name), (first - margin, last + margin), marked(ticks))


def _size_ticks(sizes: Array) -> dict[float, str]:
    """On a logarithmic axis, from the largest down, as many as have room."""
    ticks: dict[float, str] = {}
    room = np.log10(sizes[-1] / sizes[0]) / 40  # for one letter
    for size in sizes[::-1]:
        at, text = float(np.log10(size)), f"{size:,}"
        if all(place - at > room * (2 + (len(text) + len(t)) / 2) for place, t in ticks.items()):
            ticks[at] = text
    return ticks
