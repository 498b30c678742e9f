"""A measure as colour: over the sphere of light directions, or over any two dimensions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.plots import projection
from facesim.analysis.plots.grid import Axis, GridFigure, PanelGrid
from facesim.analysis.plots.panels import (
    Panels,
    colors_of,
    marked,
    measure_axis,
    name_axis,
)
from facesim.compute.arrays import Array
from facesim.errors import InputError

_ROW = 790  # points across a row of maps


def sphere(values: xr.DataArray, trained: xr.DataArray, figure: GridFigure | None = None) -> Figure:
    """`values` over `light`, as seen from the camera. Lights of one direction show their mean."""
    if "light" not in values.dims or values["azimuth"].isnull().all():
        raise InputError("The light sphere needs lights with an azimuth and an elevation.")
    angles = np.stack([values["azimuth"].values, values["elevation"].values], -1)
    placed = np.isfinite(angles).all(1)
    directions, tile = np.unique(angles[placed], axis=0, return_inverse=True)
    both = [labels.factor(values.name) * values.variable, trained.variable.set_dims(values.sizes)]
    panels = Panels.of(
        values, xr.Variable.concat(both, "kind").isel(light=placed), ("kind", "light")
    )

    step = 30 if np.ptp(np.append(directions[:, 0], 0)) <= 180 else 60
    left = max(-180, step * np.floor(min(directions[:, 0].min() - 8, 0) / step))
    right = min(180, step * np.ceil(max(directions[:, 0].max() + 8, 0) / step))
    meridians, parallels = np.arange(left, right + 1, step), np.arange(-90, 91, 30)
    x_axis = Axis(labels.title("azimuth"), (left - 3, right + 3), marked(meridians[1:-1]))
    heights = zip(projection.project(0, parallels)[:, 1], marked(parallels).values(), strict=True)
    y_axis = Axis(labels.title("elevation"), (-93, 93), dict(heights))
    aspect = (right - left + 6) / 186
    height = min(160.0, (232 if len(panels.titles) > 2 else 330) / aspect)
    size, scale = (aspect * height, height), measure_axis(values.name, panels.blocks[:, 0])

    colors = colors_of(scale, style.ACCURACY)
    grid = panels.grid(figure, x_axis, y_axis, size, int(_ROW // (size[0] + 12)))
    for axes, (shown, rings) in zip(grid.axes, panels.blocks, strict=True):
        guides = projection.graticule(meridians)
        axes.add_collection(LineCollection(guides, colors=style.FAINT, lw=0.6, zorder=0), False)
        counts = np.bincount(tile, ~np.isnan(shown))
        if (here := counts > 0).any():
            means = np.bincount(tile, np.nan_to_num(shown))[here] / counts[here]
            outlines = projection.tiles(tuple(map(tuple, directions[here].tolist())))
            tiles = PolyCollection(outlines, fc=colors.to_rgba(means), ec="white", lw=0.4)
            axes.add_collection(tiles, False)
            dots = projection.project(*directions[np.unique(tile[rings > 0])].T)
            axes.plot(*dots.T, "o", ms=style.MARKER_SIZE, mfc="white", mec=style.INK, mew=0.9)
    grid.note, grid.colors = "○ trained", (scale, colors)
    return grid.laid_out()


def heatmap(values: xr.DataArray, x: str, y: str, figure: GridFigure | None = None) -> Figure:
    """`values` over two of its dimensions. Numbers on `y` go up, and names go down."""
    rows, columns, square = values.sizes[y], values.sizes[x], values.name == "confusion"
    panels = Panels.of(values, labels.factor(values.name) * values.variable, (y, x))
    size = min(max(26.0 * columns, 60), 560), min(max(15.0 * rows, 90), 900)
    if square or (rows == columns and rows > 24):
        size = (min(max(15.0 * rows, 108), 230),) * 2
    x_axis, y_axis = (
        replace(name_axis(dim, values[dim].values, length), label=labels.title(dim, values))
        for dim, length in zip((x, y), size, strict=True)
    )
    if values[y].dtype.kind not in "fiu":
        y_axis = replace(y_axis, limits=y_axis.limits[::-1])
    scale = measure_axis(values.name, panels.blocks)
    numbered = columns <= 12 if square else columns <= 24 and rows <= 60
    decimals = 0 if np.ptp(scale.limits) > 10 else 2

    colors = colors_of(scale, style.DENSITY if square else style.ACCURACY)
    grid = panels.grid(figure, x_axis, y_axis, size, int(_ROW // (size[0] + 12)))
    for axes, matrix in zip(grid.axes, panels.blocks, strict=True):
        axes.spines[:].set_visible(False)
        axes.imshow(matrix, colors.cmap, colors.norm, aspect="auto", interpolation="none")
        filled = matrix >= 0.5 if square else ~np.isnan(matrix)  # most confusions are 0
        for row, column in np.argwhere(filled) if numbered else ():
            number = matrix[row, column]
            ink = (
                "white"
                if np.dot(colors.to_rgba(number), [0.3, 0.59, 0.11, 0]) < 0.49
                else style.INK
            )
            text = f"{number:.{decimals}f}"
            axes.text(column, row, text, c=ink, ha="center", va="center", size=style.FONT_SIZE - 1)
    grid.colors = scale, colors
    return grid.laid_out()


def sheet(tiles: Array, columns: Sequence[str], rows: Sequence[str]) -> Figure:
    """A grid of (rows, columns, H, W, 3) uint8 images, with white gaps and their names."""
    tiles = np.pad(tiles, [(0, 0), (0, 0), (1, 1), (1, 1), (0, 0)], constant_values=255)
    picture = np.vstack([np.hstack(row) for row in tiles])
    note = "* trained" if any(name.endswith("*") for name in columns) else ""
    x_axis = Axis(note, (-0.5, len(columns) - 0.5), dict(enumerate(columns)))
    y_axis = Axis("", (len(rows) - 0.5, -0.5), dict(enumerate(rows)))
    width = 64.0 * len(columns)
    size = width, width * picture.shape[0] / picture.shape[1]
    grid = PanelGrid(GridFigure(), [""], x_axis, y_axis, size, 1)
    [axes] = grid.axes
    axes.spines[:].set_visible(False)
    extent = (*x_axis.limits, *y_axis.limits)
    axes.imshow(picture, extent=extent, aspect="auto", interpolation="none")
    return grid.laid_out()
