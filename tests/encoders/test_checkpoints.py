"""Checkpoints load as their authors published them, or are refused."""

import hashlib
import json
import logging.handlers
import os
import re
import shutil
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, load_head, predicted_numbers, read, rows_of, serve
from huggingface_hub import constants, hf_api
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import semtasks
from semtasks import InputError, SemtasksError
from semtasks.encoders.library_logs import quiet
from semtasks.encoders.pretrained import Pretrained
from semtasks.model.loading import open_model

TEXTS = [pair.first.whole for pair in read(PAIRS)[:9]] + ["Bridge", "The town. " * 400]


def edit(path, change):
    content = json.loads(path.read_text())
    path.write_text(json.dumps(change(content)))


@pytest.fixture
def published(tiny, tmp_path):
    def save(pooling="mean", after=(), architecture="bert", length=40, include_prompt=True, **options):
        encoder = modules.Transformer(tiny(architecture), max_seq_length=length)
        parts = [encoder, modules.Pooling(32, pooling, include_prompt=include_prompt), *after]
        SentenceTransformer(modules=parts, device="cpu", **options).save(str(tmp_path / "st"), create_model_card=False)
        return tmp_path / "st"

    torch.manual_seed(0)
    return save


def assert_same_vectors(ours, theirs=None, texts=TEXTS):
    expected = SentenceTransformer(str(theirs or ours), device="cpu").float().encode(texts, normalize_embeddings=True)
    np.testing.assert_allclose(semtasks.load(ours, task="sim", precision="fp32").embed(texts), expected, atol=1e-4)


PROMPT = {"prompts": {"news": "the news of the day: "}, "default_prompt_name": "news"}


@pytest.mark.parametrize("pooling", [*modules.Pooling.POOLING_MODES, ("max", "cls", "mean_sqrt_len_tokens")])
@pytest.mark.parametrize("prompt", [{}, PROMPT | {"include_prompt": False}])
def test_every_pooling_is_the_librarys(published, pooling, prompt):
    assert_same_vectors(published(pooling, **prompt))


@pytest.mark.parametrize("architecture", ["roberta", "modernbert", "distilbert"])
def test_layers_after_pooling_a_prompt_and_a_truncated_vector(published, architecture):
    norm = modules.LayerNorm(24)
    torch.nn.init.normal_(norm.norm.weight)
    after = [modules.Dense(32, 24), modules.Dropout(0.5), norm, modules.Normalize()]
    after += [modules.Dense(24, 16, bias=False, activation_function=torch.nn.GELU(), use_residual=True)]
    assert_same_vectors(published("max", after, architecture, truncate_dim=12, **PROMPT))


def test_the_older_files_of_the_library(published):
    folder = published(after=[modules.Dense(32, 8)])
    flags = {"word_embedding_dimension": 32, "pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": False}
    (folder / "1_Pooling/config.json").write_text(json.dumps(flags))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 24, "do_lower_case": True}))
    edit(folder / "tokenizer.json", lambda state: state | {"normalizer": state["normalizer"] | {"lowercase": False}})
    torch.save(load_file(folder / "2_Dense/model.safetensors"), folder / "2_Dense/pytorch_model.bin")
    (folder / "2_Dense/model.safetensors").unlink()
    (folder / "0_Transformer").mkdir()
    for name in (
        "config.json",
        "model.safetensors",
        "sentence_bert_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
    ):
        (folder / name).rename(folder / "0_Transformer" / name)
    edit(folder / "modules.json", lambda listed: [listed[0] | {"path": "0_Transformer"}, *listed[1:]])
    assert_same_vectors(folder)


@pytest.mark.parametrize(("named", "read_at_most"), [(40, 40), (514, 512)])
def test_an_untrained_model_reads_the_length_that_it_names_up_to_512(published, named, read_at_most):
    folder, texts = published(length=named), TEXTS[-1:]
    vectors = [
        semtasks.load(folder, task="sim", max_length=n).embed(texts) for n in (None, read_at_most, read_at_most - 1)
    ]
    assert np.array_equal(vectors[0], vectors[1])
    assert not np.array_equal(vectors[0], vectors[2])


