"""The text files that Nexis exports, which hold many articles each."""

import itertools
import re
from collections.abc import Iterable, Iterator

from semtasks.data.cells import Cells, Row
from semtasks.data.places import Place

# The older layout numbers each article at its top, in the user's language. Nexis Uni's marks each one's end.
_START = re.compile(r"\s*(\d+ \w+ \d+ DO[CK]UMENT\w*|Do[ck]ument\w* \d+ \w+ \d+)\s*")
_END = re.compile(r"\s*End of Document\s*")
_FIELD_ABOVE = re.compile(r"[A-ZÀ-Ý][A-ZÀ-Ý -]+: ")
_FIELD_BELOW = re.compile(
    r"(LOAD-DATE|UPDATE|DATE-CHARGEMENT|LANGUAGE|SPRACHE|LANGUE|PUBLICATION-TYPE|GRAPHIC|Load-Date): |Classification$"
)
_LENGTH = re.compile(r"[A-ZÀ-Ý]+: \d+ \w+$")
_LANGUAGE = re.compile(r"^(?:LANGUAGE|SPRACHE|LANGUE|Language): (\w+)", re.MULTILINE)
_YEAR = re.compile(r"\b(19|20)\d\d\b")


def is_export(top: list[str]) -> bool:
    """`top` are a text file's first lines."""
    stripped = [line.strip() for line in top]
    labelled = "Body" in stripped and any(re.match(r"Length:\s\d+ words", line) for line in stripped)
    return labelled or any(map(_START.fullmatch, top))


def rows(file: str, lines: Iterable[str]) -> Iterator[Row]:
    number = 0
    numbered = False
    for is_mark, group in itertools.groupby(lines, lambda line: bool(_START.fullmatch(line) or _END.fullmatch(line))):
        document = list(group)
        if is_mark:
            numbered = bool(_START.fullmatch(document[-1]))
            continue
        filled = [line.strip() for line in document if line.strip()]
        if numbered or "Body" in filled:  # what is neither is the cover page
            number += 1
            row = _numbered(document) if numbered else _labelled(filled)
            language = _LANGUAGE.search("".join(document))
            yield Place(file, number), row | {"lang": language and language[1]}


def _numbered(lines: list[str]) -> Cells:
    """The outlet and the date are centred. Then come the headline, some fields, the text, and more fields."""
    blocks = [list(block) for filled, block in itertools.groupby(lines, lambda line: bool(line.strip())) if filled]
    centred = [line.strip() for block in itertools.takewhile(_is_centred, blocks) for line in block]
    paragraphs = [" ".join("".join(block).split()) for block in itertools.dropwhile(_is_centred, blocks)]
    title = paragraphs.pop(0) if paragraphs and not _is_length(paragraphs[0]) else ""
    below_fields = itertools.dropwhile(_is_field_above, paragraphs)
    date = next(filter(_YEAR.search, centred[1:]), "")
    return {"title": title, "text": _text(below_fields), "date": date, "source": centred[0] if centred else ""}


def _labelled(lines: list[str]) -> Cells:
    """The headline, the outlet and the date have a line each, and the text comes after the word Body."""
    start = lines.index("Body")
    title, source, date, *_ = (*lines[:start], "", "", "")
    return {"title": title, "text": _text(lines[start + 1 :]), "date": date, "source": source}


def _is_centred(block: list[str]) -> bool:
    return block[0].startswith("  ")


def _is_length(paragraph: str) -> bool:
    return bool(_LENGTH.match(paragraph))


def _is_field_above(paragraph: str) -> bool:
    """An article can open as a field does, with "LONDON: ", but it then goes on to a sentence's end."""
    return bool(_FIELD_ABOVE.match(paragraph)) and not (len(paragraph) > 80 and paragraph.endswith((".", '"')))


def _text(paragraphs: Iterable[str]) -> str:
    return "\n".join(itertools.takewhile(lambda paragraph: not _FIELD_BELOW.match(paragraph), paragraphs))
