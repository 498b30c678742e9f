"""What the models' features hold: identity, light, and how well the light decodes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from facesim.analysis.intervals import mean_of
from facesim.compute.arrays import Array
from facesim.cube.facts import view_dims
from facesim.errors import InputError
from facesim.lights.geometry import unit_vectors
from facesim.representations.measures import ERRORS, SHARES, measured_features


def representation(data: xr.Dataset, **options: Any) -> xr.Dataset:
    """`value`, `low` and `high` over `measure` × `model`, from a cube or `embed`'s features."""
    if SHARES[0] not in data:
        data = _of_features(data)
    names = [*SHARES, *ERRORS]
    means = [mean_of(data, data[n].rename("value"), include_trained=True, **options) for n in names]
    result = xr.concat([own.drop_vars("probes") for own in means], "measure")
    result["low"], result["high"] = (
        # Two faces leave nothing to measure a share's spread by.
        result[end].where((result["people"] > 2) | xr.Variable("measure", np.isin(names, ERRORS)))
        for end in ("low", "high")
    )
    most = xr.Variable("measure", [1 if name in SHARES else 180 for name in names])
    result["low"] = result["low"].clip(min=result["value"].clip(max=0))
    result["high"] = result["high"].clip(max=result["value"].clip(min=most))
    return result.assign_coords(measure=names)


def _of_features(data: xr.Dataset) -> xr.Dataset:
    """The variables that a cube would have, over a flat `light` of all the views."""
    from facesim.models.gallery import compared  # which loads numba

    if not len(data) or not all("metric" in own.attrs for own in data.values()):
        raise InputError("This needs facesim.embed's features, or a cube of a run with "
                         "task.representation=true.")  # fmt: skip
    data = data.expand_dims([dim for dim in ("face", "light") if dim not in data.dims])
    flat = data.stack(view=view_dims(data), create_index=False)

    def column(name: str) -> Array:
        return np.asarray(flat[name].variable.set_dims({"view": flat.sizes["view"]}).values)

    def models() -> Iterator[tuple[Array, Array]]:
        for own in flat.values():
            features = own.transpose("face", "view", ...).values
            counted = ~np.isnan(features[..., 0]) & ~column("trained")
            yield counted, compared(features[counted], own.attrs["metric"])

    scenes = np.zeros(flat.sizes["view"], int)
    for dim in set(view_dims(data)) - {"light"}:
        scenes = scenes * data.sizes[dim] + data.indexes[dim].get_indexer(column(dim))
    directions = unit_vectors(np.stack([column("azimuth"), column("elevation")], 1))
    found = measured_features(models(), scenes, directions).rename(view="light")
    labels = {
        "face": data["face"].values,
        "model": list(data),
        "trained": ("light", column("trained")),
    }
    return found.assign_coords(labels).assign_attrs(data.attrs)
