"""8-bit matrix products on a CPU, with the oneDNN kernels that torch ships and torchao builds on.

Encoders have a few channels far larger than the rest, which would leave those few levels. As in SmoothQuant (Xiao et
al., 2023), part of each channel's size is moved into the weights. The sizes are measured on the bundled samples, so a
row's result depends neither on the file nor on the batch that it is in.
"""

from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from semtasks import console
from semtasks.data.reading import DataFile
from semtasks.data.samples import SAMPLES
from semtasks.heads.base import Head

# Without VNNI, an x86 processor adds pairs of products in 16 bits, which full-range weights would overflow.
_WEIGHT_RANGE = 63
_SMOOTHING = 0.5


class Levels:
    """Turns an input into bytes, with a step for each token. Layers that read the same input share one."""

    def __init__(self, sample: Tensor, weights: Tensor) -> None:
        self.centre = sample.mean(0)
        spread, size = sample.std(0), weights.square().mean(0).sqrt()
        # A channel that the samples hardly stir may still be large in other text.
        self.sizes = spread.clamp(min=max(float(spread.median()), 1e-6)) ** _SMOOTHING
        self.sizes /= size.clamp(min=1e-6) ** (1 - _SMOOTHING)
        self._factor, self._offset = 1 / self.sizes, -self.centre / self.sizes
        self._last: tuple[Tensor, Tensor, Tensor] | None = None
        self.readers = self._served = 0

    def __call__(self, values: Tensor) -> tuple[Tensor, Tensor]:
        if self._last is None or self._last[0] is not values:
            rows = torch.addcmul(self._offset, values.flatten(0, -2), self._factor)
            steps = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12) / 127
            torch.addcmul(rows.new_tensor(128.5), rows, 1 / steps, out=rows)  # the half makes the cast round
            self._last = (values, rows.to(torch.uint8), steps)
        _, levels, steps = self._last
        self._served = (self._served + 1) % self.readers
        if not self._served:
            self._last = None
        return levels, steps


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, levels: Levels) -> None:
        super().__init__()
        levels.readers += 1
        weight = linear.weight.detach() * levels.sizes
        self._levels, self._bias = levels, linear(levels.centre).detach()
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_RANGE
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        levels, steps = self._levels(values)
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, products, steps, out=products).unflatten(0, values.shape[:-1])


def _sample_inputs(head: Head[Any], linears: list[nn.Linear]) -> dict[nn.Module, list[Tensor]]:
    name = "questions_train.jsonl" if head.settings.task == "mc" else "pairs_train.csv"
    texts = [text for record in DataFile(SAMPLES / name) for text in record.texts]
    passages = head.vocabulary.encode([" ".join(texts[start::6]) for start in range(6)], head.settings.max_length // 2)
    inputs = [head.vocabulary.join(a[:60], b[:-4][:60]) for a, b in zip(passages[::2], passages[1::2], strict=True)]
    seen: dict[nn.Module, list[Tensor]] = {}
    with ExitStack() as hooks:
        for linear in linears:
            hooks.enter_context(
                linear.register_forward_pre_hook(lambda m, given: seen.setdefault(m, []).append(given[0]))
            )
        head.encoder.states(inputs)
    return seen


@torch.no_grad()
def quantise(head: Head[Any]) -> None:
    try:
        Int8Linear(nn.Linear(4, 4), Levels(torch.eye(4), torch.eye(4)))(torch.ones(1, 4))
    except (AttributeError, RuntimeError):
        console.warn("this build of torch has no 8-bit kernels for this processor, so --int8 is ignored")
        return
    layers = head.encoder.layers() or head.encoder.model.base_model.encoder
    places = {
        child: (parent, name)
        for parent in layers.modules()
        for name, child in parent.named_children()
        if isinstance(child, nn.Linear)
    }
    seen = _sample_inputs(head, list(places))
    groups: dict[int, list[Any]] = {}
    for linear, inputs in seen.items():
        groups.setdefault(id(inputs[0]), []).append(linear)
    for group in groups.values():
        sample = torch.cat([values.flatten(0, -2) for values in seen[group[0]]])
        levels = Levels(sample, torch.cat([linear.weight for linear in group]))
        for linear in group:
            setattr(*places[linear], Int8Linear(linear, levels))
