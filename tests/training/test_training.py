import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
import transformers
from helpers import (
    DEV,
    PAIRS,
    PAIRS_DEV,
    QUESTIONS,
    QUESTIONS_DEV,
    SHARED,
    largest_difference,
    needs_real_data,
    question,
    read,
    rows_of,
    save,
    weights,
)
from hypothesis import assume, given
from hypothesis import strategies as st

import semtasks
from semtasks import InputError, TrainOptions
from semtasks.data.records import Article, Pair, article_hash
from semtasks.data.records.splitting import article_groups, hold_out
from semtasks.run.folder import RunFolder
from semtasks.training.choices import choose
from semtasks.training.corpus import Sources, read_corpus
from semtasks.training.schedule import Schedule


@pytest.fixture
def train(tiny, tmp_path):
    def run(name, **changes):
        usual = {"train": PAIRS, "model": tiny(), "epochs": 2, "lr": 1e-3, "max_length": 64}
        return semtasks.train_sim(out=tmp_path / name, **usual | changes).path

    return run


def test_the_paper_recipes_hold_the_papers_settings():
    mc, sim = (choose(task, None, {}).settings for task in ("mc", "sim"))
    assert (mc.model, mc.markers, mc.max_length, mc.max_grad_norm) == ("roberta-large", "<e> </e>", 200, 1.0)
    assert (mc.lr, mc.batch_size, mc.warmup, mc.epochs) == (1e-5, 16, 0.1, 3)
    assert (sim.model, sim.max_length, sim.lr, sim.schedule, sim.warmup) == (
        "mbert",
        512,
        5e-6,
        "constant",
        0,
    )
    assert (sim.adam_epsilon, sim.batch_size, sim.epochs, sim.titles) == (1e-8, 8, 3, False)


def test_a_flag_beats_a_recipe_file_which_beats_its_base(tmp_path):
    (tmp_path / "mine.toml").write_text('base = "fast"\nepochs = 7\nlr = 0.5')
    found = choose("sim", tmp_path / "mine.toml", {"lr": 0.25, "seed": None}).settings
    assert (found.head, found.epochs, found.lr) == ("bi", 7, 0.25)
    assert not hasattr(choose("sim", "fast", {"head": "cross"}).settings, "features")
    assert choose("mc", "fast", {"train_layers": "none"}).settings.train_layers is None


def test_the_learning_rate_follows_transformers_schedule():
    schedule = Schedule(choose("mc", None, {}).settings, rows=200)
    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    reference = transformers.get_linear_schedule_with_warmup(optimizer, 4, 39).lr_lambdas[0]
    assert [schedule.lr_factor(step) for step in range(39)] == pytest.approx([reference(step) for step in range(39)])
    assert sorted(row for step in range(13, 26) for row in schedule.batch(step)) == list(range(200))


def test_training_is_a_plain_adamw_loop(train, tiny):
    """From a run, so that both start with the same head."""
    start = train("start", epochs=1, dropout=0.0)
    settings = {"dev": PAIRS_DEV, "keep": "last", "adam_epsilon": 1e-4}
    run = train("run", model=start, options=TrainOptions(accumulate=3), **settings)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(start / "model")
    tokenizer, records = transformers.AutoTokenizer.from_pretrained(start / "model"), read(PAIRS)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3, eps=1e-4, weight_decay=0)
    schedule = Schedule(RunFolder(run).record().settings, len(records))
    for step in range(8):
        pairs = [records[at] for at in schedule.batch(step)]
        batch = tokenizer([p.texts for p in pairs], truncation=True, max_length=64, padding=True, return_tensors="pt")
        model(**batch, labels=torch.tensor([p.label for p in pairs])).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(weights(run), dict(model.state_dict()), atol=1e-5, rtol=0)


def test_the_seed_decides_the_result(train):
    first = train("a")
    assert largest_difference(first, train("b")) == 0
    assert largest_difference(first, train("c", seed=1)) > 0


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=needs_real_data)])
def test_32_questions_are_learned_by_heart(tiny, tmp_path, real):
    data = save(tmp_path / "q.jsonl", rows_of(SHARED / "recam/task1_standin_train.jsonl")[:32]) if real else QUESTIONS
    settings = {"epochs": 40, "lr": 5e-3, "batch_size": 8, "max_length": 176 if real else 64, "dropout": 0.0}
    assert semtasks.train_mc(train=data, dev=data, out=tmp_path / "run", model=tiny(), **settings).score == 1


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=2, max_size=40), st.integers(0, 9))
def test_no_article_is_on_both_sides_of_a_hold_out(links, seed):
    pairs = [Pair(str(n), Article(str(a)), Article(str(b))) for n, (a, b) in enumerate(links)]
    assume(len(article_groups(pairs)) > 1)
    train, dev = hold_out(pairs, seed)
    assert train and dev
    assert sorted(p.id for p in train + dev) == sorted(p.id for p in pairs)
    assert not {text for p in train for text in p.texts} & {text for p in dev for text in p.texts}


def test_a_tenth_is_held_out_and_its_translations_are_not_trained_on(tmp_path):
    rows = [question(article=f"article {n}") for n in range(100)]
    translated = [row | {"article": row["article"] + "!", "source_hash": article_hash(row["article"])} for row in rows]
    files = [save(tmp_path / "a.jsonl", rows), save(tmp_path / "b.jsonl", translated)]
    corpus = read_corpus(choose("mc", None, {}).settings, Sources(files))
    assert (len(corpus.train), len(corpus.dev)) == (180, 10)
    assert not {q.article.rstrip("!") for q in corpus.train} & {q.article for q in corpus.dev}
    assert len(read_corpus(choose("mc", None, {"limit": 50}).settings, Sources(files)).train) == 100


