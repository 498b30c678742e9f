"""How well error rates on rendered heads predict those on photographs, cell by cell.

A cell is a model and a subset of the lights.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.tables import Table
from facesim.cube.facts import swept, view_dims
from facesim.seeds import stream

EXPERIMENTS = ("validity",)
_FIRST_SUBSET = 3  # nearer the camera hardly any model errs, which would flatter the mean gap
_HALVINGS = 100
_CAPTION = (
    "Each point is a model under one subset of the lights. On the diagonal, renders predict the "
    "error on photographs exactly; below it, they flatter the model."
)
_BAND = " The grey band is the floor: the mean gap between two halves of the real people."


def errors(cube: xr.Dataset) -> xr.DataArray:
    """The share of untrained probes named wrongly, by `shown`, model, subset and what is swept."""
    found = _by_subset(1 - cube["correct"], cube, ["face", "seed"]).dropna("subset", how="all")
    oblique = found["subset"] >= _FIRST_SUBSET
    return found.sel(subset=oblique) if oblique.any() else found


def gaps(cube: xr.Dataset) -> xr.DataArray:
    """The error on renders less that on photographs."""
    found = errors(cube)
    return found.sel(shown="renders", drop=True) - found.sel(shown="photographs", drop=True)


def floor(cube: xr.Dataset) -> xr.DataArray | None:
    """The size of the gap between two halves of the real people, over random halvings.

    Each half is named among itself, from the stored scores. None without scores or four people.
    """
    if "score" not in cube:
        return None
    real = cube.sel(shown="photographs", drop=True)
    real = real.isel(seed=0, drop=True) if "seed" in real.dims else real
    present = real["correct"].notnull()
    people = real["face"].values[present.any(set(present.dims) - {"face"})]
    if len(people) < 4:
        return None
    scores = real["score"].sel(face=people, candidate=people).transpose(..., "face", "candidate")
    own = np.diagonal(scores.values, axis1=-2, axis2=-1)[..., None]
    beaten = (scores.values >= own) & ~np.eye(len(people), dtype=bool)
    random, size = stream(0, "halves"), len(people) // 2
    halves = [random.permutation(len(people))[: 2 * size] for _ in range(_HALVINGS)]
    wrong = [
        np.where(np.isnan(own[..., half, 0]), np.nan, beaten[..., half[:, None], half].any(-1))
        for half in np.reshape(halves, (-1, size))
    ]
    rates = np.reshape(wrong, (_HALVINGS, 2, *wrong[0].shape))
    outer = scores.isel(face=0, candidate=0, drop=True)
    labelled = xr.DataArray(rates, outer.coords, ("halving", "half", *outer.dims, "face"))
    cells = _by_subset(labelled, real, ["face"]).sel(subset=errors(cube)["subset"])
    return abs(cells.isel(half=0) - cells.isel(half=1))


def _by_subset(wrong: xr.DataArray, cube: xr.Dataset, pooled: list[str]) -> xr.DataArray:
    dims = [dim for dim in (*pooled, *view_dims(cube)) if dim in wrong.dims]
    subsets = np.unique(cube["subset"].values[np.isfinite(cube["subset"].values)]).astype(int)
    tested = wrong.where(cube["trained"] == 0)
    means = [tested.where(cube["subset"] == k).mean(dims).reset_coords(drop=True) for k in subsets]
    return xr.concat(means, pd.Index(subsets, name="subset"))


def _is_whole(cube: xr.Dataset) -> bool:
    return "correct" in cube and cube.sizes.get("shown") == 2


def _settings(cube: xr.Dataset) -> dict[str, dict[str, Any]]:
    """Each combination of whatever else is swept, by its words."""
    dims = [dim for dim in swept(cube) if dim not in ("shown", "seed")]
    values = product(*(cube[dim].values for dim in dims))
    found = [dict(zip(dims, own, strict=True)) for own in values]
    return {" ".join(f"{k}={labels.text(v)}" for k, v in at.items()): at for at in found}


def tables(cube: xr.Dataset) -> list[Table]:
    if not _is_whole(cube):
        return []
    rates, spread, parts = 100 * errors(cube), floor(cube), []
    for words, at in _settings(cube).items():
        real, made = (
            rates.sel({"shown": shown, **at}).transpose("model", "subset").to_pandas()
            for shown in ("photographs", "renders")
        )
        gap = (made - real).abs().stack().dropna()
        if gap.empty:
            continue
        columns = {"photographs": real, "renders": made, "gap": made - real}
        model, subset = gap.idxmax()
        verdict = (
            f"The gap is {gap.mean():.1f} points on average, and {gap.max():.1f} at worst "
            f"({model}, subset {subset})."
        )
        if spread is not None:
            own = 100 * spread.sel(at)
            columns["floor"] = own.mean("halving").transpose("model", "subset").to_pandas()
            verdict += (
                f"\nThe floor, between two halves of the real people, is {own.mean():.1f} on "
                f"average, and {own.max(['model', 'subset']).mean():.1f} at worst."
            )
        cells = pd.concat(columns, axis=1).map(labels.percent)
        title = "Error (%) on photographs and on renders, by subset of the lights"
        parts.append(Table(" with ".join(filter(None, [title, words])), cells, verdict))
    return parts


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    if not _is_whole(cube):
        return {}
    rates, spread, drawn = 100 * errors(cube), floor(cube), {}
    for number, (words, at) in enumerate(_settings(cube).items()):
        figure, [[axes]] = style.subplots(1, 1, size=(5.2, 3.6))
        if spread is not None:
            width = 100 * float(spread.sel(at).mean())
            band = [-width, 100 - width], [width, 100 + width]
            axes.fill_between([0, 100], *band, color="0.9", label="the floor")
        axes.plot([0, 100], [0, 100], color="0.5", linewidth=0.8)
        for index, model in enumerate(rates["model"].values):
            own, look = rates.sel({"model": model, **at}), style.look(index)
            axes.plot(
                own.sel(shown="photographs"), own.sel(shown="renders"), linestyle="",
                color=look.color, marker=look.marker, label=style.literal(model), clip_on=False,
            )  # fmt: skip
            style.of_model(axes.lines[-1], model)
        axes.set(xlim=(0, 100), ylim=(0, 100), aspect=1, title=style.literal(words))
        axes.set(xlabel="Error on photographs (%)", ylabel="Error on renders (%)")
        figure.legend(loc="outside right center", frameon=False, fontsize=style.FONT_SIZE)
        figure.set_label(_CAPTION + ("" if spread is None else _BAND))
        drawn[f"validity_{number + 1}" if words else "validity"] = figure
    return drawn
