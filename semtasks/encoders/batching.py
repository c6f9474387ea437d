"""Grouping inputs into batches, and bringing a batch's numbers to the device."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

T = TypeVar("T")


def by_length(sizes: Sequence[int], most: int, enough_tokens: int | None) -> list[list[int]]:
    """Positions in batches of at most `most`, the longest first, so that a lack of memory shows at once."""
    batches: list[list[int]] = []
    tokens = 0
    for position in sorted(range(len(sizes)), key=lambda position: -sizes[position]):
        if not batches or len(batches[-1]) == most or (enough_tokens and tokens >= enough_tokens):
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


def is_gpu(device: torch.device) -> bool:
    return device.type != "cpu"


def rounded(size: int, device: torch.device, steps: int = 4) -> int:
    """On a GPU, the next of `steps` sizes in each doubling: MPS and cuDNN build and keep a plan for every shape."""
    if not is_gpu(device):
        return size
    step = max(2 ** (size.bit_length() - 1) // steps, 8)
    return -(-size // step) * step


def put(values: ArrayLike, device: torch.device, dtype: torch.dtype = torch.long) -> Tensor:
    """Host values on the device, without making the host wait for it."""
    tensor = torch.as_tensor(np.asarray(values), dtype=dtype)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
