"""As much of the GPU's path as a CPU can run: tensors that have a device and a type, but no values."""

import os

import numpy as np
import pytest
import torch
from helpers import DEV, load_head, loss_and_gradients, read
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.overrides import TorchFunctionMode

from semtasks.encoders import processes
from semtasks.encoders.packing import Packing
from semtasks.encoders.runtime import Runtime

CUDA = torch.device("cuda", 0)
EXTRAS = dict.fromkeys(["siamese", "features", "answer_prior", "centre", "topics"], True) | {"frequency_weight": 1.0}


@pytest.mark.parametrize("architecture", ["roberta", "modernbert"])
@pytest.mark.parametrize("name", DEV)
def test_a_step_never_reads_a_value_back_from_the_device(tiny, monkeypatch, name, architecture):
    """Tensors on the meta device have no values, so anything that would make the host wait raises."""
    monkeypatch.setattr(Runtime, "autocast", lambda _: torch.autocast("cpu", enabled=False))
    head = load_head(name, tiny(architecture), **EXTRAS).train()
    examples = head.encode(read(DEV[name])[:4])
    head.to("meta").encoder.runtime = Runtime(torch.device("meta"))
    with pytest.raises(RuntimeError):
        head.losses(examples).sum().item()
    assert loss_and_gradients(head, examples)[1]


def put(values, device, dtype=torch.long):
    return torch.empty(np.shape(values), dtype=dtype, device=device)


class _WithoutDeviceGuards(TorchFunctionMode):
    """A few of Python's tensor methods select their CUDA device first, which a CPU build can't. These go by meta."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        guarded = (torch.Tensor.__getitem__, torch.Tensor.__invert__, torch.Tensor.contiguous)
        if function not in guarded or arguments[0].device != CUDA:
            return function(*arguments, **options or {})
        found = function(torch.empty(arguments[0].shape, dtype=arguments[0].dtype, device="meta"), *arguments[1:])
        return torch.empty(found.shape, dtype=found.dtype, device=CUDA)


@pytest.mark.skipif(torch.cuda.is_available(), reason="the tests in test_cuda.py run on the real device")
@pytest.mark.parametrize("architecture", ["roberta", "modernbert"])
@pytest.mark.parametrize("name", DEV)
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_all_of_a_forward_pass_is_on_the_gpu_and_its_scores_are_float32(
    tiny, monkeypatch, architecture, name, precision
):
    head = load_head(name, tiny(architecture), **EXTRAS).requires_grad_(False)
    examples, products = head.encode(read(DEV[name])[:4]), []
    head.encoder.runtime = Runtime(CUDA, precision)
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda *_, **__: True)
    for module in ("encoders.encoder", "encoders.attention", "heads.choice"):
        monkeypatch.setattr(f"semtasks.{module}.put", put)  # the real one needs pinned memory
    with FakeTensorMode(allow_non_fake_inputs=True), _WithoutDeviceGuards(), torch.no_grad():
        for module in head.modules():
            for store in (module._parameters, module._buffers):
                store |= {
                    key: torch.empty(v.shape, dtype=v.dtype, device=CUDA) for key, v in store.items() if v is not None
                }
        Packing(head.encoder, head.settings.task).pack()
        first = next(module for module in head.encoder.layers()[0].modules() if type(module).__name__ == "Cast")
        first.register_forward_hook(lambda *given: products.append(given[2].dtype))
        losses = head.losses(examples)
    assert (losses.device, losses.dtype, losses.shape) == (CUDA, torch.float32, (4,))
    assert set(products) == {torch.bfloat16 if precision == "bf16" else torch.float16}


def test_a_launcher_that_sets_no_local_rank_still_spreads_over_the_gpus(monkeypatch):
    monkeypatch.setattr(os, "environ", {"RANK": "6", "WORLD_SIZE": "8"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    with processes.joined() as joined:
        assert (joined.rank, joined.count, os.environ["LOCAL_RANK"]) == (6, 8, "2")
