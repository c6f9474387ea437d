"""Frozen layers run once, in their cheapest form, and a resumed run still ends bit for bit as an unbroken one."""

import shutil
import signal

import pytest
import torch
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV, largest_difference, load_head, loss_and_gradients, read
from safetensors.torch import load_file, save_file
from torch.optim.optimizer import register_optimizer_step_post_hook

import semtasks
from semtasks import InputError
from semtasks.encoders import attention, batching, kernels, packing
from semtasks.encoders.bert import Bert
from semtasks.encoders.packing import Packing
from semtasks.encoders.runtime import Runtime
from semtasks.run.folder import RunFolder

CPU = torch.device("cpu")


@pytest.fixture
def job(tiny):
    settings = {"head": "cloze", "features": True, "first_fit": 10, "train_layers": 1, "epochs": 3, "lr": 1e-3}
    settings["batch_size"] = 8
    return {"train": QUESTIONS, "dev": QUESTIONS_DEV, "model": tiny(), "max_length": 96, "keep": "last"} | settings


def interrupted(step, command=semtasks.train_mc, **arguments):
    steps = []

    def count(optimizer, *_):
        steps.extend([1] * isinstance(optimizer, torch.optim.AdamW))
        if len(steps) == step:
            signal.raise_signal(signal.SIGINT)

    with register_optimizer_step_post_hook(count), pytest.raises(KeyboardInterrupt):
        command(**arguments)


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999_999), ("int8", 0.99)])
def test_kept_states_give_the_plain_gradients(tiny, architecture, precision, least):
    head = load_head("cloze", tiny(architecture), Runtime(CPU, frozen=precision), dropout=0.0)
    head.encoder.freeze_below(1)
    examples = head.train().encode(read(QUESTIONS)[:6])

    def gradient():
        return torch.cat([value.flatten() for value in loss_and_gradients(head, examples)[1].values()]).double()

    expected = gradient()
    with Packing(head.encoder, "mc").training(keep_states=True):
        head.losses(examples[::2])
        assert torch.cosine_similarity(gradient(), expected, dim=0) > least
    assert torch.equal(gradient(), expected)


@pytest.mark.parametrize(("share", "times"), [(0.2, 1), (0, 3)])
def test_an_input_passes_the_frozen_layers_once_if_memory_allows(job, tmp_path, monkeypatch, share, times):
    monkeypatch.setitem(packing._KEPT_SHARE, "cpu", share)
    seen, embed = [], Bert.embed
    monkeypatch.setattr(Bert, "embed", lambda self, inputs, layout: seen.extend(inputs) or embed(self, inputs, layout))
    semtasks.train_mc(out=tmp_path / "run", **job)
    examples = load_head("cloze", job["model"]).encode(read(QUESTIONS))
    counts = [seen.count(example.inputs[0]) for example in examples]
    assert (min(counts), max(counts)) == (times, times + (not share))  # without memory, the first fit adds one


@pytest.mark.parametrize(
    ("precision", "epochs", "step", "onednn"),
    [("auto", 3, 6, False), ("fp32", 3, 7, False), ("fp32", 1, 2, True), ("bf16", 2, 4, False), ("auto", 2, 8, False)],
)
def test_resuming_is_exact_in_every_precision(job, tmp_path, monkeypatch, request, precision, epochs, step, onednn):
    if precision == "bf16":
        request.getfixturevalue("bfloat16")
    monkeypatch.setattr(kernels, "prefers_onednn", lambda: onednn)
    job |= {"epochs": epochs, "device": "cpu"}
    interrupted(step, out=tmp_path / "run", precision=precision, **job)
    resumed = semtasks.train_mc(out=tmp_path / "run", resume=True, **job).path  # auto: it keeps what it began with
    unbroken = semtasks.train_mc(out=tmp_path / "unbroken", precision=precision, **job).path
    assert largest_difference(resumed, unbroken) == 0
    first, second = (RunFolder(run).record() for run in (resumed, unbroken))
    assert (first.precision, first.frozen_precision) == (second.precision, second.frozen_precision)
    assert [(e.loss, e.dev) for e in first.epochs] == [(e.loss, e.dev) for e in second.epochs]
    found = semtasks.predict(QUESTIONS_DEV, model=resumed, out=tmp_path / "p.csv", device="cpu")
    assert found.read_bytes() == (resumed / "dev_predictions.csv").read_bytes()


def test_a_resumed_run_says_when_it_cannot_keep_its_precision(job, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr("semtasks.encoders.runtime.native_bfloat16", lambda: True)
        interrupted(2, out=tmp_path / "run", device="cpu", **job)
    run = semtasks.train_mc(out=tmp_path / "run", resume=True, device="cpu", **job).path
    assert "began in bf16 and can't keep its arithmetic, since this device lacks bf16" in capsys.readouterr().err
    assert RunFolder(run).record().precision == "fp32"


def test_a_run_does_not_resume_over_other_frozen_weights(tiny, tmp_path):
    base = shutil.copytree(tiny(), tmp_path / "base")
    job = {"train": PAIRS, "dev": PAIRS_DEV, "model": base, "train_layers": 1, "out": tmp_path / "run"}
    interrupted(2, semtasks.train_sim, **job)
    save_file(
        {name: value * 2 for name, value in load_file(base / "model.safetensors").items()}, base / "model.safetensors"
    )
    with pytest.raises(InputError, match="not those that it began from"):
        semtasks.train_sim(resume=True, **job)


@pytest.mark.parametrize("architecture", ["roberta", "modernbert", "distilbert"])
def test_attention_without_gradients_never_gets_dropout(tiny, monkeypatch, architecture):
    """MPS raises for that."""
    calls, plain = [], torch.nn.functional.scaled_dot_product_attention

    def attend(query, key, value, attn_mask=None, dropout_p=0.0, **options):
        calls.append((query.requires_grad, dropout_p))
        return plain(query, key, value, attn_mask, dropout_p, **options)

    monkeypatch.setattr(batching, "is_gpu", lambda _: True)
    for module in (attention, torch.nn.functional):
        monkeypatch.setattr(module, "scaled_dot_product_attention", attend)
    head = load_head("cloze", tiny(architecture), Runtime(CPU, frozen="fp32"), dropout=0.1)
    head.encoder.freeze_below(1)
    head.train().losses(head.encode(read(QUESTIONS)[:2]))
    assert calls == [(False, 0.0), (True, 0.1)]
