"""Any supported file, or a folder of them, as a stream of rows. A format is told from the content, not the name."""

import functools
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

from semtasks.data import cells, limits
from semtasks.data.cells import Cells, Row
from semtasks.data.formats import decoding, delimited, feeds, folders, json_rows, pages, warc
from semtasks.data.formats.grids import HEADER_SEARCH_ROWS, Grid, KnownColumns
from semtasks.data.notices import Notices
from semtasks.data.options import PathName
from semtasks.data.places import Place
from semtasks.errors import InputError, first_line, listing

_PIECE = 2**16


class NoRows(InputError):
    pass


class Table:
    """Rows as mappings from column name to value. Each iteration reads the files anew."""

    def __init__(
        self,
        path: PathName,
        columns: KnownColumns,
        encoding: str | None = None,
        headerless: Sequence[str] = (),
        notices: Notices | None = None,
        leave_out: Callable[[Cells], bool] | None = None,
    ) -> None:
        """`leave_out` tells semtasks' own results in a folder by their first rows."""
        self.path, self.notices = Path(path), notices or Notices()
        self._open = functools.partial(
            _File, columns=columns, declared=encoding, headerless=headerless, notices=self.notices
        )
        if not (self.path.is_file() or self.path.is_dir()):
            cause = "not a regular file" if self.path.exists() else "no such file"
            raise InputError(f"{path}: {cause}; give the path of a data file, or of a folder of them")
        self._file = self._open(self.path) if self.path.is_file() else None
        self._members = [] if self._file else folders.data_files(self.path, self.notices)
        if leave_out:
            results = [name for name in self._members if leave_out(next(iter(self._open(self.path / name)))[1])]
            folders.say_results(self.path, results, self.notices)
            self._members = [name for name in self._members if name not in results]
        folders.check_one_split(self.path, self._members)

    @property
    def files(self) -> list[Path]:
        return [self.path] if self._file else [self.path / member for member in self._members]

    def __iter__(self) -> Iterator[Row]:
        if self._file:
            yield from self._file
        folder = str(self.path)
        for member in self._members:
            for place, row in self._open(self.path / member):
                yield Place(folder, place.row, member), row


def web_format(path: Path) -> Literal["page", "feed", "warc", None]:
    """Crawlers save these under any name. Only one that is too broken to tell goes by its name."""
    if not path.is_file():
        return None
    start = b""
    with suppress(OSError, EOFError, zlib.error), decoding.open_bytes(path) as file:
        start = file.read(4096)
    text = start.replace(b"\0", b"").decode("ascii", "ignore")  # enough for tags, in UTF-16 too
    name = path.name.lower().removesuffix(".gz")
    if text.startswith("WARC/") or name.endswith(".warc"):
        return "warc"
    if feeds.is_feed(text):
        return "feed"
    if pages.is_page(text) or name.endswith((".html", ".htm", ".xhtml")):
        return "page"
    return "feed" if name.endswith((".rss", ".atom")) or text.lstrip().startswith("<?xml") else None


class _File:
    def __init__(
        self, path: Path, columns: KnownColumns, declared: str | None, headerless: Sequence[str], notices: Notices
    ) -> None:
        self._path, self._columns, self._declared, self._notices = path, columns, declared, notices
        self._grid = functools.partial(Grid, path, columns, notices, headerless)

    def __iter__(self) -> Iterator[Row]:
        empty = True
        try:
            for row in self._rows():
                empty = False
                yield checked_size(*row)
        except (OSError, EOFError, KeyError, ValueError, zlib.error, zipfile.BadZipFile, ParseError) as error:
            raise InputError(f"{self._path}: unreadable or damaged ({first_line(error)})") from None
        if empty:
            raise NoRows(f"{self._path}: the file has no rows of data")

    @functools.cached_property
    def _encoding(self) -> str:
        return decoding.detect_encoding(self._path, self._declared, self._notices)

    @functools.cached_property
    def _dialect(self) -> delimited.Dialect:
        return delimited.sniff(self._path, self._lines, self._columns, self._notices)

    def _lines(self) -> Iterator[str]:
        return decoding.lines(self._path, self._encoding)

    def _rows(self) -> Iterator[Row]:
        match web_format(self._path):
            case "warc":
                return warc.rows(self._path, self._notices)
            case "feed":
                return feeds.rows(self._path, self._declared, self._notices)
            case "page":
                return pages.rows(self._path, self._declared)
        with decoding.open_bytes(self._path) as file:
            start = file.read(4096)
        if start.startswith(b"PAR1"):
            return self._parquet()
        if start.startswith(b"PK\x03\x04"):
            return self._xlsx()
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(f"{self._path}: an old or encrypted Excel file; save it as plain xlsx or CSV")
        if start[257:263] in (b"ustar\0", b"ustar "):
            raise InputError(f"{self._path}: a tar archive; unpack it and give the file or folder inside")
        opening = "".join(start.decode(self._encoding, "ignore").lstrip("\ufeff").split())[:2]
        named_json = bool({".json", ".jsonl"} & set(self._path.suffixes[-2:]))
        if opening in ("[{", "[]", "[[") or (opening.startswith("{") and not self._starts_with_whole_line()):
            return iter(json_rows.Stream(str(self._path), decoding.pieces(self._path, self._encoding, _PIECE)))
        if opening.startswith("{") or named_json:
            return json_rows.by_line(str(self._path), self._lines())
        grid = self._grid(long_rows=self._dialect.separator == "\t")
        return grid.rows(delimited.rows(self._path, self._lines(), self._dialect))

    def _starts_with_whole_line(self) -> bool:
        first = next((line for line in self._lines() if line.strip()), "")
        return first.rstrip().endswith("}")

    def _xlsx(self) -> Iterator[Row]:
        import openpyxl

        with zipfile.ZipFile(self._path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    f"{self._path}: a zip archive, not an xlsx workbook; unpack it and give the file or folder inside"
                )
            limits.check_expansion(self._path, sum(member.file_size for member in archive.infolist()))
        with self._path.open("rb") as file:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Workbook contains no.* style|Print area cannot")  # neither is read
                sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # some writers record a wrong size
            tops = [(sheet, list(sheet.iter_rows(1, HEADER_SEARCH_ROWS, values_only=True))) for sheet in sheets]
            tables = [sheet for sheet, top in tops if any(self._columns.count_known(row) > 1 for row in top)]
            tables = tables or [sheet for sheet, top in tops if any(map(any, top))] or sheets
            if len(tables) > 1:
                others = listing([sheet.title for sheet in tables[1:]])
                self._notices.say(
                    f"{self._path}: only sheet {tables[0].title} was read; save {others} as files of their own"
                )
            yield from self._grid(short_rows=True).rows(tables[0].iter_rows(values_only=True))

    def _parquet(self) -> Iterator[Row]:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self._path, buffer_size=limits.MIB, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_expansion(self._path, sum(group.total_byte_size for group in groups))
            batches = file.iter_batches(batch_size=64, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                if not all(map(cells.is_blank, row.values())):
                    yield Place(str(self._path), number), row


def checked_size(place: Place, row: Cells) -> Row:
    if sum(len(cell) for cell in row.values() if isinstance(cell, str)) > limits.ROW_SIZE:
        raise place.error(limits.ROW_TOO_LONG)
    return place, row
