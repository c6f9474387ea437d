"""From records as data sets nest them to flat rows, each of one question or one pair."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from semtasks.data import cells
from semtasks.data.cells import Cells, Row
from semtasks.data.formats.literals import unpacked
from semtasks.data.notices import Notices
from semtasks.data.options import naming
from semtasks.data.records import Place, gaps
from semtasks.data.records.columns import FIELDS, Columns, Layout, normalise
from semtasks.errors import listing

_PLURALS = {"question": ("questions",), "options": (), "label": ("answers", "labels"), "id": ()}
_LISTS_OF_LISTS = ("[[", "[array(", "[list(", "[]")
_INLINE_KEY = re.compile(r"(?<!\S)\(([A-H1-8])\)\s")
_BETWEEN_TEXTS = ("\n", "\t", "\\n")


@dataclass(frozen=True)
class Flattener:
    columns: Columns
    notices: Notices
    split_text: bool
    """False where a second file has the pairs' text."""
    need_text: bool

    def rows(self, place: Place, record: Cells) -> Iterator[Row]:
        """Where a record holds several, each row's place has its part."""
        rows = self._flat(place, record)
        if rows == []:
            self.notices.count(place, "hold no question, and were left out")
        for part, row in enumerate([record] if rows is None else rows, 1):
            yield replace(place, part=part) if isinstance(rows, _Parts) else place, row

    def _numbered(self, place: Place, outer: Cells, part: int) -> Cells:
        """What a record's questions share, with its id made into that of one of them."""
        name = self.columns.layout("mc", outer).names.get("id")
        identifier = cells.text(outer[name], place, "id") if name else ""
        return outer | {name: f"{identifier}#{part}"} if name and identifier else outer

    def _flat(self, place: Place, row: Cells) -> list[Cells] | None:
        """None for a row that is flat already."""
        if {"text1", "text2"} & self.columns.layout("sim", row).names.keys():
            return None
        layout = self.columns.layout("mc", row)
        layout.check_twins(row, place)
        for rule in (self._side_by_side, self._nested, self._options_in_question, self._both_texts):
            if (rows := rule(place, row, layout)) is not None:
                return rows
        return None

    def _side_by_side(self, place: Place, row: Cells, layout: Layout) -> list[Cells] | None:
        """Lists with an item for each question. Without questions, there is one for each gap in the article."""
        if "options" not in layout.names:
            return None
        listed = layout.get(row, "options")
        if isinstance(listed, str) and "".join(listed[:40].split()).startswith(_LISTS_OF_LISTS):
            listed = unpacked(listed)
        several = isinstance(listed, list) and all(isinstance(item, list) for item in listed)
        if "question" in layout.names and not (several and (listed or layout.get(row, "question") in ([], "[]"))):
            return None
        spelled = {normalise(name): name for name in row}
        names = {
            field: name
            for field, plurals in _PLURALS.items()
            if (name := layout.names.get(field) or next((spelled[key] for key in plurals if key in spelled), None))
        }
        lists = {field: value for field, name in names.items() if isinstance(value := unpacked(row[name]), list)}
        if not several and "question" not in lists:
            return self._one_gap(place, row, layout)
        count = len(lists.get("options", ()))
        if "question" not in names and count:
            lists["question"] = self._gap_questions(place, row, layout, count)
        for field in ("question", "label"):
            if field in names and field not in lists and not cells.is_blank(row[names[field]]):
                lists[field] = [row[names[field]]]
        article = layout.names.get("article", "dialogue")
        texts = unpacked(row[article]) if normalise(article) != "dialogue" else None
        if isinstance(texts, list) and len(texts) == count > 1:
            self.notices.count(place, f"list as many texts in {article} as questions, so each question got its own")
            names["article"], lists["article"] = article, texts
        if not lists.get("label", True):
            del lists["label"]
        if any(len(values) != count for values in lists.values()):
            sizes = listing([f"{names.get(field, field)} has {len(values)}" for field, values in lists.items()])
            raise place.error(f"each question needs one item in every list, but {sizes}")
        spread = [name for field, name in names.items() if field != "id" or "id" in lists]
        shared = {name: cell for name, cell in row.items() if name not in spread}
        return _Parts(
            self._numbered(place, shared, at + 1)
            | {layout.names.get(field, field): values[at] for field, values in lists.items()}
            for at in range(count)
        )

    def _one_gap(self, place: Place, row: Cells, layout: Layout) -> list[Cells] | None:
        article = cells.text(layout.get(row, "article"), place, "article")
        spans = gaps.find(article, 1)
        return [row | {"question": gaps.questions(article, spans)[0]}] if len(spans) == 1 else None

    def _gap_questions(self, place: Place, row: Cells, layout: Layout, count: int) -> list[object]:
        layout.require(row, place, "article")
        article = cells.text(layout.get(row, "article"), place, "article")
        spans = gaps.find(article, count)
        if len(spans) != count:
            raise place.error(
                f"there are {count} list(s) of options, but the article has {len(spans)} gap(s), such as _, and there "
                f"are no questions among {listing(list(row), 20)}; name them with {naming('question')}"
            )
        return list(gaps.questions(article, spans))

    def _nested(self, place: Place, row: Cells, layout: Layout) -> list[Cells] | None:
        """A cell that holds the rest of the row, or a list of such. What stands beside it belongs to each."""
        if layout.has_options and "question" in layout.names:
            return None
        found = {name: value for name, cell in row.items() if self._holds_rows(value := unpacked(cell))}
        if not found:
            unnamed = all(name.isdecimal() for name in row) and not self.columns.positions
            empty = [name for name, cell in row.items() if cell == [] or cell == "[]"]
            return [] if any(unnamed or normalise(name) in ("questions", "problems") for name in empty) else None
        if len(found) > 1:
            raise place.error(f"{listing(list(found))} each hold questions or pairs; save each as a file of its own")
        ((name, inner),) = found.items()
        outer = _named({key: cell for key, cell in row.items() if key != name})
        rows: list[Cells] = []
        several = isinstance(inner, list)
        for part, item in enumerate(inner if isinstance(inner, list) else [inner], 1):
            assert isinstance(item, dict)
            merged = self._merged(self._numbered(place, outer, part) if isinstance(inner, list) else outer, item)
            deeper = self._flat(place, merged)
            several = several or isinstance(deeper, _Parts)
            rows += [merged] if deeper is None else deeper
        return _Parts(rows) if several else rows

    def _holds_rows(self, value: object) -> bool:
        listed = value if isinstance(value, list) else [value]
        items = [item for item in listed if isinstance(item, dict)]
        if not items or len(items) < len(listed):
            return False
        first = {str(key): cell for key, cell in items[0].items()}
        asks = {"question", "options"} & self.columns.layout("mc", first).names.keys()
        pair = {"text1", "text2"} <= self.columns.layout("sim", first).names.keys()
        return bool(asks) or pair or "pairid" in map(normalise, first) or any(map(self._holds_rows, first.values()))

    def _merged(self, outer: Cells, inner: dict[object, object]) -> Cells:
        own = {str(key): cell for key, cell in inner.items()}
        keys = set(map(normalise, own))
        if "id" in self.columns.layout("mc", own).names:
            keys.update(FIELDS["mc"]["id"])
        return {name: cell for name, cell in outer.items() if normalise(name) not in keys} | own

    def _options_in_question(self, place: Place, row: Cells, layout: Layout) -> list[Cells] | None:
        """A question that ends in its options, as in "Which floats? (A) cork (B) iron"."""
        asked = layout.get(row, "question")
        if layout.has_options or not isinstance(asked, str):
            return None
        marks = list(_INLINE_KEY.finditer(asked))
        # The question itself may list things as (1) and (2), so the run is counted back from the last key.
        run = marks[-1:]
        for mark in reversed(marks[:-1]):
            if ord(mark[1]) == ord(run[0][1]) - 1:
                run.insert(0, mark)
        if len(run) < 2 or run[0][1] not in "A1":
            return None
        ends = [*(mark.start() for mark in run[1:]), len(asked)]
        options = {mark[1]: asked[mark.end() : end] for mark, end in zip(run, ends, strict=True)}
        return [row | {layout.names["question"]: asked[: run[0].start()], "options": options}]

    def _both_texts(self, place: Place, row: Cells, layout: Layout) -> list[Cells] | None:
        """One cell with a pair's two texts, a line each."""
        name = layout.names.get("article")
        if not (self.split_text and name) or "question" in layout.names or layout.has_options:
            return None
        if self.columns.task(row) != "sim" and "text" not in self.columns.mapped:
            return None
        text = cells.text(row[name], place, name)
        for mark in _BETWEEN_TEXTS:
            if len(texts := [part for part in text.split(mark) if part.strip()]) == 2:
                self.notices.say(f"{place.file}: each cell of {name} was read as a pair's two texts, one a line")
                rest = {key: cell for key, cell in row.items() if key != name}
                return [rest | {"text1": texts[0], "text2": texts[1]}]
        if not self.need_text:
            return None
        raise place.error(
            f"no text1 and text2 among {listing(list(row), 20)}, and {name} does not hold a pair in one cell, as two "
            f"lines: it has {len(text.splitlines())}. Correct the cell, supply the text with `articles=DIR` or "
            f"`texts=FILE`, or name the columns with {naming('text1', 'text2')}"
        )


class _Parts(list[Cells]):
    """The rows of a record that can hold several. They are numbered even if there is just one."""


def _named(outer: Cells) -> Cells:
    """What stands beside the questions in a record without names: the longest item is the article, one more its id."""
    if not (0 < len(outer) < 3 and all(name.isdecimal() for name in outer)):
        return outer
    ordered = sorted(outer.values(), key=lambda cell: (isinstance(cell, list), len(str(cell))), reverse=True)
    return dict(zip(("article", "id"), ordered, strict=False))
