"""8-bit matrix products on a CPU, with the oneDNN kernels that torch ships and torchao builds on."""

import torch
from torch import Tensor, nn

from semtasks import console
from semtasks.modeling.encoder import Encoder

# Without VNNI, an x86 processor adds pairs of products in 16 bits, which full-range weights would overflow.
_WEIGHT_RANGE = 63


class Int8Linear(nn.Module):
    """A scale for each weight row and for each token, so a row's result never depends on its batch."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_RANGE
        self._packed = torch.ops.onednn.qlinear_prepack((weight / self._scales[:, None]).round().to(torch.int8), None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()

    def forward(self, values: Tensor) -> Tensor:
        rows = values.flatten(0, -2)
        steps = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp_(min=1e-12) / 127
        levels = torch.addcmul(rows.new_tensor(128.5), rows, 1 / steps).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            128,
            self._packed,
            self._scales,
            self._zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        return torch.addcmul(self._bias, products, steps, out=products).unflatten(0, values.shape[:-1])


def quantise(encoder: Encoder) -> None:
    try:
        Int8Linear(nn.Linear(4, 4))(torch.ones(1, 4))
    except (AttributeError, RuntimeError):
        console.warn("this build of torch has no 8-bit kernels for this processor, so --int8 is ignored")
        return
    layers = encoder.layers() or encoder.model.base_model.encoder
    for parent in list(layers.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, Int8Linear(child))
