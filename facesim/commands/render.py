"""Rendering without recognition: `facesim render`, and images and ground truth for Python."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

import xarray as xr

from facesim.commands.arguments import add_overrides, composer_of, out_folder
from facesim.compute import parallel
from facesim.config.overrides import key_of
from facesim.config.schema import checked
from facesim.config.takes import Takes, setting
from facesim.cube.coordinates import label_views
from facesim.cube.store import OUTPUTS, fresh_folder, provenance
from facesim.database.movies import MOVIES, require_playable
from facesim.database.overview import PAGE, SHEET
from facesim.database.records import record_of
from facesim.database.settings import Export
from facesim.database.truth import rendered
from facesim.database.truth_dataset import truth_dataset
from facesim.database.writer import write_database
from facesim.errors import InputError
from facesim.faces.left_out import sentences, warn
from facesim.faces.photos.database_format import MANIFEST, UNFINISHED
from facesim.jobs.settings import Settings, settings_from, settings_of
from facesim.jobs.size import require_room, size_of_rendering

_MODEL_KEYS = ("split*", "normalizer*", "models*")


def image_array(overrides: Sequence[str], config_dir: str | None) -> xr.DataArray:
    settings = _in_memory(overrides, config_dir)
    with parallel.using(settings.general.jobs, settings.general.dask):
        images = settings.image_set()
        held = len(images.faces) * len(images.views) * images.image_bytes
        require_room([size_of_rendering(images, held)])
        pixels = images.stacked()
    warn(images.left_out)
    dims = ("face", "view", "y", "x", "channel")[: pixels.ndim]
    array = xr.DataArray(pixels, {"face": list(images.faces)}, dims, name="image")
    return label_views(array, images).assign_attrs(provenance(settings.config))


def ground_truth(overrides: Sequence[str], config_dir: str | None) -> xr.Dataset:
    """Depth, normals, albedo, coverage, shadows and landmarks of `image_array`'s images."""
    settings = _in_memory(overrides, config_dir)
    with parallel.using(settings.general.jobs, settings.general.dask):
        truth = truth_dataset(rendered(settings.image_set()))
    return truth.assign_attrs(provenance(settings.config))


def _in_memory(overrides: Sequence[str], config_dir: str | None) -> Settings:
    if writing := setting(overrides, "out", "export*"):
        key = key_of(writing[0])
        raise InputError(f"{key} is for the command `facesim render`; this call writes no files.")
    return settings_from(overrides, config_dir)


def declare(parser: ArgumentParser) -> None:
    add_overrides(parser, Takes(schemas={"export.": Export}))


def main(arguments: Namespace) -> int:
    composed = composer_of(arguments).single(arguments.overrides)
    if not isinstance(node := composed.pop("export", {}), dict):
        raise InputError("export is not a group: set its keys, as in export.bits=16.")
    export = Export(**checked(Export, node, "export."))
    composed.setdefault("cache", False)  # it would write many times the database's own bytes
    settings = settings_of(composed, arguments.config_dir)
    for key in map(key_of, setting(arguments.overrides, *_MODEL_KEYS)):
        print(f"facesim: {key} concerns the models, and changes no image.", file=sys.stderr)
    with parallel.using(settings.general.jobs, settings.general.dask):
        images = settings.image_set()
        if export.maps:
            rendered(images)
        export.backdrop(images.camera.color)  # which may refuse, and should before a folder is made
        require_playable(images, export)
        out = out_folder(settings.general.out, may_resume=True)
        size = size_of_rendering(images, file_bytes=export.least_file_bytes(images.image_bytes))
        require_room([size], None if out and (out / UNFINISHED).exists() else out or OUTPUTS)
        folder = out or fresh_folder()
        try:
            written = write_database(images, export, record_of(settings, images, export), folder)
        except (KeyboardInterrupt, OSError):
            print(f"facesim: to resume, repeat the command with out={folder}", file=sys.stderr)
            raise
    print(written, *sentences(images.left_out), sep="\n")
    print(f"\nManifest: {folder / MANIFEST}\nSheet:    {folder / SHEET}\nBrowse:   {folder / PAGE}")
    if export.movie:
        print(f"Movies:   {folder / MOVIES}")
    return 0
