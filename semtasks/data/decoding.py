"""Bytes to text: gzip, byte-order marks, UTF-16 and Windows code pages."""

import codecs
import gzip
import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from semtasks import console
from semtasks.data import limits
from semtasks.data.records import Place
from semtasks.errors import InputError, quote

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
# Statistical detectors confuse the Latin code pages, which differ in a few letters. Alphabets do not.
_ALPHABETS = (
    ("cp1252", "àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœß¿¡ªº"),
    ("cp1250", "ąćęłńóśźż"),
    ("cp1250", "áäčďéěíľňóôřšťúůýž"),
    ("cp1250", "áéíóöőúüű"),
    ("cp1250", "ăâîşţčćđšž"),
    ("cp1254", "âçğıîöşûüİ"),
    ("cp1257", "ąāčęēėģįīķļņšųūž"),
)
_OTHER_SCRIPTS = ["cp1251", "cp1256", "cp1253", "cp1255", "cp874", "gb18030", "cp932", "cp949", "cp950"]
_UNDECODED = re.compile("[\udc80-\udcff]")


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if compressed else path.open("rb")


def chunks(path: Path) -> Iterator[bytes]:
    size = 0
    with open_bytes(path) as file:
        while chunk := file.read(limits.MIB):
            size += len(chunk)
            limits.check_expansion(path, size)
            yield chunk


def detect_encoding(path: Path, declared: str | None = None) -> str:
    with open_bytes(path) as file:
        start = file.read(4096)
    for mark, name in _BOMS:
        if start.startswith(mark):
            return name
    if declared:
        try:
            "".encode(declared)
        except LookupError:
            raise InputError(f"--encoding {quote(declared)} is unknown; try utf-8, utf-16 or cp1252") from None
        return declared
    if start[:64].count(0) > len(start[:64]) // 4:
        return "utf-16-le" if start[1:64:2].count(0) > start[0:64:2].count(0) else "utf-16-be"
    if b"\0" in start[:64]:
        raise InputError(f"{path}: not a text file; save it as CSV, TSV, JSONL, JSON, xlsx or Parquet")
    sample = _non_utf8_sample(path)
    if not sample:
        return "utf-8"
    name = _code_page(path, sample)
    console.warn(f"{path} is not UTF-8 and was read as {name}; if that is wrong, give --encoding")
    return name


def _non_utf8_sample(path: Path) -> bytes:
    """Text to guess a code page from; nothing if the file is UTF-8, or UTF-8 with some damage."""
    with suppress(UnicodeDecodeError):
        deque(codecs.iterdecode(chunks(path), "utf-8"), maxlen=0)
        return b""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    valid = invalid = 0
    sample = b""
    for chunk in chunks(path):
        text = decoder.decode(chunk)
        bad = len(_UNDECODED.findall(text))
        invalid += bad
        valid += len(text) - len(text.encode("ascii", "ignore")) - bad
        if bad and len(sample) < limits.MIB:
            sample += b"\n".join(line for line in chunk.splitlines() if not line.isascii())
    return sample if invalid > valid else b""


def _code_page(path: Path, sample: bytes) -> str:
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(len(run) for run in runs if len(run) >= 4) * 3 < sum(map(len, runs)):
        high = b"".join(runs)

        def letters(entry: tuple[str, str]) -> int:
            text = high.decode(entry[0], "ignore")
            return sum(map(text.count, set(entry[1] + entry[1].upper()) - set("IS")))

        return max(_ALPHABETS, key=letters)[0]

    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_OTHER_SCRIPTS).best()
    if best is None:
        raise InputError(f"{path}: its text encoding can't be told; save it as UTF-8 or give --encoding")
    return best.encoding


def lines(path: Path, encoding: str, longest: int = limits.ROW_SIZE) -> Iterator[str]:
    """The file's lines, each ending in a plain line feed whatever it was saved with."""
    size = number = 0
    with io.TextIOWrapper(open_bytes(path), encoding, errors="surrogateescape") as file:
        try:
            while line := file.readline(longest + 1):
                number += 1
                size += len(line)
                limits.check_expansion(path, size)
                if len(line) > longest:
                    raise Place(str(path), number).error(limits.ROW_TOO_LONG)
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                yield line.lstrip("\ufeff")
        except UnicodeError:
            raise InputError(
                f"{path}, line {max(number, 1)}: some bytes are not valid {encoding}; "
                "repair the file or give --encoding"
            ) from None
