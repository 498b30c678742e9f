"""Efficiency: how much noise a model bears, as a share of what the ideal observer bears."""

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.cube.facts import pooled_dims
from facesim.errors import InputError, suggest

NOISE = "camera_noise"


def efficiency(
    cube: xr.Dataset, ideal: str = "ideal_observer", level: float = 0.75, trained: bool = False
) -> xr.Dataset:
    """Thresholds and efficiencies over `model` and any other swept key but the seed.

    `threshold` is the noise SD at which accuracy first falls to `level`, interpolated in log
    noise. `efficiency` is its square over that of the model labelled `ideal`. Both are NaN where
    two positive noise levels of the sweep do not bracket the fall; `accuracy` shows why. Lights
    that any model was trained on are left out unless `trained` is true.
    """
    if NOISE not in cube.dims or "correct" not in cube:
        raise InputError("Efficiency needs task=identify swept over camera.noise: "
                         "facesim run -m camera.noise=0.05,0.1,0.2,…")  # fmt: skip
    labels = [str(label) for label in np.atleast_1d(cube["model"])]
    if ideal not in labels:
        raise InputError(f"Efficiency needs the model {ideal}. {suggest(ideal, labels)}")
    if not 0 < level < 1:
        raise InputError(f"level={level} must lie between 0 and 1.")
    correct = cube["correct"].assign_coords({NOISE: cube[NOISE].astype(float)}).sortby(NOISE)
    if not trained:
        seen = correct["trained"].reset_coords(drop=True)
        correct = correct.where(~(seen.any("model") if "model" in seen.dims else seen))
    accuracy = correct.mean(pooled_dims(cube))
    threshold = xr.apply_ufunc(
        _threshold,
        accuracy,
        accuracy[NOISE],
        kwargs={"level": level},
        input_core_dims=[[NOISE], [NOISE]],
        vectorize=True,
    )
    ratio = (threshold / threshold.sel(model=ideal).reset_coords(drop=True)) ** 2
    return xr.Dataset({"accuracy": accuracy, "threshold": threshold, "efficiency": ratio})


def _threshold(accuracy: Array, noise: Array, level: float) -> float:
    measured = ~np.isnan(accuracy)
    accuracy, noise = accuracy[measured], noise[measured]
    fallen = np.flatnonzero(accuracy <= level)
    if not len(fallen) or fallen[0] == 0 or noise[fallen[0] - 1] == 0:
        return np.nan
    around = [fallen[0], fallen[0] - 1]
    return float(np.exp(np.interp(level, accuracy[around], np.log(noise[around]))))
