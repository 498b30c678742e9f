"""How alike two images are to each model, when it has never seen either face.

A model with features gives the cosine of the two, or minus their squared distance, in a space that
it learnt from other faces. Any other model studies the first image alone and scores the second.
Either way, no third image of the experiment has a say.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.images.base import ImageSet
from facesim.models.base import Model, Representation, declared
from facesim.models.gallery import as_compared, metric_of
from facesim.models.image.correlation import Correlation
from facesim.normalizers.base import Transform
from facesim.tasks.examiner import Examiner, Inputs, Trained


@dataclass(frozen=True, eq=False)
class Described:
    """One face's images, as each model compares them."""

    face: int
    views: Array  # (n,) those that it has an image in
    by_model: Mapping[str, Array]  # (n, D) float64 features, or (n, H, W[, 3]) images


@dataclass(frozen=True, eq=False)
class _Fitted:
    """A normalizer that has learnt all that it is going to."""

    transform: Transform
    keeps_linear: bool

    def fit(self, *ignored: object) -> Transform:
        return self.transform


@dataclass(frozen=True, eq=False)
class Matcher:
    examiner: Examiner  # whose images are compared
    spaces: Mapping[str, Representation]  # the models with features, fitted to the other faces
    studying: Mapping[str, Model]  # the models that study the first image of each pair
    trained: Trained  # the normalizer, and why any model is in neither

    @classmethod
    def of(cls, examiner: Examiner, others: Sequence[int]) -> Self:
        """`others` are the faces to learn from, in all their views. They must not be compared."""
        models, every_view = examiner.models, np.ones(len(examiner.images.views), bool)
        alone = _study_one(examiner, models, others[0])
        failures = {label: f"{why} in a pair" for label, why in alone.failures.items()}
        for label in (label for label, model in models.items() if declared(model).log_posterior):
            failures[label] = "chooses among studied faces, so it cannot compare two images"
        studying = {
            label: models[label]
            for label, fitted in alone.recognizers.items()
            if label not in failures and not isinstance(fitted, Representation)
        }
        # With no model left to learn anything, the normalizer still must.
        rest = {label: models[label] for label in models if label not in studying}
        learnt = _train(examiner, rest or {"": Correlation()}, others, every_view)
        spaces = {
            label: fitted
            for label, fitted in learnt.recognizers.items()
            if label in rest and isinstance(fitted, Representation)
        }
        failures |= learnt.failures
        failures = {label: failures[label] for label in rest if label not in spaces}
        _require_a_model(examiner, failures)
        fixed = _Fitted(learnt.normalize, examiner.normalizer.keeps_linear)
        trained = Trained(0, learnt.normalize, {}, failures)
        return cls(replace(examiner, normalizer=fixed), spaces, studying, trained)

    def on(self, images: ImageSet) -> Self:
        """The same models for other images in the same frame, of which less may be known."""
        examiner = replace(self.examiner, images=images)
        lost = _study_one(examiner, self.studying, 0).failures if self.studying else {}
        trained = replace(self.trained, failures={**self.trained.failures, **lost})
        _require_a_model(examiner, trained.failures)
        studying = {label: model for label, model in self.studying.items() if label not in lost}
        return replace(self, examiner=examiner, studying=studying, trained=trained)

    def see(self, face: int) -> Described:
        images, models = self.examiner.images, self.examiner.models
        views = np.flatnonzero(images.present[face])
        inputs = Inputs(np.array(images.images(face, views)), self.trained.normalize)
        found = {label: inputs.for_model(model) for label, model in self.studying.items()}
        for label, space in self.spaces.items():
            features = np.asarray(space.features(inputs.for_model(models[label])), float)
            found[label] = as_compared(space, features)
        return Described(face, views, found)

    def similarities(
        self, first: Described, references: Array, seconds: Sequence[Described]
    ) -> Array:
        """(V, R, M, len(seconds)) float32: each second face in each view, against the first in
        each of R reference views. A missing image, or a model that failed, gives NaN."""
        labels = list(self.examiner.models)
        shape = len(self.examiner.images.views), len(references), len(labels), len(seconds)
        found = np.full(shape, np.nan, np.float32)
        (places,) = np.isin(references, first.views).nonzero()
        rows = np.searchsorted(first.views, references[places])
        for label, space in self.spaces.items():
            for k, second in enumerate(seconds):
                alike = _alike(space, second.by_model[label], first.by_model[label][rows])
                found[second.views[:, None], places, labels.index(label), k] = _finite(alike, label)

        def study(place: int) -> None:
            view = np.arange(len(found)) == references[place]
            trained = _train(self.examiner, self.studying, [first.face], view)
            for label, recognizer in trained.recognizers.items():
                for k, second in enumerate(seconds):
                    scores = recognizer.score(second.by_model[label])[:, 0]
                    found[second.views, place, labels.index(label), k] = _finite(scores, label)

        threads.each_without_blas_threads(study, places.tolist() if self.studying else [])
        return found


def _train(
    examiner: Examiner, models: Mapping[str, Model], faces: Sequence[int], views: Array
) -> Trained:
    """These models, on the same (V,) bool views."""
    return replace(examiner, models=models).train(faces, np.tile(views, (len(models), 1)))


def _study_one(examiner: Examiner, models: Mapping[str, Model], face: int) -> Trained:
    """These models on a face's first image, to find out which can do with one."""
    present = examiner.images.present[face]
    return _train(examiner, models, [face], np.arange(len(present)) == present.argmax())


def _require_a_model(examiner: Examiner, failures: Mapping[str, str]) -> None:
    if len(failures) == len(examiner.models):
        reasons = "; ".join(f"{label} {why}" for label, why in failures.items())
        raise InputError(f"No model can compare two images: {reasons}.")


def _alike(space: Representation, first: Array, second: Array) -> Array:
    """(n, m) from (n, D) and (m, D) features `as_compared`."""
    products = first @ second.T
    if metric_of(space) == "cosine":
        return np.asarray(products)
    return np.asarray(2 * products - (first**2).sum(1)[:, None] - (second**2).sum(1))


def _finite(values: Array, label: str) -> Array:
    if not np.isfinite(values).all():
        raise InputError(f"The model {label} gave a similarity that is NaN or infinite.")
    return values


def even_criterion(same: Array, different: Array) -> float:
    """The similarity that half of the pairs exceed, when both kinds are equally common.

    It sets a model's bias, and not how well it tells the kinds apart. NaN values do not count.
    """
    kinds = [values[~np.isnan(values)] for values in (same, different)]
    if not all(map(len, kinds)):
        return np.nan
    weights = np.concatenate([np.full(len(values), 1 / len(values)) for values in kinds])
    return float(np.quantile(np.concatenate(kinds), 0.5, weights=weights, method="inverted_cdf"))
