"""Normalizers ranked by the mean of the rates from training on one subset and testing on one."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from facesim.analysis import labels, style
from facesim.analysis.tables import Table
from facesim.cube.facts import config_of, pooled_dims

EXPERIMENTS = ("normalizer_study",)

_TESTED = [1, 2, 3, 4]
_KINDS = {"all": "trained images included", "untrained": "untrained subsets only"}


def rates(cube: xr.Dataset) -> xr.Dataset:
    """The share correct for each `test_subset` and, if it was swept, each training subset.

    `all` counts the trained images, as the paper does. `untrained` leaves them out, so it is NaN
    where the test subset is the trained one.
    """
    tested = xr.DataArray(_TESTED, coords={"test_subset": _TESTED})
    correct = cube["correct"].reset_coords(drop=True).where(cube["subset"] == tested)
    both = xr.Dataset({"all": correct, "untrained": correct.where(~cube["trained"])})
    return both.mean(pooled_dims(cube)).reset_coords(drop=True)


def means(cube: xr.Dataset) -> xr.Dataset:
    """The mean of the 16 rates, and of the 12 off the diagonal. NaN if any rate is missing."""
    found = rates(cube)
    cells = [dim for dim in ("split_subsets", "test_subset") if dim in found.dims]
    # Subsets differ in difficulty, so a mean of those that happened to run would not compare.
    return found.mean(cells).where(found["all"].notnull().all(cells))


def tables(cube: xr.Dataset) -> list[Table]:
    if "correct" not in cube:
        return []
    trained = cube.sizes.get("split_subsets", 1)
    title = (
        f"Correct (%), best first: the mean of {trained} × {len(_TESTED)} rates, from training on "
        "one subset and testing on one"
    )
    note = "“all” includes the trained images, as the paper does; “untrained” leaves them out."
    return [Table(title, _ranked(cube).map(labels.percent), note)]


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    if "correct" not in cube:
        return {}
    ranked = _ranked(cube)
    figure, grid = style.subplots(1, 2, (8, 1.2 + 0.2 * len(ranked)), sharex=True, sharey=True)
    places = np.arange(len(ranked))
    for axes, (kind, meaning) in zip(grid[0], _KINDS.items(), strict=True):
        for index, model in enumerate(ranked[kind]):
            look = style.look(index).line | {"linestyle": "none", "clip_on": False}
            axes.plot(ranked[kind][model], places, label=style.literal(model), **look)
        axes.set_xlabel(f"Correct (%), {meaning}", fontsize=style.FONT_SIZE)
        axes.grid(color=style.FAINT, linewidth=0.5)
    names = [style.literal(", ".join(map(labels.text, row))) for row in ranked.index]
    grid[0, 0].set_yticks(places, names)
    grid[0, 0].set(ylim=(len(ranked) - 0.5, -0.5), xlim=(None, 100))
    handles = grid[0, 0].get_lines()
    figure.legend(
        handles=handles,
        loc="outside upper center",
        ncols=4,
        frameon=False,
        fontsize=style.FONT_SIZE,
    )
    figure.set_label("The normalizers, best first by the mean of the models.")
    return {"normalizer_ranking": figure}


def _ranked(cube: xr.Dataset) -> pd.DataFrame:
    """Percentages by (kind, model), with a row for each setting, ordered by the models' mean."""
    found = 100 * means(cube).to_dataarray("images")
    if "normalizer" not in found.dims:
        found = found.expand_dims(normalizer=[config_of(cube)["choices"]["normalizer"]])
    settings = [
        "normalizer",
        *(d for d in found.dims if d not in ("normalizer", "model", "images")),
    ]
    wide = found.stack(row=settings, column=("images", "model"))
    frame = pd.DataFrame(wide.values, wide.indexes["row"], wide.indexes["column"])
    return frame.iloc[np.argsort(-frame["all"].mean(axis=1).to_numpy(), kind="stable")]
