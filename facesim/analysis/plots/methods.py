"""`cube.facesim.plot`. Each method returns a matplotlib Figure, which pyplot can show."""

from collections.abc import Sequence
from typing import Any, cast

import xarray as xr
from matplotlib import pyplot
from matplotlib.figure import Figure

from facesim.analysis import ranks, verification
from facesim.analysis.measures import by_light, chance, headline, measured, natural_axis
from facesim.analysis.plots.confusions import confusions, confusions_of
from facesim.analysis.plots.curves import curves
from facesim.analysis.plots.grid import GridFigure
from facesim.analysis.plots.layers import layers
from facesim.analysis.plots.maps import heatmap, sphere
from facesim.analysis.plots.roc import det, roc


class _ShownOnce(GridFigure):
    """A notebook shows a cell's result, and then whatever pyplot still holds."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        if "inline" in pyplot.get_backend():
            pyplot.close(self)
        return {}  # the notebook's own formats


def _figure() -> GridFigure:
    return cast(GridFigure, pyplot.figure(FigureClass=_ShownOnce))


class Plots:
    """Dimensions that a plot has no other use for become panels: choose with `cube.sel` first.

    `measure` is `accuracy`, `d_prime`, `hit_rate`, `false_alarm_rate`, `auc` or a variable such as
    `margin`. By default it is accuracy, or AUC for a yes/no task.
    """

    def __init__(self, cube: xr.Dataset) -> None:
        self._cube = cube

    def curves(
        self,
        by: str | None = None,
        *,
        hue: str = "model",
        measure: str | None = None,
        include_trained: bool = False,
    ) -> Figure:
        """A measure against a coordinate, with 95% intervals and a line for each label of `hue`."""
        cube, measure = self._cube, measure or headline(self._cube)
        by = by or natural_axis(cube, include_trained)
        groups = [name for name in (by, hue) if name]
        result = measured(cube, measure, groups, include_trained)
        return curves(result, measure, by, hue, chance(cube, measure), figure=_figure())

    def sphere(self, *, measure: str | None = None) -> Figure:
        """A measure at each light's direction, with the trained lights marked.

        The map is Mollweide's equal-area projection, as seen from the camera. A tile is the region
        nearest to its light, up to 20° from it. The azimuth axis is true on the equator. Elsewhere,
        follow the meridians.
        """
        return sphere(*by_light(self._cube, measure or headline(self._cube)), figure=_figure())

    def heatmap(
        self,
        x: str = "azimuth",
        y: str = "elevation",
        *,
        measure: str | None = None,
        include_trained: bool = False,
    ) -> Figure:
        """A measure over any two coordinates. Cells with no result are grey."""
        measure = measure or headline(self._cube)
        result = measured(self._cube, measure, [x, y], include_trained, resamples=0)
        return heatmap(result[measure], x, y, figure=_figure())

    def confusion(self, *, include_trained: bool = False) -> Figure:
        """How often each face was taken for each other; above 100 faces, the commonest pairs."""
        return confusions(confusions_of(self._cube, include_trained), _figure())

    def cumulative_match(self, *, hue: str = "model", **options: Any) -> Figure:
        """How often the true face is among the best 1, 2, 3, … candidates."""
        result = ranks.cumulative_match(self._cube, **options)
        return curves(result, "accuracy", "top", hue, figure=_figure())

    def by_gallery_size(
        self, sizes: Sequence[int] | None = None, *, hue: str = "model", **options: Any
    ) -> Figure:
        """Accuracy against the number of faces to choose among, on a logarithmic axis."""
        result = ranks.by_gallery_size(self._cube, sizes, **options)
        return curves(result, "accuracy", "gallery_size", hue, figure=_figure())

    def layers(self) -> Figure:
        """Accuracy and any measures of `representation`, with a line through a network's layers."""
        return layers(self._cube, _figure())

    def roc(self, *, hue: str = "model", include_trained: bool = False) -> Figure:
        """True accepts against false accepts, with a line for each label of `hue`."""
        return roc(verification.roc(self._cube, hue, include_trained), hue, _figure())

    def det(self, *, hue: str = "model", include_trained: bool = False) -> Figure:
        """False rejects against false accepts, on normal-deviate axes."""
        return det(verification.roc(self._cube, hue, include_trained), hue, _figure())
