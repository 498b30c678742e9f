"""The results of the faces that a run has tested so far, so that an interrupted run can go on."""

import shutil
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from facesim.compute.arrays import Array
from facesim.io.files import atomic

_FOLDER = ".tested"
INTERVAL = 2.0  # seconds between files, so a short run writes none


def has_checkpoint(folder: Path) -> bool:
    return any((folder / _FOLDER).glob("[!.]*.npz"))


class Checkpoint:
    """An array for each face, kept in a job's folder if it has one.

    `stamp` is a digest of all that the results depend on. Files of another stamp are not read.
    """

    def __init__(self, folder: Path | None = None, stamp: str = "") -> None:
        self._folder, self._stamp = folder and folder / _FOLDER, stamp
        self._unsaved: dict[int, Array] = {}
        self._due = monotonic() + INTERVAL
        self.earlier: dict[int, Array] = {}  # by face, from the runs before this one
        for file in self._folder.glob(f"{stamp}-*.npz") if self._folder else ():
            # A zip's checksums find damage, and the faces of such a file are tested again.
            with suppress(Exception), file.open("rb") as stream, np.load(stream) as stored:
                self.earlier |= {int(face): result for face, result in stored.items()}

    def keep(self, results: dict[int, Array]) -> None:
        if self._folder is None:
            return
        self._unsaved |= results
        if monotonic() < self._due:
            return
        named: dict[str, Any] = {str(face): result for face, result in self._unsaved.items()}
        with suppress(OSError):  # which costs time after an interruption, but never the result
            self._folder.mkdir(parents=True, exist_ok=True)
            with atomic(self._folder / f"{self._stamp}-{min(named)}.npz") as draft:
                np.savez(draft, **named)
        self._unsaved, self._due = {}, monotonic() + INTERVAL

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
