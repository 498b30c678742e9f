"""A database's folder while it is written: who may write there, and which faces are done."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from facesim.cube.record import JobRecord
from facesim.errors import InputError
from facesim.faces.photos.database_format import DESCRIPTION, UNFINISHED
from facesim.io.files import require_empty, write_text
from facesim.jobs.folder import locked, require_same


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def recall(self, name: str) -> Any:
        """What an earlier attempt noted, or None."""
        file = self.folder / UNFINISHED / f"{name}.json"
        return json.loads(file.read_text(encoding="utf-8")) if file.exists() else None

    def note(self, name: str, value: Any) -> None:
        write_text(self.folder / UNFINISHED / f"{name}.json", json.dumps(value))

    @contextmanager
    def staged(self, name: str) -> Iterator[Path]:
        """Yields a stand-in for the database. Its KIND/FACE folders move in once it is whole."""
        stage = self.folder / UNFINISHED / name
        shutil.rmtree(stage, ignore_errors=True)
        yield stage
        for draft in list(stage.glob("*/*")):
            final = self.folder / draft.relative_to(stage)
            final.parent.mkdir(exist_ok=True)
            if final.is_dir():  # from an attempt that stopped just before its note
                shutil.rmtree(final)
            draft.replace(final)
        shutil.rmtree(stage)


@contextmanager
def claimed(folder: Path, job: JobRecord) -> Iterator[Workspace]:
    """An empty folder, or one where the same job was interrupted. Leaving normally finishes it."""
    work = folder / UNFINISHED
    if not work.exists() and folder.exists():
        if (folder / DESCRIPTION).exists():
            raise InputError(f"out={folder} already holds a finished database.")
        require_empty(folder)
    space = Workspace(folder)
    with locked(work):
        begun = space.recall("job")
        if (folder / "images").exists():  # an attempt that wrote no face binds nobody
            stored = msgspec.convert(begun, JobRecord) if begun else JobRecord("", {}, job.config)
            require_same(folder, stored, job)
        elif begun != json.loads(msgspec.json.encode(job)):
            for stale in work.glob("*.json"):
                stale.unlink()
            space.note("job", msgspec.to_builtins(job))
        yield space
    shutil.rmtree(work)
