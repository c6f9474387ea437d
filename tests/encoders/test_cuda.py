"""These need a GPU and no download: `make test ARGS="-m cuda -n 0"`."""

import pytest
import torch
import transformers
from helpers import DEV, PAIRS, QUESTIONS, load_head, read, rows_of, save

import semtasks
from semtasks import TrainOptions
from semtasks.encoders.runtime import Runtime

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")]


@pytest.mark.parametrize("architecture", ["roberta", "modernbert"])
@pytest.mark.parametrize("name", DEV)
def test_float32_outputs_match_the_cpu_and_a_step_never_synchronises(tiny, name, architecture):
    def head_on(device, precision):
        torch.manual_seed(0)
        return load_head(name, tiny(architecture), Runtime.choose(torch.device(device), precision), features=True)

    on_cpu, exact, mixed = head_on("cpu", "fp32"), head_on("cuda:0", "fp32"), head_on("cuda:0", "auto")
    examples = on_cpu.encode(read(DEV[name]))
    torch.testing.assert_close(exact.outputs(examples).cpu(), on_cpu.outputs(examples), atol=1e-4, rtol=1e-4)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = mixed.train().losses(examples).sum()
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.parametrize("options", [{}, {"gradient_checkpointing": True}, {"compile": True}])
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_mixed_precision_training_learns(tiny, tmp_path, options, precision):
    if not Runtime(torch.device("cuda:0")).has(precision):
        pytest.skip("this card has no bfloat16")
    settings = {"model": tiny(), "epochs": 25, "lr": 3e-3, "max_length": 96, "options": TrainOptions(**options)}
    run = semtasks.train_sim(
        train=PAIRS, dev=PAIRS, out=tmp_path / "run", device="cuda", precision=precision, **settings
    )
    assert run.score > 0.8
    assert semtasks.evaluate(PAIRS, model=run.path, precision=precision).score == pytest.approx(run.score, abs=1e-3)


def test_roberta_large_trains_within_16_gb(tiny, tmp_path, monkeypatch):
    shape = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16, "intermediate_size": 4096}
    config = transformers.RobertaConfig(vocab_size=50_265, max_position_embeddings=514, pad_token_id=0, **shape)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(tmp_path / "large")
    transformers.AutoTokenizer.from_pretrained(tiny("roberta")).save_pretrained(tmp_path / "large")
    data = save(tmp_path / "q.jsonl", [row | {"article": row["article"] * 12} for row in rows_of(QUESTIONS)])
    card = min(16 * 10**9, Runtime(torch.device("cuda:0")).memory)
    monkeypatch.setattr(Runtime, "memory", card)
    torch.cuda.reset_peak_memory_stats()
    semtasks.train_mc(train=data, dev=data, out=tmp_path / "run", model=tmp_path / "large", epochs=1, device="cuda")
    assert torch.cuda.max_memory_allocated() < 0.9 * card
