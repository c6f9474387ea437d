"""The padding-free forward pass, and what an architecture must supply to get it.

It runs on transformers' own weights. The tokens of all inputs lie end to end, so no layer computes padding, and a
layer computes only the positions that the layers above it will read.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from transformers import PreTrainedConfig, PreTrainedModel

from semtasks.encoders.attention import Attention, Layout, attention
from semtasks.encoders.tokens import Tokens

Positions = Sequence[Sequence[int]]
"""For each input, the positions whose final state is wanted."""
Layer = TypeVar("Layer", bound=nn.Module)


class Adapter(ABC, Generic[Layer]):
    layers: list[Layer]

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.recompute = False
        self._compiled: Callable[[Layer, Tensor, Tensor], Tensor] | None = None

    @staticmethod
    @abstractmethod
    def fits(config: PreTrainedConfig) -> bool: ...

    @abstractmethod
    def embed(self, inputs: Sequence[Tokens], layout: Layout) -> Tensor:
        """[rows, hidden]."""

    def window(self, layer: Layer) -> int | None:
        """How far a token sees in this layer, if not the whole input."""
        return None

    @abstractmethod
    def attend(self, layer: Layer, states: Tensor, attention: Attention) -> Tensor:
        """The first half of a layer: from all its tokens' states to what its queries gather from them."""

    @staticmethod
    @abstractmethod
    def feed_forward(layer: Layer, gathered: Tensor, states: Tensor) -> Tensor:
        """The second half, which treats each token alone, and so compiles once for any batch."""

    def normalise(self, states: Tensor) -> Tensor:
        """What follows the last layer."""
        return states

    @abstractmethod
    def classify(self, first: Tensor) -> Tensor:
        """The model's classification layer on each input's first state."""

    @abstractmethod
    def before_vocabulary(self, states: Tensor) -> Tensor:
        """A masked language model's head, short of its vocabulary matrix."""

    def compile(self) -> None:
        self._compiled = torch.compile(self.feed_forward, dynamic=True)

    def run(self, layers: Sequence[Layer], states: Tensor, whole: Layout, read: Layout) -> Tensor:
        """From the states of the `whole` inputs below `layers` to those at `read` above them."""
        for layer, step in zip(layers, self._plan(layers, whole, read), strict=True):
            if self.recompute and torch.is_grad_enabled():
                states = checkpoint(self._layer, layer, states, step, use_reentrant=False)
            else:
                states = self._layer(layer, states, step)
        return states

    def _layer(self, layer: Layer, states: Tensor, step: Attention) -> Tensor:
        gathered = self.attend(layer, states, step)
        feed_forward = self._compiled if self._compiled and gathered.requires_grad else self.feed_forward
        return feed_forward(layer, gathered, step.select(states))

    def _plan(self, layers: Sequence[Layer], whole: Layout, read: Layout) -> list[Attention]:
        """From the top down: a layer with a window needs no token beyond the reach of its last query."""
        shared, steps, queries = functools.cache(attention), [], read
        for layer in reversed(layers):
            window, keys = self.window(layer), whole
            if window is not None and layer is not layers[0]:
                ends = [
                    min(int(at.max()) + window + 1, n) for at, n in zip(queries.positions, whole.counts, strict=True)
                ]
                keys = whole if ends == whole.counts else Layout([range(end) for end in ends], whole.device)
            steps.append(shared(queries, keys, window))
            queries = keys
        return steps[::-1]
