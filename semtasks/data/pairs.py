"""A row as a Pair, with its text from the row, from the organisers' folders, or from a second file."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from semtasks.data import cells, decoding
from semtasks.data.columns import Columns, Layout
from semtasks.data.options import PathName
from semtasks.data.questions import require
from semtasks.data.records import ASPECTS, Article, Pair, Place
from semtasks.data.tables import Table, parse_json
from semtasks.errors import InputError, quote


def pair(identifier: str, row: dict[str, Any], layout: Layout, place: Place) -> Pair:
    """The pair without its Overall score."""

    def text(field: str) -> str:
        return cells.text(layout.get(row, field), place, field)

    shared = text("lang")
    both = re.split("[-_]", shared) if re.fullmatch("[a-z]{2}[-_][a-z]{2}", shared) else [shared, shared]
    first, second = (
        Article(text(f"text{side}"), text(f"title{side}"), (text(f"lang{side}") or language).lower())
        for side, language in zip("12", both, strict=True)
    )
    # A user's own "Time" or "Style" column need not be a score, so these never stop a file from being read.
    aspects = tuple(cells.try_number(layout.get(row, name)) for name in ASPECTS)
    sources = tuple(filter(None, (text("source_hash1"), text("source_hash2"))))
    return Pair(identifier, first, second, None, aspects, sources, place)


def _with_text(record: Pair, first: Article, second: Article) -> Pair:
    return replace(
        record,
        first=replace(first, language=record.first.language or first.language),
        second=replace(second, language=record.second.language or second.language),
    )


class ArticleFolder:
    """The organisers' downloader keeps article A in DIR/<last two digits of A>/A.json."""

    def __init__(self, folder: PathName) -> None:
        self._folder = Path(folder)
        if not self._folder.is_dir():
            raise InputError(f"--articles {folder}: no such folder")

    def fill(self, record: Pair) -> Pair:
        names = re.fullmatch(r"([0-9A-Za-z]{1,200})_([0-9A-Za-z]{1,200})", record.id)
        if not names:
            raise record.place.error(f"--articles needs a pair_id such as 123_456, not {quote(record.id)}")
        return _with_text(record, self._article(names[1]), self._article(names[2]))

    def _article(self, name: str) -> Article:
        path = self._folder / name[-2:] / f"{name}.json"
        content = "".join(decoding.lines(path, decoding.detect_encoding(path))) if path.is_file() else ""
        if not content.strip():
            return Article()
        place = Place(str(path), 1)
        fields = parse_json(content, place)
        if not isinstance(fields, dict):
            raise place.error("expected a JSON object with a title and a text")
        return Article(cells.text(fields.get("text"), place, "text"), cells.text(fields.get("title"), place, "title"))


class TextFile:
    """Texts in a file of their own, joined by pair_id."""

    def __init__(self, table: Table, columns: Columns, duplicates: str) -> None:
        self._pairs: dict[str, Pair] = {}
        for place, row in table:
            layout = columns.layout("sim", row)
            require(layout, row, place, "pair_id", "text1", "text2")
            found = pair(cells.text(layout.get(row, "pair_id"), place, "pair_id"), row, layout, place)
            earlier = self._pairs.setdefault(found.id, found)
            if duplicates == "last":
                self._pairs[found.id] = found
            elif duplicates == "error" and earlier.inputs != found.inputs:
                raise place.error(
                    f"pair_id {quote(found.id)} has other text in row {earlier.place.row}; "
                    "choose with --duplicates first or --duplicates last"
                )

    def fill(self, record: Pair) -> Pair:
        found = self._pairs.get(record.id)
        return _with_text(record, found.first, found.second) if found else record
