"""ROC and DET curves, with a line for each label of one dimension."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.special import ndtri

from facesim.analysis import labels, style
from facesim.analysis.plots.grid import Axis, GridFigure
from facesim.analysis.plots.panels import Panels, marked
from facesim.compute.arrays import Array

_FALSE = "False accepts (%)"
_DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8])


def roc(tar: xr.DataArray, hue: str = "model", figure: GridFigure | None = None) -> Figure:
    """True accepts against false accepts, which are on a logarithmic axis."""
    decades = {float(power): f"{100 * 10.0**power:g}" for power in range(-4, 1)}
    x = Axis(_FALSE, (-4.1, 0.1), decades)
    y = Axis("True accepts (%)", (-3, 103), marked(np.arange(0, 101, 20)))
    return _drawn(100 * tar, np.log10(tar["far"].values), x, y, hue, figure)


def det(tar: xr.DataArray, hue: str = "model", figure: GridFigure | None = None) -> Figure:
    """False rejects against false accepts, on axes that make normal scores a straight line."""
    ticks = {float(ndtri(rate)): f"{100 * rate:g}" for rate in _DET_TICKS}
    x, y = (Axis(title, (-3.5, 1.5), ticks) for title in (_FALSE, "False rejects (%)"))
    rejects = tar.copy(data=ndtri(1 - tar.values).clip(-3.45, 5))  # none at all lies on the floor
    return _drawn(rejects, ndtri(tar["far"].values), x, y, hue, figure)


def _drawn(
    values: xr.DataArray, at: Array, x: Axis, y: Axis, hue: str, figure: GridFigure | None
) -> Figure:
    if hue not in values.dims:
        values = values.expand_dims(hue if hue in values.coords else {hue: [""]})
    names = [labels.text(name) for name in values[hue].values]
    panels, lines = Panels.of(values, values.variable, (hue, "far")), {}
    grid = panels.grid(figure, x, y, (325.0 if len(panels.titles) == 1 else 230.0, 190.0), 3)
    for axes, block in zip(grid.axes, panels.blocks, strict=True):
        axes.grid(color=style.FAINT, lw=0.5)
        for index, (name, own) in enumerate(zip(names, block, strict=True)):
            if not np.isnan(own).all():
                [lines[name]] = axes.plot(at, own, markevery=12, **style.look(index).line)
                style.of_model(lines[name], name if hue == "model" else None)
    grid.key = {name: lines[name] for name in names if name and name in lines}
    return grid.laid_out()
