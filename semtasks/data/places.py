"""Where a row came from, for messages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from semtasks.errors import InputError

_LISTED = 12


@dataclass(frozen=True, slots=True)
class Place:
    file: str = ""
    """The file or folder that the user named."""
    row: int = 0
    """0 for a whole file."""
    member: str = ""
    """In a folder, the path from it to the file."""
    part: int = 0
    """In a row of several questions, which one, from 1."""

    def __str__(self) -> str:
        path = Path(self.file, self.member) if self.member else self.file
        row = f", row {self.row}" if self.row else ""
        part = f", question {self.part}" if self.part else ""
        return f"{path}{row}{part}"

    def within(self, folder: str) -> "Place":
        """The same place, told from a folder that the file lies in."""
        if not folder or self.member:
            return self
        return replace(self, file=folder, member=Path(self.file).relative_to(folder).as_posix())

    def error(self, cause: str) -> InputError:
        return InputError(f"{self}: {cause}")


def rows_listing(places: Sequence[Place], total: int = 0) -> str:
    """'rows 2, 5 and 9 more', where `places` are the first of `total`."""
    names = [_short_name(place) for place in places[:_LISTED]]
    more = max(total, len(places)) - len(names)
    opening = "rows " if places and places[0].row else ""
    return opening + ", ".join(names) + (f" and {more:,} more" if more else "")


def _short_name(place: Place) -> str:
    if not place.row:
        return place.member or Path(place.file).name
    member = f" of {place.member}" if place.member else ""
    part = f" (question {place.part})" if place.part else ""
    return f"{place.row}{member}{part}"
