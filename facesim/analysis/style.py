"""How every figure looks. The colours are safe for colour-blind readers.

In a matplotlib figure of your own:

    figure, axes = style.subplots(1, 2, sharey=True)
    axes[0, 0].plot(x, y, label=style.literal(model), **style.look(index).line)
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, less its yellow, which is faint on white.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222")
MARKERS = ("o", "s", "^", "D", "v", "<", ">", "P")
DASHES = ((), (4.0, 2.0), (1.0, 1.6))  # on and off, in line widths
# Ramps that run one way in lightness, after Cynthia Brewer's.
ACCURACY = ("#081d58", "#253494", "#225ea8", "#1d91c0", "#41b6c4", "#7fcdbb", "#b4e0b6", "#e2f1ab")
DENSITY = ("#f7f9fc", "#9ecae1", "#5ba3d0", "#3182bd", "#1563a8", "#0b4a8b", "#08306b")
INK, FAINT, MISSING = "#222222", "#dcdfe3", "#c9c9c9"
MODEL_MARK = "model-"
LINE_WIDTH, MARKER_SIZE, FONT_SIZE = 1.4, 4.5, 8.5  # points


@dataclass(frozen=True)
class Look:
    color: str
    marker: str
    dashes: tuple[float, ...]

    @property
    def line(self) -> dict[str, Any]:
        """Keywords for matplotlib's `plot` and `errorbar`."""
        return {
            "color": self.color,
            "marker": self.marker,
            "linestyle": (0, self.dashes) if self.dashes else "-",
            "linewidth": LINE_WIDTH,
            "markersize": MARKER_SIZE,
        }


def look(index: int) -> Look:
    """The look of a figure's index-th model. Of the first 21, any two differ in two ways."""
    dashes = DASHES[index // len(COLORS) % len(DASHES)]
    return Look(COLORS[index % len(COLORS)], MARKERS[index % len(MARKERS)], dashes)


def of_model(artist: Any, model: str | None) -> None:
    """Marks what belongs to a model, so that the report's selector can find it in the SVG."""
    if model:
        artist.set_gid(f"{MODEL_MARK}{model.encode().hex()}")


def literal(text: object) -> str:
    """Text that matplotlib prints as it is, not as mathematics."""
    return str(text).replace("$", r"\$")


def subplots(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] | None = None,
    figure: "Figure | None" = None,
    **sharing: Any,
) -> tuple["Figure", Any]:
    """A figure of `size` inches, with a (rows, columns) array of axes in the house style."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = figure or Figure()
    figure.set_size_inches(size or (1.4 + 3.0 * columns, 0.6 + 2.6 * rows))
    figure.set_layout_engine("constrained")
    with rc_context({"font.size": FONT_SIZE}):
        grid = figure.subplots(rows, columns, squeeze=False, **sharing)
    for axes in grid.flat:
        apply(axes)
        axes.set_prop_cycle(color=COLORS)
    return figure, grid


def apply(axes: Any) -> None:
    """Gives one set of axes the house style."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_linewidth(0.6)
    axes.tick_params(labelsize=FONT_SIZE, width=0.6, length=2.5)
