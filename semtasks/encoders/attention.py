"""Attention over inputs whose tokens lie end to end, with no padding between them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from semtasks.encoders import batching
from semtasks.encoders.batching import put, rounded
from semtasks.encoders.dropout import dropout
from semtasks.encoders.kernels import prefers_onednn

_BLOCK = 64
_RUN_SCORES = 256 * 256
"""For each head. More would overflow the cache."""
Band = tuple[slice, slice, Tensor | None]
"""A block of queries, the keys within its reach, and a mask to add to their scores."""
_WHOLE: list[Band] = [(slice(None), slice(None), None)]


class Run(NamedTuple):
    """Neighbouring inputs of one shape. For short ones, a call of a kernel each would cost more than their work."""

    inputs: int
    queries: int
    keys: int
    bands: list[Band]

    def has_room_for(self, other: "Run") -> bool:
        alike = (self.queries, self.keys) == (other.queries, other.keys) and self.bands is other.bands is _WHOLE
        return alike and (self.inputs + other.inputs) * self.queries * self.keys <= _RUN_SCORES


class Layout:
    """Which tokens the rows of a matrix of states stand for. On a GPU, a few rows at its end stand for none."""

    def __init__(self, positions: Sequence[Sequence[int]], device: torch.device) -> None:
        self.device = device
        self.positions = [np.asarray(places) for places in positions]
        self.counts = [len(places) for places in positions]
        self.starts = np.cumsum([0, *self.counts[:-1]])
        self.size = sum(self.counts)
        self.rows = rounded(self.size, device, steps=8)

    def column(self, values: Sequence[Sequence[int] | np.ndarray]) -> Tensor:
        """Each input's values, end to end, one for each row."""
        return put(np.pad(np.concatenate(values), (0, self.rows - self.size)), self.device)

    @functools.cached_property
    def position_ids(self) -> Tensor:
        return self.column(self.positions)

    def grid(self, inputs: int, width: int) -> np.ndarray:
        """[inputs, width]: the row of each input's n-th token. Its last token, and the last input, fill the rest."""
        index = np.minimum(np.arange(inputs), len(self.counts) - 1)
        return self.starts[index, None] + np.minimum(np.arange(width), np.array(self.counts)[index, None] - 1)


class Attention(ABC):
    """From the tokens in `queries` to those in `keys`, which are all or the first of each input's.

    With a `window`, a token sees only those at most so far from it.
    """

    def __init__(self, queries: Layout, keys: Layout, window: int | None) -> None:
        self.queries, self.keys, self.window = queries, keys, window

    @functools.cached_property
    def _query_rows(self) -> Tensor:
        return self.queries.column(
            [at + places for at, places in zip(self.keys.starts, self.queries.positions, strict=True)]
        )

    def select(self, states: Tensor) -> Tensor:
        """Of the keys' rows, those that are queries."""
        return states if self.queries is self.keys else states.index_select(0, self._query_rows)

    @abstractmethod
    def __call__(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        """Each is [rows, heads, size]. The result is [query rows, heads * size]. `rate` is dropout's."""


class OneByOne(Attention):
    """For a CPU: one run's attention matrices fit the cache, and need no mask for padding."""

    @functools.cached_property
    def _alone(self) -> list[Run]:
        return [
            Run(1, len(places), count, self._bands(places, count))
            for places, count in zip(self.queries.positions, self.keys.counts, strict=True)
        ]

    @functools.cached_property
    def _together(self) -> list[Run]:
        runs: list[Run] = []
        for run in self._alone:
            if runs and runs[-1].has_room_for(run):
                runs[-1] = run._replace(inputs=runs[-1].inputs + 1)
            else:
                runs.append(run)
        return runs

    def runs(self, rate: float) -> list[Run]:
        """Under dropout each input is alone, and draws its own mask."""
        return self._alone if rate else self._together

    def _bands(self, places: np.ndarray, count: int) -> list[Band]:
        window = self.window
        if window is None or count <= window + 1:
            return _WHOLE
        bands: list[Band] = []
        for start in range(0, len(places), _BLOCK):
            block = places[start : start + _BLOCK]
            low, high = max(block.min() - window, 0), min(block.max() + window + 1, count)
            near = np.where(np.abs(block[:, None] - np.arange(low, high)) <= window, 0, -np.inf).astype(np.float32)
            bands.append((slice(start, start + _BLOCK), slice(low, high), torch.from_numpy(near)))
        return bands

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        runs, outputs = self.runs(rate), []
        for run, *parts in zip(runs, of_queries(query, runs), of_keys(key, runs), of_keys(value, runs), strict=True):
            q, k, v = (part.transpose(1, 2) for part in parts)  # [inputs, heads, tokens, size]
            for asking, seen, near in run.bands:
                mixed = (
                    _mix(q, k, v, None, rate)
                    if near is None
                    else _mix(q[:, :, asking], k[:, :, seen], v[:, :, seen], near, rate)
                )
                outputs.append(mixed.transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs).flatten(1)


def of_queries(rows: Tensor, runs: Sequence[Run]) -> list[Tensor]:
    """For each run, [inputs, queries, ...]."""
    return _split(rows, [(run.inputs, run.queries) for run in runs])


def of_keys(rows: Tensor, runs: Sequence[Run]) -> list[Tensor]:
    """For each run, [inputs, keys, ...]."""
    return _split(rows, [(run.inputs, run.keys) for run in runs])


def _split(rows: Tensor, shapes: Sequence[tuple[int, int]]) -> list[Tensor]:
    parts = rows.split([inputs * tokens for inputs, tokens in shapes])
    return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]


