"""The tables that a run prints, which the report shows as well."""

from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from facesim.analysis import labels
from facesim.analysis.counts import measured_on, searched
from facesim.analysis.matching import forced_choices, light_map
from facesim.analysis.measures import (
    answered,
    is_matching,
    measured,
    natural_axis,
)
from facesim.analysis.tables import Table
from facesim.analysis.trials import draws
from facesim.cube.facts import jobs_of, pooled_dims, seed_dims, swept, swept_settings, view_dims
from facesim.cube.record import UNFINISHED
from facesim.faces import left_out
from facesim.tasks.stored import tasks_in

_MOST_ROWS = 40  # a longer table is printed with the models side by side
_MOST_LIGHTS = 8  # of a printed map
_WHAT = {"accuracy": "Percent correct", "d_prime": "d′", "auc": "AUC"}


@dataclass(frozen=True, eq=False)
class Summary:
    """A cube's headline measure: overall, and along the axes that suit its design."""

    cube: xr.Dataset
    measures: tuple[str, ...]  # the headline first
    include_trained: bool

    @property
    def measure(self) -> str:
        return self.measures[0]

    @cached_property
    def overall(self) -> dict[str, xr.Dataset]:
        """By measure, the headline first. It alone has an interval."""
        of = partial(measured, self.cube, include_trained=self.include_trained)
        rest = {name: of(name, resamples=0) for name in self.measures[1:]}
        return {self.measure: of(self.measure)} | rest

    @cached_property
    def along(self) -> dict[str, xr.Dataset]:
        """By axis, the natural one first."""
        axes = natural_axis(self.cube, self.include_trained, self.measure), *self._others
        return {
            axis: measured(self.cube, self.measure, axis, self.include_trained)
            for axis in dict.fromkeys(filter(None, axes))
        }

    @property
    def _others(self) -> list[str]:
        return [dim for dim in view_dims(self.cube) if dim != "light"]

    @property
    def title(self) -> str:
        what, views = _WHAT[self.measure], "views" if self._others else "lights"
        if self.cube["azimuth"].isnull().all():
            views = "images"
        if is_matching(self.cube):
            return f"{what} on pairs of different views"
        if self.include_trained:
            return f"{what} on the trained {views} (nothing was left untrained)"
        return f"{what} on untrained {views}"

    def heading(self, axis: str | None) -> str:
        return f"{self.title}, by {labels.phrase(axis, self.cube)}" if axis else self.title

    def tables(self) -> dict[str, pd.DataFrame]:
        """Text by title, with a row for each swept setting and model that has a result."""
        overall = self.overall[self.measure]
        middle, low, high = (self._column(overall[name]) for name in (self.measure, "low", "high"))
        totals = {"all": middle, "95% interval": (low + "–" + high).where(low != "-", "-")}
        for name in list(self.overall)[1:]:
            short = _WHAT.get(name, labels.title(name).lower())
            totals[short] = self._column(self.overall[name][name], name)
        tables: dict[str, pd.DataFrame] = {}
        for axis, result in self.along.items():
            values = result[self.measure]
            columns = {
                labels.short(axis, label): self._column(values.isel({axis: index}))
                for index, label in enumerate(values[axis].values)
            }
            tables[self.heading(axis)] = pd.DataFrame(columns if tables else columns | totals)
        tables = tables or {self.title: pd.DataFrame(totals)}
        if is_matching(self.cube):
            choices = forced_choices(self.cube).items()
            tables["Forced choices between the same images"] = pd.DataFrame(
                {labels.title(name).lower(): self._column(share, name) for name, share in choices}
            )
        return {title: table[totals["all"] != "-"] for title, table in tables.items()}

    def maps(self) -> dict[str, pd.DataFrame]:
        """By title, a matching run's reference × probe lights, if they are few enough to print."""
        cube = self.cube
        lights = cube.sizes.get("light", 1)
        fits = 1 < lights <= _MOST_LIGHTS and lights * cube.sizes.get("model", 1) <= _MOST_ROWS
        if not is_matching(cube) or swept_settings(cube) or not fits:
            return {}
        values = light_map(cube, self.measure).transpose(..., "reference_light", "light")
        table = values.to_series().dropna().unstack("light", sort=False)
        table = table.reindex(columns=values["light"].values).rename_axis(columns=None)
        text = table.map(lambda value: labels.number(self.measure, value))
        return {f"{_WHAT[self.measure]} by reference light (rows) and probe light": text}

    def side_by_side(self) -> pd.DataFrame:
        """A sweep's overall results, with a row for each setting and a column for each model."""
        values = self.overall[self.measure][self.measure]
        models = enumerate(values["model"].values)
        table = pd.DataFrame({str(m): self._column(values.isel(model=i)) for i, m in models})
        return table[(table != "-").any(axis=1)]

    def _column(self, values: xr.DataArray, measure: str | None = None) -> "pd.Series[str]":
        dims = [dim for dim in (*swept(self.cube), "model") if dim in values.dims]
        names = [[labels.text(label) for label in values[dim].values] for dim in dims]
        rows = pd.MultiIndex.from_product(names, names=dims) if dims else None
        numbers = values.variable.transpose(*dims).values.ravel()
        return pd.Series([labels.number(measure or self.measure, n) for n in numbers], rows)


