"""CSV and TSV as rows of cells: which separator a file has, and whether its quotation marks quote."""

import csv
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from semtasks.data import cells, limits
from semtasks.data.formats.grids import HEADER_SEARCH_ROWS, KnownColumns
from semtasks.data.notices import Notices
from semtasks.data.places import Place

Lines = Callable[[], Iterator[str]]
_NO_SEPARATOR = "\x1f"


class Dialect(NamedTuple):
    separator: str
    quoted: bool


def sniff(path: Path, lines: Lines, columns: KnownColumns, notices: Notices) -> Dialect:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_SIZE))
    top = [line[:65536] for line in itertools.islice(lines(), HEADER_SEARCH_ROWS) if line.strip()]

    def named(separator: str) -> tuple[int, int]:
        known = max((columns.count_known(line.split(separator)) for line in top), default=0)
        return known, top[0].count(separator) if top else 0

    def even(separator: str) -> tuple[float, float]:
        """The share of rows that have the usual width, which must be enough, and then that of rows with a number."""
        split = [line.split("\t") for line in top] if separator == "\t" else list(csv.reader(top, delimiter=separator))
        widths = Counter(len(row) for row in split if len(row) >= max([2, *columns.positions]))
        if 3 * widths.total() < len(split):
            return 0, 0
        count = max(widths.values())
        numbered = sum(any(cells.try_number(cell) is not None for cell in row) for row in split)
        # Text seldom holds a tab, and TSV files have notes after some rows.
        return 1 if separator == "\t" else count / len(split), numbered / len(split)

    separator = max(",\t;|", key=named)
    known = named(separator)[0] * (not columns.positions)
    if known == 1 and any(columns.count_known([line]) and not set(line) & set(",\t;|") for line in top[:10]):
        separator = _NO_SEPARATOR  # under a header of one name, whatever the rows hold is text
    elif top and named(separator)[0] < 2 and not (known and columns.count_known(top[0].split(separator))):  # no header
        evenest = max("\t;|,", key=even)
        separator = evenest if even(evenest)[0] else separator
    return Dialect(separator, separator != "\t" or _is_quoted_tsv(path, lines, notices))


def _is_quoted_tsv(path: Path, lines: Lines, notices: Notices) -> bool:
    """Many TSV writers never quote, so a cell may begin with a quotation mark that is just text."""
    plain = {line.count("\t") + 1 for line in lines() if "\t" in line}
    spanned: list[str] = []
    reader = csv.reader(_recorded(lines(), spanned), delimiter="\t", strict=True)
    quoted: set[int] = set()
    joined = usual = 0
    try:
        for row in reader:
            widths = [line.count("\t") + 1 for line in spanned if line.strip()]
            if len(widths) > 1 and min(widths) >= min(len(row), usual or len(row)) > 1:
                joined = joined or reader.line_num - len(spanned) + 1
            if max(widths, default=0) > 1:
                quoted.add(usual := len(row))
            spanned.clear()
    except csv.Error:
        # Where the lines are not whole rows either, the broken quotation is the fault to report.
        return len(quoted) == 1 and min(plain) < min(quoted)
    if joined and min(plain) >= min(quoted):
        notices.say(
            f"{path}, line {joined}: a quotation mark would join several whole rows into one, "
            "so the file's quotation marks were read as text"
        )
        return False
    return len(quoted) < 2 or (min(quoted) >= min(plain) and len(plain) > 1)


def rows(path: Path, lines: Iterator[str], dialect: Dialect) -> Iterator[Sequence[str]]:
    spanned: list[str] = []
    reader = csv.reader(
        _recorded(lines, spanned),
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    count = 0
    try:
        for row in reader:
            count += 1
            if len(spanned) > 1 and _swallows_rows(row, spanned, dialect.separator):
                raise Place(str(path), count).error(
                    f"a quotation mark joins {len(spanned)} lines that are each a whole row; remove it, or put "
                    "quotation marks around its cell and double the one inside"
                )
            spanned.clear()
            yield [cells.unescape(cell) for cell in row]
    except csv.Error as error:
        cause = "a quoted cell is not closed properly; close it, and double any quotation mark inside it"
        raise Place(str(path), count + 1).error(limits.ROW_TOO_LONG if "limit" in str(error) else cause) from None


def _recorded(lines: Iterator[str], record: list[str]) -> Iterator[str]:
    for line in lines:
        record.append(line)
        yield line


def _swallows_rows(row: list[str], lines: list[str], separator: str) -> bool:
    """Whether each line of a row is a row by itself, with as many cells, and numbers in the same places."""
    if any(line.count(separator) + 1 != len(row) for line in lines if line.strip()):
        return False
    numbers = [position for position, cell in enumerate(row) if cells.try_number(cell) is not None]
    split = [line.split(separator) for line in lines if line.strip()]
    return bool(numbers) and all(cells.try_number(line[at]) is not None for line in split for at in numbers)
