"""An article's words, in a form that neither letter case, accents, endings nor the alphabet change."""

import functools
import re
import unicodedata
import zlib

import numpy as np
from anyascii import anyascii
from safetensors.numpy import load_file

from semtasks.run import ready

TERM = np.dtype([("id", "<u4"), ("at", "<u2"), ("count", "u1"), ("rarity", "u1"), ("titled", "?")])
"""One distinct word of an article. `at` is where it first stands in the text, and `titled` says if the title has it."""
TITLE_ONLY = 2**16 - 1
"""The `at` of a word that the text lacks."""
RAREST = 60
"""Rarity is ten times the power of ten of the running words that hold the word once. This is any unlisted word's."""
TELLING = 38
"""From this rarity on a word says something of an article's subject."""
NAME = 48
"""From this rarity on a word counts as a name. Capitals would not do: headlines and many scripts have none to spare."""
NUMBER = 1
"""The bit that is set in the ids of numbers."""
CHARACTERS = 2500
"""How much of a text is compared."""
_STEM = 6
_TITLE_WORDS = 14
"""Where there is no title, so many of the first words stand for it."""
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0970-\u0dff"
_WORD = re.compile(f"\\d+(?:[.,:]\\d+)*|[{_UNSPACED}]+|(?:[^\\W\\d_{_UNSPACED}]+|[{_MARKS}]+)+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]{{3,}}")


def split(text: str) -> list[str]:
    """The words as they are written. Where a script has no spaces, each two characters count as a word."""
    if not text.isascii():
        text = _UNSPACED_RUN.sub(_in_twos, unicodedata.normalize("NFKC", text))
    return _WORD.findall(text)


def _in_twos(run: re.Match[str]) -> str:
    return " ".join(run[0][at : at + 2] for at in range(len(run[0]) - 1))


@functools.lru_cache(maxsize=200_000)
def id_of(word: str) -> int:
    """Of 30 bits, so that it can be a column of a sparse matrix."""
    spelt = "".join(filter(str.isalnum, anyascii(word.casefold()).lower())) or word
    if word[0].isdigit():
        return zlib.crc32(spelt.lstrip("0").encode()) >> 2 | NUMBER
    return zlib.crc32((spelt if "\u3040" <= word[0] <= "\u9fff" else spelt[:_STEM]).encode()) >> 2 & ~NUMBER


def ids(text: str) -> np.ndarray:
    return np.array([*map(id_of, split(text[:CHARACTERS]))], np.uint32)


def terms(title: str, text: str, language: str) -> np.ndarray:
    """Sorted by id."""
    in_text, in_title = ids(text), ids(title)
    distinct, first, counts = np.unique(np.concatenate([in_text, in_title]), return_index=True, return_counts=True)
    found = np.zeros(len(distinct), TERM)
    found["id"], found["count"], found["rarity"] = distinct, counts.clip(max=255), rarities(distinct, language)
    found["at"] = np.where(first < len(in_text), first, TITLE_ONLY)
    found["titled"][np.searchsorted(distinct, in_title if title else in_text[:_TITLE_WORDS])] = True
    return found


def are_numbers(terms: np.ndarray) -> np.ndarray:
    return terms["id"] & NUMBER > 0


def are_facts(terms: np.ndarray, rarity: int) -> np.ndarray:
    """Which terms are numbers, or words at least this rare."""
    return (terms["rarity"] >= rarity) | are_numbers(terms)


def rarities(words: np.ndarray, language: str) -> np.ndarray:
    tables = _common_words()
    language = language if f"{language}.ids" in tables else "en"  # whose list at least has the small numbers
    listed = tables[f"{language}.ids"]
    at = np.searchsorted(listed, words).clip(max=len(listed) - 1)
    return np.where(listed[at] == words, tables[f"{language}.rarities"][at], RAREST)


@functools.cache
def _common_words() -> dict[str, np.ndarray]:
    return load_file(ready.WORDS)
