"""One cell's value as text or a number, and the escaping that keeps text from becoming a formula."""

import functools
import math
import re
import unicodedata

from semtasks.data.places import Place
from semtasks.errors import quote

Cells = dict[str, object]
"""A row, from each column's name to its value."""
Row = tuple[Place, Cells]

_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_NO_NUMBER = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_SURROGATE = re.compile("[\ud800-\udfff]")


@functools.lru_cache(maxsize=1024)
def _normalised(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def normalise(name: object) -> str:
    """A column's name without its case, spaces and punctuation."""
    return _normalised(str(name)[:200])


def escape(value: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. `unescape` undoes this exactly."""
    return "'" + value if _FORMULA.match(value) else value


def unescape(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value, 1) else value


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def text(value: object, place: Place, field: str) -> str:
    if is_blank(value):
        return ""
    if isinstance(value, list | dict | bytes):
        raise place.error(f"{field} should be text, not {type(value).__name__} {quote(value)}")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    string = str(value)
    if not string.isascii() and _SURROGATE.search(string):
        raise place.error(f"{field} holds half of a Unicode surrogate pair; repair or remove that character")
    return string.replace("\r\n", "\n").replace("\r", "\n").strip()


def repaired(value: object) -> object:
    """A service that cuts its text short can cut a character in half."""
    return _SURROGATE.sub("\ufffd", value) if isinstance(value, str) and not value.isascii() else value


def try_number(value: object) -> float | None:
    """The finite number that a cell holds, with a decimal point or comma, if it holds one."""
    if value is None:
        return None
    string = unicodedata.normalize("NFKC", str(value).strip()[:401]).replace("−", "-")
    if len(string) > 400 or not _NUMBER.fullmatch(string):
        return None
    parsed = float(string.replace(",", "."))
    return parsed if math.isfinite(parsed) else None


def number(value: object, place: Place, field: str) -> float | None:
    parsed = try_number(value)
    if parsed is None and str(value).strip().lower() not in _NO_NUMBER:
        raise place.error(f"{field} {quote(value)} is not a number")
    return parsed
