"""A flat row as a Question."""

import re

from semtasks.data import cells, limits
from semtasks.data.cells import Cells
from semtasks.data.formats import literals
from semtasks.data.records import Place, Question, gaps
from semtasks.data.records.columns import Layout, normalise
from semtasks.errors import quote

_TEXT_NAMES = ("text", "option", "choice", "content")
_KEY_NAMES = ("label", "key", "letter")
_KEY = re.compile(r"\W?([A-Za-z]|\d{1,3})\W?")
_LIST_OF_TEXT = re.compile(r"""\[\s*['"]""")


def question(row: Cells, layout: Layout, place: Place) -> Question:
    """The question without its id and label, which only the whole file can settle."""
    layout.require(row, place, "question")
    asked, source = (cells.text(layout.get(row, field), place, field) for field in ("question", "source_hash"))
    if not asked:
        raise place.error("the question is empty")
    options, keys = _options(row, layout, place)
    if not 2 <= len(options) <= limits.OPTIONS:
        raise place.error(f"a question needs from 2 to {limits.OPTIONS} options, and this has {len(options)}")
    article = _article(layout.get(row, "article"), place)
    return Question("", article, gaps.with_placeholder(asked), options, None, (source,) * bool(source), place, keys)


def _article(cell: object, place: Place) -> str:
    """A list, such as a dialogue's turns, gives a line for each item."""
    if isinstance(cell, str) and _LIST_OF_TEXT.match(cell):
        cell = literals.unpacked(cell)
    if isinstance(cell, list):
        return "\n".join(cells.text(line, place, "a line of the article") for line in cell).strip()
    return cells.text(cell, place, "article")


def _options(row: Cells, layout: Layout, place: Place) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options, and their keys where the file gives them."""
    listed = layout.get(row, "options")
    if not cells.is_blank(listed):
        values, keys = _listed(listed, place)
    elif layout.fault:
        raise place.error(layout.fault)
    elif layout.options or "distractors" not in layout.names:
        if not layout.options:
            layout.require(row, place, "options")
        values, keys = [row[name] for name in layout.options], []
    else:
        layout.require(row, place, "label")
        wrong, _ = _listed(layout.get(row, "distractors"), place)
        # Sorted, the options' order says nothing of which is the answer. The answer is text, even a number.
        texts = sorted(cells.text(value, place, "an option") for value in (layout.get(row, "label"), *wrong))
        if not cells.text(layout.get(row, "label"), place, "label"):
            raise place.error("the answer is empty, and the distractors alone are not the options")
        return tuple(filter(None, texts)), tuple(filter(None, texts))
    options = [cells.text(value, place, "an option") for value in values]
    while options and not options[-1]:  # a question with fewer options than the file has columns
        options.pop()
    # A list spells out an empty option, which keeps its place. An empty cell or a null may be a slip.
    for position, option in enumerate(options):
        if not option and (cells.is_blank(listed) or not isinstance(values[position], str)):
            raise place.error(f"option {position} (counting from 0) is empty, but later ones are not")
    names = tuple(cells.text(key, place, "an option's key") for key in keys[: len(options)])
    if len(set(names)) < len(names):
        raise place.error(f"two options have the same key: {quote(', '.join(names))}")
    return tuple(options), names


def _listed(cell: object, place: Place) -> tuple[list[object], list[object]]:
    """A list of texts or of {label, text}; {label: [...], text: [...]}; or a mapping from keys to texts."""
    value = literals.parse(cell) if isinstance(cell, str) else cell
    if isinstance(value, list | tuple):
        if not value or not all(isinstance(item, dict) and _named(item, _TEXT_NAMES) is not None for item in value):
            return list(value), []
        keys = [_named(item, _KEY_NAMES) for item in value]
        return [_named(item, _TEXT_NAMES) for item in value], [] if None in keys else keys
    if isinstance(value, dict):
        texts, labels = _named(value, _TEXT_NAMES), _named(value, _KEY_NAMES)
        if isinstance(texts, list) and labels is None:
            return texts, []
        if isinstance(texts, list) and isinstance(labels, list):
            if len(texts) != len(labels):
                raise place.error(f"the options have {len(texts)} texts but {len(labels)} keys")
            return texts, labels
        if all(_KEY.fullmatch(str(key)) for key in value):
            ordered = sorted(value, key=lambda key: (len(str(key)), str(key)))
            return [value[key] for key in ordered], ordered
    raise place.error(f'options {quote(cell)} is not a list such as ["one", "two"]')


def _named(mapping: dict[object, object], names: tuple[str, ...]) -> object:
    return next((value for name in names for key, value in mapping.items() if normalise(key) == name), None)
