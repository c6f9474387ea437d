"""Which column holds which field."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from semtasks.data.records import Task
from semtasks.errors import InputError, listing, quote


def _sides(field: str, *patterns: str) -> dict[str, tuple[str, ...]]:
    return {
        f"{field}{digit}": tuple(pattern.format(side) for pattern in patterns for side in (digit, letter))
        for digit, letter in ("1a", "2b")
    }


# Earlier names win when a file has several.
_FIELDS: dict[Task, dict[str, tuple[str, ...]]] = {
    "mc": {
        "id": ("id", "questionid", "qid", "exampleid"),
        "article": ("article", "passage", "context", "document", "text"),
        "question": ("question", "summary", "query"),
        "options": ("options", "choices", "candidates", "endings"),
        "label": ("label", "answer", "gold", "correct", "correctanswer", "answerkey", "target", "prediction"),
        "source_hash": ("sourcehash",),
    },
    "sim": {
        "pair_id": ("pairid", "id"),
        **_sides("text", "text{}", "sentence{}", "article{}", "body{}", "content{}", "doc{}", "document{}"),
        **_sides("title", "title{}", "headline{}"),
        **_sides("lang", "url{}lang", "lang{}", "language{}"),
        "lang": ("lang", "language"),
        "overall": ("overall", "score", "similarity", "label", "gold", "target", "prediction"),
        "geography": ("geography", "geo"),
        "entities": ("entities", "ent"),
        "time": ("time",),
        "narrative": ("narrative", "nar"),
        "style": ("style",),
        "tone": ("tone",),
        **_sides("source_hash", "sourcehash{}"),
    },
}
_OPTION = re.compile(r"(option|choice|ending|answer|opt|)(\d{1,4}|[a-z])")
_KNOWN = {name for fields in _FIELDS.values() for names in fields.values() for name in names}


def normalise(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


@dataclass(frozen=True)
class Layout:
    """A header, understood."""

    names: dict[str, str]
    """From field to the column's name as the file spells it."""
    options: tuple[str, ...] = ()
    options_from_one: bool = False

    def get(self, cells: Mapping[str, Any], field: str) -> Any:
        return cells[self.names[field]] if field in self.names else None


class Columns:
    """The usual column names, and the user's `--column FIELD=NAME` on top of them."""

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._mapped: dict[str, str] = {}
        self._cache: dict[tuple[Task, tuple[str, ...]], Layout] = {}
        for field, name in mapped.items():
            key = normalise(field)
            if key not in _KNOWN and not key.startswith("option"):
                fields = [field for task in _FIELDS.values() for field in task]
                raise InputError(f"--column: no field {quote(field)}; there are option_N, {listing(fields, 40)}")
            self._mapped[key] = name

    def count_known(self, header: Iterable[object]) -> int:
        """How much a row looks like a header."""
        wanted = _KNOWN | {normalise(name) for name in self._mapped.values()}
        return sum(key in wanted or key.startswith("option") for key in map(normalise, header) if len(key) < 80)

    def absent(self, header: Iterable[str]) -> list[str]:
        """The names given with --column that this header lacks."""
        keys = set(map(normalise, header))
        return [name for name in self._mapped.values() if normalise(name) not in keys]

    def task(self, header: Iterable[str]) -> Task | None:
        header = tuple(header)
        question, pair = self.layout("mc", header), self.layout("sim", header)
        if "question" in question.names and (question.options or "options" in question.names):
            return "mc"
        if {"text1", "text2"} & pair.names.keys() or "pairid" in map(normalise, header):
            return "sim"
        if {"question", "options"} & question.names.keys() or question.options:
            return "mc"
        return "sim" if normalise(pair.names.get("overall")) not in ("none", *_FIELDS["mc"]["label"]) else None

    def layout(self, task: Task, header: Iterable[str]) -> Layout:
        key = (task, tuple(header))
        if key not in self._cache:
            if len(self._cache) > 256:
                self._cache.clear()
            self._cache[key] = self._resolve(*key)
        return self._cache[key]

    def _resolve(self, task: Task, header: tuple[str, ...]) -> Layout:
        usual = {normalise(name): name for name in header}
        chosen = {key: usual[normalise(name)] for key, name in self._mapped.items() if normalise(name) in usual}
        usual = {key: name for key, name in usual.items() if name not in chosen.values()}
        names = {}
        for field, aliases in _FIELDS[task].items():
            found = [table[alias] for table in (chosen, usual) for alias in aliases if alias in table]
            if found:
                names[field] = found[0]
        if task == "sim":
            return Layout(names)
        families: dict[str, list[tuple[int, str]]] = {}
        for key, name in (usual | chosen).items():
            match = _OPTION.fullmatch(key)
            if match and key not in _KNOWN and (match[1] or match[2].isalpha()):
                index = int(match[2]) if match[2].isdigit() else ord(match[2]) - ord("a")
                families.setdefault(match[1], []).append((index, name))
        # Bare letters count only as a run from A: a stray column "x" is not an option.
        bare = sorted(families.pop("", []))
        bare = [entry for position, entry in enumerate(bare) if entry[0] == position]
        options = sorted(families.get("option") or max(families.values(), key=len, default=bare))
        return Layout(names, tuple(name for _, name in options), bool(options) and options[0][0] == 1)
