"""Which column holds which field."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from semtasks.data.cells import Cells
from semtasks.data.cells import normalise as normalise
from semtasks.data.options import naming
from semtasks.data.records import Place, Task, option_columns
from semtasks.errors import InputError, listing, quote


def _sides(field: str, *patterns: str) -> dict[str, tuple[str, ...]]:
    return {
        f"{field}{digit}": tuple(pattern.format(side) for pattern in patterns for side in (digit, letter))
        for digit, letter in ("1a", "2b")
    }


Kind = Task | Literal["articles"]
Fields = dict[Kind, dict[str, tuple[str, ...]]]
# Earlier names win when a file has several.
FIELDS: Fields = {
    "mc": {
        "id": ("id", "questionid", "qid", "exampleid"),
        "article": ("article", "passage", "context", "document", "text", "dialogue"),
        "question": ("question", "summary", "query", "stem", "sentence"),
        "options": ("options", "choices", "candidates", "endings", "choice"),
        "distractors": ("distractors",),
        "label": ("label", "answer", "gold", "correct", "correctanswer", "answerkey", "target", "prediction"),
        "source_hash": ("sourcehash",),
    },
    "sim": {
        "pair_id": ("pairid", "id"),
        **_sides("text", "text{}", "sentence{}", "article{}", "body{}", "content{}", "doc{}", "document{}"),
        **_sides("title", "title{}", "headline{}"),
        **_sides("lang", "url{}lang", "lang{}", "language{}"),
        "lang": ("lang", "language"),
        "overall": (
            *("overall", "score", "similarity", "similarityscore", "relatednessscore", "relatedness"),
            *("label", "gold", "target", "prediction"),
        ),
        "geography": ("geography", "geo"),
        "entities": ("entities", "ent"),
        "time": ("time",),
        "narrative": ("narrative", "nar"),
        "style": ("style",),
        "tone": ("tone",),
        **_sides("source_hash", "sourcehash{}"),
    },
}
ID_FIELD: dict[Task, str] = {"mc": "id", "sim": "pair_id"}
LABEL_FIELD: dict[Task, str] = {"mc": "label", "sim": "overall"}
_HEADER_LIKE = re.compile(r"option(\d+|[a-z]?)|questions|problems|answers|pred(score|label)?")
_SCORE_LIKE = re.compile("score|similarity|relatedness")


@dataclass(frozen=True)
class Layout:
    """A header, understood."""

    names: dict[str, str]
    """From field to the column's name as the file spells it."""
    options: tuple[str, ...] = ()
    first_option: int | None = None
    """0 for option_0 and 1 for option_1, where the options have numbered columns."""
    fault: str = ""
    """Why the option columns can't be trusted."""
    rivals: dict[str, list[str]] = field(default_factory=dict)
    """For each field, the other columns that could have held it."""
    twins: tuple[tuple[str, str], ...] = ()
    """Columns in use whose names differ only in case or punctuation."""

    def get(self, cells: Mapping[str, object], field: str) -> object:
        return cells[self.names[field]] if field in self.names else None

    @property
    def has_options(self) -> bool:
        return bool(self.options or self.fault or {"options", "distractors"} & self.names.keys())

    def require(self, row: Cells, place: Place, *fields: str) -> None:
        for name in fields:
            if name not in self.names:
                raise place.error(f"no {name} among {listing(list(row), 20)}; name it with {naming(name)}")

    def check_twins(self, row: Cells, place: Place) -> None:
        for first, second in self.twins:
            if repr(row[first]) != repr(row[second]):
                raise place.error(
                    f"{quote(first)} and {quote(second)} name one column twice, with different values; "
                    "rename or remove one"
                )


