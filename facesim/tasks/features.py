"""Every image's features, from the models that have them."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from facesim.compute.arrays import Array
from facesim.compute.resources import require_memory
from facesim.errors import InputError
from facesim.lights.geometry import unit_vectors
from facesim.models.base import Representation
from facesim.models.gallery import compared, metric_of
from facesim.representations.measures import measured_features
from facesim.tasks.examiner import Examiner, Trained


def features_of(examiner: Examiner, trained: Trained) -> dict[str, Array]:
    """By model, (F, V, D) float32, which is NaN where there is no image."""
    models = {k: own for k, own in trained.recognizers.items() if isinstance(own, Representation)}
    shape, found = examiner.images.present.shape, dict[str, Array]()
    for faces, views, inputs in examiner.shown(trained, examiner.images.present) if models else ():
        seen = {label: inputs.for_model(examiner.models[label]) for label in models}
        rows = {k: _checked(own.features(seen[k]), k, len(faces)) for k, own in models.items()}
        if not found:
            needed = 4.0 * np.prod(shape) * sum(own.shape[1] for own in rows.values())
            require_memory(
                1.5 * needed, "use fewer faces, lights or layers, or pool the layers more"
            )
            found = {k: np.full((*shape, v.shape[1]), np.nan, np.float32) for k, v in rows.items()}
        for label, own in rows.items():
            found[label][faces, views] = own
    return found


def _checked(features: Array, label: str, images: int) -> Array:
    features = np.asarray(features)
    if features.ndim != 2 or len(features) != images or not np.isfinite(features).all():
        raise InputError(f"The model {label} must give finite features of shape ({images}, D), "
                         f"and gave shape {features.shape}.")  # fmt: skip
    return features


def representation(examiner: Examiner, trained: Trained) -> xr.Dataset:
    """What each model's features of the untrained views hold; NaN if it has no features."""
    features, images = features_of(examiner, trained), examiner.images

    def models() -> Iterator[tuple[Array, Array]]:
        for label, studied in zip(examiner.models, examiner.trained_views, strict=True):
            if label in features:
                counted, own = images.present & ~studied, trained.recognizers[label]
                yield counted, compared(features.pop(label)[counted], metric_of(own))
            else:
                yield np.zeros_like(images.present), np.empty((0, 0))

    angles = np.stack([images.views.column(name) for name in ("azimuth", "elevation")], 1)
    return measured_features(models(), images.views.scenes(), unit_vectors(angles))
