"""Nearest neighbour by cosine among the activations of a pretrained network."""

from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError
from facesim.io.digest import digest, file_digest
from facesim.io.quantize import quantize
from facesim.models.base import Expansion, Recognizer, Training
from facesim.models.external.embedding import Batch, Encoding, require_unclipped, stretched
from facesim.models.gallery import Gallery
from facesim.models.networks.layers import OUTPUT, chosen_layers
from facesim.models.networks.reuse import Remembered, feature_store
from facesim.models.networks.weights import LIBRARIES, Weights
from facesim.models.trial import check_independent
from facesim.seeds import stream


@documented
@dataclass(frozen=True)
class Network:
    """A timm or transformers vision model. Each chosen layer becomes a model in the cube.

    `name` is its name on the Hugging Face hub, or a folder in which either library saved it. The
    network sees the 8-bit sRGB pictures that `facesim render` writes, in colour with
    `camera.color=true`. Its own configuration resizes, crops and scales them, so it may trim the
    frame's edge. A face scores the largest cosine between the probe's features and those of its
    training images.

    - In `layer`, `*` stands for anything but a dot. The default, `output`, is the embedding before
      any classifier. Several layers share one forward pass.
    - `pool=7` averages a layer's maps or patch tokens on a grid of at most 7 × 7. `mean` and `max`
      pool over all of space, `cls` takes the class token, and `none` keeps everything.
    - `revision` and `digest` pin the weights. The cube's config and the report's methods paragraph
      record both.

    Features are kept in the cache, within its limit, so other splits, tasks and runs reuse them.
    With `cache=false` they last for one command. A repository's own code is never run, and pickled
    weights are read only with `unpickle=true`.

    A GPU is used if there is one. CUDA has been tested, and Apple's has not. The model has been run
    on the real weights of `timm/resnet18.a1_in1k`, `microsoft/resnet-50` and
    `facebook/dinov2-small`. The tests hold the first and last to their libraries' own features
    within 1e-4.
    """

    name: Annotated[str, Meta(description="its name on the Hugging Face hub, or its folder")]
    layer: Annotated[
        str | Annotated[tuple[str, ...], Meta(min_length=1)],
        Meta(description="a name, a pattern such as layer*, or a list; output is its embedding"),
    ] = OUTPUT
    pool: Annotated[
        Annotated[int, Meta(ge=1, le=1024)] | Literal["mean", "max", "cls", "none"],
        Meta(description="a number averages a layer's maps on a grid with so many cells a side"),
    ] = 7
    revision: Annotated[
        str | None, Meta(description="a commit, tag or branch on the hub; null is the latest")
    ] = None
    digest: Annotated[
        str | None, Meta(description="refuse any files but those with this digest")
    ] = None
    encoding: Encoding = "srgb"
    device: Annotated[
        str | None, Meta(description="cpu, cuda, cuda:1, mps, …; null is a GPU if there is one")
    ] = None
    batch: Batch = 16
    unpickle: Annotated[
        bool, Meta(description="allow pytorch_model.bin, if there is no model.safetensors")
    ] = False

    def expand(self, cache: bool) -> Expansion:
        """Fetches the network and tries it, so that a mistake shows before any long work."""
        weights = Weights.find(self.name, self.revision, self.unpickle)
        if self.digest not in (None, weights.digest):
            raise InputError(f"{self.name} has the digest {weights.digest}, not {self.digest}.")
        from facesim.models.networks import forward, libraries  # which load PyTorch

        network = libraries.load(weights, self.device)
        patterns = (self.layer,) if isinstance(self.layer, str) else self.layer
        layers = chosen_layers(patterns, forward.layers_of(network), self.name)
        reading = _Reading(weights, self.device, layers, self.pool)
        versions = [version(library) for library in (*LIBRARIES, "pillow")]
        code = [file_digest(Path(module.__file__ or "")) for module in (forward, libraries)]
        name = digest(code, versions, weights.digest, network.device, layers, self.pool)
        shared = Remembered(reading, name, self.batch, feature_store(cache))
        ends = np.cumsum(_tried(reading)).tolist()
        single = patterns == layers == (self.layer,)
        models = {
            "" if single else layer: NetworkLayer(shared, slice(start, end), self.encoding)
            for layer, start, end in zip(layers, [0, *ends], ends, strict=False)
        }
        found: dict[str, Any] = {"revision": weights.revision, "digest": weights.digest}
        return Expansion(models, found | {"layer": self.layer if single else list(layers)})


@dataclass(frozen=True)
class _Reading:
    """From 8-bit pictures to the pooled activity of some layers, side by side."""

    weights: Weights
    device: str | None
    layers: tuple[str, ...]
    pool: str | int

    def by_layer(self, codes: Array) -> list[Array]:
        from facesim.models.networks.forward import activations
        from facesim.models.networks.libraries import load

        return activations(load(self.weights, self.device), codes, self.layers, self.pool)

    def __call__(self, codes: Array) -> Array:
        rows = np.hstack(self.by_layer(codes))
        if not np.isfinite(rows).all():
            raise InputError(f"{self.weights.name} gave a value that is NaN or infinite.")
        return rows


@lru_cache(64)
def _tried(reading: _Reading) -> list[int]:
    """How many features each layer gives."""
    images = stream(0, "trial").random((2, 64, 64), np.float32)
    check_independent(lambda some: reading(_codes(some, "srgb")), images, reading.weights.name)
    widths, smaller = (
        [rows.shape[1] for rows in reading.by_layer(_codes(images[:1, :side, :side], "srgb"))]
        for side in (64, 32)
    )
    if widths != smaller:
        raise InputError(f"{reading.weights.name} does not resize its input: set pool=mean.")
    return widths


def _codes(images: Array, encoding: str) -> Array:
    """With `srgb`, the very bytes that `facesim render` writes to a PNG file."""
    shown = stretched(images) if encoding == "stretch" else images
    return quantize(shown, "srgb" if encoding == "srgb" else "linear", 8)


@dataclass(frozen=True, eq=False)
class NetworkLayer:
    """One layer of a network, as a model. It shares each forward pass with the others."""

    shared: Remembered
    columns: slice  # its own, among all the layers' features
    encoding: str

    sees_color: ClassVar[bool] = True
    one_process: ClassVar[bool] = True

    @property
    def feature_bytes(self) -> int:
        return 4 * int(self.columns.stop - self.columns.start)

    def features(self, images: Array) -> Array:
        rows = self.shared.rows(_codes(images, self.encoding))
        return np.stack([row[self.columns] for row in rows])

    def fit(self, training: Training) -> Recognizer:
        if self.encoding != "stretch":
            require_unclipped(training)
        return Gallery.of(training, self.features)
