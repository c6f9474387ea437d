"""CSV, TSV and xlsx: find the header among the rows, and pair the cells with it."""

import csv
import itertools
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from semtasks import console
from semtasks.data import cells, limits
from semtasks.data.columns import Columns, normalise
from semtasks.data.records import Place
from semtasks.errors import InputError, listing

Row = tuple[Place, dict[str, Any]]
Grid = Iterator[Sequence[Any]]
_HEADER_SEARCH_ROWS = 50


def delimited_rows(
    path: Path, lines: Callable[[], Iterator[str]], columns: Columns, headerless: Sequence[str]
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_SIZE))
    top = [line[:65536] for line in itertools.islice(lines(), _HEADER_SEARCH_ROWS)]

    def fit(separator: str) -> tuple[int, int]:
        known = max((columns.count_known(line.split(separator)) for line in top), default=0)
        return known, next((line.count(separator) for line in top if line.strip()), 0)

    separator = max(",\t;|", key=fit)
    quoted = separator != "\t" or not _is_unquoted_tsv(lines)
    return _with_header(path, _parse(path, lines(), separator, quoted), columns, headerless, ragged=False)


def _is_unquoted_tsv(lines: Callable[[], Iterator[str]]) -> bool:
    """Many TSV writers never quote, so a cell may begin with a quotation mark that is just text."""
    widths = {line.count("\t") for line in lines() if "\t" in line}
    if len(widths) != 1:
        return False
    try:
        return {len(row) - 1 for row in csv.reader(lines(), delimiter="\t", strict=True)} - {-1, 0} != widths
    except csv.Error:
        return True


def _parse(path: Path, lines: Iterator[str], separator: str, quoted: bool) -> Grid:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True)
    count = 0
    try:
        for row in reader:
            count += 1
            yield [cells.unescape(cell) for cell in row]
    except csv.Error as error:
        cause = "a quoted cell is not closed properly; close it, and double any quotation mark inside it"
        raise Place(str(path), count + 1).error(limits.ROW_TOO_LONG if "limit" in str(error) else cause) from None


def xlsx_rows(path: Path, columns: Columns, headerless: Sequence[str]) -> Iterator[Row]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(f"{path}: a zip archive, not an xlsx workbook; unpack it and give the file inside")
        limits.check_expansion(path, sum(member.file_size for member in archive.infolist()))
    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers record a wrong size
        tables = [
            sheet
            for sheet in sheets
            if any(columns.count_known(row) > 1 for row in sheet.iter_rows(1, _HEADER_SEARCH_ROWS, values_only=True))
        ] or sheets[:1]
        if len(tables) > 1:
            others = listing([sheet.title for sheet in tables[1:]])
            console.warn(f"{path}: only sheet {tables[0].title} was read; save {others} as files of their own")
        yield from _with_header(path, tables[0].iter_rows(values_only=True), columns, headerless, ragged=True)


def _with_header(path: Path, grid: Grid, columns: Columns, headerless: Sequence[str], ragged: bool) -> Iterator[Row]:
    rows = ((Place(str(path), n), row) for n, row in enumerate(grid, 1) if not all(map(cells.is_blank, row)))
    top = list(itertools.islice(rows, _HEADER_SEARCH_ROWS))
    if not top:
        return
    known = [columns.count_known(row) for _, row in top]
    start = next((i for i, count in enumerate(known) if count > 1), known.index(max(known)))
    if not known[start] and len(top[0][1]) == len(headerless) and cells.try_number(top[0][1][-1]) is not None:
        header, body = list(headerless), top
    else:
        header, body = ["" if name is None else str(name).strip() for name in top[start][1]], top[start + 1 :]
    while header and not header[-1]:
        header.pop()
    repeated = [name for name, count in Counter(map(normalise, header)).items() if name and count > 1]
    twice = f" ({listing(repeated)} twice)" if repeated else ""
    for place, row in itertools.chain(body, rows):
        if (len(row) < len(header) and not ragged) or not all(map(cells.is_blank, row[len(header) :])):
            raise place.error(
                f"the header has {len(header)} names{twice} but this row has {len(row)} cells; "
                "correct the header, or quote cells that hold the separator"
            )
        if repeated:
            raise top[start][0].error(f"the header names {listing(repeated)} twice; rename or remove one")
        record = {name: cell for name, cell in itertools.zip_longest(header, row) if name}
        if list(record.values()) != [name for name in header if name]:  # joined files repeat their header
            yield place, record
