"""Splitting text into sentences without losing a character."""

import sentencex

from semtasks.data.records.languages import code

_BLOCK = 20_000


def split(text: str, language: str = "en") -> list[str]:
    """Pieces that join to exactly `text`. Each is a sentence and the white space after it."""
    short = "en" if language in ("", "en") else code(language)
    pieces: list[str] = []
    start = 0
    while start < len(text):  # in blocks, so that the cost is linear whatever the splitter does
        block = text[start : start + _BLOCK]
        ends, at = [], 0
        for sentence in sentencex.segment(short, block):
            found = block.find(sentence.strip(), at)
            if sentence.strip() and found >= 0:
                ends.append(found)
                at = found + len(sentence.strip())
        # A sentence ends where the next begins. A block's last one may go on in the next block.
        ends = ends[1:]
        if start + len(block) == len(text) or not ends:
            ends.append(len(block))
        pieces += [block[a:b] for a, b in zip([0, *ends], ends, strict=False)]
        start += ends[-1]
    return pieces
