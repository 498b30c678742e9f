"""The models of a run, trained together and shown the same probes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from facesim.compute import parallel
from facesim.compute.arrays import Array
from facesim.errors import CannotTrain, InputError
from facesim.images.base import ImageSet
from facesim.models.base import Model, Recognizer, Training, declared
from facesim.models.knowledge import KNOWLEDGE, Provenance
from facesim.models.sharing import sharing
from facesim.normalizers.base import Normalizer, Transform
from facesim.renderers.scene import LUMINANCE
from facesim.tasks.batches import Batches, most_at_once
from facesim.tasks.checkpoint import Checkpoint

if TYPE_CHECKING:
    from facesim.models.search import Search  # which loads numba


@dataclass(frozen=True, eq=False)
class Trained:
    """Models that have studied the same faces."""

    faces: int
    normalize: Transform
    recognizers: Mapping[str, Recognizer]  # without the models that could not be trained
    failures: Mapping[str, str]  # the reason for each of those
    searches: Mapping[str, "Search"] = field(default_factory=dict)  # in some recognizers' place

    def scores(self, label: str, probes: Array, faces: Array) -> Array:
        """(n, F) float32, for n probes that show these faces."""
        search = self.searches.get(label)
        found = search.score(probes, faces) if search else self.recognizers[label].score(probes)
        return checked(found, label, len(probes), self.faces)


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's scores of n probes."""

    model: Model
    scores: Array  # (n, F) float32
    faces: Array  # (n,) the face that each probe shows
    trained: Array  # (n,) bool: whether the model studied faces in that probe's view


Judge = Callable[[Scored], Array]  # → (n, K): all that a task needs to keep of the scores


@dataclass(eq=False)
class Examiner:
    images: ImageSet
    normalizer: Normalizer
    models: Mapping[str, Model]
    trained_views: Array  # (M, V) bool: what each model may study
    advance: Callable[[int], object] = lambda faces: None  # told of each face studied or probed
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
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
        images, shown = _load(self.images, np.take(faces, labels), views[shown]), views[shown]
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

    def probe(self, trained: Trained, faces: range, judge: Judge, columns: int) -> Array:
        """(faces, V, M, columns) float32: what `judge` makes of the scores of these faces' images.

        A missing image, or a model that could not be trained, gives NaN.
        """
        shape = len(self.images.views), len(self.models), columns
        found = np.empty((len(faces), *shape), np.float32)
        plan = Batches.of(self.images, self.normalizer, self.models.values(), trained.faces)
        batches = plan.split(self.resume(found, faces), len(self.images.views))
        portable = Examiner(self.images, self.normalizer, self.models, self.trained_views)
        test = partial(portable._judged, trained, judge, columns, plan.probes)
        with plan.tested(test, batches) as results:
            for batch, judged in zip(batches, results, strict=True):
                found[np.subtract(batch, faces.start)] = judged
                self.checkpoint.keep({face: found[face - faces.start] for face in batch})
                self.advance(len(batch))
        return found

    def resume(self, found: Array, faces: range) -> list[int]:
        """Fills the rows of the faces that an interrupted run tested, and gives the other faces."""
        waiting = [face for face in faces if face not in self.checkpoint.earlier]
        for face in self.checkpoint.earlier.keys() & faces:
            found[face - faces.start] = self.checkpoint.earlier.pop(face)
        self.advance(len(faces) - len(waiting))
        return waiting

    def _judged(
        self, trained: Trained, judge: Judge, columns: int, most: int, faces: list[int]
    ) -> Array:
        count = len(self.images.views)
        found = np.full((len(faces), count, len(self.models), columns), np.nan, np.float32)
        for start in range(0, count, most):
            views = np.arange(start, min(start + most, count))
            rows, places = np.nonzero(self.images.present[faces][:, views])
            if not len(rows):
                continue
            shown, seen = np.take(faces, rows), views[places]
            inputs = Inputs(_load(self.images, shown, seen), trained.normalize)
            with sharing():
                for index, (label, model) in enumerate(self.models.items()):
                    if label in trained.recognizers:
                        scores = trained.scores(label, inputs.for_model(model), shown)
                        scored = Scored(model, scores, shown, self.trained_views[index, seen])
                        found[rows, seen, index] = judge(scored)
        return found

    def shown(self, trained: Trained, wanted: Array) -> Iterator[tuple[Array, Array, "Inputs"]]:
        """Yields the (F, V) `wanted` images in batches: their faces, their views and the images."""
        most = most_at_once(self.images, self.models.values(), trained.faces)
        chosen = np.flatnonzero(wanted)
        if most > wanted.shape[1]:  # so that no head is made twice
            most -= most % wanted.shape[1]
        for start in range(0, len(chosen), most):
            faces, views = np.unravel_index(chosen[start : start + most], wanted.shape)
            yield faces, views, Inputs(_load(self.images, faces, views), trained.normalize)


def _load(images: ImageSet, faces: Array, views: Array) -> Array:
    """(n, H, W[, 3]) the images of n faces and views, which ascend by face and then by view."""
    loaded = np.empty((len(faces), *images.image_shape), np.float32)
    shown, firsts = np.unique(faces, return_index=True)
    wanted = zip(shown.tolist(), np.split(views, firsts[1:]), strict=False)
    parallel.fill(np.split(loaded, firsts[1:]), lambda own: images.images(*own), wanted)
    return loaded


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


def checked(scores: Array, label: str, probes: int, faces: int) -> Array:
    """A model's scores as float32."""
    if np.shape(scores) != (probes, faces):
        raise InputError(f"The model {label} gave scores of shape {np.shape(scores)}; it must give "
                         f"(probes, faces), here ({probes}, {faces}).")  # fmt: skip
    with np.errstate(over="ignore"):
        scores = np.asarray(scores, np.float32)
    if not np.isfinite(scores).all():
        raise InputError(f"The model {label} gave a score that is NaN or infinite.")
    return scores