@pytest.mark.parametrize("keep", ["best", "last"])
def test_which_epoch_is_kept(train, tmp_path, keep):
    # Reversed dev labels make the dev score fall as the training file's score rises.
    reverse = save(tmp_path / "r.csv", [row | {"Overall": 5 - float(row["Overall"])} for row in rows_of(PAIRS)])
    run = train("run", dev=reverse, also_score=PAIRS, epochs=4, lr=3e-3, keep=keep)
    record = RunFolder(run).record()
    scores = [epoch.dev for epoch in record.epochs]
    assert [epoch.also[str(PAIRS)] for epoch in record.epochs] == pytest.approx([-score for score in scores])
    assert scores[-1] < max(scores)
    assert semtasks.evaluate(reverse, model=run).score == (max(scores) if keep == "best" else scores[-1])


@pytest.mark.parametrize("head", DEV)
def test_a_moved_run_predicts_exactly_what_it_did_in_training(runs, tmp_path, head):
    moved = shutil.copytree(runs(head), tmp_path / "moved")
    out = semtasks.predict(DEV[head], model=moved, out=tmp_path / "p.csv")
    assert out.read_bytes() == (moved / "dev_predictions.csv").read_bytes()
    assert {path.name for path in moved.glob("[!.]*")} == {
        "run.json",
        "README.md",
        "model",
        "dev_predictions.csv",
        "dev_gold.csv",
        "losses.csv",
        "trained_rows.json",
    }


def test_a_reranking_run_needs_neither_its_source_models_nor_a_network(tiny, tmp_path, monkeypatch):
    source = shutil.copytree(tiny(), tmp_path / "source")
    settings = {
        "model": source,
        "rerank_model": source,
        "rerank": True,
        "siamese": True,
        "epochs": 1,
        "lr": 1e-3,
    }
    run = semtasks.train_mc(train=QUESTIONS, dev=QUESTIONS_DEV, out=tmp_path / "run", max_length=56, **settings).path
    assert weights(run)["log_variances"].abs().min() > 0
    shutil.rmtree(source)
    moved = run.rename(tmp_path / "moved")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    command = ["predict", QUESTIONS_DEV, "--model", moved, "--out", tmp_path / "p.csv"]
    subprocess.run([sys.executable, "-m", "semtasks", *command], check=True)
    assert (tmp_path / "p.csv").read_bytes() == (moved / "dev_predictions.csv").read_bytes()


def test_a_users_scale_is_remembered_and_changes_only_the_units(train, tmp_path):
    rows = [row | {"Overall": (4 - float(row["Overall"])) / 3} for row in rows_of(PAIRS)]
    mine = save(tmp_path / "mine.csv", rows)
    with pytest.raises(InputError, match=r"row 3: the score 0.666667 is outside.*scale"):
        train("refused", train=mine)
    runs = [train("usual"), train("mine", train=mine, scale="0:1")]
    usual, scaled = (
        [float(row["Overall"]) for row in rows_of(semtasks.predict(PAIRS_DEV, model=run, out=tmp_path / "p.csv"))]
        for run in runs
    )
    assert scaled == pytest.approx([(4 - score) / 3 for score in usual], abs=1e-5)
    with pytest.raises(InputError, match="different scales"):
        semtasks.predict(PAIRS_DEV, model=runs, out=tmp_path / "p.csv")


def test_only_the_top_layers_move(train):
    start = train("start", epochs=1)
    before, after = weights(start), weights(train("top", model=start, train_layers=1))
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert {"classifier.weight", "bert.encoder.layer.1.output.dense.weight"} <= moved
    assert not any("embeddings" in name or "layer.0" in name for name in moved)


def test_the_command_shows_scores_and_warnings_and_no_library_logs(cli, tiny, tmp_path):
    done = cli("train-mc", "--train", QUESTIONS, "--dev", QUESTIONS, "--out", tmp_path / "run", "--model", tiny(),
               "--epochs", 1, "--markers", "none", "--set", "warmup=0.5")  # fmt: skip
    assert done.status == 0
    assert "Training score: accuracy" in done.out and "kept" in done.out
    assert "near chance" in done.err and "training score" in done.err
    assert all(line.startswith(("Warning", "Training", "Epoch", "Saved", "At this")) for line in done.err.splitlines())
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    assert (record["format_version"], record["settings"]["warmup"], record["data"]["train"]["rows"]) == (
        2,
        0.5,
        32,
    )


def test_warnings_about_the_cosine_loss_and_english_only_models(train, capsys, tmp_path):
    train("run", loss="cosine", epochs=1)
    assert "almost no gradient" in capsys.readouterr().err
    untagged = save(tmp_path / "p.csv", [row | {"lang1": "", "lang2": ""} for row in rows_of(PAIRS)])
    for path, model, warned in (
        (PAIRS, "roberta-base", True),
        (untagged, "bert", True),
        (PAIRS, "M-BERT", False),
    ):
        read_corpus(choose("sim", None, {"model": model}).settings, Sources([path]))
        assert ("English-only" in capsys.readouterr().err) == warned


def test_an_article_is_the_same_whatever_its_spacing():
    record = read(QUESTIONS)[0]
    assert replace(record, article=record.article.replace(" ", "\n ")).article_keys == record.article_keys
