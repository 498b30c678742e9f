"""A table of results as text, which a run prints and the report sets as a table."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    cells: pd.DataFrame  # of text. Columns of two levels are in groups, by the first
    note: str = ""  # what to know in reading it

    def __str__(self) -> str:
        cells = self.cells.rename_axis(columns=[None] * self.cells.columns.nlevels)
        if cells.index.nlevels == 1:
            cells = cells.rename_axis(index=None)
        with pd.option_context("display.max_colwidth", None):
            lines = _grouped(cells) if cells.columns.nlevels > 1 else _lines(cells, line_width=160)
        return "\n".join(filter(None, [self.title, "\n".join(map(str.rstrip, lines)), self.note]))


def printed(tables: list[Table]) -> str:
    return "\n\n".join(map(str, tables))


def _lines(cells: pd.DataFrame, **options: int) -> list[str]:
    return str(cells.to_string(**options)).splitlines()


def _grouped(cells: pd.DataFrame) -> list[str]:
    """Each group's name is centred on a rule over its columns. Pandas puts it over the first."""
    names = _lines(pd.DataFrame({"": ""}, cells.index))
    blocks = [[" " * len(names[0]), *names]]
    for group in cells.columns.unique(0):
        lines = _lines(cells[group], index=False)
        lines[1:1] = [""] * (len(names) - len(lines))  # beside the names of the rows' levels
        width = max(len(group) + 2, *map(len, lines))
        blocks.append([f" {group} ".center(width, "─"), *(line.rjust(width) for line in lines)])
    return [first + "   ".join(rest) for first, *rest in zip(*blocks, strict=True)]
