"""Everything shown in a terminal. Results go to standard output, all else to standard error."""

import errno
import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Self, cast

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Table
from rich.text import Text


class _Stream:
    """A standard stream whose reader may leave, as `| head` or a closed terminal does, without stopping the work."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        return getattr(getattr(sys, self._name), attribute)

    def write(self, text: str) -> None:
        stream = getattr(sys, self._name)
        try:
            stream.write(text)
            stream.flush()
        except OSError as error:
            if self._name == "stdout" and error.errno not in (errno.EPIPE, errno.EIO):
                raise  # a result that someone is waiting for was lost
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())


def _console(stream: str, width: int | None = None) -> Console:
    return Console(file=cast(IO[str], _Stream(stream)), width=width, markup=False, highlight=False, emoji=False)


_out, _err = _console("stdout"), _console("stderr")
_log = logging.getLogger("semtasks")
_logging, _meters = ContextVar("logging", default=False), ContextVar("meters", default=True)
_warned: ContextVar[set[str] | None] = ContextVar("warned", default=None)
_spelling: Callable[[str], str] = str
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_INTERVAL_S = 30


def is_main_process() -> bool:
    """Under a launcher, only the first process writes files and messages."""
    return os.environ.get("RANK", "0") == "0"


def spell_with(spelling: Callable[[str], str]) -> None:
    """Pass every message for the terminal through `spelling`, which gives settings the names that its user types."""
    global _spelling
    _spelling = spelling


def spelled(text: str) -> str:
    return text if _logging.get() else _spelling(text)


@contextmanager
def as_library(progress: bool = False) -> Iterator[None]:
    """In this thread, notes and warnings go to `logging`, and progress shows only if asked for."""
    before = _logging.set(True), _meters.set(progress)
    try:
        yield
    finally:
        _logging.reset(before[0])
        _meters.reset(before[1])


@contextmanager
def without_repeats() -> Iterator[None]:
    """For a plan, whose runs read the same files: each warning is given once."""
    before = _warned.set(set() if _warned.get() is None else _warned.get())
    try:
        yield
    finally:
        _warned.reset(before)


def shows_progress() -> bool:
    return _meters.get() and (_logging.get() or is_main_process())


def plain(text: object, style: str = "") -> Text:
    """Text that can neither move the cursor nor be read as markup."""
    return Text(_CONTROL.sub(lambda match: ascii(match.group())[1:-1], str(text)), style=style)


def result(text: str) -> None:
    if is_main_process():
        _out.file.write(f"{plain(text)}\n")  # rich would take a second for a long table, and needs to add nothing


def note(text: str) -> None:
    if _logging.get():
        _log.info("%s", plain(text))
    elif is_main_process():
        _err.print(plain(spelled(text)), soft_wrap=True)


def warn(text: str) -> None:
    if (warned := _warned.get()) is not None:
        if text in warned:
            return
        warned.add(text)
    if _logging.get():
        _log.warning("%s", plain(text))
    elif is_main_process():
        _err.print(plain("Warning: ", "yellow") + plain(spelled(text)), soft_wrap=True)


def error(text: str) -> None:
    _err.print(plain("Error: ", "red") + plain(spelled(text)), soft_wrap=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in header:
        grid.add_column(plain(name), overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    if is_main_process():
        # A pipe has no width to fit, and a folded cell would defeat grep.
        (_out if _out.is_terminal else _console("stdout", width=1000)).print(grid)


def to_terminal() -> bool:
    return _out.is_terminal


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Meter:
    """A progress bar with speed and time left; in a log file, a line every half minute instead."""

    def __init__(self, title: str, total: int, unit: str, done: int = 0) -> None:
        self._title, self._total, self._unit = title, total, unit
        self._first = done
        self._done: float = done
        self._start = self._logged = time.monotonic()
        self._shown = shows_progress()
        self._bar: Progress | None = None

    def __enter__(self) -> Self:
        if self._shown and _err.is_terminal:
            self._bar = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(bar_width=20),
                MofNCompleteColumn(),
                TextColumn("{task.fields[status]}", markup=False),
                console=_err,
                transient=True,
                refresh_per_second=2,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task(self._title, total=self._total, completed=self._first, status="")
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, count: float = 1, detail: str = "") -> None:
        self._done += count
        now = time.monotonic()
        rate = max(self._done - self._first, 1) / max(now - self._start, 1e-9)
        left = duration(max(self._total - self._done, 0) / rate)
        status = f"{detail}{', ' if detail else ''}{rate:.2f} {self._unit}/s, {left} left"
        if self._bar:
            self._bar.update(self._task, completed=self._done, status=status)
        elif self._shown and now - self._logged >= _LOG_INTERVAL_S:
            self._logged = now
            _err.print(plain(f"{self._title}: {self._done:,.0f}/{self._total:,}, {status}"), soft_wrap=True)
