"""The report's table of error rates, and its ROC curves, for each choice of the swept values."""

from collections.abc import Iterator
from functools import partial
from math import prod

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis import labels
from facesim.analysis.plots import roc as drawing
from facesim.analysis.tables import Table
from facesim.analysis.verification import roc, verification
from facesim.cube.facts import swept_settings
from facesim.report.figures import ReportFigure, slices
from facesim.report.slots import Place
from facesim.tasks.stored import tasks_in

_TITLE = "Equal error rate, and true accepts at each rate of false accepts (%), with 95% intervals"
# Beyond either of these the section would take most of a report's time.
_MOST_PAIRS = 2_000_000
_MOST_CURVES = 60


def suits(cube: xr.Dataset) -> bool:
    """Whether the cube has scored pairs, and few enough of them."""
    curves = prod(cube.sizes[dim] for dim in ("model", *swept_settings(cube)))
    pairs = [own.get("evidence", cube.variables.get("score")) for own in tasks_in(cube).values()]
    count = sum(own.size for own in pairs if own is not None)
    return 0 < count <= _MOST_PAIRS and curves <= _MOST_CURVES


def tables(cube: xr.Dataset, include_trained: bool) -> Iterator[tuple[Place, Table]]:
    """With a row for each model that has a result."""
    result = verification(cube, include_trained=include_trained)
    for place, part in slices(result, swept_settings(cube), result["eer"]):
        columns = {"EER": _cells(part, "eer")}
        for far in part["far"].values:
            columns[f"TAR at {100 * far:g}%"] = _cells(part.sel(far=far), "tar")
        cells = pd.DataFrame(columns, pd.Index(part["model"].values, name="model"))
        yield place, Table(_TITLE, cells[cells["EER"] != "-"])


def figures(cube: xr.Dataset, include_trained: bool) -> Iterator[ReportFigure]:
    curves = roc(cube, None, include_trained)
    caption = "The ROC curve, from the lowest rate of false accepts that the pairs support."
    for place, part in slices(curves, swept_settings(cube), curves):
        yield ReportFigure("verification", "roc", place, partial(drawing.roc, part), caption)


def _cells(result: xr.Dataset, name: str) -> list[str]:
    ends = np.transpose([result[name + end].values for end in ("", "_low", "_high")])
    return [labels.with_ends(name, *own) for own in ends]
