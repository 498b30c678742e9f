"""Recognition in each condition of the viewpoint study, by the angle of rotation."""

import xarray as xr
from matplotlib.figure import Figure
from scipy.special import stdtrit

from facesim.analysis import labels
from facesim.analysis.measures import answered, chance, headline, measured
from facesim.analysis.tables import Table
from facesim.analysis.trials import MEASURES, named
from facesim.cube.facts import same_people
from facesim.errors import InputError
from facesim.studies import presenting
from facesim.tasks.same_different import TARGET

EXPERIMENTS = ("viewpoint",)

CONDITIONS = ("inter", "extra", "ortho up", "ortho down")
_SHARED = (15.0, 45.0)  # the least and greatest rotation that every condition has


def curves(cube: xr.Dataset, measure: str | None = None) -> xr.Dataset:
    """A measure with its interval, by `condition` and `rotation`: degrees from the frontal view."""
    return measured(_rotated(cube), measure or headline(cube), ["condition", "rotation"])


def contrasts(cube: xr.Dataset, measure: str | None = None) -> xr.Dataset:
    """For a sweep of seeds, the `mean` of each `contrast` and its 95% t interval over them.

    Only rotations up to 45° count, since every condition has those. `ortho` is the mean of up and
    down, and `slope` is the fall from 15° to 45°.
    """
    if not _has_seeds(cube):
        raise InputError("Contrasts need new heads from several seeds: add -m seed=0,1,2,3,4.")
    measure, cube = measure or headline(cube), _rotated(cube, _SHARED[-1])

    def by(*names: str) -> xr.DataArray:
        found = measured(cube, measure, ["seed", "condition", *names], resamples=0)[measure]
        return found.reset_coords(drop=True).reindex(condition=list(CONDITIONS))

    inter, extra, up, down = by().to_dataset("condition").values()
    near, far = by("rotation").reindex(rotation=list(_SHARED)).to_dataset("rotation").values()
    slope = (near - far).to_dataset("condition")
    values = xr.Dataset(
        {
            "inter − extra": inter - extra,
            "extra − ortho": extra - (up + down) / 2,
            "up − down": up - down,
            "slope": (near - far).mean("condition", skipna=False),
            "slope: extra − inter": slope["extra"] - slope["inter"],
        }
    ).to_dataarray("contrast")
    seeds, mean = values.count("seed"), values.mean("seed")
    variance = ((values - mean) ** 2).sum("seed") / (seeds.where(seeds > 1) - 1)
    reach = stdtrit(seeds.where(seeds > 1) - 1, 0.975) * (variance / seeds) ** 0.5
    low, high = mean - reach, mean + reach
    if measure in MEASURES and measure != "d_prime":  # differences between shares
        most = xr.where(mean["contrast"] == "slope: extra − inter", 2, 1)
        low, high = low.clip(min=-most), high.clip(max=most)
    # Seeds that all agree, as at the ceiling, do not show how far another might differ.
    return xr.Dataset({"mean": mean, "low": low.where(reach > 0), "high": high.where(reach > 0)})


def with_own_score(cube: xr.Dataset) -> xr.Dataset:
    """Adds `own_score`, a studied face's score for itself: a measure that needs no criterion."""
    candidate = named(cube, "candidate").variable
    own = (cube["face"].variable == candidate) | (candidate == TARGET)
    return cube.assign(own_score=cube["score"].where(own).sum("candidate", min_count=1))


def tables(cube: xr.Dataset) -> list[Table]:
    if not _has_design(cube):
        return []
    # The paper reports d′, so that follows a yes/no task's headline.
    measures = ["auc", "d_prime"] if headline(cube) == "auc" else [headline(cube)]
    return [table for measure in measures for table in _tables(cube, measure)]


def _tables(cube: xr.Dataset, measure: str) -> list[Table]:
    title = f"{labels.title(measure)} by condition and rotation from the frontal view (°)"
    result = curves(cube, measure)[[measure]]
    result = result.sel(condition=[name for name in CONDITIONS if name in result["condition"]])
    found = presenting.tabulated(title, result, measure, "rotation", inner="condition")
    return found + (_contrast_table(cube, measure) if _has_seeds(cube) else [])


def figures(cube: xr.Dataset) -> dict[str, Figure]:
    if not _has_design(cube):
        return {}
    result, measure = curves(cube), headline(cube)
    if "model" in result.dims:
        result = result.isel(model=result["probes"].any(set(result.dims) - {"model"}).values)
    caption = "Between the trained views (inter), beyond them (extra) and across their path (ortho)"
    return presenting.curves(
        "viewpoint", caption, result, measure, "rotation", "condition", chance(cube)
    )


def _contrast_table(cube: xr.Dataset, measure: str) -> list[Table]:
    title = f"{labels.title(measure)}: contrasts at 15° to 45°, with 95% intervals over seeds"
    result = contrasts(cube, measure).rename(mean=measure)
    note = "A slope is the fall from 15° to 45°."
    return presenting.tabulated(title, result, measure, "contrast", note)


def _rotated(cube: xr.Dataset, most: float = 180) -> xr.Dataset:
    """The cube with `rotation`, which is NaN beyond `most` and outside the four conditions."""
    if not _has_design(cube):
        raise InputError("This cube has no inter, extra or ortho poses: see experiment=viewpoint.")
    yaw, pitch = abs(cube["yaw"].variable), abs(cube["pitch"].variable)
    rotation = yaw.where(yaw > pitch, pitch)
    counted = cube["condition"].isin(CONDITIONS).variable & (rotation <= most)
    condition = cube["condition"].variable.where(counted, "")
    return cube.assign_coords(rotation=rotation.where(counted), condition=condition)


def _has_seeds(cube: xr.Dataset) -> bool:
    return cube.sizes.get("seed", 1) > 1 and not same_people(cube).any()


def _has_design(cube: xr.Dataset) -> bool:
    if "pose" not in cube.dims or "condition" not in cube.coords:
        return False
    tested = cube["condition"].isin(CONDITIONS).variable & answered(cube)
    return "pose" in cube["condition"].dims and bool(tested.any())
