"""Linear layers in the forms that a processor computes fastest. Each can stand in for an `nn.Linear`."""

import functools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

Activation = Callable[[Tensor], Tensor]
# transformers' activations that oneDNN can apply while a product is still in registers: its name and variant for each.
_FUSED = {"GELUActivation": ("gelu", "none"), "SiLUActivation": ("swish", ""), "SiLU": ("swish", "")}
_TYPICAL_ROWS = 256


@functools.cache
def prefers_onednn() -> bool:
    """torch's float32 default, MKL, uses AVX-512 only on Intel's processors. With AVX2 alone, it beats oneDNN.

    A rule, not a measurement, so that one machine always adds its numbers in the same order.
    """
    features = torch.cpu.get_capabilities()
    if not (features.get("avx2") and torch.backends.mkldnn.is_available()):
        return False
    wider = features.get("avx512_f") and "intel" not in str(features.get("cpu_name")).lower()
    return bool(wider) or not torch.backends.mkl.is_available()


def onednn_has_bfloat16() -> bool:
    return torch.backends.mkldnn.is_available() and bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def keep_few_kernels() -> None:
    """For the rest of the process, if oneDNN has not run yet.

    oneDNN and torch each keep their last 1,024 kernels, one for each shape. With no padding, a batch's number of rows
    seldom returns, so all but one step's kernels only take memory.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")


def linear(layer: nn.Module, values: Tensor, activation: Activation | None = None, add: Tensor | None = None) -> Tensor:
    """activation(layer(values)) or layer(values) + add, in one kernel where the layer has one."""
    if isinstance(layer, Packed):
        return layer.fused(values, activation, add)
    products = layer(values)
    if activation:
        return activation(products)
    return products if add is None else products + add


def together(layers: Sequence[nn.Module], values: Tensor) -> list[Tensor]:
    """Several layers on one input, which is brought into their form once."""
    first = layers[0]
    if isinstance(first, Packed):
        return first.with_others(layers, values)
    if torch.amp.is_autocast_available(kind := values.device.type) and torch.is_autocast_enabled(kind):
        values = values.to(torch.get_autocast_dtype(kind))
    return [layer(values) for layer in layers]


class Packed(nn.Module, ABC):
    """Weights that will not change, laid out once for one kernel. It has no gradients."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        # Some architectures ask their layers for a shape or a type. This has both, and takes no memory.
        self.weight = layer.weight.new_zeros((), dtype=dtype).expand(layer.weight.shape)
        self.bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    @abstractmethod
    def forward(self, values: Tensor) -> Tensor: ...

    def fused(self, values: Tensor, activation: Activation | None, add: Tensor | None) -> Tensor:
        return finish(self(values), activation, add)

    def with_others(self, layers: Sequence[nn.Module], values: Tensor) -> list[Tensor]:
        values = values.to(self.weight.dtype)
        return [layer(values) for layer in layers]


def finish(products: Tensor, activation: Activation | None, add: Tensor | None) -> Tensor:
    """What follows a product that nothing else refers to, in its own memory where that can be done."""
    if activation:
        return activation(products)
    if add is None:
        return products
    return products.add_(add) if add.dtype == products.dtype else products + add


class Cast(Packed):
    """For half precision on a GPU, where autocast would convert the weights again for every batch."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__(layer, dtype)
        self.weight = layer.weight.detach().to(dtype)

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.linear(values.to(self.weight.dtype), self.weight, self.bias)


class MklPacked(Packed):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__(layer, torch.float32)
        self._packed = torch.ops.mkl._mkl_reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)

    def forward(self, values: Tensor) -> Tensor:
        # MKL's packed weights serve any number of rows, but torch uses them only for the number that it is told.
        rows = values.numel() // values.shape[-1]
        return torch.ops.mkl._mkl_linear(values, self._packed, self.weight, self.bias, rows)


class OneDnnPacked(Packed):
    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__(layer, dtype)
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), _TYPICAL_ROWS)

    def forward(self, values: Tensor) -> Tensor:
        return self.fused(values, None, None)

    def fused(self, values: Tensor, activation: Activation | None, add: Tensor | None) -> Tensor:
        values, product = values.to(self.weight.dtype), torch.ops.mkldnn._linear_pointwise
        if add is not None and add.dtype == values.dtype:
            return product.binary(values, add, self._packed, self.bias, "add")
        name, variant = _FUSED.get(type(activation).__name__, ("none", ""))
        products = product(values, self._packed, self.bias, name, [], variant)
        return finish(products, activation if name == "none" else None, add)


def pack(layer: nn.Linear, dtype: torch.dtype) -> nn.Module:
    if layer.weight.device.type == "cpu":
        if prefers_onednn() if dtype == torch.float32 else onednn_has_bfloat16():
            return OneDnnPacked(layer, dtype)
        if dtype == torch.float32 and torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available():
            return MklPacked(layer)
    return layer if dtype == torch.float32 else Cast(layer, dtype)


class PackedEachTime(Packed):
    """The very numbers of a packed layer, without holding a second copy of the weights."""

    def __init__(self, layer: nn.Linear, packer: Callable[[nn.Linear], nn.Module]) -> None:
        super().__init__(layer, torch.float32)
        self._pack = functools.partial(packer, layer)

    def forward(self, values: Tensor) -> Tensor:
        return self._pack()(values)

    def fused(self, values: Tensor, activation: Activation | None, add: Tensor | None) -> Tensor:
        return linear(self._pack(), values, activation, add)


class OneDnnTrained(nn.Module):
    """A linear layer as a 1 x 1 convolution: the one way into oneDNN with float32 gradients and no copy of the rows."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, values: Tensor) -> Tensor:
        if torch.compiler.is_compiling():
            return nn.functional.linear(values, self.weight, self.bias)
        outputs, inputs = self.weight.shape
        image = values.reshape(1, -1, 1, inputs).permute(0, 3, 1, 2)  # channels last: [1, inputs, rows, 1]
        filters = self.weight.view(outputs, 1, 1, inputs).permute(0, 3, 1, 2)
        products = torch.mkldnn_convolution(image, filters, self.bias, (0, 0), (1, 1), (1, 1), 1)
        return products.permute(0, 2, 3, 1).reshape(*values.shape[:-1], outputs)