@pytest.mark.parametrize("train_layers", [None, 0])
def test_a_run_trains_and_keeps_the_modules_that_it_began_with(published, tmp_path, train_layers):
    folder = published("max", [modules.Dense(32, 8)], **PROMPT)
    settings = {"head": "bi", "model": folder, "epochs": 1, "lr": 1e-3, "max_length": 48, "train_layers": train_layers}
    run = semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path / "run", **settings).path
    before, after = (
        load_file(place / "2_Dense/model.safetensors")["linear.weight"] for place in (folder, run / "model")
    )
    assert (0 < (after - before).abs().max() < 5e-3) == (train_layers is None)  # at lr, not at head_lr
    shutil.rmtree(folder)
    assert_same_vectors(run, run / "model")


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["sentence-transformers/all-MiniLM-L6-v2"])
def test_a_model_from_the_hub(name):
    assert_same_vectors(name)


@pytest.mark.parametrize(
    ("file", "change", "complaint"),
    [
        ("modules.json", lambda m: [*m, {"path": "3", "type": "sentence_transformers.models.LSTM"}], "models.LSTM"),
        ("modules.json", lambda m: [m[0] | {"type": "custom_st.Transformer"}, *m[1:]], "custom_st.Transformer"),
        ("modules.json", lambda m: m[:1], "no Pooling"),
        ("modules.json", lambda m: [*m[:2], m[2] | {"path": "gone"}], "lacks gone/config.json"),
        ("1_Pooling/config.json", lambda c: c | {"pooling_mode": "attention"}, "attention pooling"),
        ("2_Dense/config.json", lambda c: c | {"activation_function": "os.system"}, "2_Dense.*os.system"),
        ("2_Dense/config.json", lambda c: c | {"out_features": 9}, "2_Dense"),
    ],
)
def test_a_module_that_cannot_be_applied_is_refused_by_name(published, file, change, complaint):
    folder = published(after=[modules.Dense(32, 8)])
    edit(folder / file, change)
    with pytest.raises(InputError, match=complaint):
        semtasks.load(folder, task="sim")


@pytest.fixture
def serve_hub(tmp_path, monkeypatch):
    @contextmanager
    def start(respond):
        with serve(respond) as url:
            monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
            monkeypatch.setattr(constants, "ENDPOINT", url)
            template = url + "/{repo_id}/resolve/{revision}/{filename}"
            monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
            monkeypatch.setattr(hf_api.api, "endpoint", url)
            monkeypatch.setattr("transformers.utils.hub._hf_api", None, raising=False)  # it keeps its first address
            yield

    return start


class Hub:
    """Serves a folder for each commit of own/model. The last is main's."""

    def __init__(self, *folders):
        self.commits = {str(number) * 40: Path(folder) for number, folder in enumerate(folders, 1)}
        self.asked, self.down = [], False

    def __call__(self, path, _):
        self.asked.append(path)
        if self.down:
            return 503, b""
        commit = next((commit for commit in self.commits if commit in path), max(self.commits))
        names = [file.name for file in self.commits[commit].iterdir()]
        if "/tree/" in path:
            files = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in names]
            return 200, json.dumps([] if "templates" in path else files).encode()
        if path.startswith("/api/"):
            return 200, json.dumps({"id": "own/model", "sha": commit}).encode()
        if (name := path.split("/", 5)[5]) not in names:
            return 404, b"", {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
        content = (self.commits[commit] / name).read_bytes()
        return 200, content, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}


def loaded(revision=None):
    source = Pretrained("own/model", "own/model", revision)
    config, tokenizer = source.encoder_parts()
    assert source.file("modules.json") is None
    model = source.model(transformers.AutoModel, config)[0]
    return source.commit, tokenizer.encode("The town"), model.get_input_embeddings().weight.tolist()


