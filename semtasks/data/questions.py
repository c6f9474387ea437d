"""A row as a Question."""

import ast
import json
from typing import Any

from semtasks.data import cells, limits
from semtasks.data.columns import Layout
from semtasks.data.records import Place, Question
from semtasks.errors import listing, quote


def require(layout: Layout, row: dict[str, Any], place: Place, *fields: str) -> None:
    for field in fields:
        if field not in layout.names:
            raise place.error(f"no {field} among {listing(list(row), 20)}; name it with --column {field}=NAME")


def question(identifier: str, row: dict[str, Any], layout: Layout, place: Place) -> Question:
    """The question without its label, which only the whole file can settle."""
    require(layout, row, place, "question", "article")
    asked, article, source = (
        cells.text(layout.get(row, field), place, field) for field in ("question", "article", "source_hash")
    )
    if not asked:
        raise place.error("the question is empty")
    return Question(identifier, article, asked, _options(row, layout, place), None, (source,) * bool(source), place)


def _options(row: dict[str, Any], layout: Layout, place: Place) -> tuple[str, ...]:
    listed = layout.get(row, "options")
    if not layout.options:
        require(layout, row, place, "options")
    values = [row[name] for name in layout.options] if cells.is_blank(listed) else _as_list(listed, place)
    options = [cells.text(value, place, "an option") for value in values]
    while options and not options[-1]:  # a question with fewer options than the file has columns
        options.pop()
    if "" in options:
        raise place.error(f"option {options.index('')} (counting from 0) is empty, but later ones are not")
    if not 2 <= len(options) <= limits.OPTIONS:
        raise place.error(f"a question needs from 2 to {limits.OPTIONS} options, and this has {len(options)}")
    return tuple(options)


def _as_list(value: Any, place: Place) -> list[Any]:
    if isinstance(value, str):  # a list in a CSV cell, as JSON or as pandas writes it
        # Python would join the items of numpy's ['a' 'b'] into one.
        for parse in (json.loads, lambda text: ast.literal_eval(text.replace("' '", "', '"))):
            try:
                value = parse(value)
                break
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    if not isinstance(value, list | tuple):
        raise place.error(f'options {quote(value)} is not a list such as ["one", "two"]')
    return list(value)
