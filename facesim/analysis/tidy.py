"""A cube as a long table."""

import pandas as pd
import xarray as xr

from facesim.analysis.measures import answered


def tidy(cube: xr.Dataset, include_trained: bool = False) -> pd.DataFrame:
    wanted = answered(cube)
    if "same_view" in cube.coords:  # task=match has a row for each reference as well
        wanted = wanted & ~cube.variables["same_view"]
    wanted = wanted if include_trained else wanted & ~cube.variables["trained"]
    cube = cube.drop_dims("candidate", errors="ignore")
    columns = {}
    for name in dict.fromkeys([*wanted.dims, *cube.variables]):
        values = cube[name].variable.to_base_variable()
        if values.dtype.kind == "U":  # so that the rows share each label, and do not copy it
            places, labels = pd.factorize(values.values.ravel())
            values = values.copy(data=labels.astype(object)[places].reshape(values.shape))
        columns[name] = values.set_dims(wanted.sizes).values[wanted.values]
    return pd.DataFrame(columns, copy=False)
