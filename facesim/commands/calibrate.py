"""`facesim calibrate`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from tqdm import tqdm

from facesim.capture.settings import IDEAL, Capture
from facesim.commands.arguments import add_overrides, composer_of
from facesim.compute import threads
from facesim.compute.arrays import evenly_spaced
from facesim.config.compose import options
from facesim.config.schema import build
from facesim.config.takes import Takes, refuse_unused
from facesim.errors import InputError
from facesim.io.files import atomic, write_text
from facesim.io.srgb import srgb_from_linear
from facesim.jobs.settings import settings_of

if TYPE_CHECKING:
    from facesim.calibration.fit import Calibration

_FRAME = ("camera", "camera.size", "camera.width", "camera.aperture")
_TAKES = Takes(keys=("faces", "faces.*", *_FRAME, "capture.*", "seed", "jobs", "out"))
_FACES, _LIGHTS = 3, 9  # in the picture


def declare(parser: ArgumentParser) -> None:
    add_overrides(parser, _TAKES)


def main(arguments: Namespace) -> int:
    refuse_unused(arguments.overrides, _TAKES)
    config = composer_of(arguments).single(arguments.overrides)
    # The capture's keys that were given are held at those values, and the rest are fitted.
    _, checked = build(config["capture"], "capture")
    held = {key: checked[key] for key in config["capture"] if key != "_target_"}
    settings = settings_of(
        config | {"capture": {"_target_": checked["_target_"]}}, arguments.config_dir
    )
    if not hasattr(settings.faces, "photographs"):
        raise InputError("Calibration needs photographs: add faces=photos faces.path=FOLDER.")
    file = _new_file(settings.general.out)

    from facesim.calibration.fit import STAGES, Calibration  # late, as these load numba and scipy

    with threads.limited(settings.general.jobs):
        calibration = Calibration(settings.image_set(), settings.general.seed)
        *_, capture = tqdm(calibration.fit(held), "Fitting", len(STAGES), False, disable=None)
        text = _as_yaml(calibration, capture, checked["_target_"], held)
        comparison = _compared(calibration, capture)
        _new_file(str(file)).parent.mkdir(parents=True, exist_ok=True)
        _write_sheet(file.with_suffix(".png"), calibration, capture)
    write_text(file, text)
    print(f"{text}\n{comparison}\n\nCapture: {file}\nPicture: {file.with_suffix('.png')}")
    print(f"Use it:  facesim run --config-dir {file.parent.parent} capture={file.stem}")
    return 0


def _new_file(out: str | None) -> Path:
    file = Path(out or "").expanduser()
    if file.suffix != ".yaml" or file.parent.name != "capture":
        raise InputError("out must name a file in a folder called capture, where --config-dir "
                         "finds it: out=lab/capture/NAME.yaml.")  # fmt: skip
    if file.stem in options()["capture"]:
        raise InputError(f"{file.stem} is the name of a packaged capture: choose another.")
    if taken := [own for own in (file, file.with_suffix(".png")) if own.exists()]:
        raise InputError(f"{taken[0]} exists: choose another name, or remove it.")
    return file


def _as_yaml(
    calibration: "Calibration", capture: Capture, target: str, held: dict[str, Any]
) -> str:
    values = {
        key: float(f"{value:.3g}") if isinstance(value, float) and key not in held else value
        for key, value in vars(capture).items()
        if value != getattr(IDEAL, key)
    }
    people, lights = len(calibration.people), len(calibration.views)
    head = f"# Fitted to the image statistics of {people} people under {lights} lights\n"
    if guessed := [key for key in calibration.undecided() if key not in held]:
        head += f"# Too few people or lights to fit, so typical: {', '.join(guessed)}\n"
    return head + str(yaml.safe_dump({"_target_": target, **values}, sort_keys=False))


def _write_sheet(file: Path, calibration: "Calibration", capture: Capture) -> None:
    """Rows of people, of heads under the capture, and of one ideal head; a column for a light."""
    from facesim.analysis.plots.maps import sheet  # which loads matplotlib
    from facesim.calibration.fit import grey_images

    views = evenly_spaced(calibration.views, _LIGHTS)
    photographs, heads = calibration.photographs, np.arange(_FACES)
    ideal = calibration.renders(Capture(metered=capture.metered))
    blocks = {
        "photograph": grey_images(photographs, calibration.people[:_FACES], views),
        "calibrated": grey_images(calibration.renders(capture), heads, views),
        "ideal": grey_images(ideal, heads[:1], views),
    }
    shades = srgb_from_linear(np.nan_to_num(np.concatenate(list(blocks.values()))))
    tiles = np.round(255 * shades).astype(np.uint8)[..., None].repeat(3, -1)
    lights = [photographs.views.labels(view)["light"] for view in views]
    with atomic(file) as draft:
        rows = [name for name, block in blocks.items() for _ in block]
        sheet(tiles, lights, rows).savefig(draft, dpi=160)


def _compared(calibration: "Calibration", capture: Capture) -> str:
    from facesim.calibration.fit import STAGES

    lines = [f"{'':<30}{'photographs':>12}{'renders':>10}"]
    for stage in filter(calibration.can_fit, STAGES):
        real, made = calibration.of_photographs(stage), calibration.of_renders(stage, capture)
        for name, one, other in zip(stage.names, np.exp(real), np.exp(made), strict=False):
            if np.isfinite(one):
                lines.append(f"{name:<30}{one:>12.3g}{other:>10.3g}")
    return "\n".join(lines)
