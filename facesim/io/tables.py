"""Reading tables as people save them, and writing tables that spreadsheets open safely."""

import csv
import io
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from math import isfinite
from pathlib import Path
from zipfile import BadZipFile

from facesim.errors import InputError
from facesim.io.files import atomic, refuse_pointer

BLANK = {"", "na", "n/a", "#n/a", "nan", "none", "null"}
# Text that a spreadsheet would run as a formula, with any apostrophes that already guard it.
_FORMULA = re.compile(r"'*[=+\-@\s]")
_UNIT = re.compile(r"\s*[(\[](°|deg|degrees|px|pixels)[)\]]$")  # those that are taken for granted
_DECIMAL = re.compile(r"[-+−]?\d*([.,])\d+")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")  # or three decimals
_GROUPING = re.compile(r"(?<=\d)(\s(?=\d{3}\b)|,(?=\d{3}\.\d)|\.(?=\d{3},\d))")  # beyond doubt
_TITLE_ROWS = 100  # at most, above the header
_END = "end-of-table"  # a last row of our own, which an unclosed quotation mark would swallow

_Grid = list[list[str]]


@dataclass(frozen=True)
class Row:
    place: str  # "faces.csv, row 7", for messages
    cells: dict[str, str]  # by column name in lower case, with _ for spaces
    decimal_marks: Callable[[], set[str]] = set  # that the table uses elsewhere

    def text(self, column: str) -> str:
        """The cell, which must not be empty."""
        if not self.cells.get(column):
            raise InputError(f"{self.place}: {column} is empty.")
        return self.cells[column]

    def number(self, column: str) -> float | None:
        """The cell as a number with a decimal point or comma; None if it is blank or absent."""
        cell = self.cells.get(column, "")
        if cell.lower() in BLANK:
            return None
        if doubtful := _THOUSANDS.fullmatch(cell):
            marks = self.decimal_marks() or {"."}
            if doubtful[1] not in marks:
                raise InputError(f"{self.place}: {column} is {cell}, which could be thousands or "
                                 "decimals. Save the table with no thousands marks.")  # fmt: skip
        try:
            plain = _GROUPING.sub("", cell).replace(",", ".").replace("−", "-")
            value = float(plain.removesuffix("°"))
        except ValueError:
            value = float("nan")
        if not isfinite(value):
            raise InputError(f"{self.place}: {column} is {cell!r}, which is not a number.")
        return value


def read_table(path: Path, required: Collection[str], one_of: Collection[str] = ()) -> list[Row]:
    """The non-empty rows of a text or .xlsx table, below the header that has these columns.

    The header must also have `one_of` these, if any are given.
    """
    nearest: set[str] = set()
    tables = []
    for grid in _grids(path):
        for line, cells in enumerate(grid[:_TITLE_ROWS]):
            header = [column_name(cell) for cell in cells]
            found = set(required).intersection(header)
            if len(found) == len(required) and (not one_of or set(one_of) & set(header)):
                tables.append(_rows(path, header, grid, line + 1))
                break
            nearest = max(nearest, found, key=len)
        if tables and path.suffix.lower() != ".xlsx":
            break
    if len(tables) > 1:
        raise InputError(f"{path} has such a table on {len(tables)} sheets: put them on one.")
    if not tables:
        missing = ", ".join(name for name in required if name not in nearest)
        missing = missing or " or ".join(dict.fromkeys(one_of))
        raise InputError(f"{path}: no header row has the column {missing}.")
    return tables[0]


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a CSV file atomically, a row at a time. None and NaN become empty cells.

    Text that looks like a formula gets a leading apostrophe, which `read_table` takes off again,
    so pass numbers as numbers. A file that is not plain ASCII gets the BOM that Excel needs.
    """
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="", dir=path.parent) as body:
        writer, plain = csv.writer(body), True
        for row in chain([header], rows):
            cells = [_cell(value) for value in row]
            plain = plain and "".join(cells).isascii()
            writer.writerow(cells)
        body.seek(0)
        encoding = "ascii" if plain else "utf-8-sig"
        with atomic(path) as draft, draft.open("w", encoding=encoding, newline="") as file:
            shutil.copyfileobj(body, file)


def refuse_two_spellings(kind: str, names: Iterable[str], places: Iterable[str]) -> None:
    """Names that differ only in case, spacing or what cannot be seen would count as two."""
    seen: dict[str, str] = {}
    for name, place in zip(names, places, strict=True):
        if (first := seen.setdefault(_as_read(name), name)) != name:
            raise InputError(f"{place}: the {kind} {name!a} is {first!a} elsewhere. "
                             f"Spell one {kind} one way, and two differently.")  # fmt: skip


@cache
def _as_read(name: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return "".join(filter(str.isprintable, words))


def _cell(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None or value != value else str(value).removesuffix(".0")


def unguarded(cell: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _grids(path: Path) -> Iterator[_Grid]:
    """Each way to see the file as a grid of cells: one per sheet, or one per separator."""
    try:
        refuse_pointer(path)
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError(f"{path} is in a format that cannot be read: save it as .xlsx or CSV.")
        if path.suffix.lower() == ".xlsx":
            yield from _sheets(path)
        else:
            text = f"{path.read_text(encoding='utf-8-sig')}\n{_END}"
            for separator in ",;\t|":
                lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
                yield [[cell.strip() for cell in row] for row in lines]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8 or .xlsx.") from None
    except (OSError, BadZipFile, KeyError, SyntaxError, csv.Error) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from None


def _sheets(path: Path) -> Iterator[_Grid]:
    """A formula reads as its value, or as its text if a script wrote it and it has none."""
    from openpyxl import load_workbook

    computed = cache(lambda: load_workbook(path, data_only=True))
    for sheet in load_workbook(path):
        for cell in chain.from_iterable(sheet.rows):
            if cell.data_type == "f":
                result = computed()[sheet.title][cell.coordinate]
                if result.value is not None or result.data_type != "n":  # "" is a value too
                    cell.value = result.value
        rows = ([("" if v is None else str(v)).strip() for v in row] for row in sheet.values)
        yield [*rows, [_END]]


def column_name(title: str) -> str:
    """A heading as `Row.cells` spells it."""
    return re.sub(r"\s+", "_", _UNIT.sub("", title.lower()))


def _rows(path: Path, header: list[str], grid: _Grid, first: int) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path}: the column {min(twice)} appears twice.")
    if grid[-1] != [_END]:
        raise InputError(f"{path}, row {len(grid)}: a quotation mark is never closed.")
    body = grid[first:-1]
    marks = cache(lambda: _decimal_marks(body))
    rows = []
    for number, cells in enumerate(body, first + 1):
        place = f"{path}, row {number}"
        if any(cells[len(header) :]):
            raise InputError(f"{place} has more cells than the header. Is a comma unquoted?")
        if any(cells):
            padded = [*map(unguarded, cells), *[""] * len(header)]
            rows.append(Row(place, dict(zip(header, padded, strict=False)), marks))
    if not rows:
        raise InputError(f"{path} has no rows below its header.")
    return rows


def _decimal_marks(grid: _Grid) -> set[str]:
    """The marks in those of the table's numbers that can be read in only one way."""
    numbers = filter(None, map(_DECIMAL.fullmatch, set(chain.from_iterable(grid))))
    return {number[1] for number in numbers if not _THOUSANDS.fullmatch(number[0])}
