"""`cube.facesim`. Importing this module registers it.

Results keep `model` and the swept dimensions, and pool faces, lights, poses and seeds unless `by`
names them. Trained views are left out unless `include_trained` is true. NaN cells never count.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from facesim.analysis import confusions, identification
from facesim.analysis.efficiency import efficiency
from facesim.analysis.intervals import LEVEL, RESAMPLES
from facesim.analysis.measures import detection, measured
from facesim.analysis.ranks import by_gallery_size, cumulative_match
from facesim.analysis.representation import representation
from facesim.analysis.tidy import tidy
from facesim.analysis.trials import By
from facesim.analysis.verification import RATES, roc, verification

if TYPE_CHECKING:
    from facesim.analysis.plots.methods import Plots


@xr.register_dataset_accessor("facesim")
class Accessor:
    """`cube.facesim`: summaries with intervals, and figures.

    Results keep `model` and the swept dimensions. Faces, lights, poses and seeds (`split.seed` too)
    are pooled unless `by` names them, and every probe has the same weight. Trained views are left
    out unless `include_trained` is true. Each job, model and pose is grouped by its own `trained`,
    `distance_bin` and `condition`. A NaN cell is not counted, and a group with nothing else is NaN.

    Ties share their credit. Without `score` in the cube, the faces in a tie are unknown.
    `confusion` then spreads the wrong part of a tie evenly, and `cumulative_match` takes a tie
    below the top as the smallest that its rank allows. The diagonal and rank 1 stay exact.

    A cube opened with `xarray.open_dataset` has it after `import facesim.analysis.accessor`.
    """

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

        The variance is the jackknife's: each person, distractor and draw is left out in turn, or in
        groups if there are more than `resamples`, and Student's t allows for their number. A
        proportion or AUC then gets Wilson's interval for as many independent trials as that
        variance is worth. Differences and d′ combine the intervals of their two proportions. A
        slice of a sweep has the intervals of the single run.

        A few errors cannot show how far errors cluster in people, so a person's trials are then
        assumed to correlate by 0.1. The assumption has half the weight at three errors, and fades
        with more. Ten people who make no error in 60 probes each get 94.4–100%.

        The end towards 50% also allows for errors to cluster more as they become commoner, as
        they do if people's rates follow a beta distribution. In `task=match`, a person is left out
        as a foil too.
        """
        return measured(
            self._cube, "accuracy", by, include_trained, level=level, resamples=resamples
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

        With `by`, a paired difference uses only the probes that both sides put in the same group. A
        range includes its start but not its end.
        """
        return identification.difference(self._cube, first, second, by, along, **options)

    def confusion(self, *, include_trained: bool = False) -> xr.DataArray:
        """The share of each `face`'s probes that went to each `candidate`. Seeds stay apart.

        It grows as faces². For thousands of faces, use `confused_pairs`.
        """
        return confusions.confusion(self._cube, include_trained)

    def confused_pairs(self, count: int = 10, *, include_trained: bool = False) -> xr.Dataset:
        """The `count` commonest mistakes, along `pair`: a `true` face and the one `chosen` for it.

        So many `probes` went that way, which is this `share` of the true face's. A tie chooses
        nobody, and is in no pair. Seeds stay apart.
        """
        return confusions.confused_pairs(self._cube, count, include_trained)

    def cumulative_match(self, by: By = None, *, ranks: int = 100, **options: Any) -> xr.Dataset:
        """`accuracy` when the `top` 1 … `ranks` candidates all count. Options as for `accuracy`."""
        return cumulative_match(self._cube, by, ranks, **options)

    def by_gallery_size(
        self, sizes: int | Sequence[int] | None = None, by: By = None, **options: Any
    ) -> xr.Dataset:
        """`accuracy` among fewer faces: at each `gallery_size`, the mean over all such galleries.

        `sizes` are 2, 3, 5, 10, 20, 50, … up to all the studied faces by default. The options are
        as for `accuracy`. No model is trained again, so one that learns from all the faces
        together, as Eigenfaces and Fisherfaces do, can score otherwise in a real smaller run.
        After a search (`search_checked` > 0), the smaller galleries may be half a point off.
        """
        return by_gallery_size(self._cube, sizes, by, **options)

    def detection(self, by: By = None, *, include_trained: bool = False) -> xr.Dataset:
        """`hit_rate`, `false_alarm_rate`, `d_prime` and `auc` of a yes/no task.

        d′ is z(hit rate) − z(false-alarm rate). To keep it finite, each rate r over N trials of
        both kinds becomes (N·r + 1) / (N + 2). That adds half a trial to each of the four counts
        when the kinds are equally many, and keeps d′ at 0 for equal rates when they are not. AUC is
        the chance that a target's evidence is above a distractor's, a tie counting half.
        """
        return detection(self._cube, by, include_trained)

    def verification(
        self, by: By = None, *, far: float | Sequence[float] = RATES, **options: Any
    ) -> xr.Dataset:
        """`eer`, `auc`, and `tar` at each false-accept rate `far`, all as proportions.

        Each has an interval, such as `eer_low` to `eer_high`; the options are as for `accuracy`.
        Where there are too few `impostor_pairs` for a rate, `tar` is NaN and `reason` says so.

        `eer` is where the ROC curve has as many false accepts as false rejects. `tar` is the most
        true accepts with at most `far` false accepts, and needs 1/`far` impostor pairs. Under
        `task=identify` the pairs are each probe with each studied face, judged by `score`. A yes/no
        task uses its own trials and `evidence`. Each group of `by` has its own threshold, and in an
        interval a pair counts for both its people.
        """
        return verification(self._cube, by, far, **options)

    def roc(self, by: By = None, *, include_trained: bool = False) -> xr.DataArray:
        """The whole curve of `tar` over `far`."""
        return roc(self._cube, by, include_trained)

    def efficiency(
        self, ideal: str = "ideal_observer", *, level: float = 0.75, include_trained: bool = False
    ) -> xr.Dataset:
        """From a sweep of `camera.noise`: each model's `threshold`, and its `efficiency`.

        The threshold is the noise SD at which accuracy falls to `level`, interpolated in log noise,
        on the lights that no model was trained on, with seeds pooled. It is NaN unless two positive
        levels of the sweep bracket that fall, and the result's `accuracy` shows which way to extend
        the sweep. Closer levels give a finer estimate. The efficiency is its square over that of
        the model `ideal`. Noise is per pixel, so compare only at one `camera.size`.
        """
        return efficiency(self._cube, ideal, level, include_trained)

    def representation(self, **options: Any) -> xr.Dataset:
        """What each model's features of the untrained views hold: `value`, `low` and `high`.

        The `measure`s are `identity_variance` and `light_variance`, as shares, and `light_error`
        and `light_error_by_chance`, in degrees. This needs `facesim.embed`'s features, or a run
        with `task.representation=true`. `level` is as for `accuracy`.

        The shares are those of the features' variance that go with the face and with the light,
        within a pose. They are variance components, so 0 means no signal, and the rest is their
        interaction and noise. `light_error` is the angle between the true light and the one that
        ridge regression decodes, having learnt from four fifths of the faces and never from this
        one. `light_error_by_chance` is that of always guessing those faces' mean direction.
        """
        return representation(self._cube, **options)

    def tidy(self, *, include_trained: bool = False) -> pd.DataFrame:
        """A row for each cell that has a result, with every coordinate as a column."""
        return tidy(self._cube, include_trained)

    @property
    def plot(self) -> "Plots":
        """Figures: `curves`, `sphere`, `heatmap`, `confusion`, `roc`, `layers` and others."""
        from facesim.analysis.plots.methods import Plots  # which loads matplotlib

        return Plots(self._cube)
