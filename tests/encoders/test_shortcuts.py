"""Every shortcut gives what the plain computation gives."""

import functools

import pytest
import torch
import transformers
from helpers import DEV, PAIRS, load_head, read

from semtasks.data.records import Question
from semtasks.encoders import lean
from semtasks.encoders.dropout import dropout
from semtasks.encoders.int8 import Int8Linear, Levels, quantise
from semtasks.encoders.used_rows import only_used_rows
from semtasks.heads.base import all_inputs
from semtasks.training.schedule import gpu_tokens
from semtasks.training.trainer import build_optimizer


def loss_and_gradients(head, examples):
    head.zero_grad()
    torch.manual_seed(0)
    loss = head.losses(examples).mean()
    loss.backward()
    return loss, {name: value.grad.clone() for name, value in head.named_parameters() if value.grad is not None}


def plain_last_layer(layer, states, wanted, rest, sizes):
    return lean._layer(layer, states, wanted, rest, lean.one_by_one(*sizes))


def test_the_last_layer_needs_no_keys_or_values_even_with_biases_and_dropout(tiny, monkeypatch):
    monkeypatch.setattr(lean, "dropout", lambda values, *_: values * (torch.arange(values.shape[-1]) % 3))
    layer = load_head("cross", tiny()).train().encoder.layers()[-1]
    torch.manual_seed(0)
    for value in layer.parameters():
        torch.nn.init.normal_(value, std=0.3)
    states = torch.randn(12, 32)
    arguments = layer, states, states[[0, 8, 9]], lean.after_attention, ([1, 2], [7, 5])
    torch.testing.assert_close(lean._few_queries(*arguments), plain_last_layer(*arguments))


@pytest.mark.parametrize("options", [("bridge", "town"), ("bridge", "xyz")])
def test_sparse_rows_of_the_vocabulary_sum_to_the_dense_gradient(tiny, monkeypatch, options):
    head = load_head("cloze", tiny())
    examples = head.encode([Question("0", "The town bridge.", "The @placeholder.", options, 0)])
    found = loss_and_gradients(head, examples)
    for module in ("encoders.lean", "heads.cloze"):
        monkeypatch.setattr(f"semtasks.{module}.look_up", lambda table, ids: table.weight[ids])
    torch.testing.assert_close(found, loss_and_gradients(head, examples))


@pytest.mark.parametrize("architecture", ["bert", "roberta", "electra"])
@pytest.mark.parametrize("name", DEV)
@pytest.mark.parametrize("attention", ["cpu", "gpu"])
def test_the_lean_pass_has_the_plain_loss_and_gradients(tiny, monkeypatch, architecture, name, attention):
    if attention == "gpu":
        monkeypatch.setattr(lean, "_few_queries", plain_last_layer)
        monkeypatch.setattr(lean, "one_by_one", lambda *sizes: lean.all_at_once(*sizes, torch.device("cpu")))
    head = load_head(name, tiny(architecture))
    examples = head.encode(read(DEV[name])[:4])
    assert head.encoder.lean
    found = loss_and_gradients(head, examples)
    head.encoder.lean = False
    torch.testing.assert_close(found, loss_and_gradients(head, examples), atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
def test_recomputed_activations_draw_the_same_dropout(tiny, architecture):
    head = load_head("cross", tiny(architecture), dropout=0.2).train()
    examples = head.encode(read(PAIRS)[:4])
    expected = loss_and_gradients(head, examples)
    head.encoder.recompute_activations()
    torch.testing.assert_close(loss_and_gradients(head, examples), expected)


def test_a_compiled_model_has_the_plain_gradients(tiny, monkeypatch):
    # The whole capture of the graphs, without the minute that generating C++ takes.
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend="aot_eager", fullgraph=True))
    head = load_head("cross", tiny())
    examples = head.encode(read(PAIRS)[:4])
    expected = loss_and_gradients(head, examples)
    head.encoder.compile_layers()
    torch.testing.assert_close(loss_and_gradients(head, examples), expected)
    assert loss_and_gradients(head.train(), examples)[0] != expected[0]


