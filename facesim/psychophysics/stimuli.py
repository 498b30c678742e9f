"""Which of a run's images a row of a trial table showed."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from facesim.errors import InputError, suggest
from facesim.faces.photos.database_format import MANIFEST
from facesim.io.tables import Row, read_table
from facesim.psychophysics.model_results import ModelResults
from facesim.tasks.same_different import TARGET

_ANGLES = {"light": ("azimuth", "elevation"), "pose": ("yaw", "pitch", "roll")}
_CLOSE = 0.051  # degrees; a spreadsheet may have rounded an angle to one decimal


class Names:
    """Labels, found also in another case or after a program has read 007 as the number 7."""

    def __init__(self, labels: Iterable[str], kind: str) -> None:
        self._labels, self._kind = set(labels), kind
        counts = Counter(map(loosely, self._labels))
        self._loose = {loosely(name): name for name in self._labels if counts[loosely(name)] == 1}

    def __contains__(self, name: str) -> bool:
        return name in self._labels

    def find(self, row: Row, name: str) -> str:
        found = name if name in self._labels else self._loose.get(loosely(name))
        if found is None:
            hint = suggest(name, sorted(self._labels)) if len(self._labels) <= 30 else ""
            raise InputError(f"{row.place}: {name!r} is not {self._kind}. {hint}".strip())
        return found


def loosely(text: str) -> str:
    """One spelling for texts that differ only in case, or in how they write a number."""
    with suppress(ValueError):
        return repr(float(text.replace(",", ".")))
    return text.casefold()


class Stimuli:
    def __init__(self, run: ModelResults, database: Path | None) -> None:
        self._paired = run.paired
        faces = run.labels("face")
        self.faces = Names(faces, f"a {'studied ' * self._paired}face of the run")
        self._distractors = set(run.labels("candidate")) - {TARGET} if self._paired else set()
        self._shown = Names([*faces, *self._distractors], "a face of the run")
        self._axes = {dim: _Axis(run, dim) for dim in _ANGLES}
        self._database = database
        self._manifests: dict[Path | None, dict[str, Row]] = {}

    def of(self, row: Row, table: Path | None) -> dict[str, str]:
        """The labels of the row's face, light, pose and, in same/different, studied target."""
        described = row.cells.get("face") and {"light", "azimuth"} & row.cells.keys()
        image = row if described or "file" not in row.cells else self._in_manifest(row, table)
        if "face" not in image.cells or not {"light", "azimuth"} & image.cells.keys():
            raise InputError(f"{row.place}: the table needs the columns face, azimuth and "
                             "elevation, or else file.")  # fmt: skip
        labels = {dim: axis.find(image) for dim, axis in self._axes.items()}
        labels["face"] = face = self._shown.find(image, image.text("face"))
        if self._paired:
            if "target" not in row.cells:
                raise InputError(f"{row.place}: the run is task=same_different, so the table needs "
                                 "the column target, the face that was studied.")  # fmt: skip
            labels["target"] = self.faces.find(row, row.text("target"))
            if face != labels["target"] and face not in self._distractors:
                raise InputError(f"{row.place}: {face!r} is shown as a distractor, but the run "
                                 "studied it. Check faces.count and task.distractors.")  # fmt: skip
        return labels

    def database_of(self, table: Path | None) -> Path | None:
        """The database that the user named, or else the one that the table lies in."""
        above = table.resolve().parents if table else ()
        return self._database or next((f for f in above if (f / MANIFEST).exists()), None)

    def _in_manifest(self, row: Row, table: Path | None) -> Row:
        if table not in self._manifests:
            folder = self.database_of(table)
            if folder is None:
                raise InputError(f"{row.place} names its image by file alone: add --database, the "
                                 f"folder of its {MANIFEST}.")  # fmt: skip
            rows = read_table(folder / MANIFEST, ("file", "face"))
            self._manifests[table] = {entry.text("file"): entry for entry in rows}
        parts = row.text("file").replace("\\", "/").split("/")
        for start in range(len(parts)):  # the path may begin above the database
            if entry := self._manifests[table].get("/".join(parts[start:])):
                return replace(entry, place=row.place)
        raise InputError(f"{row.place}: the file {row.text('file')!r} is not in {MANIFEST}.")


class _Axis:
    """The run's lights or its poses, found by label or by angles."""

    def __init__(self, run: ModelResults, dim: str) -> None:
        self._dim, self._columns, self._labels = dim, _ANGLES[dim], run.labels(dim)
        self._angles = np.column_stack([np.ravel(run.cube[name]) for name in self._columns])
        self._found: dict[tuple[str | None, ...], str] = {}

    def find(self, row: Row) -> str:
        key = tuple(row.cells.get(column) for column in (self._dim, *self._columns))
        if key not in self._found:
            self._found[key] = self._search(row)
        return self._found[key]

    def _search(self, row: Row) -> str:
        label = row.cells.get(self._dim, "")
        angles = np.array([row.number(column) for column in self._columns], float)
        given = ~np.isnan(angles)
        if self._dim == "light" and not given.all() and not label:
            raise InputError(f"{row.place}: {self._columns[given.argmin()]} is empty.")
        offset = np.abs((self._angles - angles + 180) % 360 - 180)[:, given]
        near = [self._labels[index] for index in np.flatnonzero((offset < _CLOSE).all(1))]
        if label in self._labels or (label and not given.any()):
            near = [label] if label in near else []
        if len(near) == 1:
            return near[0]
        stated = zip(np.array(self._columns)[given], angles[given], strict=True)
        what = ", ".join([*([repr(label)] if label else []), *(f"{c} {a:g}" for c, a in stated)])
        if not near:
            raise InputError(f"{row.place}: the run has no {self._dim} with {what}.")
        raise InputError(f"{row.place} could be any of {len(near)} of the run's {self._dim}s: give "
                         f"the column {self._dim}, with labels such as {near[0]}.")  # fmt: skip
