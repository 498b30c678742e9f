"""The table of a set of photographs: which file shows which face, in what pose and light."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from facesim.compute.arrays import Array
from facesim.errors import InputError
from facesim.faces.photos.database_format import MANIFEST
from facesim.io.files import visible_in
from facesim.io.pictures import picture_size, read_picture
from facesim.io.tables import Row, read_table
from facesim.lights import geometry
from facesim.views.poses import poses_at

_DIRECTION = {"azimuth": 360, "elevation": 90}  # and the largest size of each
_TURN = {"yaw": 180, "pitch": 180, "roll": 180}
_EYES = dict.fromkeys(("left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y"), 10**6)
_COLUMNS = ("light", "pose", "expression", "subset", *_DIRECTION, *_TURN, *_EYES)
_OTHER_NAMES = {
    "azimuth": ("az", "azi", "azim"),
    "elevation": ("el", "elev"),
    "light": ("lighting", "illumination", "illum"),
    "expression": ("expr",),
    "pose": ("view", "viewpoint"),
}


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    """One photograph, and what is known of it."""

    place: str  # for messages
    file: Path
    face: str
    pose: str = ""
    turn: tuple[float, ...] | None = None  # yaw, pitch, roll
    light: str = ""
    direction: tuple[float, ...] | None = None  # azimuth, elevation
    subset: int | None = None
    eyes: tuple[complex, complex] | None = None  # image left first; as in framing.py
    expression: str = ""
    pixels: Array | None = field(default=None, repr=False)  # if the file holds many pictures

    @property
    def view(self) -> tuple[str, ...]:
        """Its labels, in the order of the views' dimensions."""
        labels = self.pose, self.light
        return (self.expression, *labels) if self.expression else labels

    def picture(self) -> Array:
        """(H, W, C) stored values."""
        return read_picture(self.file) if self.pixels is None else self.pixels

    def size(self) -> tuple[int, int]:
        """Width and height."""
        if self.pixels is None:
            return picture_size(self.file)
        return self.pixels.shape[1], self.pixels.shape[0]

    def name_in(self, folder: Path) -> str:
        if self.pixels is not None:
            return self.place.rpartition(", ")[2]
        inside = self.file.is_relative_to(folder)
        return (self.file.relative_to(folder) if inside else self.file).as_posix()


def rows_of_table(table: Path) -> list[Row]:
    rows = read_table(table, ("file", "face"))
    _refuse_misspelt(rows[0].cells.keys(), table)
    return rows


def shots_of(rows: Sequence[Row], folder: Path) -> list[Shot]:
    shots = [_shot(row, folder) for row in rows]
    for shot in shots:
        if not shot.file.is_file():
            raise InputError(f"{shot.place}: {shot.file} does not exist.")
    _in_all_or_none(shots, lambda shot: shot.eyes, "eye positions")
    _in_all_or_none(shots, lambda shot: shot.pose, "pose")
    _in_all_or_none(shots, lambda shot: shot.expression, "expression")
    _in_all_or_none(shots, lambda shot: shot.light, "light, nor azimuth and elevation")
    _distinct(shots, lambda shot: shot.file, "file")
    return shots


def labelled(shots: list[Shot]) -> list[Shot]:
    """With a light and a pose for every shot, which together tell a face's shots apart."""
    shots = shots if shots[0].light else _numbered(shots)
    what = "face, expression, pose and light" if shots[0].expression else "face, pose and light"
    _distinct(shots, lambda shot: (shot.face, *shot.view), what)
    _agree(shots, lambda shot: shot.light, lambda shot: (shot.direction, shot.subset), "light")
    _agree(shots, lambda shot: shot.pose, lambda shot: shot.turn, "pose")
    return shots if shots[0].pose else [replace(shot, pose="unknown") for shot in shots]


