import json
import shutil

import pandas as pd
import pytest
from helpers import ARTICLES, PAIRS_DEV, rows_of, save

import semtasks
from semtasks import InputError, ReadOptions
from semtasks.evaluation.bcubed import bcubed
from semtasks.run.stories import StoryFolder
from semtasks.stories.models import story_model
from semtasks.stories.training import fitting
from semtasks.stories.training.labelled import Labelled
from semtasks.stories.training.networks import Schedule

pytestmark = pytest.mark.pretrained  # every run is scored beside the ready model
ROWS = rows_of(ARTICLES)


def by_language(rows):
    """A notion of a story that the ready model does not have: one never crosses languages. Each report comes twice."""
    halves = [row | {"id": f"{row['id']} again", "text": row["text"][len(row["text"]) // 3 :]} for row in rows]
    return [row | {"story": f"{row['story']} {row['lang']}"} for row in rows + halves]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, stories = tmp_path_factory.mktemp("labelled"), sorted({row["story"] for row in ROWS})
    train, dev = ([row for row in ROWS if row["story"] in stories[half::2]] for half in (0, 1))
    return save(folder / "train.jsonl", by_language(train)), save(folder / "dev.jsonl", by_language(dev))


@pytest.fixture(scope="module")
def run(files, news):
    return semtasks.train_stories(files[0], dev=files[1], model=news, out=files[0].with_name("run"))


def test_a_few_articles_teach_it_another_notion_of_a_story_and_group_then_gives_its_score(run, files, tmp_path):
    assert run.score > run.ready_score + 0.1
    found = pd.read_csv(semtasks.group(files[1], model=run.path, out=tmp_path / "out.csv").path)
    gold = [row["story"] for row in rows_of(files[1])]
    assert bcubed(gold, found.story.tolist()).score == pytest.approx(run.score, abs=0.05)


def test_the_same_seed_gives_the_same_scorer(run, files, news, tmp_path):
    again = semtasks.train_stories(files[0], dev=files[1], model=news, out=tmp_path / "again")
    assert story_model(again.path).scorer == story_model(run.path).scorer != story_model(None).scorer


def test_an_index_keeps_its_scorer_when_the_run_is_gone(run, files, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "copy")
    index = semtasks.embed(files[1], model=copy, out=tmp_path / "index")
    shutil.rmtree(copy)
    with semtasks.Collection(index) as news:
        assert news.regrouped().articles().story.nunique() == news.articles().story.nunique()
    with pytest.raises(InputError, match="regroup"):
        semtasks.embed(files[0], model="stories", out=index)


def test_the_command_fits_another_encoder_from_scratch_and_prints_the_scores(cli, runs, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_FROM_SCRATCH", Schedule(50, 1e-2))
    out = tmp_path / "run"
    printed = cli("train-stories", "--train", ARTICLES, "--model", runs("bi"), "--from-scratch", "--out", out).out
    assert all(name in printed for name in ("this run", "stories-1", "every article alone"))
    record, _ = StoryFolder(out).read()
    assert record.started_from is None and record.train[0].articles + record.dev[0].articles == len(ROWS)
    assert record.encoder == str(runs("bi")) and "from scratch" in (out / "README.md").read_text()
    assert len(semtasks.Collection.of(ARTICLES, model=out)) == len(ROWS)


def test_whole_stories_are_held_out_of_each_feed(tmp_path):
    rows = [
        {"text": f"Report {at} of {feed}", "story": at % 5, "feed": feed, "date": f"2025-01-{20 - at:02}"}
        for feed in ("a", "b")
        for at in range(10)
    ]
    file = Labelled.read(save(tmp_path / "feeds.csv", rows), ReadOptions())
    held_out = file.latest_stories()
    assert [[entry.story for entry in feed] for feed in held_out.feeds] == [["0", "0"]] * 2
    assert file.without_stories_of(held_out.texts).used.model_dump() == {
        "name": "feeds.csv",
        **{"articles": 16, "stories": 8, "feeds": 2},
    }


@pytest.mark.parametrize(
    ("stories", "cause"),
    [
        ([None] * 6, "story"),
        (["a", "a", "", "b"], "row 3: the story is empty"),
        (["a", "a", "b"], "too few stories"),
        (list("abcdefgh"), "has two articles"),
    ],
)
def test_labels_that_can_teach_nothing_are_refused(tmp_path, stories, cause):
    rows = [{"text": f"Report {at}"} | ({} if story is None else {"story": story}) for at, story in enumerate(stories)]
    with pytest.raises(InputError, match=cause):
        semtasks.train_stories(save(tmp_path / "train.jsonl", rows), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_nothing_is_trained_on_the_dev_stories_or_written_over(run, files, tmp_path):
    with pytest.raises(InputError, match="left to train on"):
        semtasks.train_stories(files[0], dev=files[0], out=tmp_path / "run")
    for out, cause in ((run.path, "overwrite"), (files[0].parent, "not empty"), (StoryFolder.ready().path, "ready")):
        with pytest.raises(InputError, match=cause):
            semtasks.train_stories(files[0], out=out)


def test_a_damaged_or_newer_run_and_a_use_on_pairs_are_refused(run, tmp_path):
    with pytest.raises(InputError, match="for grouping stories"):
        semtasks.predict(PAIRS_DEV, model=run.path, out=tmp_path / "out.csv")
    copy = StoryFolder(shutil.copytree(run.path, tmp_path / "copy"))
    copy.scorer_file.write_bytes(b"cut short")
    with pytest.raises(InputError, match="not the file that training wrote"):
        story_model(copy.path)
    copy.record_file.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="upgrade"):
        story_model(copy.path)
