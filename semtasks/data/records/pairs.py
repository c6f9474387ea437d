"""A row as a Pair, with its text from the row, from the organisers' folders, or from a second file."""

import re
import sys
from dataclasses import replace
from pathlib import Path

from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.formats import decoding, json_rows
from semtasks.data.formats.tables import Table
from semtasks.data.notices import Notices
from semtasks.data.options import PathName
from semtasks.data.records import ASPECTS, Article, Pair, Place, languages
from semtasks.data.records.columns import Columns, Layout
from semtasks.errors import InputError, quote


def pair(row: Cells, layout: Layout, place: Place, notices: Notices) -> Pair:
    """The pair without its id and its Overall score."""

    def text(field: str) -> str:
        return cells.text(layout.get(row, field), place, field)

    *both, ambiguous = languages.of_pair(text("lang"))
    if ambiguous and not (text("lang1") and text("lang2")):
        notices.say(
            f"{place.file}: the language {quote(text('lang').lower())} was read as one language and its region; "
            "if it means two languages, put them in the columns lang1 and lang2"
        )
    first, second = (
        Article(text(f"text{side}"), text(f"title{side}"), _first_language(text(f"lang{side}"), str(shared)))
        for side, shared in zip("12", both, strict=True)
    )
    # A user's own "Time" or "Style" column need not be a score, so these never stop a file from being read.
    aspects = tuple(cells.try_number(layout.get(row, name)) for name in ASPECTS)
    sources = tuple(filter(None, (text("source_hash1"), text("source_hash2"))))
    return Pair("", first, second, None, aspects, sources, place)


def _first_language(*labels: str) -> str:
    return sys.intern(next((label.lower() for label in labels if not languages.is_none(label)), ""))


def _with_text(record: Pair, first: Article, second: Article) -> Pair:
    return replace(
        record,
        first=replace(first, language=record.first.language or first.language),
        second=replace(second, language=record.second.language or second.language),
    )


class ArticleFolder:
    """The organisers' downloader keeps article A in DIR/<last two digits of A>/A.json."""

    def __init__(self, folder: PathName, notices: Notices) -> None:
        self._folder, self._notices = Path(folder), notices
        if not self._folder.is_dir():
            raise InputError(f"{folder}, given as `articles`: no such folder")

    def fill(self, record: Pair) -> Pair:
        names = re.fullmatch(r"([0-9A-Za-z]{1,200})_([0-9A-Za-z]{1,200})", record.id)
        if not names:
            raise record.place.error(f"`articles` needs a pair_id such as 123_456, not {quote(record.id)}")
        return _with_text(record, self._article(names[1]), self._article(names[2]))

    def _article(self, name: str) -> Article:
        path = self._folder / name[-2:] / f"{name}.json"
        if not path.is_file():
            return Article()
        content = "".join(decoding.lines(path, decoding.detect_encoding(path, None, self._notices)))
        if not content.strip():
            return Article()
        place = Place(str(path), 1)
        fields = json_rows.parse(content, place)
        if not isinstance(fields, dict):
            raise place.error("expected a JSON object with a title and a text")
        return Article(cells.text(fields.get("text"), place, "text"), cells.text(fields.get("title"), place, "title"))


class TextFile:
    """Texts in a file of their own, joined by pair_id."""

    def __init__(self, table: Table, columns: Columns, duplicates: str) -> None:
        self._pairs: dict[str, Pair] = {}
        for place, row in table:
            layout = columns.layout("sim", row)
            layout.require(row, place, "pair_id", "text1", "text2")
            layout.check_twins(row, place)
            identifier = cells.text(layout.get(row, "pair_id"), place, "pair_id")
            found = replace(pair(row, layout, place, table.notices), id=identifier)
            earlier = self._pairs.setdefault(found.id, found)
            if duplicates == "last":
                self._pairs[found.id] = found
            elif duplicates == "error" and earlier.inputs != found.inputs:
                raise place.error(
                    f"pair_id {quote(found.id)} has other text in row {earlier.place.row}; "
                    'if they are two pairs, give each its own id; if one, choose with `duplicates="first"`, or last'
                )

    def fill(self, record: Pair) -> Pair:
        found = self._pairs.get(record.id)
        return _with_text(record, found.first, found.second) if found else record