def natural(name: str) -> list[str | int]:
    """A sorting key that puts s2 before s10."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"([0-9]+)", name))]


def table_in(folder: Path) -> Path | None:
    if (folder / MANIFEST).exists():
        return folder / MANIFEST
    tables = [f for f in visible_in(folder) if f.suffix.lower() in (".csv", ".tsv", ".xlsx")]
    if len(tables) > 1:
        names = ", ".join(table.name for table in tables)
        raise InputError(f"{folder} has several tables ({names}): name one in faces.table.")
    return tables[0] if tables else None


def _refuse_misspelt(columns: Iterable[str], table: Path) -> None:
    """Other columns are the user's own business, but one meant for us must not pass unread."""
    columns = set(columns)
    named = {"light": "azimuth", "pose": "yaw"}  # by their angles, if those are given
    lacking = [name for name in _COLUMNS if not columns & {name, named.get(name)}]
    for column in sorted(columns.difference(_COLUMNS)):
        meant = [name for name in lacking if column in _OTHER_NAMES.get(name, ())]
        meant += [
            name for name in _DIRECTION | _TURN if name in lacking and name in column.split("_")
        ]
        if "eye" in column and re.search(r"[xy]$|^[xy]_", column):
            meant = [", ".join(_EYES)] if _EYES.keys() - columns else []
        if meant := meant or get_close_matches(column, lacking, 1, 0.85):
            raise InputError(f"{table}: the column {column} would be ignored. Did you mean "
                             f"{meant[0]}? If not, give it a name less alike.")  # fmt: skip


def _shot(row: Row, folder: Path) -> Shot:
    direction, turn = _numbers(row, _DIRECTION), _numbers(row, _TURN, absent=0.0)
    light, pose = row.cells.get("light", ""), row.cells.get("pose", "")
    if direction:
        direction = tuple(geometry.canonical(np.array(direction))[0].tolist())
        light = light or geometry.label(*direction)
    if turn:
        pose = pose or poses_at(np.array(turn)).labels[0]
    subset = row.number("subset")
    if subset is not None and subset not in range(100):
        raise InputError(f"{row.place}: subset is {subset:g}, not a whole number below 100.")
    file = folder / row.text("file").replace("\\", "/")
    whole = None if subset is None else int(subset)
    known = pose, turn, light, direction, whole, _eyes(row), row.cells.get("expression", "")
    return Shot(row.place, file, row.text("face"), *known)


def _eyes(row: Row) -> tuple[complex, complex] | None:
    if not (places := _numbers(row, _EYES)):
        return None
    # Sorted, because sets disagree on whose left is meant. The half pixel is to a pixel's centre.
    left, right = (complex(x + 0.5, y + 0.5) for x, y in sorted([places[:2], places[2:]]))
    if (right - left).real < max(2, abs((right - left).imag)):
        raise InputError(f"{row.place}: the eyes are not side by side. Give their places in "
                         "pixels, in an upright picture.")  # fmt: skip
    return left, right


def _numbers(
    row: Row, limits: dict[str, int], absent: float | None = None
) -> tuple[float, ...] | None:
    """Columns that go together: all of them, or None. `absent` stands for a missing column."""
    given = {name: row.number(name) for name in limits if name in row.cells}
    if all(value is None for value in given.values()):
        return None
    values = []
    for name, limit in limits.items():
        if (value := given.get(name, absent)) is None:
            raise InputError(f"{row.place}: {name} is missing; {', '.join(limits)} go together.")
        if abs(value) > limit:
            raise InputError(f"{row.place}: {name} is {value:g}, outside ±{limit}.")
        values.append(value)
    return tuple(values)


def _numbered(shots: Sequence[Shot]) -> list[Shot]:
    """With no lights stated, a face's photographs count as conditions, in their files' order."""
    taken: Counter[tuple[str, ...]] = Counter()
    numbered = []
    for shot in sorted(shots, key=lambda shot: natural(shot.file.as_posix())):
        taken[alike := (shot.face, *shot.view)] += 1
        numbered.append(replace(shot, light=f"photo{taken[alike]:03d}"))
    return numbered


def _in_all_or_none(shots: Sequence[Shot], value: Callable[[Shot], object], what: str) -> None:
    lacking = [shot for shot in shots if not value(shot)]
    if 0 < len(lacking) < len(shots):
        raise InputError(f"{lacking[0].place} has no {what}, but other rows do.")


def _distinct(shots: Sequence[Shot], key: Callable[[Shot], Hashable], what: str) -> None:
    seen: dict[Hashable, Shot] = {}
    for shot in shots:
        if (first := seen.setdefault(key(shot), shot)) is not shot:
            raise InputError(f"{shot.place} has the same {what} as {first.place}.")


def _agree(
    shots: Sequence[Shot], name: Callable[[Shot], str], value: Callable[[Shot], object], what: str
) -> None:
    seen: dict[str, Shot] = {}
    for shot in shots:
        if value(first := seen.setdefault(name(shot), shot)) != value(shot):
            raise InputError(f"{shot.place}: the {what} {name(shot)} has other numbers in "
                             f"{first.place}.")  # fmt: skip
