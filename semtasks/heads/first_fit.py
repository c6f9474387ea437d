"""Fitting a head's few own weights exactly, before the first step, so that the encoder learns only what they can't."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

T = TypeVar("T")


def spread(items: Sequence[T], most: int) -> list[T]:
    """Evenly from the whole list, since files are often sorted."""
    return [items[int(at)] for at in np.linspace(0, len(items) - 1, min(most, len(items)), dtype=int)]


def minimise(weights: Tensor, losses: Callable[[], Tensor], ridge: float) -> None:
    """In place: the least sum of `losses`, plus `ridge` times the squared distance from where the weights start."""
    start = weights.detach().clone()
    optimizer = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        each = losses()
        total = (each.sum() + ridge * (weights - start).square().sum()) / len(each)
        total.backward()
        return total.detach()

    optimizer.step(objective)
    optimizer.zero_grad()
