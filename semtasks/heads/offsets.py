"""A weight for each language: an encoder finds any two articles more alike in a language that it knows less well.

Every two-letter code has its place, so that a run's weights mean the same whichever languages it was trained on.
"""

import re
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

COUNT = 26 * 26
NONE = -1


def place(code: str, other: str) -> int:
    """Of the language that both articles are in."""
    if code != other or not re.fullmatch("[a-z]{2}", code):
        return NONE
    return 26 * (ord(code[0]) - ord("a")) + ord(code[1]) - ord("a")


def shares(places: Sequence[int]) -> np.ndarray:
    """Of the training pairs that are in one language."""
    counts = np.bincount([at for at in places if at != NONE], minlength=COUNT)
    return counts / max(counts.sum(), 1)


def columns(places: Tensor, trained: Tensor) -> Tensor:
    """[pairs, COUNT]. They average 0 in training, so a language that was not there is scored as the average one."""
    own = (places[:, None] == torch.arange(COUNT, device=places.device)) & (trained > 0)
    return own.float() - own.any(1, keepdim=True) * trained
