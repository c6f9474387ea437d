"""Options that each have a column, such as option_0, option_1 or A, B. One that is missed would move the labels."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import NamedTuple

from semtasks.data.options import naming
from semtasks.errors import listing

_OPTION = re.compile(r"(option|choice|ending|answer|opt|)(\d{1,4}|[a-z])")
_LAST_LETTER = 7


class Options(NamedTuple):
    names: tuple[str, ...] = ()
    first: int | None = None
    """The number of the first, 0 or 1, where they are numbered."""
    fault: str = ""
    rivals: tuple[str, ...] = ()
    """The first column of each other set that could have been the options."""


def find(columns: Mapping[str, str]) -> Options:
    """`columns` goes from each normalised name to the file's spelling."""
    families: dict[str, list[tuple[int, str, str]]] = {}
    for key, name in columns.items():
        match = _OPTION.fullmatch(key)
        plural = match and match[2] == "s" and f"{match[1]}r" not in columns
        if match and not plural and (match[1] or match[2].isalpha()):
            index = int(match[2]) if match[2].isdigit() else ord(match[2]) - ord("a")
            families.setdefault(match[1], []).append((index, match[2], name))
    letters = _near_a(sorted(families.pop("", [])))
    if not families and not letters:
        return Options()
    prefix = "option" if "option" in families else max(families, key=lambda name: len(families[name]), default="")
    members = sorted(families.pop(prefix, letters))
    names, lettered = tuple(name for _, _, name in members), members[0][1].isalpha()
    first = int(members[0][0] == 1 and not lettered)

    def mark(index: int) -> str:
        return chr(ord("a") + index) if lettered else str(index)

    wanted = range(first, first + len(members))
    missing = next((index for index, member in zip(wanted, members, strict=True) if member[0] != index), None)
    edges = [missing] if missing is not None else [wanted.stop, *range(first)]
    others = [*families.values(), *([letters] if prefix else [])]
    for index in edges:
        # The column that fills the hole, or goes on at either end, under another or a mistyped name.
        strays = [family[0][2] for family in families.values() if min(family)[0] == index and len(family) == 1]
        strays += [name for key, name in columns.items() if name not in names and _mistyped(key, prefix, mark(index))]
        if strays or missing is not None:
            lacking = f"{prefix or 'option'}_{mark(index)}" if prefix else mark(index).upper()
            remedy = f"if that is {strays[0]}, rename it" if strays else "add it"
            fault = f"the options are {listing(names)}, without {lacking}, so a label could point to the wrong one"
            return Options(
                names, None if lettered else first, f"{fault}; {remedy}, or name each with {naming('option_N')}"
            )
    return Options(
        names, None if lettered else first, "", tuple(min(family)[2] for family in others if len(family) > 1)
    )


def _near_a(letters: list[tuple[int, str, str]]) -> list[tuple[int, str, str]]:
    """Bare letters count from A on, over a gap of up to two: a stray column "x" is not an option."""
    run: list[tuple[int, str, str]] = []
    for letter in letters:
        step = letter[0] - (run[-1][0] if run else -1)
        if step > 1 and (step > 3 or letter[0] > _LAST_LETTER):
            break
        run.append(letter)
    return run if len(run) > 1 else []


def _mistyped(key: str, prefix: str, mark: str) -> bool:
    stem = key.removesuffix(mark)
    return bool(prefix) and stem != key and SequenceMatcher(None, stem, prefix).ratio() >= 0.8
