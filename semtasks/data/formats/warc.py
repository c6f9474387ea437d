"""Web archives: a row for each page that was answered with status 200, one record in memory at a time."""

import zlib
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from semtasks.data import limits, links
from semtasks.data.cells import Row
from semtasks.data.formats import decoding, pages
from semtasks.data.notices import Notices
from semtasks.data.places import Place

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
                content, content_type, fault = _body(record)
                records.read_to_end()
                if record.length is None or record.raw_stream.tell() < record.length or not record.rec_type:
                    break
                number, end = number + 1, records.get_record_offset() + records.get_record_length()
                place, url = Place(str(path), number), record.rec_headers.get_header("WARC-Target-URI", "")
                if fault:
                    notices.leave_out(place, fault, "record(s)")
                    continue
                if record.rec_headers.get_header("WARC-Truncated"):
                    notices.count(place, "were cut short by the crawler", "Their text may lack its end", "page(s)")
                yield (
                    place,
                    {"id": url, "url": url, "text": pages.Page(content, raw.tell() - stored, content_type, url)},
                )
                stored = raw.tell()
        except (ArchiveLoadFailed, AttributeError):  # the latter, for a header that lacks its address
            source.damaged = True
        if source.damaged or source.tell() > end + _BETWEEN_RECORDS:
            notices.say(f"{path} is cut off or damaged after record {number:,}, at byte {end:,} of its content")


def _body(record: "ArcWarcRecord") -> tuple[bytes, str, str]:
    """A page and its content type, or why the record is none. Browsers store a page without its reply's headers."""
    from warcio.bufferedreaders import ChunkedDataReader

    is_resource = record.rec_type == "resource" and links.is_web_link(record.rec_headers.get("WARC-Target-URI", ""))
    headers = record.rec_headers if is_resource else record.http_headers
    if not is_resource and (record.rec_type != "response" or not headers):
        return b"", "", "are not replies"
    if not is_resource and headers.get_statuscode() != "200":
        return b"", "", "have a status other than 200"
    content_type = headers.get_header("Content-Type", "")
    if not pages.is_html(content_type):
        return b"", "", "are not HTML"
    chunked = "chunked" in headers.get_header("Transfer-Encoding", "").lower()
    stored = (ChunkedDataReader(record.raw_stream) if chunked else record.raw_stream).read(limits.PAGE_SIZE + 1)
    return _uncompressed(stored, headers.get_header("Content-Encoding", "")), content_type, ""


def _uncompressed(stored: bytes, content_encoding: str) -> bytes:
    from urllib3 import HTTPResponse
    from urllib3.exceptions import DecodeError

    reply = HTTPResponse(BytesIO(stored), {"Content-Encoding": content_encoding}, preload_content=False)
    try:
        return reply.read(limits.PAGE_SIZE + 1)
    except DecodeError:  # some archivers store the page unpacked, under the header that it came with
        return stored
