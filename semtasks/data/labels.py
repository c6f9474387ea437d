"""Which option a label means: an index from 0 or from 1, a letter, or the option's text."""

from collections.abc import Callable, Sequence

from semtasks import console
from semtasks.data import cells
from semtasks.data.options import LabelStyle
from semtasks.data.records import Place
from semtasks.errors import quote

Labelled = tuple[str, Sequence[str], Place]
"""A label as written, the options that it chooses from, and where it stands."""


def _index(label: str, options: Sequence[str], first: int) -> int | None:
    number = cells.try_number(label)
    if number is None or not number.is_integer() or not 0 <= number - first < len(options):
        return None
    return int(number) - first


def _letter(label: str, options: Sequence[str]) -> int | None:
    letter = label.strip("(). ").upper()
    return _index(str(ord(letter)), options, ord("A")) if len(letter) == 1 and letter.isalpha() else None


def _text(label: str, options: Sequence[str]) -> int | None:
    if label in options:
        return options.index(label)
    folded = [option.casefold() for option in options]
    return folded.index(label.casefold()) if folded.count(label.casefold()) == 1 else None


_STYLES: dict[str, Callable[[str, Sequence[str]], int | None]] = {
    "0-based": lambda label, options: _index(label, options, 0),
    "1-based": lambda label, options: _index(label, options, 1),
    "letter": _letter,
    "text": _text,
}


def resolve(
    rows: Sequence[Labelled], style: LabelStyle, options_from_one: bool = False, flag: str = "--labels"
) -> list[int]:
    """One style must fit a whole file: a row alone can't tell an index from 0 from an index from 1."""
    names = list(_STYLES) if style == "auto" else [style]
    readings = {name: [_STYLES[name](label, options) for label, options, _ in rows] for name in names}
    fits = [name for name in names if None not in readings[name]]
    if not fits:
        closest = min(names, key=lambda name: readings[name].count(None))
        label, options, place = rows[readings[closest].index(None)]
        raise place.error(
            f"label {quote(label)} is none of the {len(options)} options (read as {flag} {closest}); labels are "
            f"all indexes from 0 to {len(options) - 1}, all letters, or all the options' text"
        )
    if style == "auto" and rows:
        if "1-based" in fits and (options_from_one or fits[0] == "1-based"):
            at = readings["0-based"].index(None) if fits[0] == "1-based" else 0
            raise rows[at][2].error(
                f"label {quote(rows[at][0])}, and no label is 0, so the labels look 1-based; "
                f"say which they are with {flag} 1-based or {flag} 0-based"
            )
        if "text" in fits and readings["text"] != readings[fits[0]]:
            raise rows[0][2].error(
                f"the labels can be read as {fits[0]} or as the options' text; give {flag} {fits[0]} or {flag} text"
            )
        if "1-based" in fits and len(rows) >= 20:
            console.warn(f"{rows[0][2].file}: no label is 0; if the labels count from 1, give {flag} 1-based")
    return [index for index in readings[fits[0]] if index is not None]
