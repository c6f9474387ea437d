"""Devices that are there but unfit, as torch describes them."""

import pytest
import torch

from semtasks import InputError, SemtasksError
from semtasks.encoders.runtime import choose_device, claim_device
from semtasks.errors import explaining_memory

PYPI = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]


@pytest.fixture
def card(monkeypatch):
    def install(capability, built=PYPI):
        answers = {"is_available": True, "device_count": 1, "current_device": 0, "set_device": None}
        for name, answer in (answers | {"get_device_capability": capability, "get_arch_list": built}).items():
            monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)

    monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
    return install


@pytest.mark.parametrize(
    ("capability", "built"),
    [((7, 5), PYPI), ((8, 9), PYPI), ((13, 0), PYPI), ((6, 1), ["sm_60"]), ((9, 4), ["gfx942"])],
)
def test_a_card_that_torch_has_kernels_for_is_used(card, capability, built):
    card(capability, built)
    assert choose_device("auto") == claim_device("auto") == torch.device("cuda", 0)


@pytest.mark.parametrize(("capability", "built"), [((6, 1), PYPI), ((7, 0), PYPI), ((12, 0), ["sm_60", "sm_90"])])
def test_any_other_card_gives_way_to_the_cpu(card, capsys, capability, built):
    card(capability, built)
    assert choose_device("auto").type == "cpu"
    assert "using the CPU" in capsys.readouterr().err
    with pytest.raises(InputError, match="no kernels for a GPU of compute capability"):
        choose_device("cuda")


def test_more_processes_than_cards_are_refused(card, monkeypatch):
    card((8, 0))
    monkeypatch.setenv("LOCAL_RANK", "1")
    with pytest.raises(InputError, match="has 1 GPU"):
        claim_device("auto")


def test_an_apple_gpu_is_used_only_where_torch_computes_rightly_on_it(monkeypatch):
    monkeypatch.delenv("ACCELERATE_USE_CPU", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "__version__", "2.14.0")
    assert choose_device("auto").type == "mps"
    monkeypatch.setattr(torch, "__version__", "2.13.1")
    assert choose_device("auto").type == "cpu"
    with pytest.raises(InputError, match="upgrade torch"):
        choose_device("mps")


@pytest.mark.parametrize(
    "words", ["CUDA out of memory.", "DefaultCPUAllocator: not enough memory", "Invalid buffer size: 20.00 GiB"]
)
def test_a_lack_of_memory_is_known_on_every_system(words):
    with pytest.raises(SemtasksError, match="out of memory; take less"), explaining_memory("take less"):
        raise RuntimeError(words)
