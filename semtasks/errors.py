"""The exceptions that carry a message for the user. Anything else that escapes is a bug."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

# How torch says it on a GPU, on Linux and macOS, on Windows, and on MPS.
_NO_MEMORY = ("out of memory", "allocate memory", "not enough memory", "Invalid buffer size")


class SemtasksError(Exception):
    """A failure that is not the input's fault, such as a full disk. The command line exits with 1."""


class InputError(SemtasksError):
    """Bad usage or bad input. The command line exits with 2."""


def quote(value: object, width: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listing(items: Sequence[object], most: int = 8) -> str:
    """'a, b, c and 4 more'."""
    shown = ", ".join(str(item)[:60] for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def first_line(error: BaseException) -> str:
    """The part of a library's exception that is worth showing."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def first_problem(error: "ValidationError") -> str:
    """Which field of a file is wrong, and how."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")


@contextmanager
def explaining_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(words in str(error) for words in _NO_MEMORY):
            raise SemtasksError(f"out of memory; {remedy}") from error
        raise
