"""8-bit matrix products on a CPU, with the oneDNN kernels that torch ships and torchao builds on.

Encoders have a few channels far larger than the rest, which would leave those few levels. As in SmoothQuant (Xiao et
al., 2023), part of each channel's size is moved into the weights. The sizes are measured on the bundled samples, and
each token has its own step, so a row's result depends neither on the file nor on the batch that it is in.
"""

import functools
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from semtasks.encoders.kernels import Packed

# Without VNNI, an x86 processor adds pairs of products in 16 bits, which full-range weights would overflow.
_WEIGHT_RANGE = 63
_SMOOTHING = 0.5
_TRAILER = 8
"""The bytes after each row of levels, in which torch's row-wise quantiser leaves the row's step and lowest value."""


class Bytes(NamedTuple):
    """value = lowest + step * level, for each row."""

    levels: Tensor
    steps: Tensor
    lowest: Tensor


class Levels:
    """Turns an input into bytes. Layers that read the same input share one."""

    def __init__(self, centre: Tensor, spread: Tensor, weights: Tensor) -> None:
        self.centre = centre
        # A channel that the samples hardly stir may still be large in other text.
        self.sizes = spread.clamp(min=max(float(spread.median()), 1e-6)) ** _SMOOTHING
        self.sizes /= weights.square().mean(0).sqrt().clamp(min=1e-6) ** (1 - _SMOOTHING)
        self._factor, self._offset = 1 / self.sizes, -centre / self.sizes

    def __call__(self, values: Tensor) -> Bytes:
        rows = torch.addcmul(self._offset, values.flatten(0, -2), self._factor)
        levels = torch.ops.quantized.embedding_bag_byte_prepack(rows)  # range, scale and cast in one pass
        trailer = levels[:, -_TRAILER:].clone(memory_format=torch.contiguous_format).view(torch.float32)
        return Bytes(levels, trailer[:, :1], trailer[:, 1:])


class Int8Linear(Packed):
    def __init__(self, layer: nn.Linear, levels: Levels) -> None:
        super().__init__(layer, torch.float32)
        weight = layer.weight.detach()
        self._levels, self._offsets = levels, nn.functional.linear(levels.centre, weight, self.bias)
        weight = weight * levels.sizes
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_RANGE
        weight = weight.div_(self._scales[:, None]).round_()
        self._sums = weight.sum(1) * self._scales
        # Columns of zeros meet the trailer, which so need not be cut off.
        self._packed = torch.ops.onednn.qlinear_prepack(nn.functional.pad(weight.to(torch.int8), (0, _TRAILER)), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        return self._product(self._levels(values)).unflatten(0, values.shape[:-1])

    def with_others(self, layers: Sequence[nn.Module], values: Tensor) -> list[Tensor]:
        rows = self._levels(values)
        return [cast(Int8Linear, layer)._product(rows) for layer in layers]

    def _product(self, rows: Bytes) -> Tensor:
        products = torch.ops.onednn.qlinear_pointwise(
            rows.levels, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._offsets, products, rows.steps, out=products).addcmul_(rows.lowest, self._sums)


@functools.cache
def available() -> bool:
    layer = nn.Linear(4, 4, device="meta")
    layer.weight, layer.bias = nn.Parameter(torch.eye(4)), nn.Parameter(torch.zeros(4))
    try:
        Int8Linear(layer, Levels(torch.zeros(4), torch.ones(4), torch.eye(4)))(torch.ones(1, 4))
    except (AttributeError, RuntimeError):
        return False
    return True


@torch.no_grad()
def calibrate(layers: Sequence[nn.Linear], run_samples: Callable[[], object]) -> Callable[[nn.Linear], nn.Module]:
    """Watch the layers' inputs on the samples, and return what turns each into its 8-bit form."""
    moments: dict[nn.Module, list[Tensor]] = {}
    leaders: dict[nn.Module, nn.Module] = {}  # of the layers that read one input, the first
    latest: tuple[Tensor, nn.Module] | None = None

    def watch(layer: nn.Module, given: tuple[Tensor, ...]) -> None:
        nonlocal latest
        if latest is None or latest[0] is not given[0]:
            latest, rows = (given[0], layer), given[0].flatten(0, -2).double()
            moments.setdefault(layer, []).append(torch.stack([rows.mean(0), rows.square().mean(0)]))
        leaders.setdefault(layer, latest[1])

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(watch))
        run_samples()
    levels: dict[int, Levels] = {}  # by identity, so that the float weights can be freed one by one
    for leader, found in moments.items():
        group = [layer for layer in layers if leaders.get(layer) is leader]
        mean, square = torch.stack(found).mean(0)
        spread = (square - mean.square()).clamp(min=0).sqrt()
        shared = Levels(mean.float(), spread.float(), torch.cat([layer.weight for layer in group]))
        levels |= dict.fromkeys(map(id, group), shared)
    return lambda layer: Int8Linear(layer, levels[id(layer)]) if id(layer) in levels else layer
