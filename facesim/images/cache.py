"""Rendered images on disk, shared by all runs and safe for simultaneous ones.

An entry is a series of images, each as float32 pixels followed by their CRC-32, so that a few
of them can be read and checked without the rest.
"""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path
from shutil import disk_usage
from zlib import crc32

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.io.files import atomic, cache_folder

_DEFAULT_GB = "2"
_SLACK = 0.05  # of the limit: how much a process writes between two looks at the total
_unchecked: dict[Path, float] = {}  # bytes that this process has written since it last looked


@dataclass(frozen=True)
class RenderCache:
    folder: Path
    limit: float  # bytes

    @classmethod
    def default(cls) -> "RenderCache":
        text = os.environ.get("FACESIM_CACHE_GB") or _DEFAULT_GB
        with suppress(ValueError):
            if 0 <= float(text) < inf:
                return cls(cache_folder().absolute() / "renders", float(text) * 1e9)
        raise InputError(f"FACESIM_CACHE_GB={text} is not a number of gigabytes.")

    def read(self, key: str, rows: Array, shape: tuple[int, ...]) -> Array | None:
        """These ascending rows of an entry; None if it is missing or damaged."""
        return _read(self.folder / f"{key}.f32", rows, shape)

    def get(
        self, key: str, rows: Array, shape: tuple[int, ...], render: Callable[[], Array]
    ) -> Array:
        """These ascending rows of an entry, which `render` makes if it is missing or damaged.

        A cache that is full or cannot be written costs time, never the result.
        """
        file = self.folder / f"{key}.f32"
        if (found := _read(file, rows, shape)) is not None:
            return found
        from filelock import FileLock

        with ExitStack() as held:
            with suppress(OSError, NotImplementedError):
                (self.folder / "locks").mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(self.folder / "locks" / key[:2]).acquire(None, 0.002))
            if (found := _read(file, rows, shape)) is not None:  # another job was rendering it
                return found
            images = np.ascontiguousarray(render(), np.float32)
            with suppress(OSError):
                self._write(file, images)
        return images if len(rows) == len(images) else images[rows]

    def row(self, key: str) -> Array | None:
        """An entry that is one vector, such as an image's features; None if missing or damaged."""
        with suppress(OSError):
            file = self.folder / f"{key}.f32"
            found = _read(file, np.array([0]), (max(file.stat().st_size // 4 - 1, 1),))
            return None if found is None else found[0]
        return None

    def keep_row(self, key: str, row: Array) -> None:
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._write(self.folder / f"{key}.f32", np.ascontiguousarray(row[None], np.float32))

    def entries(self) -> list[tuple[Path, os.stat_result]]:
        """Longest unused first, with any drafts that killed runs have left."""
        found = []
        for file in self.folder.glob("*.f32"):
            with suppress(OSError):
                found.append((file, file.stat()))
        return sorted(found, key=lambda entry: entry[1].st_mtime_ns)

    def _trim(self, size: float) -> None:
        """Removes the entries that have gone unused the longest, down to this many bytes."""
        entries = self.entries()
        total = sum(status.st_size for _, status in entries)
        for file, status in entries:
            if total <= size:
                break
            with suppress(OSError):  # another job removed it, or on Windows is reading it
                file.unlink()
            total -= status.st_size

    def _write(self, file: Path, images: Array) -> None:
        unchecked = _unchecked.get(self.folder, inf) + images.nbytes
        if unchecked > _SLACK * self.limit:
            # The cache never takes the last of a disk, which the results need.
            room = disk_usage(self.folder).free + sum(s.st_size for _, s in self.entries())
            self._trim((1 - _SLACK) * min(self.limit, room / 2) - images.nbytes)
            unchecked = 0
        _unchecked[self.folder] = unchecked
        with atomic(file) as draft, draft.open("wb") as stream:
            for image in images:
                stream.write(image)
                stream.write(crc32(image).to_bytes(4))


def _read(file: Path, rows: Array, shape: tuple[int, ...]) -> Array | None:
    images = np.empty((len(rows), *shape), np.float32)
    try:
        with file.open("rb", buffering=0) as stream:
            for row, image in zip(rows, images, strict=True):
                stream.seek(row * (image.nbytes + 4))
                stream.readinto(image)
                if stream.read(4) != crc32(image).to_bytes(4):
                    return None
    except OSError:
        return None
    with suppress(OSError):
        os.utime(file)
    return images
