"""Bytes to lines of text, gzipped or not, in constant memory."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from semtasks.data import limits
from semtasks.data.formats import databases
from semtasks.data.notices import Notices
from semtasks.data.places import Place
from semtasks.errors import InputError, quote

_GZIP = b"\x1f\x8b"
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_UNDECODED = re.compile("[\udc80-\udcff]")


def open_bytes(path: Path) -> IO[bytes]:
    if databases.is_database(path):
        raise InputError(f"{path} is an index or another database, not a data file")
    if not path.stat().st_size:  # it may be an index that is just being made, and must not be opened either
        return io.BytesIO()
    with path.open("rb") as file:
        compressed = file.read(2) == _GZIP
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def unpacked(file: io.BufferedReader) -> io.BufferedIOBase:
    """For a reader that asks how far into the stored file it is."""
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file


def detect_encoding(path: Path, given: str | None, notices: Notices) -> str:
    """Of a table or a text file, which can't declare its own."""
    with open_bytes(path) as file:
        head = file.read(limits.ENCODING_HEAD)
        # Unpacking is far quicker than parsing, so a file that unpacks beyond the limit is best refused now.
        while isinstance(file, gzip.GzipFile) and file.read(limits.MIB):
            limits.check_expansion(path, file.tell())
    if given and not head.startswith(_BYTE_ORDER_MARKS):
        return _known(given)
    if _opens_as_utf8(head):
        return "utf-8"

    import chardet

    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC  # what spreadsheets save
    name = chardet.detect(head, encoding_era=era, max_bytes=len(head), prefer_superset=True)["encoding"]
    if name is None:
        raise InputError(f"{path}: not a text file; save it as CSV, TSV, JSONL, JSON, xlsx or Parquet")
    name = codecs.lookup(name).name
    if not name.startswith("utf"):
        notices.say(f"{path} is not UTF-8 and was read as {name}; if that is wrong, give `encoding`")
    return name


def _opens_as_utf8(head: bytes) -> bool:
    """The first line that is not ASCII decides. A bad byte after it is damage, and no reason to garble all the rest."""
    line = b"" if head.isascii() else next(line for line in io.BytesIO(head) if not line.isascii())
    try:
        codecs.getincrementaldecoder("utf-8")().decode(line, final=len(head) < limits.ENCODING_HEAD)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head[:64]


def markup_text(content: bytes, content_type: str = "", encoding: str | None = None) -> str:
    """A page or a feed as a browser would decode it, unless the user gives an `encoding`."""
    from w3lib.encoding import html_to_unicode

    if encoding and not content.startswith(_BYTE_ORDER_MARKS):
        return content.decode(_known(encoding), "replace")
    _, text = html_to_unicode(content_type, content)
    return text


def _known(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"`encoding` {quote(encoding)} is unknown; try utf-8, utf-16 or cp1252") from None
    return encoding


def pieces(path: Path, encoding: str, longest: int) -> Iterator[str]:
    """The file's lines, each ending in a plain line feed, and any over `longest` characters in several pieces."""
    size, number = 0, 1
    with io.TextIOWrapper(open_bytes(path), encoding, errors="surrogateescape") as file:
        try:
            while piece := file.readline(longest):
                size += len(piece)
                limits.check_expansion(path, size)
                if not piece.isascii() and _UNDECODED.search(piece):
                    raise UnicodeError
                number += piece.endswith("\n")
                yield piece.lstrip("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{path}, line {number}: some bytes are not valid {encoding}; repair the file or give `encoding`"
            ) from None


def lines(path: Path, encoding: str) -> Iterator[str]:
    for number, line in enumerate(pieces(path, encoding, limits.ROW_SIZE + 2), 1):
        if len(line) > limits.ROW_SIZE:
            raise Place(str(path), number).error(limits.ROW_TOO_LONG)
        yield line
