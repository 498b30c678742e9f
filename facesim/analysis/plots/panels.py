"""A figure's panels: one for each label of the dimensions that a plot has no other use for."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, prod, sqrt
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from facesim.analysis import labels, style
from facesim.analysis.style import FONT_SIZE, literal
from facesim.compute.arrays import Array
from facesim.errors import InputError

MOST_PANELS = 144
_LETTER, _LINE, _GAP = 5.2, 11.0, 12.0  # points: a letter's width, a line's height, between panels
_MOST_LABELS = 30  # on an axis of names


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float]  # left to right, or bottom to top
    ticks: dict[float, str]


def measure_axis(name: Hashable, values: Array, margin: float = 0.0) -> Axis:
    """Rates get their whole range, so that figures can be compared."""
    finite = np.append(values[np.isfinite(values)], 0.5 if name == "auc" else 0)
    ends = (0, 100) if "%" in labels.title(name) else (finite.min(), finite.max())
    ticks = round_numbers(ends[0], max(ends[1], ends[0] + 0.1))
    pad = margin * (ticks[-1] - ticks[0])
    return Axis(labels.title(name), (ticks[0] - pad, ticks[-1] + pad), marked(ticks))


def name_axis(name: str, names: Array) -> Axis:
    every = ceil(len(names) / (20 if name in ("face", "candidate") else _MOST_LABELS))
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

    def drawn(
        self, figure: Figure, x: Axis, y: Axis, size: tuple[float, float], most: int, beside: float
    ) -> Iterator[tuple[Any, Array]]:
        """Lays out axes of `size` points, `most` in a row, with room on the right for a key.

        Each comes with its block of values. A layout engine would take most of a report's time.
        """
        count, columns = len(self.titles), self.columns(most)
        rows, longest = -(-count // columns), _width(x.ticks.values())
        slanted = longest * len(x.ticks) > size[0]
        left = max(_LINE + 14 + _width(y.ticks.values()), 0.72 * longest * slanted)
        below = _LINE + 14 + (0.72 * longest + 4 if slanted else _LINE)
        above = 8 + _LINE * len(self.titles[0].splitlines())
        pitch = max(size[0], _width("\n".join(self.titles).splitlines())) + _GAP
        across, down = columns * pitch - _GAP, rows * (size[1] + above) - above
        width = max(left + across + beside + 8, _width([x.label]) + left)
        height = below + down + above
        figure.set_size_inches(width / 72, height / 72)
        figure.set_layout_engine("none")
        text: dict[str, Any] = {"size": FONT_SIZE, "ha": "center", "va": "center"}
        figure.text((left + across / 2) / width, 9 / height, literal(x.label), **text)
        figure.text(8 / width, (below + down / 2) / height, literal(y.label), rotation=90, **text)
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        for index, block in enumerate(self.blocks):
            row, column = divmod(index, columns)
            corner = left + column * pitch, below + (rows - 1 - row) * (size[1] + above)
            axes = figure.add_axes(tuple(np.divide([*corner, *size], [width, height] * 2)))
            style.apply(axes)
            axes.set(xlim=x.limits, ylim=y.limits)
            xs = x.ticks if index + columns >= count else {}
            ys = y.ticks if column == 0 else {}
            axes.set_xticks([*xs], [*map(literal, xs.values())], **(slant if slanted else {}))
            axes.set_yticks([*ys], [*map(literal, ys.values())])
            axes.set_title(literal(self.titles[index]), size=FONT_SIZE, weight="bold", y=1, pad=4)
            style.of_model(axes, self.models[index])
            yield axes, block


def _width(words: Any) -> float:
    """In points, of the longest."""
    return _LETTER * max(map(len, words), default=0)


def colors_of(axis: Axis, ramp: Sequence[str]) -> ScalarMappable:
    shades = LinearSegmentedColormap.from_list("ramp", ramp).with_extremes(bad=style.MISSING)
    return ScalarMappable(Normalize(*axis.limits), shades)


def add_color_bar(figure: Figure, axis: Axis, colors: ScalarMappable) -> None:
    """In the 60 points on the figure's right, level with its first panel."""
    width, panel = 72 * figure.get_figwidth(), figure.axes[0].get_position()
    place = figure.add_axes((1 - 54 / width, panel.y0, 8 / width, panel.height))
    bar = figure.colorbar(colors, place, ticks=list(axis.ticks))
    bar.set_label(literal(axis.label), size=FONT_SIZE)
    bar.ax.tick_params(labelsize=FONT_SIZE, width=0.6, length=2.5)
    bar.outline.set_visible(False)


def add_note(figure: Figure, text: str) -> None:
    """In the bottom right corner, so that a saved figure can be read without its caption."""
    corner = 1 - 4 / (72 * figure.get_figwidth()), 9 / (72 * figure.get_figheight())
    figure.text(*corner, text, size=FONT_SIZE - 1, color="#555555", ha="right", va="bottom")
