"""The record of what a run's folder is to hold: plan.json, and a folder for each job of a sweep."""

import re
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from facesim.config.general import MACHINE_KEYS
from facesim.errors import InputError
from facesim.io.files import atomic

PLAN = "plan.json"
JOBS = "jobs"
REPORT, FIGURES = "report.html", "figures"
EXAMPLES = "exhibits.npz"  # the pictures from which the report is made
ERROR = "error.txt"  # in a failed job's folder: the cause, then the traceback
UNFINISHED = "not finished"


class JobRecord(msgspec.Struct, frozen=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[\w=,+-]*$")]  # of its folder
    labels: dict[str, bool | int | float | str]  # by swept dimension; empty for a single run
    config: dict[str, Any]
    digests: dict[str, str] = {}  # of facesim, and of the code and files that settings name
    same_people: bool | None = None  # under every seed; None in format version 1

    def __str__(self) -> str:
        return spelt(self.labels, " ")

    def folder(self, top: Path) -> Path:
        return top / JOBS / self.name if self.labels else top

    def cause(self, top: Path) -> str:
        """Why this job has no result."""
        file = self.folder(top) / ERROR
        return file.read_text("utf-8").partition("\n")[0] if file.exists() else UNFINISHED


class StoredJob(JobRecord, frozen=True):
    """A job as a cube records it."""

    error: str = ""  # why it has no result


def spelt(labels: Mapping[str, Any], between: str) -> str:
    return between.join(f"{key}={label}" for key, label in labels.items())


def entry_of(model: str, entries: Container[str] = ()) -> str:
    """The key under `models` that gave this model of a cube: `network` for `network.layer2`."""
    return model if model in entries else model.partition(".")[0]


def folder_name(index: int | str, labels: Mapping[str, Any]) -> str:
    """The index keeps apart labels that differ only in symbols."""
    return f"{index}_" + re.sub(r"[^\w=,+-]+", "_", spelt(labels, ","), flags=re.ASCII)[:60]


def difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """In words, the first setting that differs between two configs and bears on the result."""
    if list(stored.get("models", ())) != list(wanted.get("models", ())):
        return f"models=[{','.join(stored['models'])}]"
    old, new = _flat(stored), _flat(wanted)
    for key in old | new:
        if old.get(key) != new.get(key):
            was, now = (side.get(key, "null").strip('"')[:60] for side in (old, new))
            return f"{key.removeprefix('choices.')}={was}, not {now}"
    return None


def _flat(node: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in node.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        elif prefix or key not in MACHINE_KEYS:
            flat[f"{prefix}{key}"] = msgspec.json.encode(value).decode()
    return flat


class Record(msgspec.Struct, frozen=True):
    experiment: str | None
    jobs: Annotated[list[JobRecord], msgspec.Meta(min_length=1)]

    @classmethod
    def read(cls, top: Path) -> Self | None:
        if not (top / PLAN).exists():
            return None
        try:
            return msgspec.json.decode((top / PLAN).read_bytes(), type=cls)
        except msgspec.DecodeError:
            raise InputError(f"{top / PLAN} is damaged, or was not written by facesim.") from None

    def write(self, top: Path) -> None:
        with atomic(top / PLAN) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(self)))
