"""The one place that knows the device, the precision, and the kernels that go with them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import torch
from torch import nn

from semtasks import console
from semtasks.data.options import check_choice
from semtasks.encoders import allocator, int8, kernels
from semtasks.encoders.processes import ALONE, Processes
from semtasks.errors import InputError

Packer = Callable[[nn.Linear], nn.Module]
_CPU_TOKENS = 1280
"""Enough for a CPU's matrix kernels to reach their full rate in float32. More only overflows its cache."""


@dataclass(frozen=True)
class Precision:
    words: str
    lacking: Callable[[torch.device], str]
    """Why a device can't compute in it, or nothing."""
    packer: Callable[[Sequence[nn.Linear], Callable[[], object]], Packer]
    """Prepares for linear layers that will not change. It may call the second argument, to see their typical inputs."""
    autocast: torch.dtype | None = None
    trains: bool = True


def native_bfloat16() -> bool:
    features, cap = torch.cpu.get_capabilities(), os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    capped = re.fullmatch("SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?", cap)  # oneDNN then emulates it on any processor
    present = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return present and not capped and kernels.onednn_has_bfloat16()


def _lacks_bfloat16(device: torch.device) -> str:
    if device.type == "cuda":
        return "" if torch.cuda.get_device_capability(device)[0] >= 8 else "this GPU is too old for bfloat16"
    if device.type == "mps":
        return "" if torch.backends.mps.is_macos_or_newer(14, 0) else "bfloat16 needs macOS 14 or later"
    return "" if native_bfloat16() else "this CPU has no bfloat16 instructions, and emulating them is slow"


def _lacks_float16(device: torch.device) -> str:
    return "torch's float16 is far slower than float32 on a CPU" if device.type == "cpu" else ""


def _lacks_int8(device: torch.device) -> str:
    if device.type != "cpu":
        return "8 bits run on the CPU alone"
    return "" if int8.available() else "this build of torch has no 8-bit kernels for this processor"


def _int8_pays(device: torch.device) -> bool:
    """With AMX, bfloat16 products are so quick that turning their inputs into bytes would cost more than it saves."""
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx2")) and not features.get("amx_bf16") and not _lacks_int8(device)


def _floating(words: str, dtype: torch.dtype, lacking: Callable[[torch.device], str]) -> Precision:
    packer = partial(kernels.pack, dtype=dtype)
    return Precision(words, lacking, lambda *_: packer, None if dtype == torch.float32 else dtype)


PRECISIONS = {
    "fp32": _floating("float32", torch.float32, lambda _: ""),
    "bf16": _floating("bfloat16", torch.bfloat16, _lacks_bfloat16),
    "fp16": _floating("float16", torch.float16, _lacks_float16),
    "int8": Precision("8 bits", _lacks_int8, int8.calibrate, trains=False),
}


def _unusable(device: torch.device) -> str:
    """Why a device that is there can't be computed on, or nothing."""
    if device.type == "mps" and torch.torch_version.TorchVersion(torch.__version__) < "2.14":
        return "torch before 2.14 computes wrong numbers on Apple's GPUs; upgrade torch"
    if device.type != "cuda":
        return ""
    major, minor = torch.cuda.get_device_capability(device)
    # Compiled kernels (sm) serve the later cards of their generation, and portable ones (compute) all later cards.
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built or any(
        (int(a), int(b)) <= (major, minor) and (form != "sm" or int(a) == major) for form, a, b in built
    ):
        return ""
    remedy = "install a build that has, such as torch 2.14 for CUDA 12.6 on cards older than 7.5"
    return f"this build of torch has no kernels for a GPU of compute capability {major}.{minor}; {remedy}"


def choose_device(name: str, gpu: int | None = None) -> torch.device:
    """Plain `cuda` is the `gpu`-th, or else the program's current one."""
    kind, index = name.split(":") if re.fullmatch(r"cuda:\d+", name) else (name, "")
    check_choice("`device`", kind, ("auto", "cpu", "cuda", "mps"))
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if kind == "auto":
        forced = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")
        kind = "cpu" if forced else next(kind for kind, there in present.items() if there)
    if not present[kind] or (index and int(index) >= torch.cuda.device_count()):
        raise InputError(f'`device="{name}"`: this machine or this build of torch has none; use `device="cpu"`')
    device = torch.device(kind)
    if kind == "cuda":
        if gpu and gpu >= (count := torch.cuda.device_count()):
            raise InputError(f"LOCAL_RANK is {gpu}, but this machine has {count} GPU(s); start one process for each")
        device = torch.device(kind, int(index) if index else torch.cuda.current_device() if gpu is None else gpu)
    if reason := _unusable(device):
        if name != "auto":
            raise InputError(f'`device="{name}"`: {reason}')
        console.warn(f"using the CPU, since {reason}")
        return torch.device("cpu")
    return device


