"""Web archives: a row for each page that was answered with status 200, one record in memory at a time."""

import zlib
from collections.abc import Iterator
from email.message import Message
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks.data import limits
from semtasks.data.cells import Row
from semtasks.data.formats import decoding, pages
from semtasks.data.notices import Notices
from semtasks.data.records import Place

if TYPE_CHECKING:
    from warcio.recordloader import ArcWarcRecord

_BETWEEN_RECORDS = len(b"\r\n\r\n")


class _Source:
    """Unpacked bytes, up to the end or the first damage. warcio takes either for the end, and says nothing."""

    def __init__(self, path: Path, file: BufferedIOBase) -> None:
        self._path, self._file = path, file
        self._size, self.damaged = 0, False

    def read(self, size: int) -> bytes:
        try:
            chunk = b"" if self.damaged else self._file.read1(size)
        except (EOFError, OSError, zlib.error):
            chunk, self.damaged = b"", True
        self._size += len(chunk)
        limits.check_expansion(self._path, self._size)
        return chunk

    def tell(self) -> int:
        return self._size


def rows(path: Path, notices: Notices) -> Iterator[Row]:
    from warcio.archiveiterator import WARCIterator
    from warcio.exceptions import ArchiveLoadFailed

    number = end = stored = 0
    with path.open("rb") as raw, decoding.unpacked(raw) as file:
        source = _Source(path, file)
        records = WARCIterator(source)
        try:
            for record in records:
                content, charset, fault = _body(record)
                records.read_to_end()
                if record.length is None or record.raw_stream.tell() < record.length or not record.rec_type:
                    break
                number, end = number + 1, records.get_record_offset() + records.get_record_length()
                place, url = Place(str(path), number), record.rec_headers.get_header("WARC-Target-URI", "")
                if fault:
                    notices.leave_out(place, fault, "record(s)")
                    continue
                yield place, {"id": url, "url": url, "text": pages.Page(content, raw.tell() - stored, charset, url)}
                stored = raw.tell()
        except (ArchiveLoadFailed, AttributeError):  # the latter, for a header that lacks its address
            source.damaged = True
        if source.damaged or source.tell() > end + _BETWEEN_RECORDS:
            notices.say(f"{path} is cut off or damaged after record {number:,}, at byte {end:,} of its content")


def _body(record: "ArcWarcRecord") -> tuple[bytes, str | None, str]:
    """A page and its character set, or why the record is none."""
    if record.rec_type != "response" or not record.http_headers:
        return b"", None, "are not replies"
    if record.http_headers.get_statuscode() != "200":
        return b"", None, "have a status other than 200"
    headers = Message()
    headers["Content-Type"] = record.http_headers.get_header("Content-Type", "text/html")
    if headers.get_content_type() not in ("text/html", "application/xhtml+xml"):
        return b"", None, "are not HTML"
    return record.content_stream().read(limits.PAGE_SIZE + 1), headers.get_content_charset(), ""
