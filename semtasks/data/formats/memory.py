"""Rows that a program holds, as a table like any file's, so that they get the same checks and messages."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from semtasks.data import limits
from semtasks.data.cells import Row
from semtasks.data.formats.json_rows import as_row
from semtasks.data.formats.tables import checked_size
from semtasks.data.notices import Notices
from semtasks.data.places import Place
from semtasks.errors import InputError, listing, quote

if TYPE_CHECKING:
    from pandas import DataFrame

Rows: TypeAlias = "DataFrame | Iterable[Mapping[str, object]]"


class MemoryTable:
    """In messages it is called `name`, and its rows count from 1. A bare string is a row's `text`, if so allowed."""

    def __init__(self, rows: "Rows | Iterable[str]", name: str = "rows", *, strings: bool = False) -> None:
        pandas = sys.modules.get("pandas")  # slow to import, and only a program that has done so can give its types
        missing = (pandas.NA, pandas.NaT) if pandas else ()
        self.path, self.notices = Path(name), Notices()
        self.files: list[Path] = []
        if pandas and isinstance(rows, pandas.DataFrame):
            if repeated := list(rows.columns[rows.columns.duplicated()]):
                raise InputError(f"{name}: the header names {listing(repeated)} twice; rename or remove one")
            rows = rows.to_dict("records")
        if isinstance(rows, str | bytes | PathLike | Mapping) or not isinstance(rows, Iterable):
            wanted = "a list of strings or dicts" if strings else "a list of dicts"
            raise InputError(f"{name} is one {type(rows).__name__}; give {wanted}, or a DataFrame")
        self._rows: list[Row] = []
        for number, given in enumerate(rows, 1):
            place = Place(name, number)
            row = {"text": given} if strings and isinstance(given, str) else given
            if not isinstance(row, Mapping | list | tuple):
                raise place.error(f"expected a dict{' or a string' * strings}, found {quote(row)}")
            self._rows.append(checked_size(*as_row(_as_json(row, missing), place)))

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)


def _as_json(value: object, missing: tuple[object, ...], depth: int = 0) -> object:
    """With the types that a JSON file would give, in place of numpy's and pandas'."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if depth > limits.NESTING:
        return value
    if isinstance(value, Mapping):
        return {str(key): _as_json(item, missing, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item, missing, depth + 1) for item in value]
    return None if any(value is mark for mark in missing) else value
