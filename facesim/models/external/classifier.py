"""Any scikit-learn classifier, on standardised pixels."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.config.schema import find
from facesim.errors import CannotTrain, InputError
from facesim.models.base import Recognizer, Training
from facesim.models.numerics.linear import standardized
from facesim.models.trial import one_line, user_errors
from facesim.seeds import stream


@documented
@dataclass(frozen=True)
class Classifier:
    """Any scikit-learn classifier.

    `estimator` names a classifier's class, or a function of yours that returns one, such as a
    pipeline, and `params` holds its arguments. It sees the pixels inside the aperture, with mean 0
    and length 1 in each image. The scores are its `decision_function`, or else `predict_proba`, or
    else `predict`.

    A `random_state` that you leave unset is drawn from `seed`. So a classifier that draws random
    numbers, such as a forest, is repeatable, but may change when faces are renamed.
    """

    estimator: Annotated[
        str, Meta(description="a classifier's class, or a function that returns a classifier")
    ] = "sklearn.linear_model.RidgeClassifier"
    params: Annotated[dict[str, Any] | None, Meta(description="its keyword arguments")] = None

    def __post_init__(self) -> None:
        """Tries the classifier on a tiny input, so that a mistake shows before any long work."""
        from sklearn.base import BaseEstimator, is_classifier

        with user_errors(f"The estimator {self.estimator}"):
            made = self._made()
        try:
            if not (isinstance(made, BaseEstimator) and is_classifier(made)):
                raise TypeError(f"it gives a {type(made).__name__}, which is not a classifier")
            if "ovo" in made.get_params().values():
                raise TypeError("ovo gives a score for each pair of faces: use ovr")
            # A bad parameter is a TypeError. A mere ValueError may be the tiny input's fault.
            with warnings.catch_warnings(action="ignore"):
                try:
                    made.fit(stream(0, "trial").random((12, 4)), np.arange(12) % 2)
                except ValueError as error:
                    if isinstance(error, TypeError):
                        raise
        except TypeError as error:
            raise InputError(f"The estimator {self.estimator}: {one_line(error)}") from None

    def _made(self) -> Any:
        return find(self.estimator, "estimator")(**self.params or {})

    def fit(self, training: Training) -> Recognizer:
        if training.faces < 2:
            raise CannotTrain("needs 2 faces to tell apart, and has 1")
        estimator = self._made()
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                drawn = stream(training.seed, "sklearn", name).integers(2**31)
                estimator.set_params(**{name: int(drawn)})
        rows = standardized(training.images, training.mask)
        fitted = Fitted(training.mask, estimator)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The number of unique classes")
                estimator.fit(rows, training.labels)
            fitted.decide(rows[:1])
        except ValueError as error:
            reason = one_line(error).rstrip(".")
            raise CannotTrain(f"is refused by scikit-learn: {reason}") from None
        return fitted


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores by the decision function, or else the probabilities, or else the prediction."""

    mask: Array
    estimator: Any

    def score(self, probes: Array) -> Array:
        with user_errors(f"The estimator {type(self.estimator).__name__} failed on a probe"):
            return self.decide(standardized(probes, self.mask))

    def decide(self, rows: Array) -> Array:
        estimator = self.estimator
        if hasattr(estimator, "decision_function"):
            scores = estimator.decision_function(rows)
            return np.asarray(np.stack([-scores, scores], 1) if scores.ndim == 1 else scores)
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(rows))
        return np.asarray(estimator.predict(rows)[:, None] == estimator.classes_, float)
