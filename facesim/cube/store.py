"""Runs on disk: their folders, and cube.nc."""

import io
import json
import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import xarray as xr

from facesim.compute.resources import require_memory
from facesim.cube.facts import jobs_of
from facesim.cube.gather import gather
from facesim.cube.record import JOBS, JobRecord, Record, StoredJob, difference
from facesim.errors import InputError
from facesim.io.digest import file_digest
from facesim.io.files import atomic, fresh, write_text

FORMAT_VERSION = 2
CUBE = "cube.nc"
CHECKSUM = ".cube.sha256"  # beside it; NetCDF's own checksums miss a zeroed block, and all text
OUTPUTS = Path("outputs")
_SMALL_BYTES = 1e8
_JSON_ATTRIBUTES: dict[str, Any] = {
    "config": dict[str, Any],
    "library_versions": dict[str, str] | None,
    "digests": dict[str, str] | None,
    "views": dict[str, list[str]] | None,
    "swept": list[str] | None,
    "jobs": list[StoredJob] | None,
}
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "trimesh", "hydra-core")


def provenance(config: dict[str, Any]) -> dict[str, Any]:
    """The attributes that say how a result was made."""
    return _versions() | {"config": json.dumps(config)}


@cache
def _versions() -> dict[str, Any]:
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    return {
        "format_version": FORMAT_VERSION,
        "facesim_version": version("facesim"),
        "library_versions": json.dumps(versions),
    }


def fresh_folder() -> Path:
    """A new folder under outputs/, named after the time."""
    return fresh(OUTPUTS / datetime.now().strftime("%Y-%m-%d_%H-%M-%S"))


def save(cube: xr.Dataset, file: Path) -> None:
    # A loaded cube remembers its strings' lengths, and would cut longer labels to them.
    content = _netcdf(cube.drop_encoding())
    with atomic(file) as draft:
        draft.write_bytes(content)  # through memory, because HDF5 does not recover from a full disk
        file.with_name(CHECKSUM).unlink(missing_ok=True)
    write_text(file.with_name(CHECKSUM), sha256(content).hexdigest())


def _netcdf(cube: xr.Dataset) -> memoryview:
    """NetCDF-4, but NetCDF-3 for a small job of a sweep, whose time HDF5 would nearly double."""
    if "job" in cube.attrs and cube.nbytes < _SMALL_BYTES:
        with suppress(ValueError):  # NetCDF-3 lacks 64-bit integers and names beyond Latin-1
            cube.to_netcdf(content := io.BytesIO(), engine="scipy")
            return content.getbuffer()
    # Without checksums, damage to the numbers would be read as other numbers.
    numbers = [n for n, v in cube.variables.items() if v.ndim and v.dtype.kind in "biuf"]
    encoding = {name: {"fletcher32": True} for name in numbers}
    cube.to_netcdf(content := io.BytesIO(), engine="h5netcdf", encoding=encoding)
    return content.getbuffer()


def latest() -> Path:
    """The folder under outputs/ that got a result last."""
    marks = [*OUTPUTS.glob(f"*/{CUBE}"), *OUTPUTS.glob(f"*/{JOBS}/*/{CUBE}")]
    if not marks:
        raise InputError(f"There is no cube under {OUTPUTS.resolve()}.")
    newest = max(marks, key=lambda file: file.stat().st_mtime_ns)
    return OUTPUTS / newest.relative_to(OUTPUTS).parts[0]


def load(path: Path | None) -> xr.Dataset:
    """The cube in a file or a run's folder; the latest under outputs/ if there is no path.

    The folder of an unfinished sweep gives the jobs that are done.
    """
    path = path or latest()
    if not path.is_dir():
        return _read(path)
    cube = None
    with suppress(Unreadable):  # a sweep's jobs hold it all again
        cube = _read(path / CUBE)
    if (cube is None or not complete(cube)) and (record := Record.read(path)):
        if cubes := finished(path, record.jobs):
            return gather(record, cubes, {job.name: job.cause(path) for job in record.jobs})
        if not (path / CUBE).exists():
            raise InputError(f"No job in {path} has finished.")
    return _read(path / CUBE) if cube is None else cube


def finished(top: Path, jobs: Iterable[JobRecord]) -> dict[str, xr.Dataset]:
    """The cubes of those jobs that have a sound one, by job name."""
    cubes = {job.name: result_of([job], job.folder(top)) for job in jobs}
    return {name: cube for name, cube in cubes.items() if cube is not None}


def result_of(jobs: Sequence[JobRecord], folder: Path) -> xr.Dataset | None:
    """The folder's cube, if it is known to be whole and to be that of these jobs as they are now.

    A queued job can outlive its command, and write where another has since begun.
    """
    with suppress(Unreadable):
        cube = _read(folder / CUBE)
        stored = jobs_of(cube)
        is_checked = cube.attrs["format_version"] == 1 or (folder / CHECKSUM).exists()  # 1 has none
        is_theirs = len(stored) == len(jobs) and all(
            old.digests == new.digests and not difference(old.config, new.config)
            for old, new in zip(stored, jobs, strict=True)
        )
        if is_checked and is_theirs and complete(cube):
            return cube
    return None


def complete(cube: xr.Dataset) -> bool:
    """Whether the cube holds the result of every job."""
    return not any(job.error for job in jobs_of(cube))


class Unreadable(InputError):
    """A cube is missing or damaged."""


def _read(file: Path) -> xr.Dataset:
    if not file.exists():
        raise Unreadable(f"There is no cube at {file}.")
    checksum = file.with_name(CHECKSUM)
    stated = checksum.read_bytes() if file.name == CUBE and checksum.exists() else None
    if stated is not None and not stated.startswith(file_digest(file).encode()):
        raise Unreadable(f"{file} is damaged, or was changed after its run. If you changed it, "
                         f"delete {checksum}.")  # fmt: skip
    try:
        # Nothing is loaded, not even labels, until the file is known to be a cube that fits.
        with xr.open_dataset(file, create_default_indexes=False) as cube:
            _check(cube, file)
            cube.load()
    except InputError:
        raise
    except Exception:  # the readers raise anything, up to MemoryError, on a damaged header
        raise Unreadable(f"{file} is damaged, or is not a NetCDF file.") from None
    found = {n: v.astype(str) if v.dtype == object else v for n, v in cube.variables.items()}
    return xr.Dataset(found, attrs=cube.attrs).set_coords(list(cube.coords))


def _check(cube: xr.Dataset, file: Path) -> None:
    if "format_version" not in cube.attrs or "facesim_version" not in cube.attrs:
        raise InputError(f"{file} was not written by facesim.")
    if cube.attrs["format_version"] not in (1, FORMAT_VERSION):
        raise InputError(f"{file} has format {cube.attrs['format_version']}: upgrade facesim.")
    for name, kind in _JSON_ATTRIBUTES.items():
        try:
            msgspec.json.decode(cube.attrs.get(name, "null"), type=kind)
        except msgspec.DecodeError:
            raise Unreadable(f"{file} is damaged: its `{name}` cannot be read.") from None
    require_memory(cube.nbytes, f"open {file} with xarray.open_dataset, which reads it in parts")
