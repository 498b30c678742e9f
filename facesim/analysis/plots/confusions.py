"""Confusions: a matrix for a few faces, and the commonest mistakes for many."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import style
from facesim.analysis.confusions import confused_pairs, confusion
from facesim.analysis.plots.grid import Axis, GridFigure
from facesim.analysis.plots.maps import heatmap
from facesim.analysis.plots.panels import Panels, marked

MOST_FACES = 100  # of a matrix; beyond them its cells are too small to see


def confusions_of(cube: xr.Dataset, include_trained: bool) -> xr.Dataset:
    """Whichever suits the number of faces. Both have a `share`."""
    if cube.sizes.get("face", 1) > MOST_FACES:
        return confused_pairs(cube, 8, include_trained)
    return confusion(cube, include_trained).to_dataset(name="share")


def confusions(result: xr.Dataset, figure: GridFigure | None = None) -> Figure:
    if "pair" not in result.dims:
        return heatmap(result["share"].rename("confusion"), "candidate", "face", figure)
    names = result["true"].variable + " → " + result["chosen"].variable
    panels, texts = (Panels.of(result, v, ("pair",)) for v in (result["share"].variable, names))
    x = Axis("Share of the true face's probes (%)", (0, 104), marked(np.arange(0, 101, 20)))
    y = Axis("True face → chosen face", (result.sizes["pair"] - 0.5, -0.5), {})
    grid = panels.grid(figure, x, y, (215.0, max(14.0 * result.sizes["pair"], 112)), 3)
    for axes, shares, words in zip(grid.axes, panels.blocks, texts.blocks, strict=True):
        known = np.flatnonzero(~np.isnan(shares))
        axes.barh(known, 100 * shares[known], color=style.DENSITY[1])
        for place, text in enumerate(words[known] if len(known) else ["None"]):
            text = style.literal(text)
            axes.text(2, place, text, va="center", size=style.FONT_SIZE, clip_on=True)
    return grid.laid_out()
