"""`semtasks.load`, as a program uses it."""

import json
import logging
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import DEV, PAIRS, PAIRS_DEV, QUESTIONS_DEV, ROOT, question, read, rows_of, save

import semtasks
from semtasks import InputError, ReadOptions
from semtasks.model.loading import open_model

PAIR = {"text1": "The bridge was closed.", "text2": "The river rose."}


@pytest.mark.parametrize("head", DEV)
def test_a_loaded_model_gives_the_commands_table(runs, tmp_path, head):
    file = semtasks.predict(DEV[head], model=runs(head), out=tmp_path / "p.jsonl")
    expected = pd.DataFrame(rows_of(file))
    frame = pd.read_csv(PAIRS_DEV) if DEV[head] == PAIRS_DEV else pd.read_json(QUESTIONS_DEV, lines=True)
    for rows in (rows_of(DEV[head]), iter(rows_of(DEV[head])), frame, frame.convert_dtypes()):
        pd.testing.assert_frame_equal(semtasks.load(runs(head)).predict(rows), expected, check_exact=True)


def test_the_result_lines_up_with_a_filtered_frame(runs):
    model, frame = semtasks.load(runs("cross")), pd.read_csv(PAIRS_DEV).iloc[[9, 2, 5]]
    assert frame.assign(found=model.predict(frame).pair_id).eval("found == pair_id").all()
    assert list(model.predict([]).columns) == list(model.predict(frame[:0]).columns) == ["pair_id", "Overall"]


def test_numpy_values_and_other_column_names(runs):
    model = semtasks.load(runs("cloze"))
    rows = [
        {
            "Story": "It rained.",
            "question": "A @placeholder day.",
            "options": np.array(["wet", "dry"]),
            "id": np.int64(0),
        }
    ]
    assert model.predict(rows, read=ReadOptions(columns={"article": "story"})).equals(model.predict([question()]))


@pytest.mark.parametrize(
    "bad", [question(options=["x"]), question(question=""), question(question="No gap."), question(article={"a": 1})]
)
def test_rows_in_memory_get_a_files_message(runs, tmp_path, bad):
    rows = [question(), bad]
    with pytest.raises(InputError) as from_file:
        semtasks.predict(save(tmp_path / "q.jsonl", rows), model=runs("cloze"), out=tmp_path / "p.csv")
    with pytest.raises(InputError, match=r"^rows, row 2: ") as from_memory:
        semtasks.load(runs("cloze")).predict(rows)
    assert str(from_memory.value).removeprefix("rows") == str(from_file.value).removeprefix(str(tmp_path / "q.jsonl"))


def test_wrong_calls_say_what_is_wanted(runs, tiny):
    bi = semtasks.load(runs("bi"))
    for call, complaint in (
        (lambda: bi.predict(PAIR), "one dict; give a list of dicts"),
        (lambda: bi.predict("pairs.csv"), "one str"),
        (lambda: bi.predict(["a", "b"]), "row 1: expected a dict"),
        (lambda: bi.predict([("a", "b")]), "row 1: .*no header"),
        (lambda: bi.predict([question()]), "holds multiple-choice questions, but this model is for article pairs"),
        (lambda: bi.embed("One text."), "one str; give a list of strings"),
        (lambda: bi.embed(["a", None]), "texts, row 2: expected a dict or a string"),
        (lambda: bi.embed([{"colour": "a"}]), "row 1: no text among colour"),
        (lambda: semtasks.load(runs("cross")).embed(["a"]), "the bi head does"),
        (lambda: semtasks.load([runs("bi"), runs("bi")]).embed(["a"]), "ensemble"),
        (lambda: semtasks.load(tiny()), 'task="mc"'),
        (lambda: semtasks.load(tiny(), task="pairs"), "not one of mc, sim"),
        (lambda: semtasks.load([runs("bi"), runs("cloze")]), "is for multiple-choice questions, not article pairs"),
        (lambda: semtasks.load(runs("bi"), batch_size=0), "1 or more"),
    ):
        with pytest.raises(InputError, match=complaint):
            call()


