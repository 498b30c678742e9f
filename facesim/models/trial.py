"""Trying a user's code on a tiny input, so that a mistake shows before any long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import CannotTrain, InputError
from facesim.models.base import Model, Training, declared
from facesim.models.knowledge import KNOWLEDGE
from facesim.seeds import stream
from facesim.views.camera import CameraSettings


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]


@contextmanager
def user_errors(what: str) -> Iterator[None]:
    """Turns whatever the user's code raises into a short message that begins with `what`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{what}: {type(error).__name__}: {one_line(error)}") from error


def check_independent(function: Callable[[Array], Array], images: Array, name: str) -> None:
    """Refuses a function whose row for an image changes with the images beside it."""
    # Dividing by the batch's brightest pixel shows only in an image that does not hold it.
    images = np.concatenate([images[:1] * np.float32(0.2), images[1:]])
    images.flags.writeable = False
    for image, together in zip(images, function(images).astype(float), strict=True):
        alone = function(image[None])[0].astype(float)
        if together.shape != alone.shape or (
            np.linalg.norm(together - alone) > 0.01 * np.linalg.norm(alone) + 1e-6
        ):
            raise InputError(
                f"{name} answers differently to an image alone and in a batch. Treat each image "
                "on its own, and put a network in evaluation mode."
            )


def try_model(model: Model, label: str = "The model") -> None:
    """Fits a model to six tiny random images of each of three faces, and checks its scores.

    One that asks for knowledge, or refuses these images with CannotTrain, is checked no further.
    """
    if not callable(getattr(model, "fit", None)):
        raise InputError(f"{label} needs a method fit(training).")
    if isinstance(knows := declared(model).knows, str):
        raise InputError(f'{label} needs a tuple in knows: write ("{knows}",).')
    if [KNOWLEDGE[name] for name in knows]:
        return
    camera = CameraSettings(size=16)
    images = stream(0, "trial").random((22, 16, 16), np.float32) * camera.mask
    images.flags.writeable = False
    try:
        with user_errors(f"{label} failed to fit images of shape (18, 16, 16)"):
            fitted = model.fit(Training(images[4:], np.arange(18) // 6, camera.mask, camera))
    except CannotTrain:
        return
    if not callable(getattr(fitted, "score", None)):
        raise InputError(f"{label} must return from fit an object with a method score(probes).")

    def score(probes: Array) -> Array:
        with user_errors(f"{label} failed to score probes of shape {probes.shape}"):
            scores = np.asarray(fitted.score(probes), float)
        if scores.shape != (len(probes), 3) or not np.isfinite(scores).all():
            raise InputError(f"{label} must give finite scores of shape (probes, faces), here "
                             f"({len(probes)}, 3), and gave shape {scores.shape}.")  # fmt: skip
        return scores

    check_independent(score, images[:4], label)
