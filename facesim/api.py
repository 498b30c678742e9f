"""The Python entry points. They import their work late, so that `import facesim` stays quick."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from facesim.errors import InputError, suggest

if TYPE_CHECKING:
    import xarray as xr

    from facesim.jobs.job import Job
    from facesim.jobs.plan import Plan
    from facesim.models.base import Recognizer
    from facesim.tasks.examiner import Examiner, Trained


def run(*overrides: str, config_dir: str | None = None) -> "xr.Dataset":
    """Trains models on faces under some lights, tests them under all, and returns the results.

    With no arguments, six models study 10 built-in heads under the 6 most frontal of 66 lights.

    Parameters
    ----------
    *overrides
        Hydra overrides, as on the command line, where `facesim run --help` lists them all.

        - `GROUP=OPTION` chooses among `faces`, `lights`, `poses`, `camera`, `renderer`, `split`,
          `normalizer`, `task` and `experiment`; `models=[a,b]` takes several.
        - `GROUP.KEY=VALUE` sets a key of the chosen option: `faces.count=20`, `camera.noise=0.02`,
          `models.eigenfaces.components=10`.
        - `seed=1` draws other faces and noise, and `jobs=2` limits the cores.
        - `KEY=A,B` is a sweep, which adds a dimension named after the key.
        - `out=FOLDER` also writes the cube and a report. Without it, nothing is written.
    config_dir
        A folder of your own options (`GROUP/NAME.yaml`) and of the Python files that they name.

    Returns
    -------
    xarray.Dataset
        The cube, over face × light × model. `correct` is 0–1, and NaN where there is no image or
        the model could not be trained. The coordinate `trained` marks the studied lights.
        `cube.facesim` has summaries with intervals, which leave those out, and `cube.facesim.plot`
        has figures. If some jobs of a sweep fail, it warns, and `error` holds their causes.

    Raises
    ------
    InputError
        If a setting or a file is wrong. The message names the cause.

    Examples
    --------
    >>> cube = facesim.run("split=extreme", "faces.count=20", "models=[eigenfaces,cone]")
    >>> cube.facesim.accuracy(by="distance_bin").to_dataframe()
    >>> facesim.run("split=frontal,extreme", "seed=0,1,2").facesim.plot.curves()
    """
    import facesim.analysis.accessor  # noqa: F401
    from facesim.faces import left_out
    from facesim.jobs.execute import execute

    done = execute(_plan(overrides, config_dir), always_write=False)
    for job, cause in done.failures.items():
        warnings.warn(f"The job {job} failed: {cause}", RuntimeWarning, stacklevel=2)
    left_out.warn(left_out.from_attributes([done.cube.attrs]))
    return done.cube


def fit(*overrides: str, config_dir: str | None = None) -> "dict[str, Recognizer]":
    """Trains the models as `run` would, and returns them.

    Parameters
    ----------
    *overrides, config_dir
        As for `run`, without a sweep or `out`.

    Returns
    -------
    dict
        By name, each model that could be trained; the others are left out with a warning. Its
        `score(images)` takes (n, H, W) images as the normalizer leaves them, and gives (n, faces)
        scores in the cube's order of faces, higher for a better match.

    Examples
    --------
    >>> cone = facesim.fit("models=[cone]")["cone"]
    >>> cone.score(facesim.render().sel(face="f001").values)
    """
    with _training("fit", overrides, config_dir) as (_, _, trained):
        return dict(trained.recognizers)


def embed(*overrides: str, config_dir: str | None = None) -> "xr.Dataset":
    """Every image's features, from each model that has them, trained as `run` would train it.

    Parameters
    ----------
    *overrides, config_dir
        As for `run`, without a sweep or `out`.

    Returns
    -------
    xarray.Dataset
        A float32 variable for each model, over face × light × `NAME_feature`, and NaN where there
        is no image. Its attribute `metric` says how the model compares them. Models that have no
        features, such as `cone`, are left out. `.facesim.representation()` measures how much is
        identity and how much is light, and `.facesim.plot.layers()` draws that.

    Examples
    --------
    >>> features = facesim.embed("models=[eigenfaces,gabor_jets]")
    >>> features["eigenfaces"].sel(face="f001")
    """
    import facesim.analysis.accessor  # noqa: F401
    from facesim.jobs.features import feature_dataset

    with _training("embed", overrides, config_dir) as training:
        return feature_dataset(*training)


def rdm(
    *overrides: str, config_dir: str | None = None, metric: str | None = None, by: str | None = None
) -> "xr.DataArray":
    """The representational dissimilarity matrix of each model that has features.

    Parameters
    ----------
    *overrides, config_dir
        As for `embed`.
    metric
        `cosine` (1 − cosine), `correlation` (1 − r) or `euclidean`. By default each model's own.
    by
        A label such as `face` or `light`, within which the features are averaged first.

    Returns
    -------
    xarray.DataArray
        Over model × image × other_image, for the images that exist, with their labels as `face`,
        `other_face`, `light` and so on. With `by="face"` it is over model × face × other_face.

    Examples
    --------
    >>> matrices = facesim.rdm("models=[correlation,gabor_jets]", by="light")
    """
    from facesim.jobs.features import dissimilarity_array
    from facesim.representations.distances import METRICS

    if metric is not None and metric not in METRICS:
        raise InputError(f"metric={metric} is not allowed. {suggest(str(metric), METRICS)}")
    return dissimilarity_array(embed(*overrides, config_dir=config_dir), metric, by)


@contextmanager
def _training(
    caller: str, overrides: Sequence[str], config_dir: str | None
) -> "Iterator[tuple[Job, Examiner, Trained]]":
    from facesim.compute import parallel

    plan = _plan(overrides, config_dir)
    if plan.is_sweep or plan.out or plan.launcher.name != "auto":
        raise InputError(
            f"{caller} trains once, here, and writes nothing: drop the sweep, out and hydra/."
        )
    plan.require_room(None)
    [job] = plan.jobs
    settings, examiner = job.settings, job.examiner(plan.images.of(job.settings))
    with parallel.using(settings.general.jobs, settings.general.dask):
        trained = examiner.study(range(len(examiner.images.faces) - settings.task.distractors))
        for label, reason in trained.failures.items():
            warnings.warn(f"{label} was not trained: it {reason}.", RuntimeWarning, stacklevel=4)
        yield job, examiner, trained


def _plan(overrides: Sequence[str], config_dir: str | None) -> "Plan":
    from facesim.config.compose import Composer
    from facesim.jobs.plan import plan_of

    if wrong := [override for override in overrides if not isinstance(override, str)]:
        raise InputError(f'{wrong[0]!r} is not an override: give strings, as in "seed=1".')
    rest = [override for override in overrides if override not in ("-m", "--multirun")]
    # `models=a,b` more likely lacks its brackets than means a sweep.
    bare = any(re.match(r"models=[^\[]*,", override) for override in rest)
    return plan_of(rest, Composer(config_dir), sweep=len(rest) < len(overrides) or not bare)


def render(*overrides: str, config_dir: str | None = None) -> "xr.DataArray":
    """The images that `run` would show the models, before any normalizer.

    Parameters
    ----------
    *overrides, config_dir
        As for `run`, without a sweep or `out`. The command `facesim render` writes files.

    Returns
    -------
    xarray.DataArray
        Linear float32 over (face, [pose,] light, y, x[, channel]), with row 0 on top.

    Examples
    --------
    >>> facesim.render("faces.count=2", "camera.color=true").sel(light="az+045_el+000")
    """
    from facesim.commands.render import image_array

    return image_array(overrides, config_dir)


def ground_truth(*overrides: str, config_dir: str | None = None) -> "xr.Dataset":
    """What lies behind each pixel of the images that `render` gives for rendered heads.

    Parameters
    ----------
    *overrides, config_dir
        As for `render`.

    Returns
    -------
    xarray.Dataset
        `depth` (mm), `normals`, `albedo`, `coverage` and `landmarks` (pixels) of each face, and
        its `attached` and `cast` shadows under each light.
    """
    from facesim.commands import render

    return render.ground_truth(overrides, config_dir)


def open(path: str | PathLike[str] | None = None) -> "xr.Dataset":
    """Reads a stored cube. Nothing that the file names is imported or run.

    Parameters
    ----------
    path
        A `cube.nc`, or the folder of a run or a sweep, which need not be finished. By default it
        is the latest one under `outputs/`.

    Returns
    -------
    xarray.Dataset
        The cube, as `run` returns it.
    """
    import facesim.analysis.accessor  # noqa: F401
    from facesim.cube.store import load

    return load(None if path is None else Path(path).expanduser())
