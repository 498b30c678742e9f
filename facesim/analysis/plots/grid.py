"""Where a figure's panels, key and note go. A layout engine would take most of a report's time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from facesim.analysis import style
from facesim.analysis.style import FONT_SIZE, literal

_LETTER, _LINE, _GAP = 5.2, 11.0, 12.0  # points: a letter's width, a line's height, between panels
_BAR_LENGTH, _BAR_ROOM, _KEY_LINE = 130.0, 36.0, 13.0  # points


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float]  # left to right, or bottom to top
    ticks: dict[float, str]


class GridFigure(Figure):
    """A figure whose panels can be laid out again, for a narrower page."""

    grid: "PanelGrid | None" = None


@dataclass(eq=False)
class PanelGrid:
    """Panels of `size` points that share their axes. Draw in `axes`, and then call `laid_out`."""

    figure: GridFigure
    titles: Sequence[str]
    x: Axis
    y: Axis
    size: tuple[float, float]
    columns: int
    key: Mapping[str, Line2D] = field(default_factory=dict)
    colors: tuple[Axis, ScalarMappable] | None = None  # for a colour bar
    note: str = ""  # so that a saved figure can be read without its caption

    def __post_init__(self) -> None:
        self.figure.grid = self
        self.figure.set_layout_engine("none")
        self.axes: list[Any] = [self.figure.add_axes((0, 0, 1, 1)) for _ in self.titles]
        for axes, title in zip(self.axes, self.titles, strict=True):
            style.apply(axes)
            axes.set(xlim=self.x.limits, ylim=self.y.limits)
            axes.set_title(literal(title), size=FONT_SIZE, weight="bold", y=1, pad=4)
        longest = _width(self.x.ticks.values())
        self._slanted = longest * len(self.x.ticks) > self.size[0]
        self._left = max(_LINE + 14 + _width(self.y.ticks.values()), 0.72 * longest * self._slanted)
        self._below = _LINE + 14 + (0.72 * longest + 4 if self._slanted else _LINE)
        self._pitch = max(self.size[0], _width("\n".join(self.titles).splitlines())) + _GAP
        self._around: list[Artist] = []

    def wrap(self, room: float) -> bool:
        """Lays the panels out in fewer columns, for so many points of width. False if it cannot."""
        columns = max(1, int((room - self._left) // self._pitch))
        if columns >= self.columns:
            return False
        self.columns = columns
        self.laid_out()
        return True

    def laid_out(self) -> Figure:
        left, rows = self._left, ceil(len(self.axes) / self.columns)
        foot = _LINE if self.note else 0
        below, above = self._below + foot, 8 + _LINE * len(self.titles[0].splitlines())
        across, down = self.columns * self._pitch - _GAP, rows * (self.size[1] + above) - above
        entry, bar = 32 + _width(self.key), _BAR_LENGTH + 12 if self.colors else 0
        width = left + max(across + 10, _width([self.x.label, self.note]), entry, bar)
        key_columns = max(1, int((width - left) // entry))
        head = _BAR_ROOM if self.colors else _KEY_LINE * ceil(len(self.key) / key_columns)
        height = below + down + above + head
        self.figure.set_size_inches(width / 72, height / 72)

        def share(*points: float) -> Any:
            return tuple(np.divide(points, [width, height] * (len(points) // 2)))

        for index, axes in enumerate(self.axes):
            row, column = divmod(index, self.columns)
            corner = left + column * self._pitch, below + (rows - 1 - row) * (self.size[1] + above)
            axes.set_position(share(*corner, *self.size))
            self._mark(axes, index + self.columns >= len(self.axes), column == 0)
        while self._around:
            self._around.pop().remove()
        write: Callable[..., Artist] = self.figure.text
        text: dict[str, Any] = {"size": FONT_SIZE, "ha": "center", "va": "center"}
        middle = left + max(across, _width([self.x.label])) / 2
        self._around += [
            write(*share(middle, foot + 9), literal(self.x.label), **text),
            write(*share(8, below + down / 2), literal(self.y.label), rotation=90, **text),
            write(*share(left, 4), self.note, size=FONT_SIZE - 1, color="#555555"),
        ]
        if self.key:
            self._add_key(share(left, height), key_columns)
        if self.colors:
            self._add_color_bar(share(left, height - 21, _BAR_LENGTH, 7), *self.colors)
        return self.figure

    def _mark(self, axes: Any, lowest: bool, leftmost: bool) -> None:
        xs, ys = self.x.ticks if lowest else {}, self.y.ticks if leftmost else {}
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if self._slanted else {}
        axes.set_xticks([*xs], [*map(literal, xs.values())], **slant)
        axes.set_yticks([*ys], [*map(literal, ys.values())])

    def _add_key(self, corner: tuple[float, float], columns: int) -> None:
        key = self.figure.legend(
            list(self.key.values()),
            [literal(name) for name in self.key],
            loc="upper left",
            bbox_to_anchor=corner,
            ncols=columns,
            frameon=False,
            fontsize=FONT_SIZE,
            borderaxespad=0,
            columnspacing=1,
            handletextpad=0.5,
        )
        self._around.append(key)

    def _add_color_bar(self, place: Any, axis: Axis, colors: ScalarMappable) -> None:
        axes = self.figure.add_axes(place)
        bar = self.figure.colorbar(colors, axes, ticks=list(axis.ticks), orientation="horizontal")
        axes.set_title(literal(axis.label), size=FONT_SIZE, loc="left", y=1, pad=3)
        axes.tick_params(labelsize=FONT_SIZE, width=0.6, length=2.5, pad=2)
        bar.outline.set_visible(False)
        self._around.append(axes)


def _width(words: Iterable[str]) -> float:
    """In points, of the longest."""
    return _LETTER * max(map(len, words), default=0)
