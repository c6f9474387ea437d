"""Dropout that is several times cheaper on a CPU, where torch draws its random numbers one by one."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn


class _Context(Protocol):
    saved_tensors: tuple[Tensor, ...]
    scale: float

    def save_for_backward(self, *tensors: Tensor) -> None: ...


class _Masked(torch.autograd.Function):
    @staticmethod
    def forward(ctx: _Context, values: Tensor, keep: Tensor, scale: float) -> Tensor:
        ctx.save_for_backward(keep)  # a byte each, where torch would keep a float
        ctx.scale = scale
        # The scale comes last: rounded to bfloat16 by itself, it would make every value a little too small or large.
        return keep.to(values.dtype).mul_(values).mul_(scale)

    @staticmethod
    def backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0].to(gradient.dtype).mul_(gradient).mul_(ctx.scale), None, None


def dropout(values: Tensor, probability: float, training: bool) -> Tensor:
    """Each element takes 16 random bits, so `probability` is rounded to a 65,536th."""
    if not training or not probability:
        return values
    if values.device.type != "cpu" or torch.compiler.is_compiling():
        return nn.functional.dropout(values, probability)
    threshold = min(round(probability * 2**16), 2**16 - 1)
    # Seeded from torch's generator, so that torch.manual_seed and gradient checkpointing both hold.
    generator = np.random.SFC64(int(torch.randint(2**62, ())))
    bits = generator.random_raw(-(-values.numel() // 4)).view(np.uint16)[: values.numel()]
    keep = torch.from_numpy((bits >= threshold).view(np.uint8)).view(values.shape)
    return _Masked.apply(values, keep, 2**16 / (2**16 - threshold))