def summary_table(cube: xr.Dataset, study: str = "", found: list[Summary] | None = None) -> str:
    """What a run prints: its study's table, its results, and what is missing from them and why.

    `found` are the cube's `summaries`, if its report has worked them out already.
    """
    blocks = [study]
    if study and prod(cube.sizes[d] for d in (*swept_settings(cube), "model")) > _MOST_ROWS:
        blocks.append("Each job's results are in the report.")
    else:
        for summary in found or summaries(cube):
            tables = summary.tables() | summary.maps()
            if len(next(iter(tables.values()))) > _MOST_ROWS and swept_settings(cube):
                tables = {summary.title: summary.side_by_side()}
            blocks += [str(Table(title, cells)) for title, cells in tables.items()]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes(cube))]))


def summaries(cube: xr.Dataset) -> list[Summary]:
    """One for each kind of task; and another for any jobs or models that trained on every view."""
    found = []
    for measures, variables in {task.measures: task.variables for task in tasks_in(cube)}.items():
        cells, pooled = answered(cube, measures[0]), pooled_dims(cube)
        has_tests = (cells & ~cube["trained"].variable).any(pooled)
        only_trained = cells.any(pooled) & ~has_tests
        if has_tests.any():
            found.append(Summary(cube, measures, False))
        if only_trained.any():
            numbers = [name for name in variables if cube[name].dtype.kind == "f"]
            rest = cube.assign({name: cube[name].variable.where(only_trained) for name in numbers})
            found.append(Summary(rest, measures, True))
    return found


def notes(cube: xr.Dataset) -> list[str]:
    """Sentences on what was measured on and pooled, and on what is missing and why."""
    lines = [measured_on(cube), *left_out.sentences(left_out.from_attributes([cube.attrs]))]
    lines += searched(cube)
    words = {"seed": "seeds", "split_seed": "values of split.seed"}
    if seeds := [f"{cube.sizes[d]} {words[d]}" for d in seed_dims(cube) if cube.sizes[d] > 1]:
        lines.append(f"Results are pooled over {labels.listed(seeds)}.")
    if draws(cube).any():
        lines.append("Where the seeds drew other training lights, the intervals cover that draw.")
    elif key := _drawing_key(cube):
        lines.append(
            "Training lights were drawn once, and the intervals hold for those lights alone. "
            f"To cover the draw, add -m {key}=0,1,2,3,4."
        )
    trained = cube["trained"].variable
    if "model" in trained.dims:
        ran = answered(cube)
        ran = ran.any([dim for dim in ran.dims if dim not in trained.dims])
        if ((trained & ran).any("model") & (~trained & ran).any("model")).any():
            lines.append(
                "The models trained on different lights, so each is tested on its own set."
            )
    for reason, places in _reasons(cube, "failure").items():
        by_model: dict[str, list[dict[str, Any]]] = {}
        for place in places:
            by_model.setdefault(place.pop("model", "The model"), []).append(place)
        alike: dict[str, list[str]] = {}
        for model, own in by_model.items():
            alike.setdefault(_where(cube, own), []).append(model)
        for where, models in alike.items():
            verb, subject = ("were", "each") if len(models) > 1 else ("was", "it")
            lines.append(f"{labels.listed(models)} {verb} not trained{where}: {subject} {reason}.")
    for reason, places in _reasons(cube, "error").items():
        jobs = f"{len(places)} jobs" if len(places) > 1 else "1 job"
        if reason == UNFINISHED:
            lines.append(f"{jobs} did not finish{_where(cube, places)}.")
        else:
            lines.append(f"{jobs} failed{_where(cube, places)}: {reason}")
    return lines


def _drawing_key(cube: xr.Dataset) -> str | None:
    """The seed that draws training lights in any of the jobs."""
    configs = [job.config for job in jobs_of(cube)]
    models = [model for config in configs for model in config.get("models", {}).values()]
    if any(model.get("also_train", {}).get("random") for model in models):
        return "seed"
    is_drawn = any(
        # In format version 1, split=random had no seed of its own.
        "seed" in config.get("split", {}) or config.get("choices", {}).get("split") == "random"
        for config in configs
    )
    return "split.seed" if is_drawn else None


def _reasons(cube: xr.Dataset, name: str) -> dict[str, list[dict[str, Any]]]:
    """The places at which a coordinate of text holds each of its messages."""
    found: dict[str, list[dict[str, Any]]] = {}
    if name in cube.variables:
        dims = [str(dim) for dim in cube[name].dims]
        names = [cube[dim].values for dim in dims]
        for index, reason in np.ndenumerate(cube[name].values):
            if isinstance(reason, str) and reason:
                place = {dim: own[i] for dim, own, i in zip(dims, names, index, strict=True)}
                found.setdefault(str(reason), []).append(place)
    return found


def _where(cube: xr.Dataset, places: list[dict[str, Any]]) -> str:
    """Names jobs as briefly as it can: a product of labels as a sweep's overrides would."""
    own = {dim: list(dict.fromkeys(labels.text(p[dim]) for p in places)) for dim in places[0]}
    partial = {dim: names for dim, names in own.items() if len(names) < cube.sizes[dim]}
    if np.prod([len(names) for names in own.values()]) == len(places):
        jobs = [" ".join(f"{dim}={','.join(names)}" for dim, names in partial.items())]
    else:
        jobs = [" ".join(f"{dim}={labels.text(v)}" for dim, v in p.items()) for p in places]
    return f" with {'; '.join(jobs)}" if jobs[0] else ""
