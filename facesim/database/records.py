"""What a database says of itself: the manifest, database.json and the config that remakes it."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import yaml

from facesim.config.compose import Config, options
from facesim.config.general import IMAGE_KEYS
from facesim.cube.record import JobRecord
from facesim.cube.store import provenance
from facesim.database.layout import FileLayout
from facesim.database.settings import Export, Map
from facesim.faces.photos import database_format as stored
from facesim.images.base import ImageSet
from facesim.io.files import write_text
from facesim.io.tables import write_table
from facesim.jobs.settings import Settings

REMAKE = "config/experiment/remake.yaml"
_COLUMNS = ("light", "azimuth", "elevation", "pose", "yaw", "pitch", "roll", "subset")


def record_of(settings: Settings, images: ImageSet, export: Export) -> JobRecord:
    """All that decides the files, and nothing else."""
    kept = (*IMAGE_KEYS, "task") if settings.task.distractors else IMAGE_KEYS
    config = {key: settings.config[key] for key in kept if key in settings.config}
    config["choices"] = {k: v for k, v in settings.config["choices"].items() if k in kept}
    digests = settings.digests(images).items()
    own = {key: value for key, value in digests if key.partition(".")[0] in ("facesim", *kept)}
    return JobRecord("", {}, config | {"export": msgspec.to_builtins(export)}, own)


def write_manifest(
    folder: Path,
    images: ImageSet,
    layout: FileLayout,
    maps: Sequence[Map],
    clipped: Callable[[int], Sequence[int]],
) -> None:
    """`clipped(face)` gives a count for each image that the face has."""
    states = images.views.states.items()
    columns = [*_COLUMNS, *images.lights.traits]
    columns += [name for dim, own in states for name in (dim, *own.coordinates)]
    by_view = list(zip(*(images.views.column(name).tolist() for name in columns), strict=True))

    def rows() -> Iterator[Sequence[object]]:
        for face, name in enumerate(images.faces):
            views = np.flatnonzero(images.present[face]).tolist()
            for view, count in zip(views, clipped(face), strict=True):
                truth = (layout.truth(face, view, each) for each in maps)
                yield layout.image(face, view), name, *by_view[view], count, *truth

    write_table(folder / stored.MANIFEST, ("file", "face", *columns, "clipped", *maps), rows())


def write_description(
    folder: Path, images: ImageSet, pixels: stored.Pixels, config: Config
) -> None:
    expressions = images.views.states.get("expression")
    lights, made = images.lights, provenance(config)
    each_light = [
        stored.Light(
            str(label),
            lights.subset[k].item(),
            lights.own_training[k].item(),
            {name: values[k].item() for name, values in lights.traits.items()},
        )
        for k, label in enumerate(lights.labels)
    ]
    description = stored.Description(
        stored.EXPRESSIONS_VERSION if expressions else stored.FORMAT_VERSION,
        pixels,
        msgspec.convert(images.camera, stored.StoredCamera, from_attributes=True),
        list(map(str, images.faces)),
        {name: np.asarray(values).tolist() for name, values in images.attributes.items()},
        list(images.poses.labels),
        each_light,
        float(lights.step),
        float(lights.last_bin) if np.isfinite(lights.last_bin) else None,
        {
            "facesim": made["facesim_version"],
            "libraries": json.loads(made["library_versions"]),
            "config": config,
        },
        images.keeps_linear,
        images.camera.inverted,
        images.left_out,
        list(expressions.labels) if expressions else [],
        {name: v.tolist() for name, v in expressions.coordinates.items()} if expressions else {},
    )
    text = msgspec.json.format(msgspec.json.encode(description), indent=1).decode()
    write_text(folder / stored.DESCRIPTION, text + "\n")


def write_remake(folder: Path, config: Config) -> None:
    """The config as an experiment, with every default spelt out in case a later one differs."""
    packaged, defaults = options(), []
    body = {key: _escaped(value) for key, value in config.items() if key != "choices"}
    for group, option in config["choices"].items():
        if option in packaged.get(group, ()):
            defaults.append({f"override /{group}": option})
            del body[group]["_target_"]  # so that the file outlives a class's renaming
    head = "# @package _global_\n# facesim render --config-dir DATABASE/config experiment=remake\n"
    text = yaml.safe_dump(
        {"defaults": defaults, **body}, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
    (folder / REMAKE).parent.mkdir(parents=True, exist_ok=True)
    write_text(folder / REMAKE, head + text)


def _escaped(value: Any) -> Any:
    """A copy in which Hydra will not take ${…} for a reference."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
