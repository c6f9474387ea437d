"""Runs of letters, which match where whole words do not: across endings, languages and alphabets."""

import re
from collections.abc import Sequence

import numpy as np
from anyascii import anyascii
from scipy import sparse

BITS = 18
BUCKETS = 2**BITS
_RUN = 4
_NOT_A_LETTER = re.compile(r"[^a-z]+")
_ALIKE = str.maketrans("cqgxzjbvfwd", "kkksssppppt", "aeiouyh ")
_DOUBLED = re.compile(r"(.)\1+")


def latin(text: str) -> str:
    return _NOT_A_LETTER.sub(" ", anyascii(text.casefold()).lower())


def consonants(text: str) -> str:
    return _DOUBLED.sub(r"\1", text.translate(_ALIKE))


def runs(texts: Sequence[str], length: int = _RUN) -> sparse.csr_array:
    """[texts, BUCKETS]: a 1 for each run of letters that a text holds. The texts are ASCII."""
    letters = np.frombuffer("".join(texts).encode(), np.uint8).astype(np.uint64)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    starts = np.flatnonzero(owners[: 1 - length] == owners[length - 1 :])
    codes = sum(letters[starts + step] << np.uint64(8 * step) for step in range(length))
    # Fibonacci hashing: the top bits of the product are well mixed.
    buckets = (codes * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - BITS)
    ones = np.ones(len(starts), np.float32)
    return sparse.csr_array((ones, (owners[starts], buckets.astype(np.int32))), (len(texts), BUCKETS)).sign()


def of(leads):
    texts = [latin(lead) for lead in leads]
    return runs(texts), runs([consonants(text) for text in texts], 5)
