"""Which files of a folder are data."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from semtasks.data.formats import databases, decoding
from semtasks.data.notices import Notices
from semtasks.errors import InputError, listing

_DATA_NAME = re.compile(r"(?!readme|licen[cs]e).*\.(txt|jsonl?|ndjson|csv|tsv|xlsx|parquet)(\.gz)?", re.IGNORECASE)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "eval"), "test"),
}
_HIDDEN = (".", "__MACOSX", "~$")
# What browsers add to a page's name for the folder of its images, in their users' languages.
_PAGE_FOLDER = re.compile(
    r"(.+?)[_.-](files?|Dateien|fichiers|archivos|arquivos|ficheiros|bestanden|filer|tiedostot|pliki|soubory|elemei"
    r"|dosyalar|datoteke|fitxers|fitxategiak|failid|fails|bylos|fajlovi|fișiere|súbory|αρχεία|файл[ыи]|文件|檔案)/",
    re.IGNORECASE,
)
_OWN_MARKS = (b'<meta name="generator" content="semtasks', b"<generator>semtasks")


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
    reports: list[str] = []
    for name in files(folder):
        path = folder / name
        if _is_part_of_page(folder, name) or databases.is_companion(path) or databases.is_database(path):
            continue
        if _DATA_NAME.fullmatch(path.name) and path.is_file():
            members.append(name)
        elif is_report(path):
            reports.append(name)
        else:
            (members if also(path) else others).append(name)
    say_results(folder, reports, notices)
    if not members:
        held = f"; it holds {listing(others)}" if others else ""
        raise InputError(f"{folder}: a folder without data files{held}")
    if others:
        notices.say(f"{folder}: {len(others):,} file(s) are not data files and were not read: {listing(others)}")
    return members


def say_results(folder: Path, names: list[str], notices: Notices) -> None:
    if names:
        notices.say(f"{folder}: {len(names):,} file(s) were written by semtasks and were not read: {listing(names)}")


def _is_part_of_page(folder: Path, name: str) -> bool:
    """A browser saves a page's images and advertisements beside it, in a folder such as NAME_files."""
    found = _PAGE_FOLDER.match(name)
    return found is not None and any((folder / f"{found[1]}{suffix}").is_file() for suffix in (".html", ".htm"))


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


def is_report(path: Path) -> bool:
    """Whether semtasks wrote this page or feed."""
    if not path.is_file():
        return False
    try:
        with decoding.open_bytes(path) as file:
            start = file.read(4096)
    except (OSError, EOFError, zlib.error, InputError):
        return False
    return any(mark in start for mark in _OWN_MARKS)
