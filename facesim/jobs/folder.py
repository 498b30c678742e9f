"""Claiming a folder, for `run` and `render`: resuming the same work there, and refusing other."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from msgspec.structs import replace

from facesim.cube import store
from facesim.cube.record import (
    ERROR,
    EXAMPLES,
    FIGURES,
    JOBS,
    REPORT,
    JobRecord,
    Record,
    difference,
)
from facesim.errors import InputError
from facesim.tasks.checkpoint import has_checkpoint

_LOCK = ".lock"


@contextmanager
def locked(top: Path) -> Iterator[None]:
    """Keeps other runs out of the folder. The system drops the lock of a killed run."""
    top.mkdir(parents=True, exist_ok=True)
    lock = FileLock(top / _LOCK)
    try:
        with suppress(NotImplementedError):  # some network file systems have no locks
            lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"{top} is in use by another facesim command.") from None
    try:
        yield
    finally:
        lock.release()


def require_same(top: Path, stored: JobRecord, wanted: JobRecord, redone: bool = False) -> None:
    """Refuses to add to work of other settings or inputs.

    A change to a user's own code or weights is allowed if the job will be `redone`.
    """
    if words := difference(stored.config, wanted.config):
        raise InputError(
            f"out={top} holds a result of other settings ({words}): choose another out."
        )
    for key in sorted(stored.digests.keys() | wanted.digests.keys()):
        is_data = key in ("facesim", "faces", "faces.path", "lights.path")
        if stored.digests.get(key) != wanted.digests.get(key) and (is_data or not redone):
            what = key if key == "facesim" else f"the input files ({key})"
            raise InputError(
                f"out={top} holds a result from before {what} changed: choose another out."
            )


def resumed(top: Path, wanted: Record) -> Record:
    """A run's jobs under the names that they have in this folder, if it holds no other result."""
    if top.exists() and not top.is_dir():
        raise InputError(f"out={top} is a file: name a folder.")
    stored = Record.read(top)
    folders = [top, *(job.folder(top) for job in stored.jobs)] if stored else []
    done = {folder for folder in folders if (folder / store.CUBE).exists()}
    begun = {folder for folder in folders if has_checkpoint(folder)}
    if not (stored and done | begun):
        # A run that failed leaves its plan and some of these, but no report or figures.
        for name in (REPORT, FIGURES, *([] if stored else [store.CUBE, JOBS, EXAMPLES, ERROR])):
            if (top / name).exists():
                raise InputError(f"out={top} already holds {name}: choose another out.")
        return wanted
    now = {_place(job): job for job in wanted.jobs}
    if now.keys() != {_place(job) for job in stored.jobs}:
        raise InputError(f"out={top} holds a result of other settings ({_extent(stored)}, not "
                         f"{_extent(wanted)}): choose another out.")  # fmt: skip
    jobs = [replace(now[_place(job)], name=job.name) for job in stored.jobs]
    for old, new in zip(stored.jobs, jobs, strict=True):
        # The inputs of a job that has no result may have been mended since.
        has_result = old.folder(top) in done | begun or done == {top}
        require_same(
            top, old if has_result else replace(old, digests=new.digests), new, redone=True
        )
    return replace(stored, jobs=jobs)


def _place(job: JobRecord) -> str:
    return json.dumps(job.labels, sort_keys=True)


def _extent(record: Record) -> str:
    values = {
        d: dict.fromkeys(str(j.labels[d]) for j in record.jobs) for d in record.jobs[0].labels
    }
    return " ".join(f"{dim}={','.join(own)}" for dim, own in values.items())[:80] or "a single run"
