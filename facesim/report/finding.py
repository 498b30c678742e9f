"""The sentences that open a report."""

import numpy as np
import xarray as xr

from facesim.analysis import labels
from facesim.analysis.summary import Summary
from facesim.cube.facts import swept_settings


def finding(summary: Summary) -> str:
    """The highest and lowest results, and where the lowest falls furthest."""
    measure, overall = summary.measure, summary.overall[summary.measure]
    values = overall[measure]
    if values.isnull().all():
        return ""

    most = 1 if swept_settings(summary.cube) else 3  # of the results that tie, to be named

    def described(value: float) -> tuple[str, dict[str, int]]:
        tied = np.argwhere(np.isclose(values, value, rtol=0, atol=1e-9))
        places = [dict(zip(map(str, values.dims), index.tolist(), strict=True)) for index in tied]
        names = [_name(overall.isel(place), summary.cube) for place in places[:most]]
        names += [f"{len(places) - most} more"] if len(places) > most else []
        number = labels.number(measure, value)
        low, high = (overall[end].isel(places[0]).item() for end in ("low", "high"))
        if len(places) == 1 and not np.isnan(low):
            ends = " to ".join(labels.number(measure, end) for end in (low, high))
            number += f" (95% interval {ends})"
        return f"{number} for {labels.listed(names)}", places[0]

    (top, _), (bottom, weakest) = described(values.max().item()), described(values.min().item())
    if top == bottom:
        return f"{summary.title} was {top}."
    text = f"{summary.title} ranged from {bottom} to {top}."
    if (curve := summary.along.get("distance_bin")) is not None:
        own = curve[measure].isel(weakest).dropna("distance_bin")
        if own.size > 1:
            near, far = (
                f"{labels.number(measure, own[k].item())} at {own['distance_bin'][k].item():g}°"
                for k in (0, -1)
            )
            name = _name(overall.isel(weakest), summary.cube)
            text += f" For {name} it went from {near} from the nearest trained light to {far}."
    return text


def _name(result: xr.Dataset, cube: xr.Dataset) -> str:
    settings = [labels.setting(dim, result[dim].item()) for dim in swept_settings(cube)]
    model = str(result["model"].item())
    return f"{model} with {' '.join(settings)}" if settings else model
