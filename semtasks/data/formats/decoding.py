"""Bytes to lines of text, gzipped or not, in constant memory."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from semtasks.data import limits
from semtasks.data.notices import Notices
from semtasks.data.records import Place
from semtasks.errors import InputError, quote

_SAMPLE_SIZE = 200_000
_GZIP = b"\x1f\x8b"
_UNDECODED = re.compile("[\udc80-\udcff]")


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(2) == _GZIP
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def unpacked(file: io.BufferedReader) -> io.BufferedIOBase:
    """For a reader that asks how far into the stored file it is."""
    return gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file


def _sample(path: Path) -> bytes:
    """The first lines that are not plain ASCII, however late they come: the others say nothing of the encoding."""
    sample, size = b"", 0
    with open_bytes(path) as file:
        while len(sample) < _SAMPLE_SIZE and (chunk := file.read(_SAMPLE_SIZE) + file.readline(_SAMPLE_SIZE)):
            if not size and b"\0" in chunk[:64]:  # UTF-16 or not text, so it has no such lines
                return chunk[:_SAMPLE_SIZE]
            size += len(chunk)
            limits.check_expansion(path, size)
            if not chunk.isascii():
                sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
    return sample


def detect_encoding(path: Path, declared: str | None, notices: Notices) -> str:
    sample = _sample(path)
    marked = sample.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    if declared and not marked:
        try:
            "".encode(declared)
        except LookupError:
            raise InputError(f"`encoding` {quote(declared)} is unknown; try utf-8, utf-16 or cp1252") from None
        return declared
    if (name := _guess(sample)) is None:
        raise InputError(f"{path}: not a text file; save it as CSV, TSV, JSONL, JSON, xlsx or Parquet")
    if not name.startswith("utf"):
        notices.say(f"{path} is not UTF-8 and was read as {name}; if that is wrong, give `encoding`")
    return name


def _guess(sample: bytes) -> str | None:
    # UTF-8 with a few damaged bytes is not to be garbled whole as a code page.
    text = sample.decode("utf-8", "surrogateescape")
    if "\0" not in text[:64] and 2 * len(_UNDECODED.findall(text)) <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8"

    import chardet

    era = chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC  # what spreadsheets save
    name = chardet.detect(sample, encoding_era=era, max_bytes=len(sample), prefer_superset=True)["encoding"]
    return name and codecs.lookup(name).name


def decoded(markup: bytes, declared: str | None = None) -> str:
    """A page or a feed as text. Servers often declare a code page for what is UTF-8, so that comes first."""
    guess = _guess(markup) or "utf-8"
    with suppress(LookupError):
        if declared and not guess.startswith("utf") and not (name := codecs.lookup(declared).name).startswith("utf"):
            return markup.decode("cp1252" if name in ("ascii", "iso8859-1") else name, "replace")  # as browsers do
    return markup.decode(guess, "replace")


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
