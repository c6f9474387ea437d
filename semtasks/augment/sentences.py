"""Splitting text into sentences, and packing them into chunks, without losing a character."""

from collections.abc import Callable, Iterator

import sentencex

_BLOCK = 20_000


def split(text: str, language: str = "en") -> list[str]:
    """Pieces that join to exactly `text`. Each is a sentence and the white space after it."""
    pieces: list[str] = []
    start = 0
    while start < len(text):  # in blocks, so that the cost is linear whatever the splitter does
        block = text[start : start + _BLOCK]
        ends, at = [], 0
        for sentence in sentencex.segment(language or "en", block):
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


def chunks(text: str, language: str, size: Callable[[str], int], limit: int) -> list[str]:
    """Pieces that join to exactly `text`, each within `limit`, cut at sentence ends wherever one fits."""
    packed: list[str] = []
    used = 0
    for sentence in split(text, language):
        for piece in within(sentence, size, limit):
            if packed and used + size(piece) <= limit:
                packed[-1] += piece
                used += size(piece)
            else:
                packed.append(piece)
                used = size(piece)
    return packed


def within(sentence: str, size: Callable[[str], int], limit: int) -> Iterator[str]:
    if size(sentence) <= limit or len(sentence) == 1:
        yield sentence
        return
    middle = len(sentence) // 2
    cut = sentence.rfind(" ", middle // 2, middle) + 1 or middle
    yield from within(sentence[:cut], size, limit)
    yield from within(sentence[cut:], size, limit)
