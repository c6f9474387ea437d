"""The runtime's choices, and each fast form of a linear layer against the plain one."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import (
    DEV,
    PAIRS,
    PAIRS_DEV,
    QUESTIONS,
    QUESTIONS_DEV,
    load_head,
    loss_and_gradients,
    predicted_numbers,
    read,
    rows_of,
    weights,
)
from transformers.activations import ACT2FN

import semtasks
from semtasks import InputError
from semtasks.encoders import int8, kernels, runtime
from semtasks.encoders.packing import Packing
from semtasks.encoders.processes import ALONE
from semtasks.encoders.runtime import Runtime
from semtasks.run.folder import RunFolder

CPU = torch.device("cpu")
needs_mkl = pytest.mark.skipif(not torch.backends.mkl.is_available(), reason="this torch has no MKL")
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
needs_int8 = pytest.mark.skipif(not int8.available(), reason="this torch has no 8-bit kernels here")


@pytest.fixture
def processor(monkeypatch):
    def become(name, *features):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name} | dict.fromkeys(features, True))
        kernels.prefers_onednn.cache_clear()

    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA")
    monkeypatch.setattr(kernels, "onednn_has_bfloat16", lambda: True)  # as it says wherever it can emulate it
    yield become
    kernels.prefers_onednn.cache_clear()


@needs_int8
@needs_mkl
@pytest.mark.parametrize(
    ("name", "features", "precision", "frozen", "onednn"),
    [
        ("Intel Xeon", ["avx2", "avx512_vnni"], "fp32", "int8", False),
        ("AMD EPYC", ["avx2"], "fp32", "int8", False),
        ("AMD EPYC", ["avx2", "avx512_f", "avx512_bf16"], "bf16", "int8", True),
        ("Intel Xeon", ["avx2", "avx512_bf16", "amx_bf16", "avx512_fp16"], "bf16", "bf16", False),
    ],
)
def test_auto_follows_the_processor(processor, name, features, precision, frozen, onednn):
    processor(name, *features)
    chosen = Runtime.for_training(CPU, "auto", ALONE)
    assert (chosen.precision, chosen.frozen, kernels.prefers_onednn()) == (precision, frozen, onednn)
    assert str(Runtime(CPU)) == f"CPU in float32 with {'oneDNN' if onednn else 'MKL'}"
    assert Runtime.for_training(CPU, "fp32", ALONE).frozen == "fp32"


@needs_onednn
@needs_mkl
@pytest.mark.parametrize(
    ("name", "features", "kind"),
    [
        ("AMD EPYC", ["avx2"], torch.nn.Linear),
        ("AMD EPYC", ["avx2", "avx512_f"], kernels.OneDnnTrained),
        ("Intel Xeon", ["avx2", "avx512_f"], torch.nn.Linear),
    ],
)
def test_trained_layers_use_onednn_only_where_it_has_wider_instructions(processor, name, features, kind):
    processor(name, *features)
    assert type(Runtime(CPU).trainable(torch.nn.Linear(4, 4))) is kind


@needs_int8
@pytest.mark.parametrize(("head", "frozen"), [("cloze", "int8"), ("classifier", "fp32")])
def test_only_a_head_that_learns_over_8_bits_gets_them(tiny, tmp_path, monkeypatch, head, frozen):
    features = dict(torch.cpu.get_capabilities()) | {"avx2": True, "amx_bf16": False}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    settings = {"head": head, "model": tiny(), "train_layers": 1, "epochs": 1, "limit": 8, "max_length": 96}
    run = semtasks.train_mc(train=QUESTIONS, dev=QUESTIONS_DEV, out=tmp_path / "run", device="cpu", **settings)
    assert RunFolder(run.path).record().frozen_precision == frozen


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), "fp16"), ((9, 0), "bf16")])
def test_auto_on_a_gpu(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert Runtime.choose(torch.device("cuda", 0), "auto").precision == expected
    assert Runtime.choose(torch.device("cuda", 0), "fastest").precision == expected
    with pytest.raises(InputError, match="on the CPU alone"):
        Runtime.choose(torch.device("cuda", 0), "int8")


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--precision", "bf16"], "no bfloat16 instructions"),
        (["--precision", "fp16"], "slower than float32"),
        (["--precision", "fp64"], "not one of auto, fp32, bf16, fp16, int8"),
    ],
)
def test_a_precision_that_cannot_be_had_is_refused_with_the_reason(cli, runs, tmp_path, flags, complaint):
    done = cli("predict", PAIRS_DEV, "--model", runs("cross"), "--out", tmp_path / "p.csv", "--device", "cpu", *flags)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert complaint in done.err


@pytest.mark.parametrize(("kernels", "amx", "expected"), [(1, 0, "int8"), (0, 0, "fp32"), (1, 1, "fp32")])
def test_the_fastest_precision_is_8_bits_where_they_pay(monkeypatch, kernels, amx, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx2": True, "amx_bf16": amx})
    monkeypatch.setattr(int8, "available", lambda: kernels)
    assert Runtime.choose(CPU, "fastest").precision == expected


def test_8_bits_do_not_train(tiny, tmp_path):
    with pytest.raises(InputError, match="int8 is for predicting"):
        semtasks.train_sim(train=PAIRS, out=tmp_path / "run", model=tiny(), precision="int8")
    assert not (tmp_path / "run").exists()


@needs_onednn
@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("bias", [False, True])
def test_packed_layers_and_what_they_fuse(monkeypatch, onednn, dtype, bias):
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: onednn)
    if not onednn:
        monkeypatch.setattr(kernels, "onednn_has_bfloat16", lambda: False)
    torch.manual_seed(0)
    plain = torch.nn.Linear(48, 80, bias).requires_grad_(False)
    packed, close = kernels.pack(plain, dtype), {"atol": 1e-5 if dtype == torch.float32 else 0.04, "rtol": 0}
    for rows in (1, 7, 300):
        values, add = torch.randn(rows, 48), torch.randn(rows, 80)
        kept = add.clone()
        torch.testing.assert_close(kernels.linear(packed, values, add=add).float(), plain(values) + kept, **close)
        assert torch.equal(add, kept)
        torch.testing.assert_close(packed(values[None]).float(), plain(values[None]), **close)
        for activation in (ACT2FN["gelu"], ACT2FN["gelu_new"], ACT2FN["silu"], ACT2FN["relu"]):
            found = kernels.linear(packed, values, activation).float()
            torch.testing.assert_close(found, activation(plain(values)), **close)


@needs_onednn
@pytest.mark.parametrize("architecture", ["bert", "modernbert", "albert"])
def test_training_through_onednn_has_the_plain_gradients(tiny, monkeypatch, architecture):
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: True)
    head = load_head("cross", tiny(architecture))
    examples = head.encode(read(PAIRS)[:4])
    expected = loss_and_gradients(head, examples)
    with Packing(head.encoder, "sim").training(keep_states=True):
        assert any(isinstance(module, kernels.OneDnnTrained) for module in head.modules())
        torch.testing.assert_close(loss_and_gradients(head, examples), expected, atol=2e-5, rtol=1e-4)


@needs_int8
def test_int8_is_close_and_independent_of_the_batch():
    torch.manual_seed(0)
    linear, values = torch.nn.Linear(256, 64), torch.randn(9, 256) * torch.logspace(-1, 2, 9)[:, None]
    outliers = torch.where(torch.arange(256) < 2, 30.0, 1.0)
    values *= outliers
    quantised = int8.calibrate([linear], lambda: linear(torch.randn(200, 256) * outliers))(linear)
    found, expected = quantised(values), linear(values).detach()
    assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.02
    torch.testing.assert_close(quantised(values[:1]), found[:1])


@pytest.mark.parametrize("architecture", ["bert", "albert", "modernbert", "distilbert"])
@pytest.mark.parametrize("name", DEV)
@pytest.mark.parametrize("precision", ["bf16", pytest.param("int8", marks=needs_int8)])
@torch.no_grad()
def test_every_head_stays_close_in_fewer_bits(tiny, architecture, name, precision):
    found = []
    for chosen in ("fp32", precision):
        torch.manual_seed(0)
        head = load_head(name, tiny(architecture), Runtime(CPU, chosen))
        Packing(head.encoder, head.settings.task).pack()
        found.append(head.outputs(head.encode(read(DEV[name]))))
    assert found[1].dtype == torch.float32
    assert not torch.equal(*found)
    torch.testing.assert_close(found[1], found[0], atol=0.05, rtol=0.005)  # cloze sums up to a dozen pieces' scores


@needs_int8
@pytest.mark.parametrize("architecture", ["bert", "albert", "modernbert"])
def test_8_bits_stay_close_with_attention_in_bfloat16(tiny, bfloat16, architecture):
    test_every_head_stays_close_in_fewer_bits(tiny, architecture, "cross", "int8")


@pytest.mark.parametrize(("architecture", "onednn"), [("bert", 0), ("modernbert", 0), ("modernbert", 1), ("albert", 0)])
@pytest.mark.parametrize("name", DEV)
def test_bfloat16_gradients_point_where_float32s_do(tiny, monkeypatch, architecture, onednn, name):
    monkeypatch.setattr("semtasks.encoders.attention.prefers_onednn", lambda: onednn)
    gradients = []
    for precision in ("fp32", "bf16"):
        torch.manual_seed(0)
        head = load_head(name, tiny(architecture), Runtime(CPU, precision)).train(architecture == "bert")
        # Of the scores, since an untrained loss's gradient is the small difference of five nearly equal ones.
        head.outputs(head.encode(read(DEV[name])[:4])).sum().backward()
        gradients.append(torch.cat([value.grad.flatten() for value in head.parameters() if value.grad is not None]))
    assert gradients[1].dtype == torch.float32
    assert not torch.equal(*gradients)
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_a_bfloat16_run_learns_keeps_float32_weights_and_predicts_what_it_scored(cli, tiny, tmp_path, bfloat16):
    run = tmp_path / "run"
    done = cli("train-sim", "--train", PAIRS, "--dev", PAIRS, "--model", tiny(), "--out", run, "--device", "cpu",
               "--epochs", 12, "--lr", 5e-3, "--max-length", 64)  # fmt: skip
    record = json.loads((run / "run.json").read_text())
    assert "on CPU in bfloat16" in done.err
    assert record["precision"] == "bf16"
    assert max(epoch["dev"] for epoch in record["epochs"]) > 0.8
    assert {value.dtype for value in weights(run).values()} == {torch.float32}
    done = cli("predict", PAIRS, "--model", run, "--out", tmp_path / "p.csv", "--device", "cpu")
    assert done.err.count("Computing on CPU in bfloat16.") == 1
    assert rows_of(tmp_path / "p.csv") == rows_of(run / "dev_predictions.csv")
    assert len(set(predicted_numbers(tmp_path / "p.csv").flat)) > 20  # the last layer is not rounded to bfloat16


@needs_int8
def test_int8_serves_embed_and_rerank(runs, tiny, tmp_path):
    texts = [pair.first.text for pair in read(PAIRS)]
    exact, rough = (semtasks.load(runs("bi"), precision=name).embed(texts) for name in ("fp32", "int8"))
    assert 0 < np.abs(exact - rough).max() < 0.02
    options = {"model": tiny(), "out": tmp_path / "r.jsonl"}
    exact, rough = (rows_of(semtasks.rerank(DEV["cloze"], precision=name, **options)) for name in ("fp32", "int8"))
    assert sum(a == b for a, b in zip(exact, rough, strict=True)) >= 10


def test_8_bits_are_refused_where_there_are_no_kernels(runs, monkeypatch):
    monkeypatch.setattr(runtime.int8, "available", lambda: False)
    with pytest.raises(InputError, match="no 8-bit kernels"):
        semtasks.load(runs("cross"), precision="int8")


MANY_SHAPES = """
import torch
from semtasks.encoders import kernels, runtime

runtime.claim_device("cpu")
layer = kernels.OneDnnTrained(torch.nn.Linear(8, 8))
for rows in range(2, 150):
    layer(torch.ones(rows, 8))
with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON_CREATION):
    layer(torch.ones(2, 8))
"""


@needs_onednn
def test_a_command_lets_go_of_the_kernels_of_batches_long_past(monkeypatch):
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        monkeypatch.delenv(name, raising=False)
    done = subprocess.run([sys.executable, "-c", MANY_SHAPES], capture_output=True, text=True, check=True, timeout=200)
    assert "create:cache_miss,cpu,convolution" in done.stdout
