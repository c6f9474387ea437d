"""What a file's first row says about whether its columns were understood."""

from semtasks.data import cells
from semtasks.data.cells import Cells
from semtasks.data.notices import Notices
from semtasks.data.options import naming
from semtasks.data.records import Place, Task
from semtasks.data.records.columns import FIELDS, Columns, Layout
from semtasks.errors import InputError, listing, quote

_ARTICLE_WORDS = 12


def no_task(place: Place, row: Cells) -> InputError:
    def either(column: str) -> str:
        pairs = naming("text1", "text2", "score", column=column)
        return f"{pairs} or {naming('question', 'option_0', 'option_1', column=column)}"

    if all(name.isdecimal() for name in row):
        found = listing([f"{name} {quote(cell, 30)}" for name, cell in row.items()], 20)
        return place.error(
            f"the file has no header, and its columns are {found}; name them by these numbers, with {either('N')}"
        )
    return InputError(
        f"{place.file}: the columns {listing(list(row), 20)} are neither questions (article, question, option_0, ...) "
        f"nor pairs (text1, text2); name them with {either('NAME')}. In a file without a header, NAME is a column's "
        "position, from 1"
    )


def check_columns(task: Task, place: Place, row: Cells, columns: Columns, notices: Notices, *, joined: bool) -> None:
    """`joined` says that a second file has the text, and so some of the columns."""
    layout, absent = columns.layout(task, row), {} if joined else columns.absent(row)
    found = listing(list(row), 20)
    if task == "mc" and absent.keys() & set(FIELDS["mc"]["article"]):
        layout.require(row, place, "article")
    if absent:
        notices.say(f"{place.file}: `columns` names {listing(list(absent.values()))}, but its columns are {found}")
    for field in ("text1", "text2", "question", "article"):
        name = layout.names.get(field, "")
        if columns.positions and name.isdecimal() and cells.try_number(row[name]) is not None:
            raise place.error(
                f"column {name} holds the number {quote(row[name])}, not {field}; `columns` counts positions from 1"
            )
    rivals = dict(layout.rivals)
    if layout.options and not cells.is_blank(layout.get(row, "options")):
        rivals["options"] = [*rivals.get("options", []), f"{layout.options[0]} and its like"]
    for field, others in rivals.items():
        taken = layout.names.get(field) or layout.options[0]
        notices.say(
            f"{place.file}: {field} was read from the column {taken}, not from {listing(others)}; "
            f"choose with {naming(field)}"
        )
    if task == "mc" and "article" not in layout.names and (texts := _unread_texts(row, layout)):
        notices.say(
            f"{place.file}: the questions were read without an article; if {listing(texts)} holds it, "
            f"give {naming('article', column=repr(texts[0]))}"
        )


def _unread_texts(row: Cells, layout: Layout) -> list[str]:
    """The columns that look like an article, by their length or by a mistyped name."""
    from difflib import get_close_matches

    used = {*layout.names.values(), *layout.options}
    return [
        name
        for name, cell in row.items()
        if name not in used
        and isinstance(cell, str)
        and (
            len(cell.split()) >= _ARTICLE_WORDS
            or len(cell) > 80
            or get_close_matches(name.lower(), (*FIELDS["mc"]["article"], "story", "body", "paragraph"), 1, 0.75)
        )
    ]
