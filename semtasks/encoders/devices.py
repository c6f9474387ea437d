"""Choosing a device, sharing work between processes, and what to say when memory runs out."""

import atexit
import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

import torch
import torch.distributed

from semtasks import console
from semtasks.data.options import check_choice
from semtasks.errors import InputError, SemtasksError

T = TypeVar("T")


def rank() -> int:
    return int(os.environ.get("RANK", 0))


def world_size() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def choose(name: str) -> torch.device:
    """Under a launcher, this also joins the other processes."""
    check_choice("--device", name, ("auto", "cpu", "cuda", "mps"))
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        forced = os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")
        name = "cpu" if forced else next(kind for kind, there in present.items() if there)
    if not present[name]:
        raise InputError(f"--device {name}: this machine or this build of torch has none; use --device cpu")
    device = torch.device(name)
    if name == "cpu":
        _keep_freed_memory()
    if name == "cuda":
        device = torch.device(name, int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
        if world_size() == 1 and (count := torch.cuda.device_count()) > 1:
            console.note(f"Using 1 of {count} GPUs. For all: torchrun --nproc-per-node {count} -m semtasks ...")
    if world_size() > 1 and not torch.distributed.is_initialized():
        torch.distributed.init_process_group("nccl" if name == "cuda" else "gloo")
        atexit.register(torch.distributed.destroy_process_group)
    return device


def _keep_freed_memory() -> None:
    """glibc hands each freed activation back to the system, and faulting it in again can take a sixth of a pass."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_max = -1, -4
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)


def describe(device: torch.device) -> str:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    return name if world_size() == 1 else f"{world_size()} x {name}"


def gpu_memory(device: torch.device) -> int:
    return torch.cuda.get_device_properties(device).total_memory


def half_precision(device: torch.device) -> torch.dtype | None:
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def autocast(device: torch.device) -> AbstractContextManager[Any]:
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype) if dtype else nullcontext()


def full_precision(device: torch.device) -> AbstractContextManager[Any]:
    """For the last step to a score, which in bfloat16 would move in steps of 1/64."""
    return torch.autocast("cuda", enabled=False) if device.type == "cuda" else nullcontext()


def put(values: Any, device: torch.device, dtype: torch.dtype = torch.long) -> torch.Tensor:
    """Host values on the device, without making the host wait for it."""
    tensor = torch.as_tensor(values, dtype=dtype)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def my_share(items: Sequence[T]) -> Sequence[T]:
    return items[rank() :: world_size()]


def gather(mine: list[T]) -> list[T]:
    """Every process's items, on every process. Nothing is padded, so nothing is counted twice."""
    if world_size() == 1:
        return mine
    everyone: list[Any] = [None] * world_size()
    torch.distributed.all_gather_object(everyone, mine)
    return [item for part in everyone for item in part]


def wait_for_all() -> None:
    gather([])


@contextmanager
def explaining_memory(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or "out of memory" in str(error) or "allocate memory" in str(error):
            raise SemtasksError(f"out of memory; {remedy}") from error
        raise
