"""A run is whole or refused, and knows where it came from."""

import hashlib
import json
import shutil
import subprocess
import sys

import pytest
import torch
from helpers import PAIRS, PAIRS_DEV, load_head, read, rows_of, save, weights

import semtasks
from semtasks import InputError
from semtasks.run.folder import RunFolder


def flip_last_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json", "modules.json"])
@pytest.mark.parametrize("damage", [flip_last_byte, lambda path: path.unlink(), lambda path: path.write_bytes(b"")])
def test_a_damaged_or_half_copied_run_is_refused(runs, tmp_path, name, damage):
    run = shutil.copytree(runs("bi"), tmp_path / "run")
    damage(run / "model" / name)
    for call in (lambda: semtasks.load(run), lambda: semtasks.train_sim(train=PAIRS, model=run, out=tmp_path / "new")):
        with pytest.raises(InputError, match=f"is damaged: model/{name}"):
            call()


def test_the_record_names_its_own_weights_and_those_that_it_began_from(runs, tiny):
    record = json.loads((runs("cross") / "run.json").read_text())
    own, began = (
        (RunFolder(folder).path / "model.safetensors").read_bytes() for folder in (runs("cross") / "model", tiny())
    )
    assert record["checksums"]["model/model.safetensors"] == hashlib.sha256(own).hexdigest()
    assert record["model_revision"] == f"sha256:{hashlib.sha256(began).hexdigest()}"


@pytest.mark.pretrained
def test_the_record_names_the_hubs_commit(tmp_path):
    from huggingface_hub import model_info

    name = "sentence-transformers/all-MiniLM-L6-v2"
    settings = {"head": "bi", "model": name, "train_layers": 0, "max_length": 16, "epochs": 1}
    run = semtasks.train_sim(train=PAIRS, out=tmp_path / "run", **settings).path
    assert RunFolder(run).record().model_revision == model_info(name).sha


def test_reading_a_record_loads_no_torch(runs):
    script = (
        "import sys; from semtasks.run.folder import RunFolder; settings = RunFolder(sys.argv[1]).record().settings;"
        "print(settings.features, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, runs("bi")], text=True) == "True False\n"


def test_a_runs_model_folder_means_the_run(tiny, tmp_path, monkeypatch):
    mine = save(tmp_path / "mine.csv", [row | {"Overall": (4 - float(row["Overall"])) / 3} for row in rows_of(PAIRS)])
    common = {"train": mine, "dev": mine, "epochs": 1}
    run = semtasks.train_sim(out=tmp_path / "run", model=tiny(), scale="0:1", max_length=24, **common).path
    monkeypatch.chdir(run)
    for name in (run / "model", f"{run}/model/", "model"):
        assert rows_of(semtasks.predict(mine, model=name, out=tmp_path / "p.csv")) == rows_of(
            run / "dev_predictions.csv"
        )
    again = RunFolder(semtasks.train_sim(out=tmp_path / "again", model=run / "model", **common).path).record().settings
    assert (again.head, again.scale, again.max_length) == ("cross", "0:1", 24)
    with pytest.raises(InputError, match="destroy the input"):
        semtasks.predict(PAIRS_DEV, model=run / "model", out=run / "run.json")


def test_a_model_folder_taken_from_its_run_is_warned_of(runs, tmp_path, caplog):
    semtasks.load(shutil.copytree(runs("bi") / "model", tmp_path / "taken"), task="sim")
    assert "its run.json is not beside it" in caplog.text


@pytest.mark.parametrize("architecture", ["bert", "roberta", "modernbert"])
def test_a_cross_run_keeps_its_last_layer_when_the_other_scores_come_or_go(tiny, tmp_path, architecture):
    def scores(head):
        return head.outputs(head.encode(read(PAIRS_DEV)))[:, 0]

    model = tiny(architecture)
    for number, (weight, other) in enumerate([(1.0, 0.75), (0.75, 1.0)]):
        settings = {"model": model, "overall_weight": weight, "epochs": 1, "lr": 1e-3, "max_length": 96}
        model = semtasks.train_sim(train=PAIRS, dev=PAIRS_DEV, out=tmp_path / str(number), **settings).path
        same, changed = (load_head("cross", model, overall_weight=value) for value in (weight, other))
        changed.fit(changed.encode(read(PAIRS)))
        torch.testing.assert_close(scores(changed), scores(same))
    last = [value for name, value in weights(model).items() if name.startswith("classifier") and len(value) == 7]
    assert len(last) == 2
    assert len(semtasks.load(model).predict(rows_of(PAIRS_DEV))) == 15
