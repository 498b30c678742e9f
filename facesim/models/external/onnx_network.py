"""Nearest neighbour by cosine among the outputs of a network in an ONNX file."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.compute.documented import documented
from facesim.errors import InputError, suggest
from facesim.io.files import existing
from facesim.models.base import Recognizer, Training
from facesim.models.external.embedding import Batch, Embedder, Encoding, Size
from facesim.models.trial import user_errors

_Level = Annotated[float, Meta(ge=-1e3, le=1e3)]
_Spread = Annotated[float, Meta(ge=1e-6, le=1e3)]
_RGB = Meta(min_length=3, max_length=3)  # msgspec crashes on a number or a tuple of fixed length
_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(double)": np.float64}
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # mean and SD of red, green and blue
_USUAL_SIZE = 224


@documented
@dataclass(frozen=True)
class OnnxNetwork:
    """Your network, from an ONNX file. It needs the `onnx` extra, and runs on the CPU.

    The network must have one float input, (n, C, H, W) or (n, H, W, C), with 1 or 3 channels. The
    layout, the size and any fixed batch size are read from the file, and a free size is 224 unless
    you set `size`. The output is flattened and matched as for `embedding`, after the same trial.
    Choose a feature layer as `output`, and not class probabilities.

    The file does not say how its pixels were prepared, so check the network's documentation:

    - RGB with ImageNet's mean and SD, or one channel in 0…1, needs no setting.
    - RGB in −1…1 needs `mean=0.5` and `std=0.5`.
    - BGR in 0…255 needs `mean=0`, `std=0.003922` and `bgr=true`.
    """

    path: Annotated[str, Meta(description="the .onnx file")]
    output: Annotated[
        str | None, Meta(description="the output to compare; needed if there are several")
    ] = None
    encoding: Encoding = "srgb"
    mean: Annotated[
        _Level | Annotated[tuple[_Level, ...], _RGB] | None,
        Meta(description="subtracted from pixels in 0–1; null is ImageNet's, or 0 for 1 channel"),
    ] = None
    std: Annotated[
        _Spread | Annotated[tuple[_Spread, ...], _RGB] | None,
        Meta(description="then divides them; null is ImageNet's, or 1 for 1 channel"),
    ] = None
    bgr: Annotated[bool, Meta(description="then reverses the channels")] = False
    size: Size = None
    batch: Batch = 16

    def __post_init__(self) -> None:
        embedder = self._embedder()
        embedder.try_out(embedder.shape or ())
        object.__setattr__(self, "sees_color", embedder.color)

    def fit(self, training: Training) -> Recognizer:
        return self._embedder().fit(training)

    def _embedder(self) -> Embedder:
        file = existing(self.path, "models.onnx.path").resolve()
        version = file.stat().st_mtime_ns, file.stat().st_size
        session = _open(file, version, threads.count())
        source, output = _image_input(session, self.path), self._output(session)
        name, kind = source.name, _TYPES[source.type]
        count, *axes = (n if isinstance(n, int) and n > 0 else None for n in source.shape)
        channels_last = axes[0] not in (1, 3) and axes[2] in (1, 3)
        channels = axes.pop(2 if channels_last else 0) or 3
        if self.size and set(axes) - {None, self.size}:
            raise InputError(f"{self.path} takes {source.shape}, so size cannot be {self.size}.")
        height, width = (n or self.size or _USUAL_SIZE for n in axes)
        usual = _IMAGENET if channels == 3 else (0.0, 1.0)
        mean = np.array(usual[0] if self.mean is None else self.mean, np.float32)
        std = np.array(usual[1] if self.std is None else self.std, np.float32)
        if channels == 1 and (mean.ndim or std.ndim or self.bgr):
            raise InputError(f"{self.path} takes 1 channel: give one mean, one std and no bgr.")

        def run(images: Array) -> Array:
            pixels = (images.reshape(len(images), height, width, -1) - mean) / std
            pixels = pixels[..., ::-1] if self.bgr else pixels
            pixels = pixels if channels_last else pixels.transpose(0, 3, 1, 2)
            # A network with a fixed batch size gets the images repeated to fill it.
            filled = np.resize(pixels, (count or len(images), *pixels.shape[1:]))
            # Looked up here, because a session cannot be sent to a worker.
            here = _open(file, version, threads.count())
            [found] = here.run([output], {name: filled.astype(kind)})
            return np.asarray(found[: len(images)] if count else found)

        batch = min(count or self.batch, self.batch)
        return Embedder(self.path, run, self.encoding, (height, width), channels == 3, batch)

    def _output(self, session: Any) -> str:
        names = [str(output.name) for output in session.get_outputs()]
        if self.output is None and len(names) > 1:
            raise InputError(f"{self.path} has several outputs: set output. {suggest('', names)}")
        if self.output is not None and self.output not in names:
            raise InputError(f"{self.path} has no output {self.output}. "
                             f"{suggest(self.output, names)}")  # fmt: skip
        return self.output or names[0]


@lru_cache(2)
def _open(file: Path, version: tuple[int, int], jobs: int) -> Any:
    try:
        import onnxruntime
    except ImportError:
        raise InputError("The onnx model needs onnxruntime: pip install onnxruntime.") from None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = jobs, 4
    with user_errors(f"{file} cannot be read as ONNX"):
        return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])


def _image_input(session: Any, path: str) -> Any:
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _TYPES:
        found = "; ".join(f"{one.name} {one.shape} {one.type}" for one in inputs)
        raise InputError(f"{path} must take one batch of float images, (n, C, H, W) or "
                         f"(n, H, W, C), but it takes: {found}.")  # fmt: skip
    return inputs[0]
