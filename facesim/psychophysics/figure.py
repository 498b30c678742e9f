"""The figure of a comparison: people and models on the same axes, and their error consistency."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from facesim.analysis import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MEASURES = {
    "percent_correct": "Percent correct",
    "d_prime": "d′",
    "criterion": "Criterion c",
    "median_rt_s": "Median response time (s)",
}
_FACTORS = {
    "distance_bin": "Distance from the nearest trained light (°)",
    "separation_bin": "Angle between the two lights (°)",
}
_CONDITIONS = ("trained", "inter", "extra")  # the order of the papers; other levels follow
_PEOPLE = {"color": "black", "marker": "o", "markersize": 3, "linewidth": 1.8, "zorder": 3}


def draw(curves: pd.DataFrame, consistency: pd.DataFrame, people: str, title: str) -> "Figure":
    factors = list(curves["factor"].unique())
    measures = [measure for measure in _MEASURES if (curves["measure"] == measure).any()]
    models = [name for name in curves["observer"].unique() if name != people]
    rows, columns = len(measures) + 1, max(len(factors), 2)
    size = 3.6 * columns + 1.6, rows * max(2.7, 0.2 * len(models) + 0.8) + 0.3
    figure, grid = style.subplots(rows, columns, size)
    looks = {model: style.look(index).line for index, model in enumerate(models)}
    for row, measure in zip(grid[:-1], measures, strict=True):
        for axes, factor in zip(row, factors, strict=False):
            panel = curves[(curves["measure"] == measure) & (curves["factor"] == factor)]
            lines = _draw_curves(axes, panel, {people: _PEOPLE} | looks)
            axes.set_xlabel(style.literal(_FACTORS.get(factor, factor.capitalize())))
            axes.set_ylabel(_MEASURES[measure])
    margins, kappas = grid[-1, :2]
    _draw_match(margins, consistency.iloc[:-1], "margin_auc", 0.5, looks)
    margins.set_xlabel("AUC of the model's margin for their errors\n(95% interval)")
    _draw_match(kappas, consistency.iloc[:-1], "kappa", 0, looks)
    kappas.axvline(consistency["kappa"].iloc[-1], color="black", linestyle=":", linewidth=1)
    kappas.set_xlabel(f"Error consistency κ\n(dotted: between {people})")
    for unused in (*grid[:-1, len(factors) :].flat, *grid[-1, 2:]):
        unused.remove()
    if len(factors) == 1:
        for row, axes in enumerate(grid[:-1, 0]):
            axes.set_subplotspec(axes.get_gridspec()[row, :])
    names = [f"{people}\n± within-subject SE", *map(style.literal, models)]
    figure.legend(lines, names, loc="outside right center", frameon=False, fontsize=style.FONT_SIZE)
    figure.suptitle(title, fontsize=style.FONT_SIZE + 1)
    return figure


def _draw_curves(axes: Any, panel: pd.DataFrame, looks: dict[str, dict[str, Any]]) -> list[Any]:
    levels = list(panel["level"].unique())
    named = isinstance(levels[0], str)
    if named:
        levels.sort(key=lambda level: (*_CONDITIONS, level).index(level))
    places = np.arange(len(levels)) if named else np.array(levels, float)
    lines = []
    for observer, look in looks.items():
        curve = panel[panel["observer"] == observer].set_index("level").reindex(levels)
        error = curve["within_subject_se"]
        bars = {"yerr": error, "capsize": 4, "elinewidth": 1} if error.notna().any() else {}
        lines.append(axes.errorbar(places, curve["mean"], **bars, **look))
    if named:
        slant = {"rotation": 60, "ha": "right"} if len(levels) > 5 else {}
        axes.set_xticks(places, map(style.literal, levels), **slant)
    elif len(levels) <= 10:
        axes.set_xticks(places)
    return lines


def _draw_match(
    axes: Any, models: pd.DataFrame, column: str, chance: float, looks: dict[str, dict[str, Any]]
) -> None:
    for place, (_, row) in enumerate(models.iterrows()):
        reach = [[row[column] - row[f"{column}_low"]], [row[f"{column}_high"] - row[column]]]
        axes.errorbar(row[column], place, xerr=reach, **looks[row["observer"]])
    axes.axvline(chance, color=style.FAINT, zorder=0)
    axes.set_yticks(range(len(models)), map(style.literal, models["observer"]))
    axes.set_ylim(len(models) - 0.5, -0.5)


def draw_items(pairs: pd.DataFrame, title: str) -> "Figure":
    """From a row for each pair and model, with `similarity`, `p_same` and the truth `same`."""
    models = list(pairs["model"].unique())
    columns = min(len(models), 4)
    rows = -(-len(models) // columns)
    figure, grid = style.subplots(rows, columns, (max(2.6 * columns + 1.2, 7), 2.5 * rows + 0.4))
    kinds = pairs["same"].map({1: "same", 0: "different"}).fillna("pair")
    for axes, model in zip(grid.flat, models, strict=False):
        for number, (kind, own) in enumerate(pairs[pairs["model"] == model].groupby(kinds)):
            look = {"color": style.look(number).color, "marker": "xo"[number % 2], "label": kind}
            axes.scatter(own["similarity"], own["p_same"], 12, linewidths=0.8, **look)
        axes.set(xlabel=f"Similarity: {style.literal(model)}", ylim=(-0.03, 1.03))
        axes.locator_params("x", nbins=4)
    for axes in grid[:, 0]:
        axes.set_ylabel("P(“same”)")
    for unused in grid.flat[len(models) :]:
        unused.remove()
    marks = grid[0, 0].get_legend_handles_labels()
    figure.legend(*marks, loc="outside right center", frameon=False, fontsize=style.FONT_SIZE)
    figure.suptitle(title, fontsize=style.FONT_SIZE)
    return figure
