"""A job's features and their dissimilarities, labelled as its cube would be."""

import numpy as np
import xarray as xr

from facesim.compute.resources import require_memory
from facesim.cube.coordinates import label_views, training_coordinates
from facesim.cube.facts import view_dims
from facesim.cube.store import provenance
from facesim.errors import InputError
from facesim.jobs.job import Job
from facesim.models.gallery import metric_of
from facesim.representations.distances import dissimilarities
from facesim.tasks.examiner import Examiner, Trained
from facesim.tasks.features import features_of


def feature_dataset(job: Job, examiner: Examiner, trained: Trained) -> xr.Dataset:
    """A variable for each model that has features, with the `metric` by which it compares them."""
    images, found = examiner.images, features_of(examiner, trained)
    if not found:
        raise InputError(f"None of these models has features: {', '.join(trained.recognizers)}. "
                         "Try eigenfaces, gabor_jets or network.")  # fmt: skip
    variables = {
        label: xr.Variable(
            ("face", "view", f"{label}_feature"),
            features,
            {"metric": metric_of(trained.recognizers[label])},
        )
        for label, features in found.items()
    }
    data = label_views(xr.Dataset(variables, {"face": list(images.faces)}), images)
    studied = job.trained[[label in found for label in examiner.models]].max(0, keepdims=True)
    data = data.assign_coords(training_coordinates(studied, job.condition, images.views))
    return data.assign_attrs(provenance(job.record.config), same_people=int(images.same_people))


def dissimilarity_array(features: xr.Dataset, metric: str | None, by: str | None) -> xr.DataArray:
    """Over (model, image, other_image), for the images that exist; or their means `by` a label."""
    dims = ["face", *view_dims(features)]
    flat = features.stack(image=dims, create_index=False).transpose("image", ...)
    flat = flat.isel(image=next(iter(flat.values()))[:, 0].notnull().values)
    names = [" ".join(own) for own in zip(*(flat[dim].values for dim in dims), strict=True)]
    flat = flat.assign_coords(image=names)
    if by is not None:
        if by not in flat.coords or flat[by].dims != ("image",):
            known = ", ".join(str(name) for name, own in flat.coords.items() if own.ndim)
            raise InputError(f"by={by} is not a label of the images. Choose from: {known}.")
        flat = flat.groupby(by).mean(keep_attrs=True)
    dim, count = by or "image", flat.sizes[by or "image"]
    require_memory((4.0 * len(flat) + 24) * count**2, "use fewer faces or lights, or set by")
    metrics = [metric or own.attrs["metric"] for own in flat.values()]
    matrices = np.empty((len(flat), count, count), np.float32)
    for matrix, own, name in zip(matrices, flat.values(), metrics, strict=True):
        matrix[...] = dissimilarities(own.transpose(dim, ...).values, name)
    coords = {"model": xr.Variable("model", list(flat)), "metric": xr.Variable("model", metrics)}
    for name, own in flat.coords.items():
        if own.dims == (dim,):
            coords[str(name)] = xr.Variable(dim, own.values)
            coords[f"other_{name}"] = xr.Variable(f"other_{dim}", own.values)
    dims = ["model", dim, f"other_{dim}"]
    return xr.DataArray(matrices, coords, dims, "dissimilarity", features.attrs)
