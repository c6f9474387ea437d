"""Every shortcut of the forward and backward pass gives what the plain computation gives."""

import functools

import pytest
import torch
import transformers
from helpers import DEV, PAIRS, load_head, loss_and_gradients, read

from semtasks.data.records import Question
from semtasks.encoders import attention, batching, bert
from semtasks.encoders.attention import Layout, OneByOne
from semtasks.encoders.dropout import dropout
from semtasks.encoders.tokens import Tokens
from semtasks.encoders.used_rows import only_used_rows
from semtasks.heads.base import all_inputs
from semtasks.training.schedule import gpu_tokens
from semtasks.training.trainer import build_optimizer

CPU = torch.device("cpu")


@pytest.fixture(params=["cpu", "gpu"])
def style(request, monkeypatch):
    """The GPU's way, with rounded shapes and one attention kernel, run on the CPU."""
    monkeypatch.setattr(batching, "is_gpu", lambda _: request.param == "gpu")


def test_the_last_layer_needs_no_keys_or_values_even_with_biases_and_dropout(tiny, monkeypatch):
    for module in (bert, attention):
        monkeypatch.setattr(module, "dropout", lambda values, *_: values * (torch.arange(values.shape[-1]) % 3))
    adapter = load_head("cross", tiny()).train().encoder.adapter
    torch.manual_seed(0)
    for value in adapter.layers[-1].parameters():
        torch.nn.init.normal_(value, std=0.3)
    states, whole = torch.randn(12, 32), Layout([range(7), range(5)], CPU)
    few = adapter.attend(adapter.layers[-1], states, OneByOne(Layout([[0], [1, 2]], CPU), whole, None))
    torch.testing.assert_close(few, adapter.attend(adapter.layers[-1], states, OneByOne(whole, whole, None))[[0, 8, 9]])


@pytest.mark.parametrize("options", [("bridge", "town"), ("bridge", "xyz")])
def test_sparse_rows_of_the_vocabulary_sum_to_the_dense_gradient(tiny, monkeypatch, options):
    head = load_head("cloze", tiny())
    examples = head.encode([Question("0", "The town bridge.", "The @placeholder.", options, 0)])
    found = loss_and_gradients(head, examples)
    for module in ("encoders.bert", "heads.cloze"):
        monkeypatch.setattr(f"semtasks.{module}.look_up", lambda table, ids: table.weight[ids])
    torch.testing.assert_close(found, loss_and_gradients(head, examples))


@pytest.mark.parametrize("architecture", ["bert", "roberta", "electra", "modernbert"])
@pytest.mark.parametrize("name", DEV)
def test_the_padding_free_pass_has_the_plain_loss_and_gradients(tiny, architecture, name, style):
    head = load_head(name, tiny(architecture))
    examples = head.encode(read(DEV[name])[:4])
    assert head.encoder.adapter
    found = loss_and_gradients(head, examples)
    head.encoder.adapter = None
    torch.testing.assert_close(found, loss_and_gradients(head, examples), atol=2e-5, rtol=1e-4)


@pytest.fixture(scope="module")
def windowed(tiny, tmp_path_factory):
    """Global, local, local, global, local, local, as in Granite R2; a token sees 10 others each way."""
    folder = tmp_path_factory.mktemp("windowed")
    kinds = ["full_attention", "sliding_attention", "sliding_attention"] * 2
    config = transformers.AutoConfig.from_pretrained(tiny("modernbert"))
    config.update({"num_hidden_layers": 6, "layer_types": kinds, "local_attention": 20, "initializer_range": 0.3})
    torch.manual_seed(0)
    transformers.AutoModelForMaskedLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(tiny("modernbert")).save_pretrained(folder)
    return folder


