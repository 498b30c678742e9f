"""The files that labs have, as rows: tables, PsychoPy's and jsPsych's data, JATOS's results."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import pandas as pd

from facesim.errors import InputError, suggest
from facesim.io.files import visible_in
from facesim.io.tables import BLANK, Row, column_name, read_table, unguarded

TableSource: TypeAlias = pd.DataFrame | str | PathLike[str]

SILENT = BLANK | {"[]", "timeout", "time-out"}
ANSWERS = dict.fromkeys(("same", "yes", "old"), "yes")
ANSWERS |= dict.fromkeys(("different", "diff", "no", "new"), "no")
_NOT_TESTS = ("training", "train", "study", "practice")
_STIMULUS = ("face", "file", "file_1", "file_2")
_HEADS = (*_STIMULUS, "response", "correct_key")  # a table's header has one of these
_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".txt", ".zip", ".jrzip")
_JATOS = "data.txt"  # in a folder for each result
_WITHIN_RESULT = re.compile(r"(?<=\d)[/\\]comp-result_\d+[/\\]data\.txt(, result \d+)?$")


@dataclass(frozen=True, eq=False)
class Sheet:
    """One file's test trials, or one result's from a file of many."""

    name: str
    path: Path | None
    rows: list[Row]  # each has a participant


@dataclass(frozen=True)
class Layout:
    """How to read a table whose columns and keys are not ours.

    columns: for each of our names, the table's column; of several, the first that is filled
    keys: the answer that each key stands for, as in {"z": "same"}; "none" is no key at all
    only: keeps the rows in which each of these columns has one of these values
    """

    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    keys: Mapping[str, str] = field(default_factory=dict)
    only: Mapping[str, str | Sequence[str]] = field(default_factory=dict)

    def sheets(self, source: TableSource) -> Iterator[Sheet]:
        """A table with no participant column is one person, who is named after the file."""
        theirs = [name for names in self._sources.values() for name in names]
        for name, path, rows in _parts(source, [*_HEADS, *theirs]):
            for column in [*theirs, *map(column_name, self.only)]:
                if column not in rows[0].cells:
                    hint = suggest(column, rows[0].cells) if len(rows[0].cells) <= 30 else ""
                    raise InputError(f"{name} has no column {column}. {hint}".strip())
            if not (tests := [row for row in map(self._renamed, rows) if self._is_test(row)]):
                raise InputError(f"{name} has no test trials.")
            if "participant" not in tests[0].cells:
                if not path and "response" in tests[0].cells:
                    raise InputError("The table needs the column participant.")
                who = _WITHIN_RESULT.sub("", name)  # JATOS has a file for each part of a study
                tests = [replace(row, cells=row.cells | {"participant": who}) for row in tests]
            yield Sheet(name, path, tests)

    def answer(self, row: Row) -> str:
        """The row's response, as what its key stands for; "" if there was none."""
        given, meanings = key_in(row.cells["response"]), self.keys.items()
        for key, meaning in meanings:
            if loosely(key_in(str(key))) == loosely(given):
                return meaning
        return given

    @property
    def _sources(self) -> dict[str, list[str]]:
        named = self.columns.items()
        return {column_name(own): [*map(column_name, _listed(names))] for own, names in named}

    def _renamed(self, row: Row) -> Row:
        found = {
            own: next((row.cells[n] for n in names if row.cells[n].lower() not in SILENT), "")
            for own, names in self._sources.items()
        }
        return replace(row, cells=row.cells | found) if found else row

    def _is_test(self, row: Row) -> bool:
        """False for training, and for the rows that programs save for instructions and breaks."""
        cells = row.cells
        for column, values in self.only.items():
            if loosely(cells[column_name(column)]) not in map(loosely, _listed(values)):
                return False
        go_no_go = any(not key_in(str(key)) for key in self.keys)  # no key may be the right one
        if "correct_key" in cells and cells["correct_key"].lower() in SILENT and not go_no_go:
            return False
        if cells.get("psychopyversion") == "":  # saved while this trial was still running
            return False
        from_program = self.columns or {"trial_type", "psychopyversion"} & cells.keys()
        shown = [cells[name] for name in _STIMULUS if name in cells]
        if from_program and shown and not any(shown):
            return False
        if (phase := cells.get("phase", "").lower()) not in ("", "test", "testing", *_NOT_TESTS):
            raise InputError(
                f"{row.place}: phase is {phase!r}; use test or {', '.join(_NOT_TESTS)}."
            )
        return phase not in _NOT_TESTS