def test_the_vectors_are_those_that_the_head_compares(tiny, tmp_path):
    settings = {"head": "bi", "centre": True, "model": tiny(), "epochs": 1}
    run = semtasks.train_sim(train=PAIRS_DEV, dev=PAIRS_DEV, out=tmp_path / "run", **settings).path
    model, rows = semtasks.load(run), rows_of(PAIRS_DEV)
    first, second = (model.embed([{"title": r[f"title{n}"], "text": r[f"text{n}"]} for r in rows]) for n in "12")
    assert (first.dtype, first.shape, model.embed([]).shape) == (np.float32, (15, 32), (0, 32))
    assert np.linalg.norm(first, axis=1) == pytest.approx(1, abs=1e-6)
    assert model.embed([f"{rows[0]['title1']}\n{rows[0]['text1']}"])[0] == pytest.approx(first[0], abs=1e-6)
    slope, offset = model.heads[0].own["weights"][0, :2].tolist()
    expected = 2.5 - 1.6 * np.tanh((slope * ((first * second).sum(1) - 0.5) + offset) / 2)
    assert model.predict(rows).Overall.to_numpy() == pytest.approx(expected.clip(1, 4), abs=1e-5)


@pytest.mark.parametrize("head", DEV)
def test_once_loaded_a_model_needs_no_file(runs, tmp_path, head):
    copy = shutil.copytree(runs(head), tmp_path / "run")
    model = semtasks.load(copy)
    for path in (copy / "model").glob("*.*"):
        with path.open("r+b") as file:  # in place, which would show through a memory map
            file.write(bytes(path.stat().st_size))
    assert model.predict(rows_of(DEV[head])).equals(semtasks.load(runs(head)).predict(rows_of(DEV[head])))


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_threads_share_one_model(runs, monkeypatch, precision):
    monkeypatch.setattr("semtasks.model.model._REMEMBERED_ROWS", 2)
    monkeypatch.setattr("semtasks.heads.bi._REMEMBERED_ARTICLES", 2)
    model, rows = semtasks.load(runs("bi"), precision=precision), rows_of(PAIRS_DEV)
    expected = model.predict(rows).Overall.to_numpy()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda at: model.predict(rows[at : at + 4]).Overall.to_numpy(), [*range(12)] * 4))
    for at, scores in zip([*range(12)] * 4, found, strict=True):
        assert scores == pytest.approx(expected[at : at + 4], abs=1e-5 if precision == "fp32" else 5e-3)


def test_a_hosts_autocast_changes_nothing(runs):
    expected = semtasks.load(runs("bi")).predict([PAIR])
    with torch.autocast("cpu", torch.bfloat16):
        assert semtasks.load(runs("bi")).predict([PAIR]).equals(expected)


def test_it_prints_nothing_unless_asked_and_warns_through_logging(runs, capsys, caplog, monkeypatch):
    run = runs("bi")
    monkeypatch.setattr("semtasks.console._LOG_INTERVAL_S", 0)
    capsys.readouterr()
    model = semtasks.load(run)
    model.predict([PAIR, PAIR | {"text2": ""}])
    model.embed(["A text."])
    assert capsys.readouterr() == ("", "")
    assert caplog.record_tuples == [("semtasks", logging.WARNING, "rows: 1 row(s) have an empty article: rows 2")]
    model.predict([PAIR], progress=True)
    assert "Predicting: 1/1" in capsys.readouterr().err


HOST = """
import ctypes, gc, json, logging, os, random, signal, sys, warnings
import numpy, torch

opened, mallopt = [], []
sys.addaudithook(lambda event, given: opened.append(str(given[0])) if event == "open" else None)
sys.addaudithook(lambda event, given: mallopt.append(1) if event == "ctypes.dlsym" and given[1] == "mallopt" else None)

def state():
    loggers = [logging.getLogger(name) for name in (None, "semtasks", "mine")]
    return {
        "seeds": [hash(random.getstate()), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()],
        "torch": [torch.get_num_threads(), torch.is_grad_enabled(), torch.distributed.is_initialized()],
        "logging": [(logger.level, len(logger.handlers)) for logger in loggers],
        "filters": repr(warnings.filters),
        "signals": repr([signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]),
        "launcher": os.environ.get("LOCAL_RANK"),
        "allocator": len(mallopt),
        "garbage": [gc.isenabled(), gc.get_freeze_count()],
    }

before = state()
import semtasks
model = semtasks.load(sys.argv[1:], precision="int8")
single = semtasks.load(sys.argv[1])
opened.clear()
pair = {"text2": "The river.", "lang1": "german", "lang2": "de"}
scores = model.predict([pair | {"text1": f"The bridge {n}."} for n in range(3)])
single.embed(["A text."])
changed = [name for name, value in state().items() if value != before[name]]
print(json.dumps({"changed": changed, "rows": len(scores), "opened": opened}))
"""


def test_the_host_program_is_left_as_it_was_even_under_a_launcher(runs, tiny, monkeypatch):
    arguments = [runs("bi"), tiny()]  # the second has no pooler, so building it draws random numbers
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    done = subprocess.run([sys.executable, "-c", HOST, *arguments], capture_output=True, text=True, timeout=200)
    assert done.stdout, done.stderr
    assert json.loads(done.stdout) == {"changed": [], "rows": 3, "opened": []}


