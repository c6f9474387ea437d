import html
import json
import os
import shutil
import signal

import numpy as np
import pytest
from forked import Command
from helpers import PAIRS, PAIRS_DEV, QUESTIONS, QUESTIONS_DEV, read, rows_of, save
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from scipy import stats

import semtasks
from semtasks import InputError
from semtasks.data.records import Article, Pair
from semtasks.data.records.splitting import Fold, all_keys
from semtasks.evaluation import bootstrap
from semtasks.experiments import workers

GOLD = {row["pair_id"]: float(row["Overall"]) for row in rows_of(PAIRS) + rows_of(PAIRS_DEV)}


def two_by_two(model, out):
    flags = ["--model", model, "--epochs", 1, "--max-length", 32, "--checkpoint-minutes", 0, "--device", "cpu"]
    return ["sweep", "--train", PAIRS, "--dev", PAIRS_DEV, "--out", out, "--grid", "lr=1e-3,1e-2", "--seeds", 2, *flags]


@pytest.fixture(scope="module")
def swept(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("sweep")
    status, log = Command(two_by_two(tiny(), out), tmp_path_factory.mktemp("log") / "log").wait()
    assert status == 0, log
    return out


def pearson(folder, runs):
    rows = [row for run in runs for row in rows_of(folder / run / "dev_predictions.csv")]
    return stats.pearsonr([GOLD[row["pair_id"]] for row in rows], [float(row["Overall"]) for row in rows])[0]


def test_the_table_holds_each_combinations_mean_spread_and_difference(swept):
    cells = rows_of(swept / "tables.csv")
    assert [cell["lr"] for cell in cells] == ["1e-3", "1e-2"]
    scores = np.array([[pearson(swept, [run]) for run in cell["run"].split(";")] for cell in cells])
    assert scores.shape == (2, 2) and len(set(scores.flat)) == 4
    means = scores.mean(1)
    for name, expected in {"ours": means, "sd": scores.std(1, ddof=1), "difference": means - means.max()}.items():
        assert [float(cell[name]) for cell in cells] == pytest.approx(expected)
    best, other = cells[means.argmax()], cells[means.argmin()]
    assert (best["verdict"], other["verdict"]) == ("best", "within noise")
    assert float(other["difference_low"]) < 0 < float(other["difference_high"])
    assert (swept / "tables.png").read_bytes().startswith(b"\x89PNG")


def kill_in_the_third_run(step):
    if step == 2 * 4 + 3:
        os.kill(os.getpid(), signal.SIGKILL)


def test_killed_half_way_and_run_again_it_gives_the_same_table(cli, tiny, swept, tmp_path):
    command = two_by_two(tiny(), tmp_path / "s")
    assert Command(command, tmp_path / "log", kill_in_the_third_run).wait()[0] == -signal.SIGKILL
    assert sorted(run["status"] for run in semtasks.runs(tmp_path)) == ["finished", "finished", "unfinished"]
    done = cli(*command)
    assert (done.status, done.err.count("Training "), done.err.count("resuming after step 2")) == (0, 2, 1)
    for name in ("tables.csv", "tables.md"):
        assert (tmp_path / "s" / name).read_text() == (swept / name).read_text()
    for run in (swept / "runs").iterdir():
        assert (tmp_path / "s/runs" / run.name / "losses.csv").read_text() == (run / "losses.csv").read_text()
    wider = cli(*command, "--grid", "tail=0,4", "--estimate").out.splitlines()
    assert [line.endswith("finished") for line in wider[:8]] == [True, True, False, False] * 2
    assert wider[8].startswith("4 run(s) will take about")
    kept = sum(path.stat().st_size for path in (run / "model").glob("*.safetensors"))
    assert float(wider[2].split(", ")[-1].removesuffix(" MB")) * 1e6 == pytest.approx(kept, rel=0.05)


def test_a_finished_run_is_known_by_what_it_stores(cli, tiny, swept, tmp_path):
    for number, run in enumerate((swept / "runs").iterdir()):
        record = shutil.copytree(run, tmp_path / "runs" / f"mine{number}") / "run.json"
        record.write_text(record.read_text().replace('"keep": "last"', '"keep": "best"'))  # the same, with one epoch
    done = cli(*two_by_two(tiny(), tmp_path))
    assert "4 run(s), of which 4 are finished" in done.err
    assert [cell["ours"] for cell in rows_of(tmp_path / "tables.csv")] == [
        cell["ours"] for cell in rows_of(swept / "tables.csv")
    ]


def test_runs_lists_what_differs(cli, swept, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/run.json").write_text("{}")
    done = cli("runs", swept, swept / "runs", tmp_path, "--json")
    *listed, foreign = json.loads(done.out)
    assert foreign["status"] == "unreadable" and "not from semtasks" in done.err
    assert [run["differs"] for run in listed] == [{"lr": lr, "seed": n} for lr in (0.01, 0.001) for n in (42, 43)]
    assert [run["score"] for run in listed] == pytest.approx([pearson(swept, [run["path"]]) for run in listed])
    assert "lr=0.01, seed=43" in cli("runs", swept).out
    assert cli("runs", tmp_path / "absent").status == 2


def test_all_runs_hold_out_the_same_rows_and_compare_finds_them(tiny, tmp_path, runs):
    # Without ids, each file numbers its rows from 0, so only the text can tell them apart.
    files = [
        save(tmp_path / path.name, [{k: v for k, v in row.items() if k != "id"} for row in rows_of(path)])
        for path in (QUESTIONS, QUESTIONS_DEV)
    ]
    flags = {"train": files, "head": "cloze", "model": tiny(), "epochs": 1, "max_length": 48}
    semtasks.sweep(out=tmp_path / "s", grid={"limit": [8, 16], "seed": [5]}, keep_weights="none", **flags)
    alone = semtasks.train_mc(out=tmp_path / "alone", **flags).path
    listed = semtasks.runs(tmp_path / "s")
    assert [(run["data"]["train"]["rows"], run["has_weights"]) for run in listed] == [(16, False), (8, False)]
    assert {run["data"]["dev"]["sha256"] for run in listed} == {semtasks.runs(alone)[0]["data"]["dev"]["sha256"]}
    everything = save(tmp_path / "all.jsonl", rows_of(files[1]) + rows_of(files[0]))
    found = semtasks.compare(everything, listed[0]["path"], listed[1]["path"])
    assert (found.n, found.a, found.b) == (4, listed[0]["score"], listed[1]["score"])
    with pytest.raises(InputError, match="no row to compare on"):
        semtasks.compare(files[0], alone, runs("cloze"))
    with pytest.raises(InputError, match="is for article pairs"):
        semtasks.compare(files[0], alone, runs("bi"))


def test_folds_score_every_row_once_and_a_failure_stops_nothing(cli, tiny, tmp_path):
    flags = ["--model", tiny(), "--epochs", 1, "--max-length", 32, "--batch-size", 4, "--keep-weights", "best"]
    done = cli("sweep", "--train", PAIRS, "--out", tmp_path, "--folds", 2, "--grid", "lr=1e30,1e-3,1e-2", *flags)
    failed, *cells = rows_of(tmp_path / "tables.csv")
    assert done.status == 1 and "NaN" in failed["not_run"] and "not run" in done.out
    for cell in cells:
        folds = cell["run"].split(";")
        held = [row["pair_id"] for run in folds for row in rows_of(tmp_path / run / "dev_gold.csv")]
        assert sorted(held) == sorted(pair.id for pair in read(PAIRS))
        assert float(cell["ours"]) == pytest.approx(pearson(tmp_path, folds))
        assert [(tmp_path / run / "model").is_dir() for run in folds] == [cell["verdict"] == "best"] * 2


def test_the_scored_rows_pick_no_epoch(tiny, tmp_path):
    """Of two dev sets that are each other's reverse, one would pick the first epoch."""
    reverse = save(tmp_path / "d.csv", [row | {"Overall": 5 - float(row["Overall"])} for row in rows_of(PAIRS_DEV)])
    for dev in (PAIRS_DEV, reverse):
        semtasks.sweep(train=PAIRS, dev=dev, out=tmp_path / dev.stem, model=tiny(), epochs=2, lr=1e-3, max_length=32)
    one, other = (float(rows_of(path)[0]["ours"]) for path in tmp_path.glob("*/tables.csv"))
    assert one == pytest.approx(-other)


def test_no_run_is_scored_on_a_row_that_any_has_trained_on(tiny, runs, tmp_path):
    old, new = rows_of(PAIRS), rows_of(PAIRS_DEV)
    how = {"grid": {"model": [semtasks.load(runs("cross")), tiny()]}, "epochs": 1, "max_length": 32, "out": tmp_path}
    for scoring in ({}, {"folds": 2}):
        with pytest.raises(InputError, match=r"every row that would score this sweep .* is trained on"):
            semtasks.sweep(train=PAIRS, **scoring, **how)
    assert not list(tmp_path.iterdir())
    train, dev = save(tmp_path / "train.csv", old[6:]), save(tmp_path / "dev.csv", old[:6] + new)
    text = semtasks.sweep(train=train, dev=dev, **how).text
    assert f"dev.csv, {len(new)} rows" in text and "6 row(s) that were trained on are left out" in text
    for cell in rows_of(tmp_path / "tables.csv"):
        clean = semtasks.evaluate(PAIRS_DEV, model=tmp_path / cell["run"]).score
        assert (float(cell["ours"]), cell["left_out"]) == (pytest.approx(clean, abs=1e-4), "6")


def test_limit_gives_the_same_run_alone_and_in_a_sweep(tiny, tmp_path):
    how = {"train": PAIRS, "model": tiny(), "epochs": 1, "max_length": 32, "limit": 10}
    semtasks.train_sim(out=tmp_path / "alone", **how)
    semtasks.sweep(out=tmp_path / "swept", **how)
    alone, swept = semtasks.runs(tmp_path)
    assert (alone["data"], alone["score"]) == (swept["data"], swept["score"])
    assert alone["data"]["train"]["rows"] == 10


def test_a_value_reads_the_same_in_the_terminal_and_on_a_page(cli, tiny, tmp_path):
    values = ["<e> </e>", "$ /$", "*a* _b_", "`[c](d) &lt;|"]
    flags = ["--model", tiny(), "--epochs", 1, "--limit", 2, "--max-length", 48]
    done = cli("sweep", "--train", QUESTIONS, "--out", tmp_path, "--grid", f"markers={','.join(values)}", *flags)
    assert all(value in done.out for value in values[:3])
    assert done.out.strip() == (tmp_path / "tables.md").read_text("utf-8").strip()
    page = MarkdownIt("gfm-like", {"linkify": False}).render(done.out)
    assert all(f"<td><code>{html.escape(value)}</code></td>" in page for value in values)
    assert all(value in (tmp_path / "tables.tex").read_text("utf-8") for value in (r"\$ /\$", r"{}*a* \_b\_"))


def test_each_gpu_takes_a_job_in_a_process_of_its_own(cli, tiny, swept, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "gpus", lambda _: ["3", "5"])
    command = two_by_two(tiny(), tmp_path)
    command[command.index("--grid") + 1 : command.index("--seeds") + 2] = ["lr=1e-3,1e30"]
    done = cli(*command)
    assert "on GPU 3: lr=1e-3" in done.err and "on GPU 5: lr=1e30" in done.err and "Training " not in done.err
    good, failed = rows_of(tmp_path / "tables.csv")
    assert float(good["ours"]) == pytest.approx(pearson(swept, [good["run"]]))
    assert "NaN" in failed["not_run"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--grid", "lr=1e-3,fast"], "with lr=fast: --lr 'fast'"),
        (["--grid", "max-length=32,9000"], "with max_length=9000: --max-length 9000 is beyond"),
        (["--grid", "head=cross,bi", "--grid", "centre=true"], "with head=cross, centre=true"),
        (["--grid", "recipe=fast,fats"], "with recipe=fats"),
        (["--grid", "rl=1"], "no setting 'rl'"),
        (["--grid", "lr=1e-3,0.001"], "the same settings"),
        (["--grid", "lr=1e-3,"], "none of them empty"),
        (["--grid", "lr=1", "--grid", "lr=2"], "twice"),
        (["--grid", "lr=1,2", "--lr", 3], "both in --grid and by itself"),
        (["--folds", 2, "--dev", PAIRS_DEV], "place of --dev"),
        (["--keep", "best", "--epochs", 2], "--keep best would pick each run's epoch on the rows that score it"),
        (["--folds", 99], "too few for --folds 99"),
    ],
)
def test_every_combination_is_checked_before_any_is_trained(cli, tiny, tmp_path, flags, complaint):
    done = cli("sweep", "--train", PAIRS, "--out", tmp_path / "s", "--model", tiny(), *flags)
    assert done.status == 2 and complaint in done.err
    assert not (tmp_path / "s").exists()


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=30), st.integers(2, 5))
def test_folds_cover_the_rows_and_share_no_article(links, count):
    pairs = [Pair(str(n), Article(f"{a}"), Article(f"{b}")) for n, (a, b) in enumerate(links)]
    pairs += [Pair(f"x{n}", Article(f"x{n}"), Article(f"y{n}")) for n in range(count)]
    splits = [Fold(index, count).split(pairs) for index in range(count)]
    assert sorted(pair.id for _, held in splits for pair in held) == sorted(pair.id for pair in pairs)
    for train, held in splits:
        assert held and len(train) + len(held) == len(pairs) and not all_keys(train) & all_keys(held)


def test_the_difference_over_seeds_has_the_interval_of_a_paired_t_test():
    generator = np.random.default_rng(0)
    ease = generator.random(600)
    first, second = (generator.random((3, 600)) < ease + shift for shift in (0.05, 0))
    found, expected = (
        bootstrap.paired("mc", np.ones(600), first, second),
        stats.ttest_rel(first.mean(0), second.mean(0)),
    )
    assert found.value == pytest.approx(first.mean() - second.mean())
    assert found.ci95 == pytest.approx(tuple(expected.confidence_interval()), abs=2e-3)
