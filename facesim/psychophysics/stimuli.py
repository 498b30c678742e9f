"""Which of a run's images a row of a trial table showed."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from facesim.cube.facts import view_coordinates
from facesim.errors import InputError, suggest
from facesim.faces.photos.database_format import MANIFEST
from facesim.io.tables import Row, read_table
from facesim.psychophysics.exports import loosely
from facesim.psychophysics.model_results import ModelResults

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


class Stimuli:
    def __init__(self, run: ModelResults, database: Path | None) -> None:
        self._run, self._database = run, database
        faces = run.labels("face")
        self.faces = Names(faces, f"a {'studied ' if run.paired else ''}face of the run")
        self._foils = run.foils() if run.paired else {}
        self._shown = Names([*faces, *(shown for _, shown in self._foils)], "a face of the run")
        self._axes = {dim: _Axis(run, dim) for dim in view_coordinates(run.cube)}
        self._manifests: dict[Path | None, dict[str, Row]] = {}
        self._references: dict[tuple[str, ...], str] = {}
        if "reference" in run.cube.dims:
            views = zip(*(run.labels(f"reference_{dim}") for dim in self._axes), strict=True)
            self._references = dict(zip(views, run.labels("reference"), strict=True))

    def of(self, row: Row, table: Path | None) -> dict[str, str]:
        """The labels of the row's face and view, and of the target and reference if it has them."""
        file = next((column for column in ("file", "file_2") if column in row.cells), None)
        described = row.cells.get("face") and {"light", "azimuth"} & row.cells.keys()
        labels = self._image(self._in_manifest(row, file, table) if file and not described else row)
        if self._references:
            labels["target"], labels["reference"] = self._first_image(row, table)
        elif self._run.paired:
            if "target" not in row.cells:
                raise InputError(f"{row.place}: the run is task=same_different, so the table needs "
                                 "the column target, the face that was studied.")  # fmt: skip
            labels["target"] = self.faces.find(row, row.text("target"))
        if self._run.paired and (labels["target"], labels["face"]) not in self._foils:
            raise InputError(f"{row.place}: the run never tells {labels['face']!r} from "
                             f"{labels['target']!r}. Check faces.count and task.*.")  # fmt: skip
        return labels

    def _image(self, row: Row) -> dict[str, str]:
        if "face" not in row.cells or not {"light", "azimuth"} & row.cells.keys():
            raise InputError(f"{row.place}: the table needs the columns face, azimuth and "
                             "elevation, or else file. See --column.")  # fmt: skip
        labels = {dim: axis.find(row) for dim, axis in self._axes.items()}
        return labels | {"face": self._shown.find(row, row.text("face"))}

    def _first_image(self, row: Row, table: Path | None) -> tuple[str, str]:
        """The face and the reference view of a pair's first image."""
        if row.cells.get("target") and row.cells.get("reference"):
            face, reference = self.faces.find(row, row.text("target")), row.text("reference")
        elif "file_1" in row.cells:
            image = self._image(self._in_manifest(row, "file_1", table))
            view = tuple(image[dim] for dim in self._axes)
            face, reference = image["face"], self._references.get(view, " ".join(view))
        else:
            raise InputError(f"{row.place}: the run is task=match, so the table needs the first "
                             "image: the column file_1, or target and reference.")  # fmt: skip
        if reference not in self._references.values():
            raise InputError(f"{row.place}: {reference} is not a reference of the run. Check its "
                             "split.")  # fmt: skip
        return face, reference

    def database_of(self, table: Path | None) -> Path | None:
        """The database that the user named, or else the one that the table lies in."""
        above = table.resolve().parents if table else ()
        return self._database or next((f for f in above if (f / MANIFEST).exists()), None)

    def _in_manifest(self, row: Row, column: str, table: Path | None) -> Row:
        if table not in self._manifests:
            folder = self.database_of(table)
            if folder is None:
                raise InputError(f"{row.place} names its image by file alone: add --database, the "
                                 f"folder of its {MANIFEST}.")  # fmt: skip
            rows = read_table(folder / MANIFEST, ("file", "face"))
            self._manifests[table] = {entry.text("file"): entry for entry in rows}
        parts = row.text(column).replace("\\", "/").split("/")
        for start in range(len(parts)):  # the path may begin above the database
            if entry := self._manifests[table].get("/".join(parts[start:])):
                return replace(entry, place=row.place)
        raise InputError(f"{row.place}: the file {row.text(column)!r} is not in {MANIFEST}.")


class _Axis:
    """The run's labels along one dimension of views. Lights and poses are found by angles too."""

    def __init__(self, run: ModelResults, dim: str) -> None:
        self._dim, self._columns, self._labels = dim, _ANGLES.get(dim, ()), run.labels(dim)
        angles = np.array([np.ravel(run.cube[name]) for name in self._columns])
        self._angles = angles.reshape(-1, len(self._labels)).T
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
        stated = zip(np.array(self._columns, str)[given], angles[given], strict=True)
        what = ", ".join([*([repr(label)] if label else []), *(f"{c} {a:g}" for c, a in stated)])
        if not near:
            raise InputError(f"{row.place}: the run has no {self._dim} with {what}.")
        raise InputError(f"{row.place} could be any of {len(near)} of the run's {self._dim}s: give "
                         f"the column {self._dim}, with labels such as {near[0]}.")  # fmt: skip
