"""A figure's panels: one for each label of the dimensions that a plot has no other use for."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import ceil, prod, sqrt

import numpy as np
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from facesim.analysis import labels, style
from facesim.analysis.plots.grid import Axis, GridFigure, PanelGrid
from facesim.compute.arrays import Array
from facesim.errors import InputError

MOST_PANELS = 144
_LABEL_ROOM = 14.0  # points along an axis, for a name that may be slanted


def measure_axis(name: Hashable, values: Array, margin: float = 0.0) -> Axis:
    """Rates get their whole range, so that figures can be compared."""
    finite = np.append(values[np.isfinite(values)], 0.5 if name == "auc" else 0)
    ends = (0, 100) if "%" in labels.title(name) else (finite.min(), finite.max())
    ticks = round_numbers(ends[0], max(ends[1], ends[0] + 0.1))
    pad = margin * (ticks[-1] - ticks[0])
    return Axis(labels.title(name), (ticks[0] - pad, ticks[-1] + pad), marked(ticks))


def name_axis(name: str, names: Array, length: float) -> Axis:
    """With as many of the names as have room along so many points."""
    every = ceil(len(names) * _LABEL_ROOM / length)
    ticks = {float(i): labels.short(name, names[i]) for i in range(0, len(names), every)}
    return Axis(labels.title(name), (-0.5, len(names) - 0.5), ticks)


def round_numbers(low: float, high: float) -> Array:
    return np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))


def marked(ticks: Array) -> dict[float, str]:
    return {float(tick): f"{tick + 0.0:.6g}".replace("-", "−") for tick in ticks}


@dataclass(frozen=True, eq=False)
class Panels:
    titles: list[str]
    models: list[str | None]  # for a panel that is all about one
    blocks: Array  # (panels, *inner dimensions)
    last: int  # labels of the last spare dimension; 0 unless there are several such dimensions

    @classmethod
    def of(
        cls, source: xr.Dataset | xr.DataArray, values: xr.Variable, inner: Sequence[Hashable]
    ) -> "Panels":
        # The longest that fits in a row comes last.
        outer = [dim for dim in values.dims if dim not in inner]
        outer.sort(key=lambda dim: values.sizes[dim] * (values.sizes[dim] <= 6))
        shape = [values.sizes[dim] for dim in outer]
        if not values.size:
            raise InputError("There is nothing to plot. If every light is trained, include them.")
        if prod(shape) > MOST_PANELS:
            raise InputError(
                f"This plot would have {prod(shape)} panels, over {', '.join(map(str, outer))}; "
                f"the limit is {MOST_PANELS}. Choose some with cube.sel first."
            )
        places = [
            {dim: source[dim].values[i] for dim, i in zip(outer, index, strict=True)}
            for index in np.ndindex(*shape)
        ]
        titles = ["\n".join(labels.setting(*item) for item in at.items()) for at in places]
        models = [str(at["model"]) if "model" in at else None for at in places]
        array, several = values.transpose(*outer, *inner).values, [n for n in shape if n > 1]
        blocks = array.reshape(-1, *array.shape[len(outer) :])
        return cls(titles, models, blocks, several[-1] if len(several) > 1 else 0)

    def columns(self, most: int) -> int:
        """Panels in a row: the last spare dimension if it fits, so that columns mean something."""
        if 0 < self.last <= most * 1.5:
            return self.last
        count = len(self.titles)
        return ceil(count / ceil(count / max(most, ceil(sqrt(count) / 2))))

    def grid(
        self, figure: GridFigure | None, x: Axis, y: Axis, size: tuple[float, float], most: int
    ) -> PanelGrid:
        """Axes of `size` points for the blocks, about `most` in a row."""
        grid = PanelGrid(figure or GridFigure(), self.titles, x, y, size, self.columns(most))
        for axes, model in zip(grid.axes, self.models, strict=True):
            style.of_model(axes, model)
        return grid


def colors_of(axis: Axis, ramp: Sequence[str]) -> ScalarMappable:
    shades = LinearSegmentedColormap.from_list("ramp", ramp).with_extremes(bad=style.MISSING)
    return ScalarMappable(Normalize(*axis.limits), shades)
