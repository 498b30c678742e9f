"""What a model is, and what it may know."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import CannotTrain
from facesim.models.memory import Load, Memory
from facesim.views.camera import CameraSettings


@dataclass(frozen=True, eq=False)
class Training:
    """N images of F faces, each face at least once."""

    images: Array  # (N, H, W) float32, 0 outside the mask; (N, H, W, 3) if the model sees colour
    labels: Array  # (N,) the face in each image, 0 … F − 1
    mask: Array  # (H, W) bool
    camera: CameraSettings  # the framing, which is the same for every face
    seed: int = 0
    given: Mapping[str, Any] = field(default_factory=dict)  # what the model's `knows` names

    def __post_init__(self) -> None:
        # Which way up the images are is knowledge too, so the camera keeps it from other models.
        if self.camera.inverted and "orientation" not in self.given:
            object.__setattr__(self, "camera", replace(self.camera, inverted=False))

    @property
    def faces(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def pixel_size(self) -> float:
        """In mm."""
        return self.camera.width / self.camera.size

    def by_face(self) -> list[Array]:
        """For each face, the indices of its images."""
        order = np.argsort(self.labels, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.labels))[:-1])

    def require(self, images: int) -> None:
        """Refuses a training set with fewer images than this of any face."""
        if (fewest := np.bincount(self.labels).min()) < images:
            raise CannotTrain(f"needs {images} training images of each face, and has {fewest}")


@dataclass(frozen=True, eq=False)
class Estimates:
    """A cheap guess at every score of n probes, and the means to get any of them exactly."""

    scores: Array  # (n, F) float32, on the scale of `score`; the search writes into it
    exact: Callable[[Array, Array], Array]  # (K,) probes and (K,) ascending faces → (K,) scores


FirstPass = Callable[[Array], Estimates]  # of (n, H, W) probes; see `facesim.models.search`


class Recognizer(Protocol):
    """A fitted model.

    It may also have `learnt(face: int) -> dict[str, Array]`: named (H, W) pictures of what it
    holds about a face, for the report; `features`, which makes it a `Representation`; and
    `first_pass() -> FirstPass | None`, which lets a large gallery be searched.
    """

    def score(self, probes: Array) -> Array:
        """(n, H, W) → (n, F) finite scores, higher for a better match, each probe on its own."""
        ...


def first_pass_of(recognizer: Recognizer) -> FirstPass | None:
    return recognizer.first_pass() if hasattr(recognizer, "first_pass") else None


@runtime_checkable
class Representation(Protocol):
    """A fitted model that turns each image into a vector, whichever face it shows.

    The vectors are compared by their cosine, unless it has the attribute `metric = "euclidean"`.
    """

    def features(self, images: Array) -> Array:
        """(n, H, W[, 3]) → (n, D) finite numbers, each image on its own."""
        ...


class Model(Protocol):
    """A model's settings. It may also declare these attributes:

    knows: names from `facesim.models.knowledge`, which arrive in `Training.given`
    needs_linear: true if it cannot follow a normalizer that makes the images non-linear
    sees_color: true to be given RGB when the camera records it, in place of luminance
    log_posterior: true if a score is log P(face | probe), which yes/no tasks do not rescale
    feature_bytes: the memory that it takes for each image, which limits a batch of probes
    memory_bytes(load): its `facesim.models.memory.Memory`; without this, it is taken to hold a copy
        of the training images or of their features, and to fit with another
    one_process: true if it is costly to load, so that a sweep's jobs run in turn and share it
    """

    def fit(self, training: Training) -> Recognizer:
        """Raises CannotTrain, with the reason, if the training set will not do."""
        ...


@dataclass(frozen=True, eq=False)
class Expansion:
    """What an entry of `models` gives if it has `expand(cache: bool)` in place of `fit`."""

    models: Mapping[str, Model]  # by what follows the entry's label and a dot; "" adds nothing
    settings: Mapping[str, Any]  # its keys as they turned out, with the `digest` of its weights


@dataclass(frozen=True)
class Declared:
    """What a model declares, with the default for whatever it leaves out."""

    knows: tuple[str, ...] = ()
    needs_linear: bool = False
    sees_color: bool = False
    log_posterior: bool = False
    feature_bytes: int = 0
    memory_bytes: Callable[[Load], Memory] | None = None
    one_process: bool = False


def declared(model: Model) -> Declared:
    names = [field.name for field in fields(Declared) if hasattr(model, field.name)]
    return Declared(**{name: getattr(model, name) for name in names})
