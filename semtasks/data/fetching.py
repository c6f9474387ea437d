"""`data fetch`: the official files, from pinned commits, each checked against its git blob id."""

import hashlib
import tomllib
from dataclasses import dataclass
from pathlib import Path

import requests

from semtasks import console
from semtasks.data.limits import MIB
from semtasks.data.options import PathName, check_choice
from semtasks.data.writing import atomic
from semtasks.errors import InputError, SemtasksError

RAW_FILES = "https://raw.githubusercontent.com"
SOURCES = Path(__file__).with_name("sources.toml")
_LARGEST = 512 * MIB
_TIMEOUT_S = 30


@dataclass(frozen=True)
class Source:
    address: str
    blob_id: str
    target: Path


def blob_id(path: Path) -> str:
    with path.open("rb") as file:
        header = b"blob %d\0" % path.stat().st_size
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def data_fetch(name: str, *, out: PathName = "data", url: str | None = None) -> list[Path]:
    """Download `recam` or `news` into `out/name`. Files that are already there and right are kept."""
    check_choice("the data set", name, ("recam", "news"))
    sources = [
        Source(f"{entry['repository']}/{entry['commit']}/{path}", blob, Path(out, name, Path(path).name))
        for entry in tomllib.loads(SOURCES.read_text("utf-8"))[name]
        for path, blob in entry["files"].items()
    ]
    for source in sources:
        if source.target.exists() and (not source.target.is_file() or blob_id(source.target) != source.blob_id):
            raise InputError(f"{source.target} is not the official file (its blob id differs); move it away first")
    missing = [source for source in sources if not source.target.exists()]
    for position, source in enumerate(missing):
        console.note(f"Downloading {source.target}")
        if cause := _download(f"{(url or RAW_FILES).rstrip('/')}/{source.address}", source):
            lines = [f"  {RAW_FILES}/{left.address}\n    as {left.target}" for left in missing[position:]]
            raise SemtasksError(
                f"could not download {source.target.name} ({cause}).\nTry again, or save these by hand:\n"
                + "\n".join(lines)
            )
    return [source.target for source in sources]


class _Failed(Exception):
    pass


def _download(url: str, source: Source) -> str:
    """Why it failed, or nothing."""
    try:
        with atomic(source.target) as temporary:
            _stream(url, temporary)
            if (found := blob_id(temporary)) != source.blob_id:
                raise _Failed(f"its blob id is {found}, not {source.blob_id}")
    except _Failed as failure:
        return str(failure)
    return ""


def _stream(url: str, path: Path) -> None:
    try:
        with requests.get(url, stream=True, timeout=_TIMEOUT_S) as response, path.open("wb") as file:
            if response.status_code != 200:
                raise _Failed(f"HTTP {response.status_code}")
            for chunk in response.iter_content(MIB):
                file.write(chunk)
                if file.tell() > _LARGEST:
                    raise _Failed("it is far larger than it should be")
    except requests.RequestException:
        raise _Failed("no network, or the connection broke") from None
