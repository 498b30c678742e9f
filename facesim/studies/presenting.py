"""Results with intervals, as the studies print and draw them."""

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels
from facesim.analysis.plots import curves as drawing
from facesim.analysis.plots.panels import MOST_PANELS
from facesim.analysis.tables import Table


def tabulated(
    title: str, result: xr.Dataset, measure: str, across: str, note: str = "", inner: str = "model"
) -> list[Table]:
    """A table with a column for each label of `across`, or none if there is no result.

    Of the dimensions that name its rows, `inner` varies fastest.
    """
    if not result[measure].notnull().any():
        return []
    rows = [str(dim) for dim in result[measure].dims if dim != across]
    rows.sort(key=lambda dim: (dim == inner, dim == "model"))
    names = [name for name in (measure, "low", "high") if name in result]
    values = result[names].to_dataarray("end").transpose(*rows, across, "end").values
    cells = [
        [labels.with_ends(measure, *ends) for ends in row]
        for row in values.reshape(-1, *values.shape[-2:])
    ]
    texts = {dim: [labels.text(x) for x in result[dim].values] for dim in (*rows, across)}
    index = pd.MultiIndex.from_product([texts[d] for d in rows], names=rows) if rows else [""]
    table = pd.DataFrame(cells, index, texts[across])
    return [Table(title, table[(table != "-").any(axis=1)], note)]


def curves(
    stem: str,
    caption: str,
    result: xr.Dataset,
    measure: str,
    x: str,
    hue: str = "model",
    chance: float | None = None,
) -> dict[str, Figure]:
    """One figure by its file stem, or none if there is nothing to draw or too much."""
    values = result[measure]
    panels = values.size // max(values.sizes.get(x, 1) * values.sizes.get(hue, 1), 1)
    if not values.notnull().any() or panels > MOST_PANELS:
        return {}
    figure = drawing.curves(result, measure, x, hue, chance)
    figure.set_label(f"{caption}, with 95% intervals.")
    return {stem: figure}
