"""Writing files so that a failure at any moment leaves the old file whole, and no output destroys anything.

Under a launcher every process runs the same code, and only the main one's writing takes effect. `atomic` alone writes
in any process, for what each needs for itself, such as a download.
"""

import csv
import errno
import gzip
import io
import json
import math
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time
from numbers import Integral, Real
from pathlib import Path
from typing import IO

from semtasks import console
from semtasks.data import cells
from semtasks.data.formats import databases, folders
from semtasks.data.options import PathName
from semtasks.data.records.results import is_result_file
from semtasks.errors import InputError, SemtasksError, first_line

PARTIAL = ".partial"
_LOCK = f".lock{PARTIAL}"
_FORMATS = (".csv", ".tsv", ".jsonl", ".json", ".xlsx")
_RUN_TABLES = ("dev_predictions.csv", "dev_gold.csv", "losses.csv")
_RUN_PARTS = ("run.json", "README.md", "trained_rows.json", "model", "reranker", "checkpoints", *_RUN_TABLES)
_MODEL_FILES = ("run.json", "config.json", "modules.json")
_SHEET_ROWS, _SHEET_CELL = 2**20, 2**15 - 1
_SHEET_INTEGER = 10**15
Rows = Iterable[Mapping[str, object]]


@contextmanager
def atomic(path: PathName) -> Iterator[Path]:
    """Yields a temporary path for a file or a folder, which replaces `path` only if the block succeeds."""
    target = Path(path).resolve()
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _sweep(target)
        with locked(temporary.with_suffix(_LOCK)):
            try:
                yield temporary
                _settle(temporary, target)
                _replace(temporary, target)
            finally:
                _remove(temporary)
    except Exception as error:
        # safetensors reports a failed write with an exception of its own.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        full = getattr(error, "errno", None) in (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        raise SemtasksError(
            f"could not write {path} ({getattr(error, 'strerror', '') or first_line(error)}); anything that was "
            f"there is unchanged. {'Free some space or write' if full else 'Write'} elsewhere"
        ) from error


@contextmanager
def locked(marker: Path) -> Iterator[bool]:
    """Holds the lock file `marker` and then removes it, or raises TimeoutError if a live process holds it.

    Yields False, and holds nothing, on a file system without locks, as some network drives are.
    """
    from filelock import FileLock

    lock = FileLock(marker, timeout=0)
    try:
        lock.acquire()
    except TimeoutError:
        raise
    except (NotImplementedError, OSError):
        pass
    try:
        yield lock.is_locked
    finally:
        # Removed after its release, the file could be another's lock by then. Windows allows no other order.
        with suppress(OSError):
            marker.unlink()
        lock.release()
        if os.name == "nt":
            with suppress(OSError):
                marker.unlink()


def _sweep(target: Path) -> None:
    """Remove what killed writers of `target` left behind. Only a lock that is free shows that its writer is dead."""
    leftover = re.compile(rf"(\.{re.escape(target.name[:100])}\.[0-9a-f]{{8}})(\.lock)?{re.escape(PARTIAL)}")
    with suppress(OSError):
        for stem in {match[1] for path in target.parent.iterdir() if (match := leftover.fullmatch(path.name))}:
            with suppress(OSError), locked(target.with_name(stem + _LOCK)) as held:
                if held:
                    _remove(target.with_name(stem + PARTIAL))


def _settle(temporary: Path, target: Path) -> None:
    """Put the files on the disk, with the permissions of the file that they replace, or else of any new file."""
    for written in filter(Path.is_file, temporary.rglob("*") if temporary.is_dir() else [temporary]):
        with written.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):  # many network drives have no permissions to set
            # safetensors makes files that only their owner can read.
            written.chmod(target.stat().st_mode if target.is_file() else _usual_mode(target.parent))


def _usual_mode(folder: Path) -> int:
    """The permissions that a new file gets here. Asking for the umask would change it for other threads."""
    probe = folder / f".{secrets.token_hex(4)}{PARTIAL}"
    probe.touch()
    try:
        return probe.stat().st_mode
    finally:
        probe.unlink()


def _replace(source: Path, target: Path) -> None:
    if source.is_dir() and target.is_dir():
        target.rmdir()  # Windows renames nothing onto a folder, even an empty one
    source.replace(target)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def move(source: Path, target: Path) -> None:
    if console.is_main_process():
        _replace(source, target)


def remove(path: Path) -> None:
    if console.is_main_process():
        _remove(path)


def write(path: PathName, writer: Callable[[Path], object]) -> None:
    """Have `writer` make a file or a folder at the temporary path that it is given, which then becomes `path`."""
    if console.is_main_process():
        with atomic(path) as temporary:
            writer(temporary)


def write_text(path: PathName, text: str) -> None:
    write(path, lambda temporary: temporary.write_text(text, encoding="utf-8"))