def test_dropout_drops_the_right_share_without_bias():
    values = torch.ones(1001, 999, requires_grad=True)
    torch.manual_seed(0)
    dropped = dropout(values, 0.1, True)
    dropped.sum().backward()
    assert (dropped == 0).float().mean().item() == pytest.approx(0.1, abs=0.002)
    assert dropped.max().item() == pytest.approx(1 / 0.9, rel=1e-4)
    assert torch.equal(values.grad, dropped)
    assert not torch.equal(dropout(values, 0.1, True), dropped)
    assert dropout(values, 0.1, False) is values


def test_training_only_the_used_embeddings_changes_no_weight(tiny):
    def train(head, examples):
        optimizer = build_optimizer(head)
        for example in examples:
            loss_and_gradients(head, [example])
            optimizer.step()
        return sum(value.numel() for group in optimizer.param_groups for value in group["params"])

    heads = []
    for _ in range(2):
        torch.manual_seed(0)
        heads.append(load_head("cross", tiny(), lr=1e-3, weight_decay=0.1, adam_epsilon=1e-4))
    examples = heads[0].encode(read(PAIRS)[:4])
    with only_used_rows(heads[0].encoder.model, {token for tokens in all_inputs(examples) for token in tokens.ids}):
        fewer = train(heads[0], examples)
    assert fewer < train(heads[1], examples)
    torch.testing.assert_close(heads[0].state_dict(), heads[1].state_dict())


@pytest.mark.parametrize("name", DEV)
def test_a_step_never_reads_a_value_back_from_the_device(tiny, name):
    """Tensors on the meta device have no values, so anything that would make the host wait raises."""
    extras = dict.fromkeys(["siamese", "features", "answer_prior", "centre", "topics"], True)
    head = load_head(name, tiny("roberta"), frequency_weight=1.0, **extras).train()
    examples = head.encode(read(DEV[name])[:4])
    head.to("meta")
    with pytest.raises(RuntimeError):
        head.losses(examples).sum().item()
    assert loss_and_gradients(head, examples)[1]


def test_a_frozen_encoders_vectors_are_reused_in_training(tiny, monkeypatch):
    monkeypatch.setattr("semtasks.heads.bi._REMEMBERED_ARTICLES", 2)
    head = load_head("bi", tiny(), centre=True, topics=True, train_layers=0, first_fit=3)
    head.encoder.freeze_below(0)
    examples = head.encode(read(PAIRS))
    head.fit(examples)
    embed, head.embed = head.embed, None
    found = loss_and_gradients(head.train(), examples[:4])
    head.embed = embed
    head._vectors.clear()
    torch.testing.assert_close(found, loss_and_gradients(head, examples[:4]), atol=1e-4, rtol=1e-3)


def test_int8_is_close_and_independent_of_the_batch():
    torch.manual_seed(0)
    linear, values = torch.nn.Linear(256, 64), torch.randn(9, 256) * torch.logspace(-1, 2, 9)[:, None]
    outliers = torch.where(torch.arange(256) < 2, 30.0, 1.0)
    values *= outliers
    quantised = Int8Linear(linear, Levels(torch.randn(200, 256) * outliers, linear.weight.detach()))
    found, expected = quantised(values), linear(values).detach()
    assert ((found - expected).norm(dim=1) / expected.norm(dim=1)).max() < 0.02
    torch.testing.assert_close(quantised(values[:1]), found[:1])


@pytest.mark.parametrize("architecture", ["bert", "albert", "modernbert"])
def test_int8_models_stay_close(tiny, architecture):
    head = load_head("cross", tiny(architecture)).requires_grad_(False)
    examples = head.encode(read(PAIRS))
    expected = head.outputs(examples)
    quantise(head)
    assert 0 < (head.outputs(examples) - expected).abs().max() < 0.05


def test_the_paper_recipe_is_split_to_fit_a_16_gb_card():
    large = transformers.RobertaConfig(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16)
    assert 4 <= gpu_tokens(large, 355_000_000, 355_000_000, 16 * 10**9) // (5 * 200) < 8
