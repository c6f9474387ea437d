"""Rows of cells, from a text file or a sheet: find the header among them, and pair the cells with it."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from semtasks.data import cells
from semtasks.data.cells import Row, normalise
from semtasks.data.notices import Notices
from semtasks.data.places import Place
from semtasks.errors import listing

HEADER_SEARCH_ROWS = 50
_Line = tuple[Place, Sequence[object]]


class KnownColumns(Protocol):
    """What finding a header takes, whatever kind of record the rows hold."""

    mapped: dict[str, str]
    """The columns that the user has named."""
    positions: list[int]
    """Those columns, if all are named by number."""

    def count_known(self, header: Iterable[object]) -> int: ...


def _numbers(row: Sequence[object]) -> list[int]:
    return [position for position, cell in enumerate(row) if cells.try_number(cell) is not None]


def _width(row: Sequence[object]) -> int:
    return max((position for position, cell in enumerate(row, 1) if not cells.is_blank(cell)), default=0)


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(position) for position in range(1, count + 1)]


@dataclass(frozen=True)
class Grid:
    path: Path
    columns: KnownColumns
    notices: Notices
    headerless: Sequence[str] = ()
    """The names to assume in a file of that many columns without a header."""
    short_rows: bool = False
    """A sheet leaves out the empty cells at the end of a row."""
    long_rows: bool = False
    """Text seldom holds a tab, so cells after a TSV's last column are notes. After a CSV's, they are split text."""

    def rows(self, grid: Iterator[Sequence[object]]) -> Iterator[Row]:
        rows = ((Place(str(self.path), n), row) for n, row in enumerate(grid, 1) if not all(map(cells.is_blank, row)))
        top = list(itertools.islice(rows, HEADER_SEARCH_ROWS))
        if not top:
            return
        header, start = self._header(top)
        repeated = [name for name, count in Counter(map(normalise, header)).items() if name and count > 1]
        twice = f" ({listing(repeated)} twice)" if repeated else ""
        names = [name for name in header if name]
        whole = [set(_numbers(row)) for _, row in top[start:] if _width(row) <= len(header)]
        numeric = set.intersection(*whole) if whole else set()
        for place, row in itertools.chain(top[start:], rows):
            long = len(row) > len(header) and _width(row) > len(header)
            if long and self.long_rows and whole and numeric <= set(_numbers(row)):
                self.notices.count(place, f"have cells after column {len(header)}, which were not read")
            elif long or (len(row) < len(header) and not self.short_rows):
                raise place.error(
                    f"the {'header has' if start else 'first rows have'} {len(header)} {'names' if start else 'cells'}"
                    f"{twice} but this row has {len(row)} cells; correct the header, or quote cells that hold the "
                    "separator"
                )
            if repeated:
                raise top[start - 1][0].error(f"the header names {listing(repeated)} twice; rename or remove one")
            record = {name: cell for name, cell in itertools.zip_longest(header, row) if name}
            if list(record.values()) != names:  # joined files repeat their header
                yield place, record

    def _header(self, top: list[_Line]) -> tuple[list[str], int]:
        """The columns' names, and where the data starts."""
        rows, positions = [row for _, row in top], self.columns.positions
        known = [self.columns.count_known(row) for row in rows]
        wide = next((at for at, row in enumerate(rows) if _width(row) >= max([2, *positions])), 0)
        if positions:  # further down, two words such as "time" and "gold" are data
            known = [count * (at <= wide and count > 1) for at, count in enumerate(known)]
        start = next((at for at, count in enumerate(known) if count > 1), known.index(max(known)))
        if not known[start]:
            start = wide
            if _width(rows[0]) == len(self.headerless) and cells.try_number(rows[0][_width(rows[0]) - 1]) is not None:
                return list(self.headerless), 0
            named = set(map(str, positions)) <= {str(name).strip() for name in rows[start]}  # as pandas numbers them
            if not named or (not positions and _numbers(rows[start])):
                return self._without_header(top, start)
        elif known[start] == 1 and _numbers(rows[start]) and not self.columns.mapped and not self.headerless:
            return self._without_header(top, wide)
        header = ["" if name is None else str(name).strip() for name in rows[start]]
        return header[: _width(header)], start + 1

    def _without_header(self, top: list[_Line], start: int) -> tuple[list[str], int]:
        place, first = top[start]
        if 0 in self.columns.positions:
            raise place.error("the file has no header, and `columns` counts from 1, not from 0")
        if start:
            self.notices.say(f"{self.path}: the data was taken to start in row {place.row}, below a title")
        below = [row for _, row in top[start + 1 :]]
        if self.columns.positions and below and not _numbers(first) and all(map(_numbers, below)):
            self.notices.say(f"{place} was taken for a header: it holds no number, and the rows below it do")
            start += 1
        widths = [len(row) for _, row in top[start:]]
        usual = max(widths) if self.short_rows else min(widths) if self.long_rows else widths[0]
        return numbered(max(usual, min(max(self.columns.positions, default=0), max(widths)))), start