@pytest.mark.parametrize("read_at", [[[0], [0], [0], [0]], [[3, 4], [11], [70, 2], [149]], None])
@pytest.mark.parametrize("rate", [0.0, 1e-9])  # too small to drop anything, but it takes dropout's path
def test_windows_skip_only_what_cannot_reach_the_positions_read(windowed, style, read_at, rate):
    encoder = load_head("cloze", windowed, dropout=rate, max_length=200).train().encoder
    generator, lengths = torch.Generator().manual_seed(0), (5, 12, 80, 150)
    inputs = [Tokens(torch.randint(5, 99, (n,), generator=generator).tolist(), [0] * n) for n in lengths]
    read_at = read_at or [range(n) for n in lengths]
    stock = transformers.AutoModel.from_pretrained(windowed)
    expected = [
        stock(torch.tensor([t.ids])).last_hidden_state[0, list(at)] for t, at in zip(inputs, read_at, strict=True)
    ]
    torch.testing.assert_close(encoder.states(inputs, read_at), torch.cat(expected), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
@pytest.mark.parametrize("read_at", [[[0]] * 8, [[1, 2], [0, 4], [3], [0], [2], [1], [29], [0]], None])
def test_inputs_of_one_length_attend_together_and_get_their_own_states(tiny, windowed, architecture, read_at):
    folder = windowed if architecture == "modernbert" else tiny()
    encoder, stock = load_head("cloze", folder).encoder, transformers.AutoModel.from_pretrained(folder)
    generator, lengths = torch.Generator().manual_seed(0), (5, 5, 5, 9, 5, 5, 30, 30)
    inputs = [Tokens(torch.randint(5, 99, (n,), generator=generator).tolist(), [0] * n) for n in lengths]
    read_at = read_at or [range(n) for n in lengths]
    expected = [
        stock(torch.tensor([t.ids])).last_hidden_state[0, list(at)] for t, at in zip(inputs, read_at, strict=True)
    ]
    torch.testing.assert_close(encoder.states(inputs, read_at), torch.cat(expected), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("window", "rate", "sizes"), [(None, 0, [1, 1, 2, 3]), (10, 0, [1, 1, 1, 1, 3]), (None, 0.1, [1] * 7)]
)
def test_only_short_inputs_without_a_mask_share_a_run(window, rate, sizes):
    whole = Layout([range(n) for n in (256, 256, 32, 32, 8, 8, 8)], CPU)
    assert [run.inputs for run in OneByOne(whole, whole, window).runs(rate)] == sizes


def test_layers_under_a_window_compute_fewer_tokens(windowed):
    encoder, rows = load_head("cloze", windowed, max_length=200).encoder, []
    for layer in encoder.layers():
        layer.mlp.Wi.register_forward_pre_hook(lambda _, given: rows.append(len(given[0])))
    encoder.states([Tokens([7] * 150, [0] * 150)], [[0]])
    assert rows == [150, 150, 150, 21, 11, 1]


@pytest.mark.parametrize("architecture", ["bert", "modernbert", "albert"])
def test_a_gpu_meets_few_shapes(tiny, monkeypatch, architecture):
    monkeypatch.setattr(batching, "is_gpu", lambda _: True)
    encoder, generator, seen = load_head("cloze", tiny(architecture)).encoder, torch.Generator().manual_seed(0), set()
    product = next(module for module in encoder.model.base_model.modules() if type(module) is torch.nn.Linear)
    product.register_forward_pre_hook(lambda _, given: seen.add(("product", given[0].shape)))
    plain = attention.scaled_dot_product_attention

    def attend(query, key, *others):
        seen.add(("attention", query.shape, key.shape))
        return plain(query, key, *others)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", attend)
    for _ in range(60):
        lengths = torch.randint(30, 90, (8,), generator=generator).tolist()
        encoder.states([Tokens([7] * n, [0] * n) for n in lengths], [[3]] * 8)
    assert 2 <= len(seen) <= 16


@pytest.mark.parametrize("architecture", ["bert", "modernbert", "distilbert"])
def test_recomputed_activations_draw_the_same_dropout(tiny, architecture):
    head = load_head("cross", tiny(architecture), dropout=0.2).train()
    examples = head.encode(read(PAIRS)[:4])
    expected = loss_and_gradients(head, examples)
    head.encoder.recompute_activations()
    torch.testing.assert_close(loss_and_gradients(head, examples), expected)


@pytest.mark.parametrize("architecture", ["bert", "modernbert"])
def test_a_compiled_model_has_the_plain_gradients(tiny, monkeypatch, architecture):
    # The whole capture of the graphs, without the minute that generating C++ takes.
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend="aot_eager", fullgraph=True))
    head = load_head("cross", tiny(architecture), dropout=0.1)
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


def test_a_frozen_encoders_vectors_are_reused_in_training(tiny, monkeypatch):
    monkeypatch.setattr("semtasks.heads.bi._REMEMBERED_ARTICLES", 2)
    head = load_head("bi", tiny(), centre=True, topics=True, train_layers=0, first_fit=3)
    head.encoder.freeze_below(0)
    examples = head.encode(read(PAIRS))
    head.fit(examples)
    pooled, head._pooled = head._pooled, None
    found = loss_and_gradients(head.train(), examples[:4])
    head._pooled = pooled
    head._vectors.clear()
    torch.testing.assert_close(found, loss_and_gradients(head, examples[:4]), atol=1e-4, rtol=1e-3)


def test_the_paper_recipe_is_split_to_fit_a_16_gb_card():
    large = transformers.RobertaConfig(hidden_size=1024, num_hidden_layers=24, num_attention_heads=16)
    assert 4 <= gpu_tokens(large, 355_000_000, 355_000_000, 16 * 10**9) // (5 * 200) < 8
