"""Loading a network with its own library, and its own way of preparing images."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from PIL.Image import Image

from facesim.errors import InputError
from facesim.models.networks.weights import Weights
from facesim.models.trial import user_errors

Tensor = Any


@dataclass(frozen=True, eq=False)
class Loaded:
    module: Any  # in evaluation mode, on the device; layers are named from it
    prepare: Callable[[list[Image]], Tensor]  # n RGB pictures → (n, C, H, W)
    embed: Callable[[Tensor], Tensor]  # → (n, D): the network's own summary of each image
    device: str
    untrained: frozenset[str] = frozenset()  # layers for which the files hold no weights


@lru_cache(4)
def load(weights: Weights, device: str | None) -> Loaded:
    """On the GPU if there is one, unless a device is named."""
    device = device or str(torch.accelerator.current_accelerator(check_available=True) or "cpu")
    with user_errors(f"The network's device={device} cannot be used"):
        torch.zeros(1, device=device).cpu()
    with user_errors(f"{weights.name} cannot be loaded by {weights.library}"):
        loaded = (_timm if weights.library == "timm" else _transformers)(weights, device)
        loaded.module.eval().requires_grad_(False).to(device, torch.float32)
    return loaded


def _timm(weights: Weights, device: str) -> Loaded:
    import timm

    module = timm.create_model(f"local-dir:{weights.folder}", pretrained=True)
    config = timm.data.resolve_model_data_config(module)
    transform = timm.data.create_transform(**config, is_training=False)
    mode = "L" if config["input_size"][0] == 1 else "RGB"
    return Loaded(
        module,
        lambda pictures: torch.stack([transform(picture.convert(mode)) for picture in pictures]),
        lambda pixels: module.forward_head(module.forward_features(pixels), pre_logits=True),
        device,
    )


def _transformers(weights: Weights, device: str) -> Loaded:
    import transformers

    own = {"trust_remote_code": False, "local_files_only": True}
    stated = transformers.PretrainedConfig.get_config_dict(weights.folder)[0]
    if "auto_map" in stated and stated["model_type"] not in transformers.CONFIG_MAPPING:
        raise InputError(f"{weights.name} needs code of its own, which facesim never runs: "
                         "load it in a function of yours, for models=[embedding].")  # fmt: skip
    if not any(weights.folder.glob("*processor_config.json")):
        raise InputError(f"{weights.name} has no preprocessor_config.json: a vision model needs "
                         "its image processor saved beside it.")  # fmt: skip
    # The class that saved the weights, since another would add layers with random ones.
    saved = (stated.get("architectures") or ["AutoModel"])[0]
    with _quiet(transformers.logging):
        processor = transformers.AutoImageProcessor.from_pretrained(weights.folder, **own)
        whole, report = getattr(transformers, saved, transformers.AutoModel).from_pretrained(
            weights.folder,
            use_safetensors=not weights.pickled,
            dtype=torch.float32,
            output_loading_info=True,
            **own,
        )
    module = whole.base_model
    if isinstance(whole, transformers.VisionEncoderDecoderModel):
        module = whole.encoder
    missing = {id(p) for key, p in whole.named_parameters() if key in report["missing_keys"]}
    untrained = frozenset(
        name
        for name, part in module.named_modules()
        if name and any(id(parameter) in missing for parameter in part.parameters())
    )
    if lacking := sorted(name for name in untrained if not name.startswith("pooler")):
        raise InputError(f"{weights.name} holds no weights for its layer {lacking[-1]}.")
    has_class_token = any("cls_token" in name for name, _ in module.named_parameters())

    def embed(pixels: Tensor) -> Tensor:
        # CLIP and its kin also take text.
        found = getattr(module, "get_image_features", module)(pixel_values=pixels)
        if getattr(found, "pooler_output", None) is not None and not untrained:
            return found.pooler_output
        if torch.is_tensor(found):
            return found
        last = found.last_hidden_state
        if last.ndim == 4:
            return last.mean((2, 3))
        return last[:, 0] if has_class_token else last.mean(1)

    def prepare(pictures: list[Image]) -> Tensor:
        return processor(images=pictures, return_tensors="pt")["pixel_values"]

    return Loaded(module, prepare, embed, device, untrained)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """Without transformers' progress bar and its table of weights, which is checked here."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