@pytest.mark.parametrize(("revision", "requests"), [("1" * 40, 0), (None, 1)])
def test_a_cached_model_does_not_wait_for_a_hub_that_is_down(tiny, serve_hub, monkeypatch, revision, requests):
    monkeypatch.setattr("time.sleep", lambda _: None)
    with serve_hub(hub := Hub(tiny())):
        online = loaded(revision)
        hub.asked, hub.down = [], True
        assert loaded(revision) == online
    assert len(hub.asked) == requests


def test_a_new_process_asks_nothing_about_a_cached_commit(tiny, serve_hub, tmp_path):
    """The hub's client keeps what it was told for the process and for a day, so this needs a new one and a new home."""
    script = "from semtasks.model.loading import open_model; open_model('own/model', 'sim', revision='1' * 40).load()"
    with serve_hub(hub := Hub(tiny())):
        open_model("own/model", "sim", revision="1" * 40).load()
        hub.asked = []
        places = {"HF_HOME": str(tmp_path / "home"), "HF_HUB_CACHE": constants.HF_HUB_CACHE}
        plain = {name: value for name, value in os.environ.items() if not re.search("^HF_|TELEMETRY|TRACK", name)}
        subprocess.run(
            [sys.executable, "-c", script], env=plain | places | {"HF_ENDPOINT": constants.ENDPOINT}, check=True
        )
    assert hub.asked == []


@pytest.mark.parametrize("chosen", [False, True])
def test_a_programs_own_choice_of_telemetry_comes_back(monkeypatch, chosen):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", chosen)
    monkeypatch.setenv("SEMTASKS_DEBUG", "1")
    with quiet():
        assert constants.HF_HUB_DISABLE_TELEMETRY
    assert constants.HF_HUB_DISABLE_TELEMETRY is chosen


def test_a_stored_commit_is_loaded_after_main_has_moved(tiny, serve_hub):
    with serve_hub(hub := Hub(tiny())):
        first = loaded()
        hub.commits["2" * 40] = Path(tiny("roberta"))
        assert loaded()[0] == "2" * 40
        assert loaded("1" * 40) == first


@pytest.mark.parametrize("form", ["bin", "shards"])
def test_other_forms_of_weights_load_with_no_outside_service(tiny, tmp_path, serve_hub, monkeypatch, form):
    folder, converted = shutil.copytree(tiny(), tmp_path / "model"), []
    monkeypatch.setattr("transformers.modeling_utils.auto_conversion", lambda *a, **_: converted.append(a))
    stock = transformers.AutoModel.from_pretrained(tiny())
    (folder / "model.safetensors").unlink()
    if form == "bin":
        torch.save(stock.state_dict(), folder / "pytorch_model.bin")
    else:
        stock.save_pretrained(folder, max_shard_size="50KB")
    with serve_hub(Hub(folder)):
        assert loaded()[2] == stock.get_input_embeddings().weight.tolist()
    assert not converted


@pytest.mark.parametrize("name", ["model.safetensors", "pytorch_model.bin", "model.safetensors.index.json"])
@pytest.mark.parametrize("content", [b"{}", b"version https://git-lfs"])
def test_broken_weights_get_a_message(tiny, tmp_path, name, content):
    folder = shutil.copytree(tiny(), tmp_path / "model")
    (folder / "model.safetensors").unlink()
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=r"can't load the model|lacks its weights"):
        load_head("cross", folder)


