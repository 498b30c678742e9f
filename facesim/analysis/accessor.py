"""`cube.facesim`. Importing this module registers it.

Results keep `model` and the swept dimensions, and pool faces, lights, poses and seeds unless `by`
names them. Trained views are left out unless `include_trained` is true. NaN cells never count.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from facesim.analysis import identification
from facesim.analysis.efficiency import efficiency
from facesim.analysis.intervals import LEVEL, RESAMPLES
from facesim.analysis.measures import answered, detection, measured
from facesim.analysis.representation import representation
from facesim.analysis.trials import By
from facesim.analysis.verification import RATES, roc, verification

if TYPE_CHECKING:
    from facesim.analysis.plots.methods import Plots


@xr.register_dataset_accessor("facesim")
class Accessor:
    def __init__(self, cube: xr.Dataset) -> None:
        self._cube = cube

    def accuracy(
        self,
        by: By = None,
        *,
        include_trained: bool = False,
        level: float = LEVEL,
        resamples: int = RESAMPLES,
    ) -> xr.Dataset:
        """`accuracy` (0–1) by one or more coordinates, between `low` and `high`.

        The interval, at this `level`, is over the `people` behind each mean, who gave `probes`
        results, and over any draws of training lights. They are left out in turn, in at most
        `resamples` ways; 0 gives no interval.
        """
        return identification.accuracy(
            self._cube, by, include_trained=include_trained, level=level, resamples=resamples
        )

    def measure(self, name: str, by: By = None, **options: Any) -> xr.Dataset:
        """As `accuracy`, for a yes/no task's measures, such as `auc`, or any variable's mean."""
        return measured(self._cube, name, by, **options)

    def difference(
        self, first: Any, second: Any, by: By = None, *, along: str = "model", **options: Any
    ) -> xr.Dataset:
        """`difference`: the first's accuracy less the second's, on the probes that both have.

        They are two models, or two labels of the swept dimension `along`. If `along` is an
        attribute of the faces, or a sweep over different people, they are two groups, such as
        "female" and "male" or the ranges (20, 45) and (45, 70), and the difference is unpaired.
        The options and the interval are as for `accuracy`.
        """
        return identification.difference(self._cube, first, second, by, along, **options)

    def confusion(self, *, include_trained: bool = False) -> xr.DataArray:
        """The share of each `face`'s probes that went to each `candidate`. Seeds stay apart."""
        return identification.confusion(self._cube, include_trained)

    def cumulative_match(self, by: By = None, *, ranks: int = 100, **options: Any) -> xr.Dataset:
        """`accuracy` when the `top` 1 … `ranks` candidates all count. Options as for `accuracy`."""
        return identification.cumulative_match(self._cube, by, ranks, **options)

    def detection(self, by: By = None, *, include_trained: bool = False) -> xr.Dataset:
        """`hit_rate`, `false_alarm_rate`, `d_prime` and `auc` of a yes/no task."""
        return detection(self._cube, by, include_trained)

    def verification(
        self, by: By = None, *, far: float | Sequence[float] = RATES, **options: Any
    ) -> xr.Dataset:
        """`eer`, `auc`, and `tar` at each false-accept rate `far`, all as proportions.

        Each has an interval, such as `eer_low` to `eer_high`; the options are as for `accuracy`.
        Where there are too few `impostor_pairs` for a rate, `tar` is NaN and `reason` says so.
        """
        return verification(self._cube, by, far, **options)

    def roc(self, by: By = None, *, include_trained: bool = False) -> xr.DataArray:
        """The whole curve of `tar` over `far`."""
        return roc(self._cube, by, include_trained)

    def efficiency(
        self, ideal: str = "ideal_observer", *, level: float = 0.75, include_trained: bool = False
    ) -> xr.Dataset:
        """From a sweep of `camera.noise`: each model's `threshold`, and its `efficiency`."""
        return efficiency(self._cube, ideal, level, include_trained)

    def representation(self, **options: Any) -> xr.Dataset:
        """What each model's features of the untrained views hold: `value`, `low` and `high`.

        The `measure`s are `identity_variance` and `light_variance`, as shares, and `light_error`
        and `light_error_by_chance`, in degrees. This needs `facesim.embed`'s features, or a run
        with `task.representation=true`. `level` is as for `accuracy`.
        """
        return representation(self._cube, **options)

    def tidy(self, *, include_trained: bool = False) -> pd.DataFrame:
        """A row for each cell that has a result, with every coordinate as a column."""
        cube = self._cube.drop_dims("candidate", errors="ignore")
        wanted = answered(self._cube)
        if "same_view" in cube.coords:  # task=match has a row for each reference as well
            wanted = wanted & ~cube.variables["same_view"]
        wanted = wanted if include_trained else wanted & ~cube.variables["trained"]
        frame = cube.to_dataframe(wanted.dims).reset_index()
        return frame[wanted.values.ravel()].reset_index(drop=True)

    @property
    def plot(self) -> "Plots":
        """Figures: `curves`, `sphere`, `heatmap`, `confusion`, `roc`, `layers` and others."""
        from facesim.analysis.plots.methods import Plots  # which loads matplotlib

        return Plots(self._cube)
