"""Writing files so that a failure at any moment leaves the old file whole."""

import csv
import gzip
import io
import json
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from semtasks import console
from semtasks.data import cells
from semtasks.data.options import PathName
from semtasks.errors import InputError, SemtasksError, first_line

PARTIAL = ".partial"
_LOCK = f".lock{PARTIAL}"
_FORMATS = (".csv", ".tsv", ".jsonl", ".json")
_RUN_TABLES = ("dev_predictions.csv", "dev_gold.csv", "losses.csv")
_NOT_WRITTEN = (".xlsx", ".xls", ".parquet", ".zip")


@contextmanager
def atomic(path: PathName) -> Iterator[Path]:
    """Yields a temporary path to write to, which replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep(target)
        with _claimed(target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")) as temporary:
            yield temporary
            for written in temporary.rglob("*") if temporary.is_dir() else [temporary]:
                if written.is_file():
                    written.chmod(_usual_mode(target.parent))  # safetensors makes files that only their owner can read
                    with written.open("rb+") as file:
                        os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, temporary)
            temporary.replace(target)
    except Exception as error:
        # safetensors reports a failed write with an exception of its own.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        raise SemtasksError(
            f"could not write {path} ({getattr(error, 'strerror', '') or first_line(error)}); anything that was "
            "there is unchanged. Free some space or write elsewhere"
        ) from error


@contextmanager
def _claimed(temporary: Path) -> Iterator[Path]:
    """Holds a lock beside `temporary`, and then removes both. The system frees a lock when its process dies."""
    from filelock import FileLock

    marker = temporary.with_suffix(_LOCK)
    lock = FileLock(marker, timeout=0)
    with suppress(NotImplementedError):  # a file system without locks
        lock.acquire()
    try:
        yield temporary
    finally:
        remove(temporary)
        lock.release()
        marker.unlink(missing_ok=True)


def _sweep(target: Path) -> None:
    """Remove what killed writers of `target` left behind."""
    leftover = re.compile(rf"(\.{re.escape(target.name[:100])}\.[0-9a-f]{{8}})(\.lock)?{re.escape(PARTIAL)}")
    with suppress(OSError):
        stems = {match[1] for path in target.parent.iterdir() if (match := leftover.fullmatch(path.name))}
        for stem in stems:
            # The lock times out, which is an OSError, while its writer is alive.
            with suppress(OSError), _claimed(target.with_name(stem + PARTIAL)):
                pass


def _usual_mode(folder: Path) -> int:
    """The permissions that a new file gets here. Asking for the umask would change it for other threads."""
    probe = folder / f".{secrets.token_hex(4)}{PARTIAL}"
    probe.touch()
    try:
        return probe.stat().st_mode
    finally:
        probe.unlink()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def write_text(path: PathName, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def check_output(path: PathName, inputs: Iterable[PathName | None]) -> Path:
    """Refuse, before any work is done, an output that can't be written or would replace an input."""
    target = Path(path)
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a folder or a device; give the name of a file to write")
    for source in (Path(name) for name in inputs if name and Path(name).exists() and target.exists()):
        # In a model's folder, tables and reports are the user's; the rest is what the model loads.
        inside = source.resolve() in target.resolve().parents
        ours = target.suffix not in (".csv", ".tsv", ".jsonl", ".html") or target.name in _RUN_TABLES
        if target.samefile(source) or (inside and ours):
            raise InputError(f"writing {path} would destroy the input {source}; choose another name")
    check_creatable(target.resolve().parent)
    return target


def check_creatable(folder: Path) -> None:
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"can't write in {folder}: {existing} is not a writable folder")


def table_format(path: PathName, default: str = ".csv") -> str:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in _NOT_WRITTEN:
        raise InputError(f"{path}: tables are written as {', '.join(_FORMATS)}, each optionally .gz")
    return suffix if suffix in _FORMATS else default


def write_rows(
    path: PathName, header: Sequence[str], rows: Iterable[Mapping[str, object]], default: str = ".csv"
) -> int:
    """Stream rows into the format that the name asks for, and count them."""
    kind, count = table_format(path, default), 0
    if not console.is_main_process():
        return sum(1 for _ in rows)  # making the rows is this process's share of the work
    with atomic(path) as temporary, temporary.open("wb") as raw:
        binary = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if str(path).lower().endswith(".gz") else raw
        with io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="") as file:
            if kind in (".csv", ".tsv"):
                count = write_delimited(file, header, rows, "," if kind == ".csv" else "\t")
            else:
                opening, between, closing = ("[\n", ",\n", "\n]\n") if kind == ".json" else ("", "\n", "\n")
                file.write(opening)
                for row in rows:
                    file.write(between * bool(count) + json.dumps(row, ensure_ascii=False, default=str))
                    count += 1
                file.write(closing)
    return count


def write_delimited(
    file: IO[str], header: Sequence[str], rows: Iterable[Mapping[str, object]], separator: str = ","
) -> int:
    writer, count = csv.writer(file, delimiter=separator, lineterminator="\n"), 0
    writer.writerow(map(_cell, header))
    for row in rows:
        writer.writerow(_cell(row.get(name)) for name in header)
        count += 1
    return count


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, and it would start a row.
    return cells.escape(value.replace("\r\n", "\n").replace("\r", "\n"))
