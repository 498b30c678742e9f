"""Anybody's table of image pairs, with or without people's answers."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from facesim.errors import InputError
from facesim.io.tables import Row, refuse_two_spellings
from facesim.psychophysics.exports import ANSWERS, SILENT, Layout, TableSource, loosely
from facesim.psychophysics.responses import yes_or_no

PAIR = ["file_1", "file_2"]
_SAME = {word: float(answer == "yes") for word, answer in ANSWERS.items()}
_SAME |= {"1.0": 1.0, "true": 1.0, "match": 1.0, "0.0": 0.0, "false": 0.0, "mismatch": 0.0}


@dataclass(frozen=True, eq=False)
class PairTable:
    items: pd.DataFrame  # a row for each pair: file_1, file_2 and same (1, 0 or NaN)
    trials: pd.DataFrame  # participant, item (its row) and says_same (1, 0 or NaN); may be empty
    files: dict[str, Path]  # by the table's name for each picture

    @classmethod
    def read(cls, source: TableSource, layout: Layout, images: Path | None) -> Self:
        """Paths start from `images`, or else from the folder of the table that has them."""
        files: dict[str, Path] = {}
        records = []
        for sheet in layout.sheets(source):
            if missing := [column for column in PAIR if column not in sheet.rows[0].cells]:
                raise InputError(f"{sheet.name} has no column {missing[0]}: name it, as in "
                                 f"--column {missing[0]}=left_image.")  # fmt: skip
            folder = images or (sheet.path.parent if sheet.path else Path())
            names: dict[str, str] = {}  # by cell: every participant repeats them
            for row in sheet.rows:
                for column in PAIR:
                    if row.cells[column] not in names:
                        names[row.cells[column]] = _picture(row, column, folder, files)
                record = {column: names[row.cells[column]] for column in PAIR}
                records.append(
                    record | {"place": row.place, "same": _truth(row)} | _said(row, layout)
                )
        rows = pd.DataFrame(records)
        rows["item"] = rows.groupby(PAIR, sort=False).ngroup()
        stated = rows.groupby("item")["same"].transform("first")
        if (other := rows["same"].notna() & (rows["same"] != stated)).any():
            raise InputError(f"{rows['place'][other].iloc[0]}: an earlier row gives this pair the "
                             "other truth.")  # fmt: skip
        trials = rows.reindex(columns=["place", "participant", "item", "says_same"])
        trials = trials.dropna(subset="participant")
        refuse_two_spellings("participant", trials["participant"], trials["place"])
        return cls(rows.groupby("item")[[*PAIR, "same"]].first(), trials, files)


def _picture(row: Row, column: str, folder: Path, files: dict[str, Path]) -> str:
    """The picture's name, whose file is added to `files`."""
    name = Path(row.text(column).replace("\\", "/")).as_posix()
    file = folder / name
    if name not in files:
        # macOS may spell an accent as two characters in a file's name, and as one in a table.
        spellings = (folder / unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
        files[name] = next((own for own in (file, *spellings) if own.is_file()), file)
        if not files[name].is_file():
            raise InputError(f"{row.place}: there is no picture {file}. Paths start from the "
                             "table's folder, or from --images.")  # fmt: skip
    elif file != files[name] and file.is_file() and not file.samefile(files[name]):
        raise InputError(f"{row.place}: {name} is another picture in another table's folder.")
    return name


def _truth(row: Row) -> float:
    cell = row.cells.get("truth", "")
    if cell.lower() not in SILENT and loosely(cell) not in _SAME:
        raise InputError(f"{row.place}: truth is {cell!r}; use same or different, or 1 or 0.")
    return _SAME.get(loosely(cell), np.nan)


def _said(row: Row, layout: Layout) -> dict[str, object]:
    if "response" not in row.cells:
        return {}
    answer = _SAME.get(yes_or_no(row, layout), np.nan)
    return {"participant": row.text("participant"), "says_same": answer}