class Columns:
    """The usual column names, and the user's own on top of them."""

    fields: ClassVar[Fields] = FIELDS

    def __init__(self, mapped: Mapping[str, str]) -> None:
        self.mapped: dict[str, str] = {}
        self._cache: dict[tuple[Kind, tuple[str, ...]], Layout] = {}
        self._known = {name for fields in self.fields.values() for names in fields.values() for name in names}
        for given, name in mapped.items():
            key = normalise(given)
            if key not in self._known and not (key.startswith("option") and "mc" in self.fields):
                fields = ["option_N"] * ("mc" in self.fields) + [name for kind in self.fields.values() for name in kind]
                raise InputError(f"`columns`: no field {quote(given)}; there are {listing(fields, 41)}")
            self.mapped[key] = str(name)
        self._check_distinct()
        numbers = [int(name) for name in self.mapped.values() if name.isdecimal() and len(name) < 6]
        self.positions = numbers if len(numbers) == len(self.mapped) else []
        """The columns named, if all are named by number."""
        self._wanted = self._known | {normalise(name) for name in self.mapped.values() if not self.positions}

    def _check_distinct(self) -> None:
        texts = FIELDS["sim"]["text1"] + FIELDS["sim"]["text2"]
        owners: dict[str, str] = {}
        for key, name in self.mapped.items():
            if (key in texts or key.startswith("option")) and owners.setdefault(normalise(name), key) != key:
                advice = f"if each cell holds both texts, one a line, give {naming('text', column=repr(name))}"
                raise InputError(
                    f"`columns` gives the one column {quote(name)} for both {owners[normalise(name)]} and {key}; "
                    + (advice if key in texts else "give each its own")
                )

    def maps(self, field: str) -> bool:
        """Whether the user has named the field's column."""
        return any(alias in self.mapped for fields in self.fields.values() for alias in fields.get(field, ()))

    def count_known(self, header: Iterable[object]) -> int:
        """How much a row looks like a header."""
        return sum(key in self._wanted or bool(_HEADER_LIKE.fullmatch(key)) for key in map(normalise, header))

    def absent(self, header: Iterable[str]) -> dict[str, str]:
        """The mapped columns that this header lacks."""
        keys = set(map(normalise, header))
        return {key: name for key, name in self.mapped.items() if normalise(name) not in keys and key != "prediction"}

    def task(self, header: Iterable[str]) -> Task | None:
        header = tuple(header)
        question, pair = self.layout("mc", header), self.layout("sim", header)
        if "question" in question.names and question.has_options:
            return "mc"
        if {"text1", "text2"} & pair.names.keys() or "pairid" in map(normalise, header):
            return "sim"
        if question.has_options or normalise(question.names.get("question")) not in ("none", "sentence"):
            return "mc"
        return "sim" if normalise(pair.names.get("overall")) not in ("none", *FIELDS["mc"]["label"]) else None

    def layout(self, task: Kind, header: Iterable[str]) -> Layout:
        key = (task, tuple(header))
        if key not in self._cache:
            if len(self._cache) > 256:
                self._cache.clear()
            self._cache[key] = self._resolve(*key)
        return self._cache[key]

    def _resolve(self, task: Kind, header: tuple[str, ...]) -> Layout:
        usual = {normalise(name): name for name in header}
        chosen = {key: usual[normalise(name)] for key, name in self.mapped.items() if normalise(name) in usual}
        # A column that is named as the prediction is the label only in a file with no other.
        predicted = {"prediction": chosen.pop("prediction")} if "prediction" in chosen else {}
        free = {key: name for key, name in usual.items() if name not in (*chosen.values(), *predicted.values())}
        names, rivals = {}, {}
        for wanted, aliases in self.fields[task].items():
            given = [chosen[alias] for alias in aliases if alias in chosen]
            found = given or [table[alias] for table in (free, predicted) for alias in aliases if alias in table]
            if found and not given and wanted == "overall" and not _SCORE_LIKE.search(normalise(found[0])):
                vague = normalise(found[0]) != "overall"
                found += [name for key, name in free.items() if vague and _SCORE_LIKE.search(key)]
            if found:
                names[wanted] = found[0]
            if others := [name for name in dict.fromkeys(found) if name != found[0]]:
                rivals[wanted] = others
        unclaimed = {key: name for key, name in (free | chosen).items() if key not in self._known}
        options = option_columns.find(unclaimed) if task == "mc" else option_columns.Options()
        if options.rivals:
            rivals["option_0"] = list(options.rivals)
        used = {normalise(name): name for name in (*names.values(), *options.names)}
        twins = tuple((name, used[key]) for name in header if used.get(key := normalise(name), name) != name)
        return Layout(names, options.names, options.first, options.fault, rivals, twins)
