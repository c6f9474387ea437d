"""JSON as a stream of rows: one object a line, an array of objects, or objects over several lines each."""

import json
import re
from collections.abc import Iterator

from semtasks.data import limits
from semtasks.data.cells import Row
from semtasks.data.formats import grids
from semtasks.data.places import Place
from semtasks.errors import InputError, quote

_TOO_DEEP = f"the JSON is nested deeper than the limit of {limits.NESTING} levels"
_CONTENT = re.compile(r"\S")


class _Twice(Exception):
    pass


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found and repr(found[key]) != repr(value):
            raise _Twice(key)
        found[key] = value
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
_FAULTS = (json.JSONDecodeError, RecursionError, _Twice)


def _explained(error: Exception, place: Place, first_line: int) -> InputError:
    if isinstance(error, json.JSONDecodeError):
        return Place(place.file, first_line + error.lineno - 1).error(
            f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno}); "
            "a JSON file holds one object a line, or one array of objects"
        )
    if isinstance(error, _Twice):
        return place.error(f"the key {quote(error.args[0])} stands twice with different values; keep one")
    return place.error(_TOO_DEEP)


def parse(text: str, place: Place) -> object:
    try:
        return _DECODER.decode(text)
    except _FAULTS as error:
        raise _explained(error, place, place.row) from None


def by_line(file: str, lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = Place(file, number)
            yield checked_object(parse(line.rstrip(), place), place)


class Stream:
    """Reads value after value, holding little more than one of them: `json.load` would hold the whole file twice."""

    def __init__(self, file: str, pieces: Iterator[str]) -> None:
        self._file, self._pieces = file, pieces
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[Row]:
        number = 0
        while opening := self._peek():
            self._at += (listed := opening == "[")
            while not (listed and self._take("]")):
                number += 1
                place = Place(self._file, number)
                yield as_row(self._value(place), place)
                if not listed:
                    break
                if not self._take(",") and self._peek() != "]":
                    error = json.JSONDecodeError("Expecting ',' or ']'", self._text, self._at)
                    raise _explained(error, place, self._line)

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        self._line += self._text.count("\n", 0, self._at)
        held, added = [self._text[self._at :]], 0
        while added <= max(len(held[0]), 2**16) and (piece := next(self._pieces, None)) is not None:
            held.append(piece)
            added += len(piece)
        self._text, self._at = "".join(held), 0
        return added > 0

    def _peek(self) -> str:
        while not (content := _CONTENT.search(self._text, self._at)):
            if not self._read_more():
                return ""
        self._at = content.start()
        return content[0]

    def _take(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _value(self, place: Place) -> object:
        self._peek()
        while True:
            try:
                value, self._at = _DECODER.raw_decode(self._text, self._at)
                return value
            except _FAULTS as error:
                explained = _explained(error, place, self._line)
                # An open string, or a fault in the last few characters, may only mean that the value goes on.
                cut = isinstance(error, json.JSONDecodeError) and (
                    error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                )
                if cut and len(self._text) - self._at > limits.ROW_SIZE:
                    raise place.error(limits.ROW_TOO_LONG) from None
                if not (cut and self._read_more()):
                    raise explained from None


def as_row(value: object, place: Place) -> Row:
    """A record that is a list has no names, so its items go by their positions."""
    if isinstance(value, list) and len(value) > 1:
        value = dict(zip(grids.numbered(len(value)), value, strict=True))
    return checked_object(value, place)


def checked_object(value: object, place: Place) -> Row:
    if not isinstance(value, dict):
        raise place.error(f"expected a JSON object, found {quote(value)}")
    level: list[dict[str, object] | list[object]] = [value]
    for _ in range(limits.NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return place, value
    raise place.error(_TOO_DEEP)
