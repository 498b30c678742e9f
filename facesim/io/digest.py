"""Digests of data and of code, which say whether a stored result or image can be used again."""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cache, lru_cache
from hashlib import sha256
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np

from facesim.io.files import is_hidden, is_result

_LIBRARIES = ("facesim", "numpy", "numba", "mitsuba", "scikit-robot-pyrender")


def digest(*values: Any) -> str:
    """Of arrays, plain values, and dataclasses, mappings and sequences of them."""
    total = sha256()
    for chunk in _chunks(values):
        total.update(chunk)
    return total.hexdigest()[:32]


def _chunks(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value)
    elif is_dataclass(value):
        yield from _chunks([getattr(value, field.name) for field in fields(value)])
    elif isinstance(value, Mapping):
        yield from _chunks(sorted(value.items()))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _chunks(item)
    else:
        yield f"{value!r},".encode()


def file_digest(file: Path) -> str:
    status = file.stat()
    return _content_digest(file.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=2**16)
def _content_digest(file: Path, *stamp: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def folder_digest(place: Path) -> str:
    """Of a file, or of the names and contents of the files in a folder."""
    if place.is_file():
        return file_digest(place)
    return digest(
        {file.relative_to(place).as_posix(): file_digest(file) for file in files_in(place)}
    )


def files_in(top: Path) -> list[Path]:
    """At any depth and through links, but for hidden files and facesim's own results."""
    files, seen = [], set()
    for name, folders, names in os.walk(top, followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen or (folder != top and is_result(folder)):
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted(own for own in folders if not own.startswith((".", "__")))
        files += [folder / own for own in names if not is_hidden(own)]
    return sorted(file for file in files if file.is_file() and not is_result(file))


@cache
def package_digest(*packages: str) -> str:
    """Of every file in these packages of facesim's. The version does not change with each edit."""
    folders = [Path(import_module(name).__path__[0]) for name in packages]
    files = (
        file
        for folder in folders
        for file in files_in(folder)
        if file.relative_to(folder).parts[0] not in ("conf", "renderers")  # packages of their own
    )
    return digest([file_digest(file) for file in files])


@cache
def code_digest(*classes: type) -> str:
    """Of the files that define these classes, of all the back ends, and of their libraries."""
    files = []
    parts: list[Any] = [package_digest("facesim.renderers", "facesim.compute")]
    for base in (base for own in classes for base in own.__mro__[:-1]):
        if file := getattr(sys.modules.get(base.__module__), "__file__", None):
            files.append(Path(file))
        elif base.__module__ == "__main__":  # typed into a notebook: trusted for this class only
            parts.append(np.random.default_rng().random())
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            parts.append(version(library))
    return digest(parts, [file_digest(file) for file in files])
