"""Nearest neighbour by cosine among the embeddings that a Python function gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.config.schema import find
from facesim.errors import CannotTrain, InputError
from facesim.io.srgb import srgb_from_linear
from facesim.models.base import Recognizer, Training
from facesim.models.gallery import Gallery
from facesim.models.numerics.linear import unit_rows
from facesim.models.trial import check_independent, user_errors
from facesim.seeds import stream

Encoding = Annotated[
    Literal["linear", "srgb", "stretch"],
    Meta(description="the pixels as they are, as a display shows them, or each spread over 0–1"),
]
Size = Annotated[
    Annotated[int, Meta(ge=1, le=4096)] | None,
    Meta(description="pixels along each side of its input; null resizes only where it must"),
]
Batch = Annotated[int, Meta(ge=1, le=100_000, description="most images in one call")]

_TRIAL_SIZE = 64
_COMPARED = 32  # training images that show whether the pixels differ
_ALIKE = 2e-5  # of 1 − cosine; float32 cannot rank embeddings that are all closer


@documented
@dataclass(frozen=True)
class Embedding:
    """Your Python function from images to embeddings.

    The function takes a batch of float32 images, (n, H, W), or (n, H, W, 3) with `color=true`, and
    gives an array with a row for each. `params` holds its other arguments. A face scores the
    largest cosine between the probe's row and those of its training images. `encoding` says what
    the function is given:

    - `linear`, the default, is the pixels as they are.
    - `srgb`, the default for `onnx`, is what a display shows: clipped to 0–1 and sRGB-encoded, as
      in the photographs that networks learn from. It is refused if it would clip more than 5% of
      the training pixels, noise aside.
    - `stretch` spreads each image over 0–1, for use after a normalizer that gives signed values.

    The function is first tried on two random images, of `size` or else 64 pixels. An exception, a
    wrong shape, a NaN, or an answer that changes with the rest of the batch (a network left in
    training mode) stops the run with the cause, before anything is rendered. A function whose rows
    all point the same way, as when it expects pixels in 0–255 and rounds these to 0, counts as not
    trained. A black image for which it gives NaN matches no face.
    """

    function: Annotated[
        str, Meta(description="module.name of a function from (n, H, W[, 3]) images to (n, D)")
    ]
    params: Annotated[dict[str, Any] | None, Meta(description="its keyword arguments")] = None
    encoding: Encoding = "linear"
    size: Size = None
    color: Annotated[bool, Meta(description="pass RGB; a grey camera fills all three")] = False
    batch: Batch = 64

    def __post_init__(self) -> None:
        try:
            self._embedder().try_out((self.size or _TRIAL_SIZE,) * 2)
        except InputError as error:
            unsized = error.__cause__ is not None and not self.size
            hint = "\nIf it takes images of one size only, set the model's size."
            raise InputError(f"{error}{hint if unsized else ''}") from error.__cause__

    @property
    def sees_color(self) -> bool:
        return self.color

    def _embedder(self) -> "Embedder":
        function = partial(find(self.function, "function"), **self.params or {})
        shape = (self.size, self.size) if self.size else None
        return Embedder(self.function, function, self.encoding, shape, self.color, self.batch)

    def fit(self, training: Training) -> Recognizer:
        return self._embedder().fit(training)


@dataclass(frozen=True, eq=False)
class Embedder:
    """Prepares images for a user's function, calls it in batches, and checks what comes back."""

    name: str
    function: Callable[[Array], Any]
    encoding: str
    shape: tuple[int, int] | None  # (H, W) to resize to
    color: bool
    batch: int

    def fit(self, training: Training) -> Recognizer:
        if self.encoding == "srgb":
            require_unclipped(training)
        gallery = Gallery.of(training, self.embed)
        pixels = unit_rows(training.images[:_COMPARED].reshape(-1, training.images[0].size))
        if _spread(gallery.stored.rows) < _ALIKE < _spread(pixels) / 100:
            raise CannotTrain(
                "gives all the training images the same direction, so every face would tie: "
                "check the range of pixels that it expects, and centre its output"
            )
        return gallery

    def try_out(self, shape: tuple[int, ...]) -> None:
        images = stream(0, "trial").random((2, *shape), np.float32)
        check_independent(self.embed, images, self.name)

    def embed(self, images: Array) -> Array:
        """(n, H, W[, 3]) → (n, D) float32."""
        starts = range(0, len(images), self.batch)
        return np.concatenate([self._call(images[k : k + self.batch]) for k in starts])

    def _call(self, images: Array) -> Array:
        given = self._prepared(images)
        with user_errors(f"{self.name} failed on float32 images of shape {given.shape}"):
            answer = self.function(given)
        if isinstance(answer, Mapping | tuple):
            raise InputError(f"{self.name} gave a {type(answer).__name__}; it must give one array.")
        with user_errors(f"{self.name} must give an array of real numbers"):
            found = np.asarray(answer).astype(np.float32, casting="same_kind")
        if found.ndim < 2 or len(found) != len(images) or found[0].size < 2:
            raise InputError(f"{self.name} gave shape {found.shape} for images of shape "
                             f"{given.shape}; it must give ({len(images)}, D ≥ 2).")  # fmt: skip
        found = found.reshape(len(images), -1)
        # Dividing a black image by its length gives NaN. It resembles no face, as a row of zeros.
        failed = ~np.isfinite(found).all(1)
        if images[failed].any():
            raise InputError(f"{self.name} gave a value that is NaN or infinite.")
        found[failed] = 0
        return found

    def _prepared(self, images: Array) -> Array:
        """A fresh array, which the function may write to."""
        if self.encoding == "srgb":
            images = srgb_from_linear(images)
        elif self.encoding == "stretch":
            images = stretched(images)
        if self.shape and self.shape != images.shape[1:3]:
            from facesim.compute.imaging import resized  # which loads numba

            planes = resized(np.moveaxis(images, (1, 2), (-2, -1)), self.shape)
            images = np.moveaxis(planes, (-2, -1), (1, 2))
        if self.color and images.ndim == 3:
            images = np.repeat(images[..., None], 3, -1)
        return np.array(images, np.float32, order="C")


def require_unclipped(training: Training) -> None:
    """Refuses images that a display could not show, as after a normalizer with signed values."""
    shown, slack = training.images[:, training.mask], 4 * training.camera.noise + 1e-3
    if (np.abs(shown - 0.5) > 0.5 + slack).mean() > 0.05:
        raise CannotTrain("would clip these pixels to 0–1: set its encoding=stretch")


def stretched(images: Array) -> Array:
    """Each image spread over 0–1."""
    axes = tuple(range(1, images.ndim))
    images = images - images.min(axes, keepdims=True)
    return np.asarray(images / np.maximum(images.max(axes, keepdims=True), 1e-20))


def _spread(rows: Array) -> float:
    """The largest 1 − cosine between the first of these unit rows and another."""
    return max(float(np.sum((row - rows[0]) ** 2)) for row in rows) / 2