@pytest.mark.parametrize(
    ("status", "listed", "absent"), [(404, None, True), (403, [], True), (403, ["a.json"], False), (403, None, False)]
)
def test_a_file_counts_as_absent_only_if_the_hub_says_so(serve_hub, status, listed, absent):
    def hub(path, _):
        if path.endswith("/config.json"):
            return 200, b"{}", {"X-Repo-Commit": "1" * 40, "ETag": "1"}
        if path.startswith("/api/") and listed is not None:
            files = [{"rfilename": name} for name in ["config.json", *listed]]
            return 200, json.dumps({"id": "own/model", "sha": "1" * 40, "siblings": files}).encode()
        return status, b"", {"X-Error-Code": "EntryNotFound"} if status == 404 else {}

    with serve_hub(hub):
        if absent:
            assert Pretrained.find("own/model").file("a.json") is None
        else:
            with pytest.raises(SemtasksError, match=r"can't download a\.json"):
                Pretrained.find("own/model").file("a.json")


@pytest.mark.parametrize("head", ["classifier", "cloze", "cross", "bi"])
@pytest.mark.parametrize("fault", ["missing", "renamed", "reshaped"])
def test_a_checkpoint_that_lacks_encoder_weights_is_refused(tiny, tmp_path, head, fault):
    folder, name = shutil.copytree(tiny(), tmp_path / "model"), "bert.encoder.layer.1.output.dense.weight"
    stored = {key: value.clone() for key, value in load_file(folder / "model.safetensors").items()}
    stored = {
        "missing": {key: value for key, value in stored.items() if key != name},
        "renamed": {f"module.wrapped.{key}": value for key, value in stored.items()},
        "reshaped": stored | {name: stored[name][:5]},
    }[fault]
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    with pytest.raises(InputError, match=r"lacks \d+ of its encoder's 37 weights"):
        load_head(head, folder)


def test_no_kernel_is_ever_asked_of_the_hub(tiny, tmp_path, monkeypatch):
    folder, asked = shutil.copytree(tiny("albert"), tmp_path / "model"), []
    edit(folder / "config.json", lambda config: config | {"attn_implementation": "someone/flash-attention"})
    plain = transformers.PreTrainedModel.set_use_kernels
    monkeypatch.setattr(
        transformers.PreTrainedModel,
        "set_use_kernels",
        lambda self, use, *a, **k: asked.append(use) or plain(self, use, *a, **k),
    )
    head = load_head("cloze", folder).train()
    assert head.losses(head.encode(read(QUESTIONS)[:1])).isfinite().all()
    assert asked and not any(asked)
    assert head.encoder.model.config._attn_implementation == "sdpa"


@pytest.mark.parametrize("architecture", ["modernbert", "roberta", "albert", "distilbert"])
def test_a_table_left_in_half_precision_gives_the_same_scores(tiny, tmp_path, architecture):
    folder, widened = (shutil.copytree(tiny(architecture), tmp_path / name) for name in ("half", "widened"))
    stock = transformers.AutoModel.from_pretrained(folder)
    stock.bfloat16().save_pretrained(folder)
    stock.float().save_pretrained(widened)
    whole = semtasks.load(widened, task="sim").predict(rows_of(PAIRS_DEV)).Overall.to_numpy()
    model = semtasks.load(folder, task="sim")
    assert model.heads[0].encoder.model.get_input_embeddings().weight.dtype == torch.bfloat16
    assert model.predict(rows_of(PAIRS_DEV)).Overall.tolist() == whole.tolist()
    mapped = predicted_numbers(semtasks.predict(PAIRS_DEV, model=folder, out=tmp_path / "p.csv"))[:, 0]
    assert mapped == pytest.approx(whole, abs=1e-6) and len(set(whole)) > 5


def test_only_the_libraries_messages_that_are_dealt_with_are_hidden(monkeypatch, recwarn):
    monkeypatch.delenv("SEMTASKS_DEBUG", raising=False)
    handler, logger = logging.handlers.BufferingHandler(9), logging.getLogger("transformers.modeling_utils")
    monkeypatch.setattr(logging.getLogger("transformers"), "handlers", [handler])
    with quiet():
        for say in (logger.warning, warnings.warn):
            say("BertModel LOAD REPORT")
            say("Something new")
    assert [record.getMessage() for record in handler.buffer] == [str(w.message) for w in recwarn] == ["Something new"]
    assert not handler.filters
