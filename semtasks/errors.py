"""The exceptions that carry a message for the user. Anything else that escapes is a bug."""

from collections.abc import Sequence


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