def check_output(path: PathName, inputs: Iterable[PathName | None], *, index: bool = False) -> Path:
    """Refuse, before any work is done, an output that can't be written or would destroy something.

    `inputs` are files, folders of data and models. `index` says that the output is one, and so may exist already.
    """
    target = Path(path)
    if target.exists():
        if not target.is_file():
            raise InputError(f"{path} is a folder or a device; give the name of a file to write")
        for source in (Path(name) for name in inputs if name and Path(name).exists()):
            if _is_part_of(target, source):
                raise InputError(f"writing {path} would destroy the input {source}; choose another name")
        if not index and databases.is_database(target):
            raise InputError(f"writing {path} would destroy an index or a cache; choose another name")
    real = target.resolve()
    for part in (real, *real.parents):
        if part.name in _RUN_PARTS and part.exists() and part.with_name("run.json").is_file():
            raise InputError(f"writing {path} would damage the run {part.parent}; choose another name")
    check_creatable(real.parent)
    return target


def _is_part_of(target: Path, source: Path) -> bool:
    if not source.is_dir():
        return target.samefile(source)
    if any((source / name).is_file() for name in _MODEL_FILES) and source.resolve() in target.resolve().parents:
        # In a model's folder, tables and reports are the user's; the rest is what the model loads.
        if target.suffix not in (".csv", ".tsv", ".jsonl", ".xlsx", ".html") or target.name in _RUN_TABLES:
            return True
        if (source / "run.json").is_file() or any(source.glob("*.safetensors")) or any(source.glob("*.bin")):
            return False
    inside = any((source / name).exists() and target.samefile(source / name) for name in folders.files(source))
    return inside and not databases.is_database(target) and not is_result_file(target)


def check_creatable(folder: Path) -> None:
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"can't write in {folder}: {existing} is not a writable folder")


def table_format(path: PathName, default: str = ".csv") -> str:
    """The suffix that says how to write a table. A name without one gets `default`."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix.replace(".ndjson", ".jsonl") or default
    if suffix not in _FORMATS or name.endswith(".xlsx.gz"):
        raise InputError(f"{path}: tables are written as {', '.join(_FORMATS)}, and all but the last also as .gz")
    return suffix


def write_rows(path: PathName, header: Sequence[str], rows: Rows, default: str = ".csv") -> int:
    """Stream rows into the format that the name asks for, and count them."""
    kind, count = table_format(path, default), 0

    def counted() -> Rows:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if not console.is_main_process():
        return sum(1 for _ in rows)  # making the rows is this process's share of the work
    with atomic(path) as temporary, temporary.open("wb") as raw:
        if kind == ".xlsx":
            _write_sheet(path, raw, header, counted())
            return count
        binary = gzip.GzipFile("", "wb", fileobj=raw, mtime=0) if str(path).lower().endswith(".gz") else raw
        with io.TextIOWrapper(binary, "utf-8", "backslashreplace", newline="") as file:
            if kind in (".csv", ".tsv"):
                write_delimited(file, header, counted(), "," if kind == ".csv" else "\t")
            else:
                opening, between, closing = ("[\n", ",\n", "\n]\n") if kind == ".json" else ("", "\n", "\n")
                file.write(opening)
                for row in counted():
                    file.write(between * (count > 1) + json.dumps(row, ensure_ascii=False, default=str))
                file.write(closing)
    return count


def write_delimited(file: IO[str], header: Sequence[str], rows: Rows, separator: str = ",") -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    for values in _grid(header, rows):
        writer.writerow(cells.escape(value) if isinstance(value, str) else value for value in values)


def _write_sheet(path: PathName, file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        for row, values in enumerate(_grid(header, rows)):
            if row >= _SHEET_ROWS or any(isinstance(value, str) and len(value) > _SHEET_CELL for value in values):
                raise InputError(
                    f"{path}, row {row + 1}: a sheet holds {_SHEET_ROWS:,} rows, and a cell {_SHEET_CELL:,} "
                    "characters; write a .csv or .jsonl file instead"
                )
            for column, value in enumerate(values):
                if cells.is_blank(value) and not isinstance(value, str):
                    continue
                if _fits_sheet(value):
                    sheet.write(row, column, value)
                else:  # `write` would take some text for a formula or a link
                    sheet.write_string(row, column, value.isoformat() if isinstance(value, date | time) else str(value))


def _fits_sheet(value: object) -> bool:
    """A sheet has no infinity and no time zones, and keeps 15 digits of a number. All else is written as text."""
    if isinstance(value, Integral):
        return abs(int(value)) < _SHEET_INTEGER
    return isinstance(value, Real) and math.isfinite(value)


def _grid(header: Sequence[str], rows: Rows) -> Iterator[list[object]]:
    yield list(header)
    for row in rows:
        yield [_cell(row.get(name)) for name in header]


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    # The csv module leaves a lone carriage return unquoted, and it would start a row.
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value
