"""The models of a run, trained together and shown the same probes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

import numpy as np

from facesim.compute import parallel
from facesim.compute.arrays import Array
from facesim.errors import CannotTrain, InputError
from facesim.images.base import BATCH_BYTES, ImageSet
from facesim.models.base import Model, Recognizer, Training, declared
from facesim.models.knowledge import KNOWLEDGE, Provenance
from facesim.normalizers.base import Normalizer, Transform
from facesim.renderers.scene import LUMINANCE


@dataclass(frozen=True, eq=False)
class Trained:
    """Models that have studied the same faces."""

    faces: int
    normalize: Transform
    recognizers: Mapping[str, Recognizer]  # without the models that could not be trained
    failures: Mapping[str, str]  # the reason for each of those


@dataclass(eq=False)
class Examiner:
    images: ImageSet
    normalizer: Normalizer
    models: Mapping[str, Model]
    trained_views: Array  # (M, V) bool: what each model may study
    advance: Callable[[int], object] = lambda faces: None  # told of each face studied or probed
    main: Trained | None = field(default=None, init=False)  # set by `study`

    def study(self, faces: Sequence[int]) -> Trained:
        """Trains the models whose results the cube reports. At least one must succeed."""
        self.main = self.train(faces, self.trained_views)
        self.advance(len(faces))
        if not self.main.recognizers:
            reasons = "; ".join(f"{label} {why}" for label, why in self.main.failures.items())
            raise InputError(f"No model can be trained: {reasons}.")
        return self.main

    def train(self, faces: Sequence[int], trained_views: Array) -> Trained:
        """Fits every model to its (M, V) views of these faces, which it knows as 0, 1, 2, …"""
        views = np.flatnonzero(trained_views.any(0))
        present = self.images.present[list(faces)][:, views]
        labels, shown = np.nonzero(present)
        images, shown = _load(self.images, faces, views), views[shown]
        # Learnt from the views that all the models share, so that none gains from another's.
        common = trained_views[:, shown].all(0)
        shared = _grey(images if common.all() else images[common])
        images.flags.writeable = False
        camera = self.images.camera
        normalize = self.normalizer.fit(shared, self.images.mask, camera.width / camera.size)
        inputs = Inputs(images, normalize)
        keeps_linear = {"camera": camera.keeps_linear, "normalizer": self.normalizer.keeps_linear}
        keeps_linear["database"] = self.images.keeps_linear
        recognizers, failures = {}, {}
        for (label, model), allowed in zip(self.models.items(), trained_views, strict=True):
            own = slice(None) if allowed[shown].all() else allowed[shown]
            source = Provenance(self.images, np.asarray(faces)[labels[own]], shown[own])
            try:
                for stage, linear in keeps_linear.items():
                    if declared(model).needs_linear and not linear:
                        raise CannotTrain(f"needs linear images, which this {stage} does not keep")
                given = {name: KNOWLEDGE[name](source) for name in declared(model).knows}
                seen = inputs.for_model(model)[own]
                recognizers[label] = model.fit(
                    Training(seen, labels[own], self.images.mask, camera, self.images.seed, given)
                )
            except CannotTrain as reason:
                failures[label] = str(reason)
        return Trained(len(faces), normalize, recognizers, failures)

    def probe(
        self, trained: Trained, faces: Sequence[int], views: Array | None = None
    ) -> Iterator[tuple[Sequence[int], Array]]:
        """Yields batches of faces with their (faces, views, M, studied faces) float32 scores.

        A missing image, or a model that could not be trained, scores NaN.
        """
        views = np.arange(len(self.images.views)) if views is None else views
        most = self._most_at_once(trained)
        step = max(1, most // len(views))
        score = partial(_scores, self.images, self.models, trained, views, most)
        if parallel.remote():
            step = min(step, -(-len(faces) // parallel.workers()))
        batches = [faces[start : start + step] for start in range(0, len(faces), step)]
        # On one machine, a batch at a time has all the threads, so that memory stays bounded.
        results = parallel.over_faces(score, batches) if parallel.remote() else map(score, batches)
        for batch, scores in zip(batches, results, strict=True):
            if trained is self.main:
                self.advance(len(batch))
            yield batch, scores

    def shown(self, trained: Trained) -> Iterator[tuple[Array, Array, Callable[[Model], Array]]]:
        """Yields all the images in batches: their faces, their views, and each model's input."""
        most, present = self._most_at_once(trained), self.images.present
        count, step = present.shape[1], max(1, most // present.shape[1])
        for first, start in product(range(0, len(present), step), range(0, count, most)):
            faces, views = (
                range(len(present))[first : first + step],
                np.arange(count)[start:][:most],
            )
            rows, columns = np.nonzero(present[list(faces)][:, views])
            if len(rows):
                inputs = Inputs(_load(self.images, faces, views), trained.normalize)
                yield first + rows, views[columns], inputs.for_model

    def _most_at_once(self, trained: Trained) -> int:
        features = sum(declared(model).feature_bytes for model in self.models.values())
        per_image = max(self.images.image_bytes, 4 * len(self.models) * trained.faces, features)
        return max(1, BATCH_BYTES // per_image)


def _scores(
    images: ImageSet,
    models: Mapping[str, Model],
    trained: Trained,
    views: Array,
    most: int,
    faces: Sequence[int],
) -> Array:
    scores = np.full((len(faces), len(views), len(models), trained.faces), np.nan, np.float32)
    for start in range(0, len(views), most):
        some, part = views[start : start + most], scores[:, start : start + most]
        present = images.present[list(faces)][:, some]
        if not present.any():
            continue
        inputs = Inputs(_load(images, faces, some), trained.normalize)
        for index, (label, model) in enumerate(models.items()):
            if label in trained.recognizers:
                result = trained.recognizers[label].score(inputs.for_model(model))
                part[present, index] = _checked(result, label, present.sum(), trained)
    return scores


def _load(images: ImageSet, faces: Sequence[int], views: Array) -> Array:
    """(n, H, W[, 3]) the images that exist of these faces, face by face."""
    present = images.present[list(faces)][:, views]
    loaded = np.empty((present.sum(), *images.image_shape), np.float32)
    places = np.split(loaded, np.cumsum(present.sum(1))[:-1])
    parallel.fill(places, partial(_existing, images, views), faces)
    return loaded


def _existing(images: ImageSet, views: Array, face: int) -> Array:
    own, shown = images.images(face, views), images.present[face, views]
    return own if shown.all() else np.asarray(own[shown])


class Inputs:
    """Images normalised once for the models that see grey, and once for any that see colour."""

    def __init__(self, images: Array, normalize: Transform) -> None:
        self._images, self._normalize = images, normalize
        self._ready: dict[bool, Array] = {}

    def for_model(self, model: Model) -> Array:
        color = self._images.ndim == 4 and declared(model).sees_color
        if color not in self._ready:
            if color:
                planes = (np.ascontiguousarray(self._images[..., k]) for k in range(3))
                self._ready[color] = np.stack([self._normalize(plane) for plane in planes], -1)
            else:
                self._ready[color] = self._normalize(_grey(self._images))
            self._ready[color].flags.writeable = False  # the next model reads the same array
        return self._ready[color]


def _grey(images: Array) -> Array:
    return images @ LUMINANCE if images.ndim == 4 else images


def _checked(scores: Array, label: str, probes: int, trained: Trained) -> Array:
    if np.shape(scores) != (probes, trained.faces):
        raise InputError(f"The model {label} gave scores of shape {np.shape(scores)}; it must give "
                         f"(probes, faces), here ({probes}, {trained.faces}).")  # fmt: skip
    if not np.isfinite(scores).all():
        raise InputError(f"The model {label} gave a score that is NaN or infinite.")
    return scores