def claim_device(name: str, processes: Processes = ALONE) -> torch.device:
    """For a command, which unlike a loaded model may set up the whole process for its work."""
    check_choice("`device`", name, ("auto", "cpu", "cuda", "mps"))
    device = choose_device(name, int(os.environ.get("LOCAL_RANK", 0)))
    if device.type == "cuda":
        torch.cuda.set_device(device)
        if processes.count == 1 and (count := torch.cuda.device_count()) > 1:
            console.note(f"Using 1 of {count} GPUs. For all: torchrun --nproc-per-node {count} -m semtasks ...")
    else:
        allocator.keep_freed_memory()
        kernels.keep_few_kernels()
    return device


def device_for(name: str, precision: str) -> str:
    """8 bits run on the CPU, even where there is a GPU."""
    return "cpu" if (name, precision) == ("auto", "int8") else name


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: str = "fp32"
    processes: Processes = ALONE
    frozen: str | None = None
    """In training, the precision of layers that need no gradient, which lose their dropout. None runs all alike."""

    @classmethod
    def choose(cls, device: torch.device, precision: str, processes: Processes = ALONE) -> Self:
        """`auto` is the fastest floating-point arithmetic here, and `fastest` takes 8 bits where they beat it."""
        if precision == "fastest":
            precision = "int8" if _int8_pays(device) else "auto"
        check_choice("`precision`", precision, ("auto", *PRECISIONS))
        if precision == "auto":
            wanted = {"cuda": ["bf16", "fp16"], "cpu": ["bf16"]}.get(device.type, [])
            precision = next((name for name in wanted if not PRECISIONS[name].lacking(device)), "fp32")
        if reason := PRECISIONS[precision].lacking(device):
            offered = [name for name, kind in PRECISIONS.items() if not kind.lacking(device)]
            raise InputError(
                f'`precision="{precision}"`: {reason}; {device.type.upper()} has {", ".join(offered)} here'
            )
        return cls(device, precision, processes)

    @classmethod
    def for_predicting(cls, device: str, precision: str, processes: Processes = ALONE) -> Self:
        """For a command, which claims its device."""
        return cls.choose(claim_device(device_for(device, precision), processes), precision, processes)

    @classmethod
    def for_training(
        cls, device: torch.device, precision: str, processes: Processes, *, allow_int8: bool = True
    ) -> Self:
        if precision == "fastest" or (precision in PRECISIONS and not PRECISIONS[precision].trains):
            raise InputError(f"{precision} is for predicting; train with another `precision`, and predict with this")
        runtime = cls.choose(device, precision, processes)
        cheaper = allow_int8 and precision == "auto" and _int8_pays(device)
        return replace(runtime, frozen="int8" if cheaper else runtime.precision)

    def has(self, precision: str) -> bool:
        return precision in PRECISIONS and not PRECISIONS[precision].lacking(self.device)

    @property
    def where(self) -> str:
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else self.device.type.upper()
        return name if self.processes.count == 1 else f"{self.processes.count} x {name}"

    @property
    def kernels(self) -> str | None:
        """The library behind float32 products on a CPU, where there is a choice of two."""
        if self.device.type != "cpu" or self.precision != "fp32":
            return None
        return "oneDNN" if kernels.prefers_onednn() else "MKL" if torch.backends.mkl.is_available() else None

    def describe(self, frozen: str | None = None) -> str:
        cheaper = (
            f" ({PRECISIONS[frozen].words} where no gradient is needed)" if frozen and frozen != self.precision else ""
        )
        library = f" with {self.kernels}" if self.kernels else ""
        return f"{self.where} in {PRECISIONS[self.precision].words}{library}{cheaper}"

    __str__ = describe

    def autocast(self) -> torch.autocast:
        """Only an encoder's layers run under this, so that all else, a head included, is float32."""
        # Attention has no 8-bit form, so it takes the next fastest.
        dtype = PRECISIONS["bf16" if self.precision == "int8" and self.has("bf16") else self.precision].autocast
        return torch.autocast(self.device.type, dtype) if dtype else self.float32()

    def float32(self) -> torch.autocast:
        """Undoes an autocast that a host program or the Trainer has started."""
        return torch.autocast(self.device.type, enabled=False)

    @property
    def scales_loss(self) -> bool:
        return PRECISIONS[self.precision].autocast == torch.float16

    @property
    def bytes_a_number(self) -> int:
        """Of the activations."""
        return (PRECISIONS[self.precision].autocast or torch.float32).itemsize

    @property
    def tokens_at_once(self) -> int:
        """The size of batch that suits a device which gains nothing from a larger one."""
        return _CPU_TOKENS * 4 // self.bytes_a_number

    def trainable(self, layer: nn.Linear) -> nn.Module:
        """The same weights, with the fastest kernels that have gradients."""
        slow = self.device.type == "cpu" and self.precision == "fp32" and kernels.prefers_onednn()
        return kernels.OneDnnTrained(layer) if slow else layer

    @property
    def memory(self) -> int:
        """The bytes that this process may count as its own."""
        if self.device.type == "cuda":
            return torch.cuda.get_device_properties(self.device).total_memory

        import psutil

        return psutil.virtual_memory().total // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
