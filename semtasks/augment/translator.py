"""Translating whole texts through any backend: chunks out, checks on what returns, and the cache between."""

import math
import re
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from semtasks.augment import sentences
from semtasks.augment.cache import TranslationCache
from semtasks.augment.faults import SHORT, fault
from semtasks.errors import SemtasksError

_MOST_BAD_IN_A_ROW = 25
_ADDRESS = re.compile(r"\s*[!-~]+\s*")


@dataclass(frozen=True)
class Failure:
    reason: str
    maybe_too_long: bool = field(default=False, compare=False)


Reply = Callable[[str, str | Failure], None]
"""Takes a chunk and what became of it, as soon as that is known, from any thread."""


class Backend(ABC):
    identity: str
    """Names the translator in the cache."""
    via = "fr"
    """The language to go through, unless the user names one."""
    alternative = 'use `backend="local"`'

    def check(self, source: str, target: str) -> None:  # noqa: B027
        """Raises if it is known beforehand that this direction can't be translated."""

    @abstractmethod
    def chunks(self, text: str, source: str, target: str) -> list[str]:
        """Pieces within the backend's limit, that join to exactly `text`."""

    @abstractmethod
    def translate(self, chunks: Sequence[str], source: str, target: str, reply: Reply) -> None: ...


class Translator:
    def __init__(self, backend: Backend, cache: TranslationCache) -> None:
        self._backend, self._cache = backend, cache
        self.bad_chunks: Counter[str] = Counter()
        self.bad_in_cache: Counter[str] = Counter()
        self._failed: dict[tuple[str, str, str], Failure] = {}
        self._working: set[tuple[str, str]] = set()
        self._too_long = math.inf
        """The shortest length that was refused whole and then translated in parts."""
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
        return self._in_pieces([self._backend.chunks(text, source, target) for text in texts], source, target)

    def _in_pieces(self, split: list[list[str]], source: str, target: str) -> list[str | Failure]:
        chunks = dict.fromkeys(piece.strip() for pieces in split for piece in pieces)
        known = {chunk: self._remembered(chunk, source, target) for chunk in chunks}
        missing = [chunk for chunk, result in known.items() if result is None]
        known |= self._ask([chunk for chunk in missing if len(chunk) < self._too_long], source, target)
        for chunk in missing:
            result = known[chunk]
            if result is None or (isinstance(result, Failure) and result.maybe_too_long):
                known[chunk] = self._in_halves(chunk, result, source, target)
        return [_join(pieces, known) for pieces in split]

    def _remembered(self, chunk: str, source: str, target: str) -> str | Failure | None:
        if not any(map(str.isalpha, chunk)):
            return chunk
        if failure := self._failed.get((source, target, chunk)):
            return failure
        cached = self._cache.get(self._backend.identity, source, target, chunk)
        # A cache may have been filled under fewer checks.
        if cached is not None and (reason := fault(chunk, cached)):
            self._cache.forget(self._backend.identity, source, target, chunk)
            self.bad_in_cache[reason] += 1
            return None
        return cached

    def _ask(self, chunks: list[str], source: str, target: str) -> dict[str, str | Failure]:
        results: dict[str, str | Failure] = {}

        def reply(chunk: str, result: str | Failure) -> None:
            if isinstance(result, str):
                self._working.add((source, target))
                result = Failure(reason) if (reason := fault(chunk, result.strip())) else result.strip()
            results[chunk] = result
            if isinstance(result, str):
                self._cache.put(self._backend.identity, source, target, chunk, result)
                self._bad_in_a_row = 0
            elif not result.maybe_too_long:
                self._count(source, target, chunk, result)

        if chunks:
            self._backend.translate(chunks, source, target, reply)
        return results

    def _in_halves(self, chunk: str, refusal: Failure | None, source: str, target: str) -> str | Failure:
        """Services give the same status for a long text as for an unknown language, so try a few words first."""
        if refusal and len(chunk) > SHORT and (source, target) not in self._working:
            answers: dict[str, str | Failure] = {}
            self._backend.translate([next(sentences.within(chunk, len, SHORT))], source, target, answers.__setitem__)
            if any(isinstance(answer, str) for answer in answers.values()):
                self._working.add((source, target))
        if refusal and (len(chunk) <= SHORT or (source, target) not in self._working):
            self._count(source, target, chunk, Failure(refusal.reason))
            return Failure(refusal.reason)
        (result,) = self._in_pieces([sentences.chunks(chunk, source, len, 2 * len(chunk) // 3)], source, target)
        if isinstance(result, str):
            self._too_long = min(self._too_long, len(chunk))
            if not fault(chunk, result):  # so that a rerun is not refused again
                self._cache.put(self._backend.identity, source, target, chunk, result)
        return result

    def _count(self, source: str, target: str, chunk: str, failure: Failure) -> None:
        with self._lock:
            self._failed[source, target, chunk] = failure
            self.bad_chunks[failure.reason] += 1
            self._bad_in_a_row += len(chunk) >= SHORT
            if self._bad_in_a_row >= _MOST_BAD_IN_A_ROW:
                raise SemtasksError(
                    f"{_MOST_BAD_IN_A_ROW} translations in a row were bad (the last: {failure.reason}). The good "
                    f"ones are cached; try again later, or {self._backend.alternative}"
                )


def _join(pieces: list[str], known: Mapping[str, str | Failure | None]) -> str | Failure:
    parts = []
    for piece in pieces:
        result = known[piece.strip()] if piece.strip() else ""
        if result == Failure("unchanged") and len(pieces) > 1 and (len(piece) < SHORT or _ADDRESS.fullmatch(piece)):
            result = piece.strip()  # a name, a caption or a link is often the same in both languages
        if not isinstance(result, str):
            return result or Failure("empty")
        parts.append(result + (piece[len(piece.rstrip()) :] or " "))
    return "".join(parts).strip()
