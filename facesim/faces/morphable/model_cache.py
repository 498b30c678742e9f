"""Keeping the arrays parsed from a model's text files, so that they are parsed only once."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from facesim.compute.arrays import Array
from facesim.io.files import atomic, cache_folder

Arrays = dict[str, Array]

# What NumPy raises for an archive that is missing, cut short or fails its checksum.
UNREADABLE = (OSError, ValueError, EOFError, BadZipFile)


def parsed_once(parser: str, files: Sequence[Path], parse: Callable[[], Arrays]) -> Arrays:
    """`parse()`, or its stored result while the files keep their places, sizes and times.

    `parser` names the parser and its version.
    """
    stamps = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    entry = cache_folder() / "models" / f"{parser}-{sha256(ascii(stamps).encode()).hexdigest()}.npz"
    with suppress(*UNREADABLE), entry.open("rb") as file, np.load(file) as stored:
        return dict(stored)
    arrays = parse()
    with suppress(OSError):  # a full or read-only cache costs only time
        entry.parent.mkdir(parents=True, exist_ok=True)
        with atomic(entry) as draft:
            np.savez(draft, **arrays)  # type: ignore[arg-type]
    return arrays
