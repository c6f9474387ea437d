"""Packing sentences into chunks of a limited size, without losing a character."""

from collections.abc import Callable, Iterator

from semtasks.data.records.segmenting import split

__all__ = ["chunks", "split", "within"]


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
