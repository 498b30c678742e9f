"""A table as the page's template takes it."""

from dataclasses import dataclass
from itertools import groupby

from facesim.analysis.tables import Table

_ROOMS = (10**6, 100, 82, 66)  # in letters: any width, a sheet of paper, a tablet and a phone
_MARGINS = 2  # of a column, in letters


@dataclass(frozen=True)
class PageTable:
    title: str
    note: str
    keys: list[str]  # the headings of the rows' names
    groups: list[str]  # of each column; "" where there are none
    columns: list[str]
    rows: list[tuple[list[str], list[str]]]  # names, and cells

    @classmethod
    def of(cls, table: Table) -> "PageTable":
        cells = table.cells
        headings = [own if isinstance(own, tuple) else ("", own) for own in cells.columns]
        names = cells.index.to_frame().astype(str).to_numpy().tolist()
        return cls(
            table.title,
            table.note,
            [str(name or "") for name in cells.index.names],
            [str(group) for group, _ in headings],
            [str(column) for _, column in headings],
            list(zip(names, cells.to_numpy().tolist(), strict=True)),
        )

    @property
    def forms(self) -> list[list[slice]]:
        """The table whole, and then in ever narrower parts."""
        return [parts for parts, _ in groupby(map(self._parts, _ROOMS))]

    @property
    def on_paper(self) -> list[slice]:
        return self._parts(_ROOMS[1])

    def _parts(self, room: int) -> list[slice]:
        """Runs of columns that each fit in so many letters, beside the rows' names."""
        lines = [[*self.keys, *self.columns], *(names + cells for names, cells in self.rows)]
        widths = [max(map(len, column)) + _MARGINS for column in zip(*lines, strict=True)]
        room, widths = room - sum(widths[: len(self.keys)]), widths[len(self.keys) :]
        starts = [0]
        for column in range(1, len(widths)):
            if sum(widths[starts[-1] : column + 1]) > room:
                starts.append(column)
        return list(map(slice, starts, [*starts[1:], len(widths)]))

    def spans(self, part: slice) -> list[tuple[str, int]]:
        """Each group among these columns, and how many of them it has."""
        return [(group, len(list(own))) for group, own in groupby(self.groups[part])]
