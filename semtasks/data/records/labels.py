"""Which option a label means: its key, an index from 0 or from 1, a letter, or the option's text."""

from collections.abc import Callable, Sequence

from semtasks.data import cells
from semtasks.data.options import LabelStyle
from semtasks.data.records import Place, Question
from semtasks.errors import listing, quote

NONE = -1
"""What Hugging Face writes where a test set's label is withheld."""
Labelled = tuple[str, Question, Place]
"""A label as written, the question that it answers, and where it stands."""


def _index(label: str, question: Question, first: int) -> int | None:
    number = cells.try_number(label)
    if number is None or not number.is_integer() or not 0 <= number - first < len(question.options):
        return None
    return int(number) - first


def _letter(label: str, question: Question) -> int | None:
    letter = label.strip("(). ").upper()
    if any(key.isalpha() for key in question.keys) and question.keys != question.options:
        return _among(letter, question.keys)
    return _index(str(ord(letter)), question, ord("A")) if len(letter) == 1 and letter.isalpha() else None


def _among(label: str, texts: Sequence[str]) -> int | None:
    if label in texts:
        return texts.index(label)
    folded = [text.casefold() for text in texts]
    return folded.index(label.casefold()) if folded.count(label.casefold()) == 1 else None


_STYLES: dict[str, Callable[[str, Question], int | None]] = {
    "0-based": lambda label, question: _index(label, question, 0),
    "1-based": lambda label, question: _index(label, question, 1),
    "letter": _letter,
    "text": lambda label, question: _among(label, question.options),
}


def withheld(rows: Sequence[Labelled], style: LabelStyle) -> list[bool]:
    """Which labels are the mark for none. Where labels are the options' text, -1 can be an answer."""
    marked = [label.startswith(("-", "−")) and cells.try_number(label) == NONE for label, _, _ in rows]
    if any(marked) and style in ("auto", "text"):
        texts = [_among(label, question.options) is not None for label, question, _ in rows]
        if all(text or mark for text, mark in zip(texts, marked, strict=True)) and (all(texts) or not all(marked)):
            return [not text for text in texts]
    return marked


def resolve(
    rows: Sequence[Labelled], style: LabelStyle, *, first_option: int | None = None, setting: str = "labels"
) -> list[int]:
    """One style must fit a whole file: a row alone can't tell an index from 0 from an index from 1."""
    if style in ("auto", "letter", "1-based"):  # keys are letters or count from 1, and one file can have both
        keyed = [_among(label, question.keys) for label, question, _ in rows]
        if None not in keyed and (style == "auto" or not any(key == "0" for row in rows for key in row[1].keys)):
            return [index for index in keyed if index is not None]
    names = list(_STYLES) if style == "auto" else [style]
    readings = {name: [_STYLES[name](label, question) for label, question, _ in rows] for name in names}
    fits = [name for name in names if None not in readings[name]]
    if not fits:
        closest = min(names, key=lambda name: readings[name].count(None))
        at = readings[closest].index(None)
        if style == "auto" and keyed.count(None) <= readings[closest].count(None) and rows[keyed.index(None)][1].keys:
            label, question, place = rows[keyed.index(None)]
            raise place.error(f"label {quote(label)} is none of the options' keys, {listing(question.keys)}")
        label, question, place = rows[at]
        raise place.error(
            f"label {quote(label)} is none of the {len(question.options)} options (read as {closest}); labels "
            f"are all indexes from 0 to {len(question.options) - 1}, all letters, or all the options' text"
        )
    if style == "auto" and rows:

        def either(one: str, other: str) -> str:
            return f'say which they are with `{setting}="{one}"` or `{setting}="{other}"`'

        if "1-based" in fits and (first_option == 1 or fits[0] == "1-based"):
            at = readings["0-based"].index(None) if fits[0] == "1-based" else 0
            raise rows[at][2].error(
                f"label {quote(rows[at][0])}, and no label is 0, so the labels look 1-based; "
                f"{either('1-based', '0-based')}"
            )
        if "text" in fits and readings["text"] != readings[fits[0]]:
            raise rows[0][2].error(
                f"the labels can be read as {fits[0]} or as the options' text; {either(fits[0], 'text')}"
            )
        if "1-based" in fits and "text" not in fits and first_option != 0:
            raise rows[0][2].error(
                f"no label is 0 and none is too large, so they may count from 0 or from 1; "
                f"{either('0-based', '1-based')}"
            )
    return [index for index in readings[fits[0]] if index is not None]
