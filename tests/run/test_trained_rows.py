"""A run remembers the rows that it trained on, and no dev score counts them."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import PAIRS, PAIRS_DEV, SHARED, needs_real_data, read, rows_of, save

import semtasks
from semtasks.data.records import Article, Pair, Question, article_hash
from semtasks.model.loading import open_model
from semtasks.run.trained_rows import TrainedRows

A, B, C = Article("The river rose.", "Flood", "en"), Article("The bridge closed."), Article("Prices fell.")
QUESTION = Question("0", "It rained.", "A @placeholder day.", ("wet", "dry"), 0)


def test_a_pair_is_known_by_its_two_articles_alone():
    rows = TrainedRows.of([Pair("0", A, B, 1.0), Pair("1234567_7654321", B, C)])
    assert Pair("other", B, Article(" The  river\nrose. "), 4.0) in rows
    assert Pair("7654321_1234567", Article(), Article()) in rows
    assert Pair("0", A, C, 1.0) not in rows
    assert Pair("0", Article(), Article()) not in rows


def test_a_question_is_known_whatever_the_order_of_its_options():
    rows = TrainedRows.of([QUESTION])
    assert replace(QUESTION, id="9", options=("dry", "wet"), label=1) in rows
    assert replace(QUESTION, question="A @placeholder night.") not in rows
    assert replace(QUESTION, article="It snowed.") not in rows


def test_a_back_translation_and_its_original_know_each_other():
    pair, question = Pair("0", A, B), QUESTION
    copies = (
        Pair("0-de", Article("Up went the river."), Article("Shut."), sources=tuple(map(article_hash, pair.texts))),
        replace(question, article="There was rain.", sources=(article_hash(question.article),)),
    )
    for original, copy in zip((pair, question), copies, strict=True):
        assert original in TrainedRows.of([copy])
        assert copy in TrainedRows.of([original])


def test_the_stored_hashes_do_not_change():
    assert TrainedRows.of([Pair("0", A, B), QUESTION]).hashes == {"5e66748b5cfb1dae", "7e7601f21fec7a2d"}


def test_rows_are_remembered_through_chains_and_ensembles_and_left_out_of_dev(runs, tmp_path):
    old, new = rows_of(PAIRS), rows_of(PAIRS_DEV)
    parent = shutil.copytree(runs("bi"), tmp_path / "parent")
    train, dev = save(tmp_path / "train.csv", new[:6]), save(tmp_path / "dev.csv", [*old[:3], *new[4:]])
    child = semtasks.train_sim(model=semtasks.load(parent), train=train, dev=dev, out=tmp_path / "child", epochs=1)
    shutil.rmtree(parent)
    assert (child.trained_on, child.training_score) == (5, False)
    predicted = rows_of(child.path / "dev_predictions.csv")
    assert [row["pair_id"] for row in predicted] == [row["pair_id"] for row in new[6:]]
    expected = np.corrcoef([[float(row["Overall"]) for row in rows] for rows in (predicted, new[6:])])[0, 1]
    assert child.score == pytest.approx(expected, abs=1e-6)

    def seen(model):
        return [sum(open_model(model).trained_on(read(path))) for path in (PAIRS, PAIRS_DEV)]

    assert seen(runs("bi")) == [len(old), 0]
    assert seen(child.path) == seen([runs("cross"), child.path]) == [len(old), 6]


def test_a_dev_set_that_is_all_trained_on_gives_a_training_score(tiny, tmp_path, capsys):
    run = semtasks.train_sim(model=tiny(), train=PAIRS_DEV, dev=PAIRS_DEV, out=tmp_path, epochs=1, max_length=32)
    assert (run.trained_on, run.training_score) == (15, True)
    assert "training score" in capsys.readouterr().err


@pytest.mark.parametrize("limit", [None, 10])
def test_a_run_without_a_list_of_rows_finds_the_same_in_its_data(tiny, tmp_path, limit):
    run = semtasks.train_sim(model=tiny(), train=PAIRS, out=tmp_path, epochs=1, max_length=32, limit=limit).path
    listed = open_model(run).trained_on(read(PAIRS))
    assert sum(listed) == (limit or len(listed) - len(rows_of(run / "dev_gold.csv")))
    for lacking in ("trained_rows.json", "dev_gold.csv"):  # as formats 2 and 1 were written
        (run / lacking).unlink()
        assert open_model(run).trained_on(read(PAIRS)) == listed


@needs_real_data
def test_the_ready_model_knows_its_rows():
    model = open_model("news-1")
    seen = {name: model.trained_on(read(SHARED / "news" / f"{name}.csv")) for name in ("train", "dev")}
    assert all(seen["train"])
    assert not any(seen["dev"])
