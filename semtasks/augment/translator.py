"""Translating whole texts through any backend: chunks out, checks on what returns, and the cache between."""

import re
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from semtasks.augment.cache import TranslationCache
from semtasks.errors import SemtasksError

_DENSE = re.compile("[\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")  # one of these says what three letters do
_SENTENCE_END = re.compile(r"[.!?。！？؟।…]\W*$")
_SHORT = 40
_MOST_BAD_IN_A_ROW = 25


@dataclass(frozen=True)
class Failure:
    reason: str


Reply = Callable[[str, str | Failure], None]
"""Takes a chunk and what became of it, as soon as that is known, from any thread."""


class Backend(ABC):
    identity: str
    """Names the translator in the cache."""
    alternative = "use --backend local"

    @abstractmethod
    def chunks(self, text: str, source: str, target: str) -> list[str]:
        """Pieces within the backend's limit, that join to exactly `text`."""

    @abstractmethod
    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None: ...


def _length(text: str) -> int:
    return len(text) + 2 * len(_DENSE.findall(text))


def fault(original: str, translation: str) -> str | None:
    if not any(map(str.isalnum, translation)):
        return "empty"
    if original.split() == translation.split():
        return "unchanged"
    ratio = _length(translation) / _length(original)
    stops_midway = _SENTENCE_END.search(original[-20:]) and not _SENTENCE_END.search(translation[-20:])
    if _length(original) >= _SHORT and (ratio < 0.55 or (ratio < 1 and stops_midway)):
        return "cut short"
    return None


class Translator:
    def __init__(self, backend: Backend, cache: TranslationCache) -> None:
        self._backend, self._cache = backend, cache
        self.bad_chunks: Counter[str] = Counter()
        self._failed: dict[tuple[str, str, str], Failure] = {}
        self._bad_in_a_row = 0
        self._lock = threading.Lock()

    def round_trip(self, texts: Sequence[str], source: str, via: str) -> list[str | Failure]:
        """Eq. 7 of Xie et al. (2021)."""
        there = self._translate(texts, source, via)
        returned = iter(self._translate([text for text in there if isinstance(text, str)], via, source))
        back = [next(returned) if isinstance(text, str) else text for text in there]
        return [
            Failure("unchanged") if isinstance(new, str) and new.split() == old.split() else new
            for old, new in zip(texts, back, strict=True)
        ]

    def _translate(self, texts: Sequence[str], source: str, target: str) -> list[str | Failure]:
        route = (self._backend.identity, source, target)
        split = [self._backend.chunks(text, source, target) for text in texts]
        known: dict[str, str | Failure | None] = {}
        for chunk in {piece.strip(): None for pieces in split for piece in pieces}:
            wordless = not any(map(str.isalpha, chunk))
            known[chunk] = (
                chunk if wordless else self._failed.get((source, target, chunk)) or self._cache.get(*route, chunk)
            )

        def reply(chunk: str, result: str | Failure) -> None:
            if isinstance(result, str):
                result = Failure(reason) if (reason := fault(chunk, result.strip())) else result.strip()
            known[chunk] = result
            if isinstance(result, str):
                self._cache.put(*route, chunk, result)
                self._bad_in_a_row = 0
            else:
                self._count(source, target, chunk, result)

        if missing := [chunk for chunk, result in known.items() if result is None]:
            self._backend.translate(missing, source, target, reply)
        return [_join(pieces, known) for pieces in split]

    def _count(self, source: str, target: str, chunk: str, failure: Failure) -> None:
        with self._lock:
            self._failed[source, target, chunk] = failure
            self.bad_chunks[failure.reason] += 1
            self._bad_in_a_row += len(chunk) >= _SHORT
            if self._bad_in_a_row >= _MOST_BAD_IN_A_ROW:
                raise SemtasksError(
                    f"{_MOST_BAD_IN_A_ROW} translations in a row were bad (the last: {failure.reason}). The good "
                    f"ones are cached; try again later, or {self._backend.alternative}"
                )


def _join(pieces: list[str], known: dict[str, str | Failure | None]) -> str | Failure:
    parts = []
    for piece in pieces:
        result = known[piece.strip()] if piece.strip() else ""
        if result == Failure("unchanged") and len(piece) < _SHORT and len(pieces) > 1:
            result = piece.strip()  # a name or a caption is often the same in both languages
        if not isinstance(result, str):
            return result or Failure("empty")
        parts.append(result + (piece[len(piece.rstrip()) :] or " "))
    return "".join(parts).strip()
