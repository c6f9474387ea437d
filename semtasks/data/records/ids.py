"""An id of its own for every row, the same at each reading and wherever the row stands in the file."""

import hashlib
import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from semtasks.data.notices import Notices
from semtasks.data.records import OFFICIAL_PAIR_ID, Entry, Pair, Place, Record

R = TypeVar("R", bound=Record | Entry)
SUFFIXED = "share their id with other text, so each got a suffix after #"
_ROUNDED = re.compile(r"\d[.,]\d{1,14}E\+\d\d", re.IGNORECASE)


def is_rounded(cell: object) -> bool:
    """Whether a spreadsheet took a long id for a number, of which it keeps 15 digits."""
    return abs(cell) >= 1e15 if isinstance(cell, float) else isinstance(cell, str) and bool(_ROUNDED.fullmatch(cell))


def check_rounding(cell: object, place: Place, notices: Notices) -> None:
    if is_rounded(cell):
        notices.count(
            place,
            "have an id that a spreadsheet damaged by rounding it as a number",
            "Such ids match no other file's; take them from the original, with the column's format set to text",
        )


def _is_official(record: Record | Entry) -> bool:
    """Such an id names both articles: over other text it is the same pair, crawled twice."""
    return isinstance(record, Pair) and bool(OFFICIAL_PAIR_ID.fullmatch(record.id))


def all_text(record: Record | Entry) -> tuple[str, ...]:
    if isinstance(record, Pair):
        return (record.first.title, record.first.text, record.second.title, record.second.text)
    return record.inputs


class SharedIds:
    """The ids that stand over different text in a file, and so name a passage or a source, not a row."""

    def __init__(self, records: Iterable[Record | Entry]) -> None:
        ids, rows = array("q"), array("q")  # 16 bytes a row, since `predict` streams files of any length
        for record in records:
            if not _is_official(record):
                ids.append(hash(record.id))
                rows.append(hash((record.id, all_text(record))))

        import numpy as np

        distinct, first, copies = np.unique(np.array(rows, np.int64), return_index=True, return_counts=True)
        names, texts = np.unique(np.array(ids, np.int64)[first], return_counts=True)
        self._shared = set(names[texts > 1].tolist())
        self._copied = set(distinct[copies > 1].tolist())

    def __contains__(self, identifier: str) -> bool:
        return hash(identifier) in self._shared

    def own_id(self, record: Record | Entry, copies: Counter[str] | None) -> str:
        """The shared id and a hash of the row's text. With `copies`, rows alike in both are numbered too."""
        digest = hashlib.sha256(json.dumps(all_text(record)).encode()).hexdigest()[:10]
        name = f"{record.id}#{digest}"
        if copies is None or hash((record.id, all_text(record))) not in self._copied:
            return name
        copies[name] += 1
        return name if copies[name] == 1 else f"{name}-{copies[name]}"


def qualified(records: Sequence[R]) -> list[R]:
    """Rows from several files, each with its file's name before its id. Where names are alike, it is the path."""
    files = {record.place.file for record in records}
    short = len({Path(file).name for file in files}) == len(files)
    prefixes = {file: Path(file).name if short else file for file in files}
    return [r if _is_official(r) else replace(r, id=f"{prefixes[r.place.file]}:{r.id}") for r in records]


def unqualified(record: Record) -> str:
    """The id that the record has in its own file."""
    if ":" not in record.id:
        return record.id
    prefixes = (f"{record.place.file}:", f"{Path(record.place.file).name}:")
    return next((record.id.removeprefix(prefix) for prefix in prefixes if record.id.startswith(prefix)), record.id)