def _mix(query: Tensor, key: Tensor, value: Tensor, penalty: Tensor | None, rate: float) -> Tensor:
    # torch's fused kernel multiplies with MKL, which leaves the bfloat16 instructions of other makers unused.
    if not rate and not (torch.is_autocast_enabled("cpu") and prefers_onednn()):
        return scaled_dot_product_attention(query, key, value, penalty)
    scores = (query * query.shape[-1] ** -0.5) @ key.mT
    if penalty is not None:
        scores = scores.add_(penalty)
    return dropout(scores.softmax(-1), rate, True) @ value


class AllAtOnce(Attention):
    """For a GPU: pad for one fused kernel, to one of few shapes. The indexes come from the host, which never waits."""

    def __init__(self, queries: Layout, keys: Layout, window: int | None) -> None:
        super().__init__(queries, keys, window)
        device, inputs = keys.device, rounded(len(keys.counts), keys.device)
        query_grid, key_grid = (side.grid(inputs, rounded(max(side.counts), device)) for side in (queries, keys))
        self._query_grid, self._key_grid = put(query_grid, device), put(key_grid, device)
        width = query_grid.shape[1]
        self._slots = queries.column([row * width + np.arange(count) for row, count in enumerate(queries.counts)])
        real = np.diff(key_grid, prepend=-1) != 0
        self._allowed = None if real.all() else put(real[:, None, None], device, torch.bool)  # [inputs, 1, 1, keys]
        if window is not None:
            asking = put(np.concatenate(queries.positions)[query_grid][:, None, :, None], device)
            near = (asking - torch.arange(key_grid.shape[1], device=device)).abs() <= window
            self._allowed = near if self._allowed is None else near & self._allowed

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, rate: float) -> Tensor:
        q, k, v = (  # [inputs, heads, tokens, size]
            part.index_select(0, grid.flatten()).unflatten(0, grid.shape).transpose(1, 2)
            for part, grid in ((query, self._query_grid), (key, self._key_grid), (value, self._key_grid))
        )
        mixed = scaled_dot_product_attention(q, k, v, self._allowed, rate)
        return mixed.transpose(1, 2).flatten(0, 1).index_select(0, self._slots).flatten(1)


def attention(queries: Layout, keys: Layout, window: int | None) -> Attention:
    return (AllAtOnce if batching.is_gpu(keys.device) else OneByOne)(queries, keys, window)