@lru_cache(1024)
def loosely(text: str) -> str:
    """One spelling for texts that differ only in case, or in how they write a number."""
    try:
        return repr(float(text.replace(",", ".")))
    except ValueError:
        return text.casefold()


def key_in(cell: str) -> str:
    """The first key in a cell such as m, ['m'] or ["m","v"]; "" if there is none."""
    listed = re.fullmatch(r"""\[(['"])(.*?)\1.*\]""", cell)
    return "" if cell.lower() in SILENT else listed[2] if listed else cell


def files_of(path: Path) -> list[Path]:
    """The file, or a folder's results: Windows' shells do not expand data/*.csv."""
    if not path.is_dir():
        return [path]
    files = [file for file in visible_in(path) if file.suffix.lower() in _SUFFIXES]
    files = [file for file in files if file.suffix != ".txt" or _is_json(file)]
    if jatos := sorted(path.glob(f"*/**/{_JATOS}")):
        files = [file for file in files if file.name != "metadata.json"] + jatos
    if not files:
        raise InputError(f"{path} holds no table (.csv, .tsv, .xlsx) and no jsPsych or JATOS data.")
    return files


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _parts(source: TableSource, heads: list[str]) -> Iterator[tuple[str, Path | None, list[Row]]]:
    """The name, the file and all the rows of each table in a source."""
    if isinstance(source, pd.DataFrame):
        if source.empty:
            raise InputError("The table has no rows.")
        records = source.astype(object).where(source.notna(), None).to_dict("records")
        yield "The table", None, _rows(records, [f"The table, row {i}" for i in source.index])
        return
    for path in files_of(Path(source).expanduser()):
        if path.suffix.lower() in (".zip", ".jrzip"):
            texts = _zipped(path)
        elif _is_json(path):
            texts = {str(path): path.read_bytes()}
        else:
            yield str(path), path, read_table(path, (), one_of=heads)
            continue
        for name, text in texts.items():
            yield from ((part, path, rows) for part, rows in _sessions(name, text))


def _is_json(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in (".json", ".jsonl")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(100).lstrip().startswith(("[", "{"))


def _zipped(path: Path) -> dict[str, bytes]:
    try:
        with ZipFile(path) as archive:
            names = sorted(name for name in archive.namelist() if name.endswith(_JATOS))
            texts = {f"{path}/{name}": archive.read(name) for name in names}
    except BadZipFile as error:
        raise InputError(f"{path} cannot be read: {error}.") from None
    if not texts:
        raise InputError(f"{path} holds no {_JATOS}, as JATOS's results do.")
    return texts


def _sessions(name: str, content: bytes) -> Iterator[tuple[str, list[Row]]]:
    """JSON values in a row. An array of trials is a session, and so are all the lone trials."""
    sessions: list[Any] = []
    lone: list[Any] = []
    end = 0
    try:
        text = content.decode("utf-8-sig")
        while start := re.compile(r"\S").search(text, end):
            is_appended = bool(sessions) and start.start() == end  # JATOS's results take a line
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            value = value.get("trials", value) if isinstance(value, dict) else value
            if isinstance(value, list) and is_appended:
                sessions[-1] += value
            else:
                (sessions if isinstance(value, list) else lone).append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not whole JSON text: {error}.") from None
    sessions = [session for session in (*sessions, lone) if session]
    for number, trials in enumerate(sessions, 1):
        part = f"{name}, result {number}" if len(sessions) > 1 else name
        if not all(isinstance(trial, dict) for trial in trials):
            raise InputError(f"{part} is not a list of trials, as jsPsych saves.")
        yield part, _rows(trials, [f"{part}, trial {k + 1}" for k in range(len(trials))])


def _rows(records: list[dict[Any, Any]], places: list[str]) -> list[Row]:
    names = {key: column_name(str(key)) for record in records for key in record}
    blank = dict.fromkeys(names.values(), "")
    return [
        Row(place, blank | {names[k]: unguarded(str(v)) for k, v in own.items() if v is not None})
        for own, place in zip(records, places, strict=True)
    ]
