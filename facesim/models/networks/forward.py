"""One forward pass, from which any number of layers are read and pooled."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from math import isqrt
from threading import Lock

import numpy as np
import torch
from PIL import Image

from facesim.compute import threads
from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.models.networks.layers import OUTPUT
from facesim.models.networks.libraries import Loaded, Tensor
from facesim.models.trial import user_errors

_MOST_EXTRA_TOKENS = 16  # class and register tokens, which come before the patches
_running = Lock()  # hooks and PyTorch's settings are shared by all threads


@lru_cache(4)
def layers_of(network: Loaded) -> tuple[str, ...]:
    """The parts that run once and give a row for each image, in the order that they finish."""
    calls: Counter[str] = Counter()
    unusable = set(network.untrained)
    codes = np.zeros((2, 64, 64), np.uint8)

    def note(name: str, found: Tensor) -> None:
        calls[name] += 1
        if not torch.is_tensor(found) or found.shape[:1] != (len(codes),) or found[0].numel() < 2:
            unusable.add(name)

    names = (name for name, _ in network.module.named_modules() if name not in ("", OUTPUT))
    _run(network, _prepared(network, codes), names, note)
    return tuple(name for name, count in calls.items() if count == 1 and name not in unusable)


def activations(
    network: Loaded, codes: Array, layers: Sequence[str], pool: str | int
) -> list[Array]:
    """For each layer, (n, D) float32 from (n, H, W[, 3]) 8-bit pictures."""
    pixels, kept = _prepared(network, codes), {}
    square = pixels.shape[-1] == pixels.shape[-2]

    def keep(name: str, found: Tensor) -> None:
        if name in layers:
            rows = found if name == OUTPUT else pooled(found, pool, name, square)
            # A copy, since the next layer may work in place.
            kept[name] = rows.flatten(1).to("cpu", torch.float32, copy=True).numpy()

    _run(network, pixels, (name for name in layers if name != OUTPUT), keep)
    return [kept[name] for name in layers]


def _prepared(network: Loaded, codes: Array) -> Tensor:
    with user_errors("The network cannot prepare an image"):
        return network.prepare([Image.fromarray(image).convert("RGB") for image in codes])


def _run(
    network: Loaded, pixels: Tensor, names: Iterable[str], tell: Callable[[str, Tensor], None]
) -> None:
    """Tells of each named layer's activity as it passes, and last of the output."""

    def hook(name: str, module: object, given: object, found: Tensor) -> None:
        parts = list(found.values()) if isinstance(found, Mapping) else found
        tell(name, parts[0] if isinstance(parts, tuple | list) and parts else found)

    with _running, ExitStack() as stack:
        for name in names:
            part = network.module.get_submodule(name)
            stack.enter_context(part.register_forward_hook(partial(hook, name)))
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(threads.count())
        # A GPU's convolutions otherwise keep three digits, and its results differ from a CPU's.
        convolutions = torch.backends.cudnn.conv
        stack.callback(setattr, convolutions, "fp32_precision", convolutions.fp32_precision)
        convolutions.fp32_precision = "ieee"
        with user_errors("The network failed on a batch of images"), torch.inference_mode():
            try:
                tell(OUTPUT, network.embed(pixels.to(network.device)))
            except torch.OutOfMemoryError:
                raise InputError("The GPU's memory ran out: lower the network's batch.") from None


def pooled(found: Tensor, pool: str | int, layer: str, square: bool) -> Tensor:
    """From maps, with channels first or last, or from (n, tokens, C). A vector stays as it is."""
    if pool == "none" or found.ndim == 2:
        return found
    maps = None
    extra = found.shape[1] - isqrt(found.shape[1]) ** 2
    if found.ndim == 4:
        last = found.shape[1] == found.shape[2] != found.shape[3]
        maps = found.permute(0, 3, 1, 2) if last else found
    elif found.ndim == 3 and square and extra <= _MOST_EXTRA_TOKENS:
        if pool == "cls" and extra:
            return found[:, 0]
        maps = found[:, extra:].mT.unflatten(2, (isqrt(found.shape[1]), -1))
    if pool == "cls":
        raise InputError(f"The layer {layer} has no class token: choose another pool.")
    if isinstance(pool, str):
        places = found.flatten(1, -2).mT if maps is None else maps.flatten(2)
        return places.mean(2) if pool == "mean" else places.amax(2)
    if maps is None:
        raise InputError(f"The layer {layer} is not a grid: set pool to mean, max or none.")
    grid = [min(pool, side) for side in maps.shape[2:]]
    # Apple's GPUs cannot pool a side that the grid does not divide.
    return torch.nn.functional.adaptive_avg_pool2d(maps.cpu() if maps.is_mps else maps, grid)
