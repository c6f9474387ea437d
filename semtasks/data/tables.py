"""Any supported file as a stream of rows. The format is told from the content, not from the name."""

import functools
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from semtasks.data import cells, decoding, grids, limits
from semtasks.data.columns import Columns
from semtasks.data.grids import Row
from semtasks.data.options import PathName
from semtasks.data.records import Place
from semtasks.errors import InputError, first_line, quote

_TOO_DEEP = f"the JSON is nested deeper than the limit of {limits.NESTING} levels"


class Table:
    """Rows as mappings from column name to value. Each iteration reads the file anew."""

    def __init__(
        self, path: PathName, columns: Columns, encoding: str | None = None, headerless: Sequence[str] = ()
    ) -> None:
        self.path = Path(path)
        self._columns, self._declared, self._headerless = columns, encoding, headerless
        if not self.path.is_file():
            cause = "not a regular file" if self.path.exists() else "no such file"
            raise InputError(f"{path}: {cause}; give the path of a data file")

    def __iter__(self) -> Iterator[Row]:
        empty = True
        try:
            for row in self._rows():
                empty = False
                yield checked_size(*row)
        except (OSError, EOFError, KeyError, ValueError, zlib.error, zipfile.BadZipFile, ParseError) as error:
            raise InputError(f"{self.path}: unreadable or damaged ({first_line(error)})") from None
        if empty:
            raise InputError(f"{self.path}: the file has no rows of data")

    @functools.cached_property
    def _encoding(self) -> str:
        return decoding.detect_encoding(self.path, self._declared)

    def _lines(self, longest: int = limits.ROW_SIZE) -> Iterator[str]:
        return decoding.lines(self.path, self._encoding, longest)

    def _rows(self) -> Iterator[Row]:
        with self.path.open("rb") as file:
            magic = file.read(4)
        if magic == b"PAR1":
            return self._parquet()
        if magic == b"PK\x03\x04":
            return grids.xlsx_rows(self.path, self._columns, self._headerless)
        if magic == b"\xd0\xcf\x11\xe0":
            raise InputError(f"{self.path}: an old or encrypted Excel file; save it as plain xlsx or CSV")
        start = next(decoding.chunks(self.path), b"")[:4096].decode(self._encoding, "ignore").lstrip("\ufeff")
        opening = "".join(start.split())[:2]
        if opening in ("[{", "[]", "[["):
            return self._json_array()
        if opening.startswith("{") or {".json", ".jsonl"} & set(self.path.suffixes[-2:]):
            return self._json_lines()
        return grids.delimited_rows(self.path, self._lines, self._columns, self._headerless)

    def _json_lines(self) -> Iterator[Row]:
        for number, line in enumerate(self._lines(), 1):
            if line.strip():
                place = Place(str(self.path), number)
                yield checked_object(parse_json(line.rstrip(), place), place)

    def _json_array(self) -> Iterator[Row]:
        size = 0
        for chunk in decoding.chunks(self.path):
            size += len(chunk)
            if size > limits.JSON_ARRAY_SIZE:
                raise InputError(f"{self.path}: over the 1 GiB limit of a JSON array; save it as JSONL")
        items = parse_json("".join(self._lines(limits.JSON_ARRAY_SIZE)), Place(str(self.path), 1))
        for number, item in enumerate(items, 1):
            yield checked_object(item, Place(str(self.path), number))

    def _parquet(self) -> Iterator[Row]:
        import pyarrow.parquet

        with pyarrow.parquet.ParquetFile(self.path, buffer_size=limits.MIB, pre_buffer=False) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_expansion(self.path, sum(group.total_byte_size for group in groups))
            batches = file.iter_batches(batch_size=64, use_threads=False)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                if not all(map(cells.is_blank, row.values())):
                    yield Place(str(self.path), number), row


def parse_json(text: str, place: Place) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found and repr(found[key]) != repr(value):
                raise place.error(f"the key {quote(key)} stands twice with different values; keep one")
            found[key] = value
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, strict=False)
    except RecursionError:
        raise place.error(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise Place(place.file, place.row + error.lineno - 1).error(
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
            "a JSON file holds one object a line, or one array of objects"
        ) from None


def checked_size(place: Place, row: dict[str, Any]) -> Row:
    if sum(len(cell) for cell in row.values() if isinstance(cell, str)) > limits.ROW_SIZE:
        raise place.error(limits.ROW_TOO_LONG)
    return place, row


def checked_object(value: Any, place: Place) -> Row:
    if not isinstance(value, dict):
        raise place.error(f"expected a JSON object, found {quote(value)}")
    level: list[Any] = [value]
    for _ in range(limits.NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return place, value
    raise place.error(_TOO_DEEP)
