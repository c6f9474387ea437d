"""Which files of a folder are data."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from semtasks.data.notices import Notices
from semtasks.errors import InputError, listing

_DATA_NAME = re.compile(r"(?!readme|licen[cs]e).*\.(txt|jsonl?|ndjson|csv|tsv|xlsx|parquet)(\.gz)?", re.IGNORECASE)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}
_HIDDEN = (".", "__MACOSX", "~$")


def files(folder: Path) -> list[str]:
    """All but the hidden ones, in an order that is the same on any machine, with 2.txt before 10.txt."""
    names = (path.relative_to(folder).as_posix() for path in _walk(folder))
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))


def _walk(top: Path) -> Iterator[Path]:
    """Links are followed, but a folder is entered only once, and by its own name if it has one here."""
    waiting, seen = [top], set()
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            raise InputError(f"{folder}: the folder can't be read ({error.strerror})") from None
        for entry in (entry for entry in entries if not entry.name.startswith(_HIDDEN)):
            path = folder / entry.name
            if path.is_dir():
                waiting.insert(0 if entry.is_symlink() else len(waiting), path)
            else:
                yield path


def data_files(folder: Path, notices: Notices, also: Callable[[Path], object] = lambda _: False) -> list[str]:
    """Those that are named as data, and those that `also` accepts."""
    members: list[str] = []
    others: list[str] = []
    for name in files(folder):
        path = folder / name
        named = _DATA_NAME.fullmatch(path.name) and path.is_file()
        if not (_is_part_of_page(folder, name) or (not named and (is_database(path) or is_report(path)))):
            (members if named or also(path) else others).append(name)
    if not members:
        raise InputError(f"{folder}: a folder without data files" + f"; it holds {listing(others)}" * bool(others))
    if others:
        notices.say(f"{folder}: {len(others):,} file(s) are not data files and were not read: {listing(others)}")
    return members


def _is_part_of_page(folder: Path, name: str) -> bool:
    """A browser saves a page's images and advertisements beside it, in NAME_files."""
    page, found, _ = name.partition("_files/")
    return bool(found) and any((folder / f"{page}{suffix}").is_file() for suffix in (".html", ".htm"))


def check_one_split(folder: Path, members: list[str]) -> None:
    """Read as one, the training and test files of a data set would have a model scored on what it trained on."""
    parts: dict[frozenset[str], str] = {}
    for name in members:
        if splits := frozenset(_SPLITS[word] for word in re.findall("[a-z]+", name.lower()) if word in _SPLITS):
            parts.setdefault(splits, name)
    if len(parts) > 1:
        raise InputError(
            f"{folder} holds different parts of a data set, such as {listing(list(parts.values()))}; "
            "name the file or subfolder of the part that you mean"
        )


def is_database(path: Path) -> bool:
    """As an index and the translation cache are."""
    return _start(path).startswith(b"SQLite format 3\0")


def is_report(path: Path) -> bool:
    return b'<meta name="generator" content="semtasks' in _start(path)


def _start(path: Path) -> bytes:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(1024)
