"""Measures by model, with a line through each network's layers."""

from collections.abc import Mapping
from itertools import groupby
from textwrap import fill

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from facesim.analysis import labels, style
from facesim.analysis.measures import measured
from facesim.analysis.representation import representation
from facesim.cube.record import entry_of
from facesim.representations.measures import ERRORS, SHARES

_ENDS = ("value", "low", "high")


def layers(data: xr.Dataset, figure: Figure | None = None) -> Figure:
    """A panel for each measure of a cube or of `embed`'s features, and a colour for each job."""
    panels = {}
    if "correct" in data:
        panels["accuracy"] = measured(data, "accuracy").rename(accuracy="value")
    if SHARES[0] in data or not panels:
        found = representation(data)
        panels |= {name: found.sel(measure=name) for name in (*SHARES, ERRORS[0])}
        chance = found["value"].sel(measure=ERRORS[1])
        panels[ERRORS[0]] = panels[ERRORS[0]].assign(chance=chance.variable)
    return by_layer(panels, figure)


def by_layer(panels: Mapping[str, xr.Dataset], figure: Figure | None = None) -> Figure:
    """By measure, `value`, `low`, `high` and perhaps `chance`, over models and swept dimensions."""
    panels = {k: v if "model" in v.dims else v.expand_dims("model") for k, v in panels.items()}
    models = [str(model) for model in next(iter(panels.values()))["model"].values]
    runs = [list(own) for _, own in groupby(range(len(models)), lambda k: entry_of(models[k]))]
    size = max(4.5, 2.6 + 0.28 * len(models)), 1.3 + 1.45 * len(panels)
    figure, grid = style.subplots(len(panels), 1, size, figure, sharex=True)
    keys: dict[str, Line2D] = {}
    for axes, (measure, result) in zip(grid[:, 0], panels.items(), strict=True):
        result = result.reindex(model=models)
        swept = [dim for dim in result["value"].dims if dim != "model"]
        jobs = [
            result.isel(dict(zip(swept, index, strict=True)))
            for index in np.ndindex(*(result.sizes[dim] for dim in swept))
        ]
        jobs = [job for job in jobs if job["value"].notnull().any()]
        for index, job in enumerate(jobs):
            name = ", ".join(labels.setting(dim, job[dim].item()) for dim in swept)
            look = style.look(list(keys).index(name) if name in keys else len(keys))
            shift = 0.4 * ((index + 0.5) / len(jobs) - 0.5)
            values = labels.factor(measure) * np.array([job[end].values for end in _ENDS])
            for run in runs:
                axes.vlines(np.add(run, shift), *values[1:, run], color=look.color, lw=0.8)
                [keys[name]] = axes.plot(np.add(run, shift), values[0, run], **look.line)
            if "chance" in job:
                axes.axhline(float(job["chance"].mean()), color=look.color, lw=0.9, ls=":")
        axes.set_ylabel(fill(labels.title(measure), 16), size=style.FONT_SIZE)
        axes.grid(axis="y", color=style.FAINT, lw=0.5)
        axes.set_axisbelow(True)
        axes.set_ylim((-4, 104) if labels.factor(measure) > 1 else (0, 1.05 * axes.get_ylim()[1]))
    dotted = any("chance" in result for result in panels.values())
    note = "Bars: 95% intervals." + (" Dotted: a blind guess." if dotted else "")
    figure.supxlabel(note, size=style.FONT_SIZE - 1, color="#555555")
    figure.align_ylabels()
    names = [style.literal(model) for model in models]
    grid[-1, 0].set_xticks(
        range(len(models)), names, rotation=45, ha="right", rotation_mode="anchor"
    )
    if any(keys):
        figure.legend(
            list(keys.values()),
            [style.literal(name) for name in keys],
            loc="outside upper center",
            ncols=3 if max(map(len, keys)) < 24 else 1,
            frameon=False,
            fontsize=style.FONT_SIZE,
        )
    return figure
