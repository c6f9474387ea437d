"""Grouping inputs into batches."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import torch

T = TypeVar("T")
CPU_TOKENS = 1280
"""Enough for a CPU's matrix kernels to reach their full rate. More only overflows its cache."""


def by_length(sizes: Sequence[int], most: int, device: torch.device) -> list[list[int]]:
    """Positions in batches of at most `most`, the longest first, so that a lack of memory shows at once."""
    batches: list[list[int]] = []
    tokens = 0
    for position in sorted(range(len(sizes)), key=lambda position: -sizes[position]):
        if not batches or len(batches[-1]) == most or (device.type == "cpu" and tokens >= CPU_TOKENS):
            batches.append([])
            tokens = 0
        batches[-1].append(position)
        tokens += sizes[position]
    return batches


def windows(items: Iterable[T], size: int = 512) -> Iterator[list[T]]:
    """A stream in pieces that are small enough to hold and large enough to sort by length."""
    remaining = iter(items)
    while window := list(itertools.islice(remaining, size)):
        yield window