def test_options_that_the_model_cannot_tell_apart_are_counted(tiny, runs, tmp_path, capsys):
    rows = [
        question(options=["🐈", "🐕"]),
        question(),
        question(options=["Town", "town"]),
        question(options=["a", "a"]),
    ]
    for model in (tiny(), runs("classifier")):
        capsys.readouterr()
        semtasks.evaluate(save(tmp_path / "q.jsonl", rows), model=model)
        assert "2 question(s) end in a tie: rows 1, 3." in capsys.readouterr().err


@pytest.mark.pretrained
@pytest.mark.parametrize(("name", "warned"), [("granite-multilingual", True), ("minilm", False)])
def test_an_encoder_that_finds_everything_alike_is_warned_of_once_it_scores(caplog, name, warned):
    model = semtasks.load(name, task="sim")
    model.embed(["A text."])
    assert not caplog.text
    model.predict([PAIR])
    model.predict([PAIR | {"text2": "Another text."}])
    assert caplog.text.count("gives unrelated articles a cosine") == warned


def test_a_language_scores_the_same_however_it_is_written(runs):
    model = semtasks.load(runs("bi"))

    def scores(*labels):
        return set(model.predict([PAIR | label for label in labels]).Overall)

    alike = [{"lang1": a, "lang2": b} for a, b in (("pt", "pt"), ("german", "de"), ("pt-BR", "por"))]
    one = scores(*alike, {"lang": "pt-br"}, {"lang": "pt-BR"})
    two = scores({"lang1": "pol", "lang2": "por"}, {"lang1": "de", "lang2": "en"}, {"lang": "de-en"})
    assert (len(one), len(two), one == two) == (1, 1, False)


def test_a_loaded_model_serves_as_any_model_argument(runs, tmp_path):
    model = semtasks.load(copy := shutil.copytree(runs("bi"), tmp_path / "run"))
    shutil.rmtree(copy)
    for given, named in ((model, runs("bi")), ([model, runs("cross")], [runs("bi"), runs("cross")])):
        files = [semtasks.predict(PAIRS_DEV, model=m, out=tmp_path / f"{n}.csv") for n, m in enumerate((given, named))]
        assert rows_of(files[0]) == rows_of(files[1])
    assert (model.name, model.folder, model.width) == (str(copy), copy, 32)
    assert model.identity == open_model(runs("bi")).identity != open_model(runs("bi"), max_length=16).identity
    assert all(model.trained_on(read(PAIRS)))
    for wrong, complaint in (({"max_length": 16}, "loaded already"), ({"head": "cross"}, "has the bi head")):
        with pytest.raises(InputError, match=complaint):
            semtasks.predict(PAIRS_DEV, model=model, out=tmp_path / "p.csv", **wrong)


def test_a_call_may_read_fewer_tokens_than_the_run(runs):
    texts = [row["text1"] * 50 for row in rows_of(PAIRS_DEV)]
    model = semtasks.load(runs("bi"))
    short = model.embed(texts, max_length=12)
    assert short == pytest.approx(semtasks.load(runs("bi"), max_length=12).embed(texts), abs=1e-6)
    assert np.abs(short - model.embed(texts)).max() > 0.01
    with pytest.raises(InputError, match="reads from 8 to"):
        model.embed(texts, max_length=10**6)


def test_the_ready_models_identity_is_what_a_stored_index_holds():
    with closing(sqlite3.connect(f"file:{ROOT}/tests/stored/index-1-news-1/index?immutable=1", uri=True)) as index:
        stored = json.loads(index.execute("SELECT description FROM model").fetchone()[0])
    model = open_model("news-1")
    found = model.name, model.is_ready, model.identity
    assert found == tuple(stored[name] for name in ("name", "ready", "identity"))


def test_a_hub_model_is_read_at_the_commit_that_was_stored(tiny, tmp_path, monkeypatch):
    repository, old, new = tmp_path / "hub" / "models--some--model", "a" * 40, "b" * 40
    for commit, architecture in ((old, "bert"), (new, "roberta")):
        shutil.copytree(tiny(architecture), repository / "snapshots" / commit)
        (repository / ".no_exist" / commit).mkdir(parents=True)
        (repository / ".no_exist" / commit / "modules.json").touch()
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(new)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(repository.parent))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert open_model("some/model", "sim").identity == new
    stored = open_model("some/model", "sim", revision=old)
    assert stored.identity == old
    assert stored.embed(["A text."]) == pytest.approx(semtasks.load(tiny(), task="sim").embed(["A text."]))
